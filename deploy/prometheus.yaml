global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files: [alerts.yaml]

# The alerts and the dashboard expect one job, with each target's service in the label `component`.
scrape_configs:
  - job_name: narrows
    static_configs:
      - targets: ["fusion:9464", "selector:9464", "experiments:9464", "console:9464", "sensor:9464"]
    relabel_configs:
      - source_labels: [__address__]
        regex: (.+):\d+
        target_label: component
