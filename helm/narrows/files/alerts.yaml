# The chart and deploy/compose.yaml both load this file. The chart puts its release's own job in each selector.
# A critical alert means that calls are failing now. A warning can wait for working hours.
groups:
  - name: narrows
    rules:
      - alert: NarrowsFusionDown
        # When Redis is the cause, the next alert says so, and this one keeps quiet.
        expr: |
          absent(narrows_ready{job="narrows", component="fusion"} == 1)
          unless on () narrows_store_up{job="narrows", component="fusion"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No fusion replica is ready, so no question is asked and no answer is taken.
          action: Read fusion's log. If fusion is well, Prometheus cannot reach it.

      - alert: NarrowsStoreDown
        expr: max by (job) (narrows_store_up{job="narrows", component="fusion"}) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No fusion replica can use Redis.
          action: Fusion's log gives the cause. The services reconnect by themselves.

      - alert: NarrowsSelectorDown
        expr: |
          max by (job) (narrows_ready{job="narrows", component="fusion"}) == 1
          unless on (job) narrows_ready{job="narrows", component="selector"} == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No selector is ready. Answers are kept, but players get no new questions.
          action: Read the selector's log.

      - alert: NarrowsUnavailable
        # What the alerts above miss: every part says that it is well, and they cannot reach each other.
        expr: |
          sum by (job) (rate(narrows_grpc_call_seconds_count{job="narrows", component="fusion", code="UNAVAILABLE"}[5m]))
            > 0.1 * sum by (job) (rate(narrows_grpc_call_seconds_count{job="narrows", component="fusion"}[5m]))
          and on (job) narrows_ready{job="narrows", component="selector"} == 1
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Fusion cannot complete more than a tenth of its calls, though a selector is ready.
          action: Check that fusion can reach the selector, and trusts its certificate.

      - alert: NarrowsSelectorFailing
        expr: |
          sum by (job) (rate(narrows_selector_failures_total{job="narrows"}[5m]))
            > 0.05 * sum by (job) (rate(narrows_answers_total{job="narrows"}[5m]))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The selector gives no next question after more than 5% of answers.
          action: Read fusion's log. If the selector is busy, add replicas of both.

      - alert: NarrowsReplicaDown
        expr: |
          min by (job, component, instance) (up{job="narrows"}) == 0
          or min by (job, component, instance) (narrows_ready{job="narrows"}) == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.component }} at {{ $labels.instance }} is down or not ready."
          action: Read its log.

      - alert: NarrowsRestarting
        expr: max by (job, component, instance) (changes(process_start_time_seconds{job="narrows"}[30m])) >= 3
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.component }} at {{ $labels.instance }} keeps restarting."
          action: Read its previous log. If it ran out of memory, raise its limit or lower its cache's size.

      - alert: NarrowsErrors
        expr: |
          sum by (job, component) (rate(narrows_grpc_call_seconds_count{job="narrows", code=~"INTERNAL|UNKNOWN"}[5m]))
            > 0.01 * sum by (job, component) (rate(narrows_grpc_call_seconds_count{job="narrows"}[5m]))
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "More than 1% of the calls to {{ $labels.component }} fail inside it."
          action: Its log has each error's traceback.

      - alert: NarrowsRefusingCalls
        expr: |
          sum by (job, component) (
            rate(narrows_grpc_call_seconds_count{job="narrows", code="RESOURCE_EXHAUSTED"}[5m])
          ) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.component }} keeps refusing calls as overloaded."
          action: Add replicas, unless Redis is full.

      - alert: NarrowsSlow
        # Only answers are timed, since a long poll lasts as long as its caller likes.
        expr: |
          histogram_quantile(0.95, sum by (job, le) (
            rate(narrows_grpc_call_seconds_bucket{job="narrows", method="Tell"}[5m])
          )) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: More than one answer in twenty takes over a second.
          action: Look at the CPU of fusion and the selector, and at how long Redis's disk takes to sync.

      - alert: NarrowsStoreFilling
        expr: max by (job) (narrows_store_used_bytes{job="narrows"} / (narrows_store_max_bytes{job="narrows"} > 0)) > 0.8
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Redis is {{ $value | humanizePercentage }} full."
          action: Raise its maxmemory, export and delete old searches, or set a retention.

      - alert: NarrowsStoreFull
        expr: max by (job) (narrows_store_used_bytes{job="narrows"} / (narrows_store_max_bytes{job="narrows"} > 0)) > 0.97
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Redis is full or nearly so, and a full Redis refuses answers.
          action: Raise its maxmemory, or delete searches, which works even now.

      - alert: NarrowsRedisDiskFilling
        # The kubelet measures it. The chart puts the namespace and the claim of its own Redis here.
        expr: |
          min by (persistentvolumeclaim) (
            kubelet_volume_stats_available_bytes{namespace="narrows", persistentvolumeclaim="data-narrows-redis-0"}
            / kubelet_volume_stats_capacity_bytes{namespace="narrows", persistentvolumeclaim="data-narrows-redis-0"}
          ) < 0.3
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Redis's volume has {{ $value | humanizePercentage }} free, and Redis exits when it is full."
          action: Enlarge the volume. Rewriting its append-only file needs room for a second copy.

      - alert: NarrowsBlobDiskFilling
        # Under Compose, Redis's volume is on this disk too.
        expr: max by (job) (narrows_blob_disk_used_bytes{job="narrows"} / (narrows_blob_disk_max_bytes{job="narrows"} > 0)) > 0.85
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The disk that holds the blob store is {{ $value | humanizePercentage }} full."
          action: Enlarge it, or delete searches. If Redis shares the disk, it exits when the disk is full.

      - alert: NarrowsBlobStoreDown
        expr: max by (job) (narrows_blob_store_up{job="narrows", component="fusion"}) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No fusion replica can use the blob store. Answers are kept, but images are not shown or added.
          action: Fusion's log gives the cause.

      - alert: NarrowsStalled
        expr: |
          max by (job) (min_over_time(narrows_open_searches{job="narrows"}[1h])) > 0
          and sum by (job) (increase(narrows_searches_created_total{job="narrows"}[1h])) > 0
          and sum by (job) (increase(narrows_answers_total{job="narrows"}[1h]) + increase(narrows_looks_total{job="narrows"}[1h])) == 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Searches keep arriving, and no player has answered for an hour.
          action: Check that the sensors run under the names that the searches list, and that people are signed in.

      - alert: NarrowsSensorFailing
        expr: |
          sum by (job, sensor) (rate(narrows_sensor_failures_total{job="narrows"}[10m])) > 0
          unless
          sum by (job, sensor) (rate(narrows_sensor_call_seconds_count{job="narrows"}[10m]))
            > 4 * sum by (job, sensor) (rate(narrows_sensor_failures_total{job="narrows"}[10m]))
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "At least a fifth of the calls to the sensor {{ $labels.sensor }} give nothing."
          action: The sensor adapter's log gives each cause.

      - alert: NarrowsExperimentsBlocked
        expr: |
          sum by (job) (increase(narrows_experiments_total{job="narrows", result="unavailable"}[10m])) > 0
          and max by (job) (narrows_experiments_unfinished{job="narrows"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Experiments are waiting, since Ray or Redis cannot be used.
          action: Check Ray's head and its token. Each experiment goes on from where it was.

      - alert: NarrowsCertificateExpiring
        expr: min by (job) (narrows_certificate_expiry_timestamp_seconds{job="narrows"} > 0) - time() < 21 * 86400
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A certificate that is being served expires within three weeks.
          action: Renew it and restart the services, which read it at their start.
