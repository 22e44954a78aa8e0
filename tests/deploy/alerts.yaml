# For `promtool test rules`. Each case lists every alert that fires, so the others are shown to keep quiet.
rule_files: [../../helm/narrows/files/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a healthy deployment, with a restart, a long poll and callers' own mistakes
    interval: 1m
    input_series:
      - &fusion { series: 'narrows_ready{job="narrows", component="fusion", instance="a"}', values: 1x200 }
      - &selector { series: 'narrows_ready{job="narrows", component="selector", instance="c"}', values: 1x200 }
      - { series: 'narrows_ready{job="narrows", component="fusion", instance="b"}', values: 1x110 0x5 1x80 }
      - { series: 'narrows_store_up{job="narrows", component="fusion", instance="a"}', values: 1x200 }
      - { series: 'narrows_store_up{job="narrows", component="fusion", instance="b"}', values: 1x110 0x5 1x80 }
      - { series: 'process_start_time_seconds{job="narrows", component="fusion", instance="b"}', values: 0x110 6600x90 }
      - { series: 'narrows_answers_total{job="narrows"}', values: 0+600x200 }
      - { series: 'narrows_looks_total{job="narrows"}', values: 0x200 }
      - { series: 'narrows_searches_created_total{job="narrows"}', values: 0+6x200 }
      - { series: 'narrows_open_searches{job="narrows"}', values: 40x200 }
      - { series: 'narrows_selector_failures_total{job="narrows"}', values: 0x110 3x90 }
      - { series: 'narrows_grpc_call_seconds_count{job="narrows", code="NOT_FOUND"}', values: 0+100x200 }
      - { series: 'narrows_grpc_call_seconds_count{job="narrows", code="INTERNAL"}', values: 0x110 0+0.5x90 }
      - { series: 'narrows_grpc_call_seconds_bucket{job="narrows", method="NextQuestions", le="2.5"}', values: 0x200 }
      - { series: 'narrows_grpc_call_seconds_bucket{job="narrows", method="NextQuestions", le="+Inf"}', values: 0+9x200 }
      - { series: 'narrows_store_used_bytes{job="narrows"}', values: 900x200 }
      - { series: 'narrows_store_max_bytes{job="narrows"}', values: 0x200 }
      - { series: 'narrows_sensor_failures_total{job="narrows", sensor="radar"}', values: 0+1x200 }
      - { series: 'narrows_sensor_call_seconds_count{job="narrows", sensor="radar"}', values: 0+50x200 }
      - { series: 'narrows_experiments_unfinished{job="narrows"}', values: 2x200 }
      - { series: 'narrows_certificate_expiry_timestamp_seconds{job="narrows"}', values: 0x200 }
    promql_expr_test:
      - { expr: 'max_over_time(ALERTS{alertstate="firing"}[3h])', eval_time: 3h, exp_samples: [] }

  - name: fusion vanishes, though another release's is well
    interval: 1m
    input_series:
      - { series: 'narrows_ready{job="narrows", component="fusion"}', values: 1x5 stale }
      - { series: 'narrows_ready{job="other", component="fusion"}', values: 1x30 }
    promql_expr_test:
      - expr: &firing count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 7m
        exp_samples: []
      - expr: *firing
        eval_time: 9m
        exp_samples: [{ labels: '{alertname="NarrowsFusionDown", severity="critical"}', value: 1 }]

  - name: Redis is down, and only that is paged
    interval: 1m
    input_series:
      - { series: 'narrows_ready{job="narrows", component="fusion"}', values: 1x5 0x30 }
      - { series: 'narrows_store_up{job="narrows", component="fusion"}', values: 1x5 0x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 6m, exp_samples: [] }
      - expr: *firing
        eval_time: 12m
        exp_samples: [{ labels: '{alertname="NarrowsStoreDown", severity="critical"}', value: 1 }]

  - name: no selector is ready
    interval: 1m
    input_series:
      - *fusion
      - { series: 'narrows_ready{job="narrows", component="selector"}', values: 1x5 stale }
    promql_expr_test:
      - { expr: *firing, eval_time: 7m, exp_samples: [] }
      - expr: *firing
        eval_time: 9m
        exp_samples: [{ labels: '{alertname="NarrowsSelectorDown", severity="critical"}', value: 1 }]

  - name: fusion cannot reach a ready selector
    interval: 1m
    input_series:
      - *fusion
      - *selector
      - { series: 'narrows_grpc_call_seconds_count{job="narrows", component="fusion", code="UNAVAILABLE"}', values: 0+30x30 }
      - { series: 'narrows_grpc_call_seconds_count{job="narrows", component="fusion", code="OK"}', values: 0+100x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - expr: *firing
        eval_time: 12m
        exp_samples: [{ labels: '{alertname="NarrowsUnavailable", severity="critical"}', value: 1 }]

  - name: a ready selector fails often
    interval: 1m
    input_series:
      - *fusion
      - *selector
      - { series: 'narrows_selector_failures_total{job="narrows"}', values: 0+10x30 }
      - { series: 'narrows_answers_total{job="narrows"}', values: 0+100x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - expr: *firing
        eval_time: 12m
        exp_samples: [{ labels: '{alertname="NarrowsSelectorFailing", severity="warning"}', value: 1 }]

  - name: a replica cannot be scraped
    interval: 1m
    input_series:
      - *fusion
      - *selector
      - { series: 'up{job="narrows", component="console", instance="d"}', values: 0x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 9m, exp_samples: [] }
      - expr: *firing
        eval_time: 11m
        exp_samples: [{ labels: '{alertname="NarrowsReplicaDown", severity="warning"}', value: 1 }]

  - name: a replica stays unready
    interval: 1m
    input_series:
      - *fusion
      - *selector
      - { series: 'narrows_ready{job="narrows", component="fusion", instance="b"}', values: 0x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 9m, exp_samples: [] }
      - expr: *firing
        eval_time: 11m
        exp_samples: [{ labels: '{alertname="NarrowsReplicaDown", severity="warning"}', value: 1 }]

  - name: a replica keeps restarting
    interval: 1m
    input_series:
      - *fusion
      - *selector
      - { series: 'process_start_time_seconds{job="narrows", component="fusion"}', values: 0x4 300x4 600x4 900x9 }
    promql_expr_test:
      - { expr: *firing, eval_time: 14m, exp_samples: [] }
      - expr: *firing
        eval_time: 16m
        exp_samples: [{ labels: '{alertname="NarrowsRestarting", severity="warning"}', value: 1 }]

  - name: calls fail
    interval: 1m
    input_series:
      - *fusion
      - *selector
      - { series: 'narrows_grpc_call_seconds_count{job="narrows", component="fusion", code="INTERNAL"}', values: 0+9x30 }
      - { series: 'narrows_grpc_call_seconds_count{job="narrows", component="fusion", code="OK"}', values: 0+400x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - expr: *firing
        eval_time: 12m
        exp_samples: [{ labels: '{alertname="NarrowsErrors", severity="critical"}', value: 1 }]

  - name: calls are shed
    interval: 1m
    input_series:
      - *fusion
      - *selector
      - { series: 'narrows_grpc_call_seconds_count{job="narrows", component="fusion", code="RESOURCE_EXHAUSTED"}', values: 0+9x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - expr: *firing
        eval_time: 12m
        exp_samples: [{ labels: '{alertname="NarrowsRefusingCalls", severity="warning"}', value: 1 }]

  - name: a tenth of the answers are slow
    interval: 1m
    input_series:
      - *fusion
      - *selector
      - { series: 'narrows_grpc_call_seconds_bucket{job="narrows", method="Tell", le="1.0"}', values: 0+90x30 }
      - { series: 'narrows_grpc_call_seconds_bucket{job="narrows", method="Tell", le="2.5"}', values: 0+100x30 }
      - { series: 'narrows_grpc_call_seconds_bucket{job="narrows", method="Tell", le="+Inf"}', values: 0+100x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - expr: *firing
        eval_time: 12m
        exp_samples: [{ labels: '{alertname="NarrowsSlow", severity="warning"}', value: 1 }]

  - name: Redis is filling
    interval: 1m
    input_series:
      - *fusion
      - *selector
      - { series: 'narrows_store_used_bytes{job="narrows"}', values: 85x30 }
      - { series: 'narrows_store_max_bytes{job="narrows"}', values: 100x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 9m, exp_samples: [] }
      - expr: *firing
        eval_time: 11m
        exp_samples: [{ labels: '{alertname="NarrowsStoreFilling", severity="warning"}', value: 1 }]

  - name: Redis is full
    interval: 1m
    input_series:
      - *fusion
      - *selector
      - { series: 'narrows_store_used_bytes{job="narrows"}', values: 50x4 99x30 }
      - { series: 'narrows_store_max_bytes{job="narrows"}', values: 100x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 5m, exp_samples: [] }
      - expr: *firing
        eval_time: 7m
        exp_samples: [{ labels: '{alertname="NarrowsStoreFull", severity="critical"}', value: 1 }]

  - name: both disks fill, and another claim's is ignored
    interval: 1m
    input_series:
      - *fusion
      - *selector
      - series: 'kubelet_volume_stats_available_bytes{namespace="narrows", persistentvolumeclaim="data-narrows-redis-0"}'
        values: 50x14 20x30
      - series: 'kubelet_volume_stats_capacity_bytes{namespace="narrows", persistentvolumeclaim="data-narrows-redis-0"}'
        values: 100x45
      - { series: 'kubelet_volume_stats_available_bytes{namespace="narrows", persistentvolumeclaim="other"}', values: 1x45 }
      - { series: 'kubelet_volume_stats_capacity_bytes{namespace="narrows", persistentvolumeclaim="other"}', values: 100x45 }
      - { series: 'narrows_blob_disk_used_bytes{job="narrows"}', values: 50x14 90x30 }
      - { series: 'narrows_blob_disk_max_bytes{job="narrows"}', values: 100x45 }
    promql_expr_test:
      - { expr: *firing, eval_time: 24m, exp_samples: [] }
      - expr: *firing
        eval_time: 26m
        exp_samples:
          - { labels: '{alertname="NarrowsRedisDiskFilling", severity="warning"}', value: 1 }
          - { labels: '{alertname="NarrowsBlobDiskFilling", severity="warning"}', value: 1 }

  - name: the blob store is down
    interval: 1m
    input_series:
      - *fusion
      - *selector
      - { series: 'narrows_blob_store_up{job="narrows", component="fusion"}', values: 1x5 0x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 7m, exp_samples: [] }
      - expr: *firing
        eval_time: 9m
        exp_samples: [{ labels: '{alertname="NarrowsBlobStoreDown", severity="critical"}', value: 1 }]

  - name: searches arrive and nobody answers
    interval: 1m
    input_series:
      - *fusion
      - *selector
      - { series: 'narrows_open_searches{job="narrows"}', values: 5+1x200 }
      - { series: 'narrows_searches_created_total{job="narrows"}', values: 5+1x200 }
      - { series: 'narrows_answers_total{job="narrows"}', values: 0+9x10 90x190 }
      - { series: 'narrows_looks_total{job="narrows"}', values: 0x200 }
    promql_expr_test:
      - { expr: *firing, eval_time: 95m, exp_samples: [] }
      - expr: *firing
        eval_time: 105m
        exp_samples: [{ labels: '{alertname="NarrowsStalled", severity="warning"}', value: 1 }]

  - name: a sensor has never worked
    interval: 1m
    input_series:
      - *fusion
      - *selector
      - { series: 'narrows_sensor_failures_total{job="narrows", sensor="radar"}', values: 0+5x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 5m, exp_samples: [] }
      - expr: *firing
        eval_time: 7m
        exp_samples: [{ labels: '{alertname="NarrowsSensorFailing", severity="warning"}', value: 1 }]

  - name: Ray is down
    interval: 1m
    input_series:
      - *fusion
      - *selector
      - { series: 'narrows_experiments_total{job="narrows", result="unavailable"}', values: 0+2x30 }
      - { series: 'narrows_experiments_unfinished{job="narrows"}', values: 1x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 15m, exp_samples: [] }
      - expr: *firing
        eval_time: 17m
        exp_samples: [{ labels: '{alertname="NarrowsExperimentsBlocked", severity="warning"}', value: 1 }]

  - name: a certificate has twenty days left
    interval: 1m
    input_series:
      - *fusion
      - *selector
      - { series: 'narrows_certificate_expiry_timestamp_seconds{job="narrows"}', values: 1728000x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 9m, exp_samples: [] }
      - expr: *firing
        eval_time: 11m
        exp_samples: [{ labels: '{alertname="NarrowsCertificateExpiring", severity="warning"}', value: 1 }]
