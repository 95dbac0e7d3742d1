# Prometheus alert rules. They assume no job name, and keep apart the deployments that differ in
# `job` or `namespace`.
groups:
  - name: pcqa
    rules:
      - alert: PcqaDown
        expr: |
          count by (job, namespace) (last_over_time(pcqa_build_info[1d]))
            unless count by (job, namespace) (pcqa_build_info)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.job }} answers Prometheus.
          description: Read the log. A start-up error is one line, with exit status 2.

      - alert: PcqaReplicaDown
        expr: up == 0 and on (job, instance) last_over_time(pcqa_build_info[1d])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The replica at {{ $labels.instance }} no longer answers Prometheus.
          description: Callers retry on the other replicas, with less capacity.

      - alert: PcqaInternalErrors
        expr: sum by (job, namespace) (increase(pcqa_requests_total{outcome=~"internal|device_error"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Requests to {{ $labels.job }} failed with an internal or device error.
          description: The log has a line at level `error` for each.

      - alert: PcqaTurningCallersAway
        expr: |
          sum by (job, namespace) (rate(pcqa_requests_total{method="Score", outcome="busy"}[5m]))
            / sum by (job, namespace) (rate(pcqa_requests_total{method="Score"}[5m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests to {{ $labels.job }} must retry."
          description: The queue is full. Add replicas.

      - alert: PcqaLongQueue
        expr: |
          histogram_quantile(0.9, sum by (job, namespace, le) (
            rate(pcqa_stage_duration_seconds_bucket{stage="queue"}[5m]))) > 10
            or sum by (job, namespace) (rate(pcqa_queue_abandoned_total[5m]))
              / sum by (job, namespace) (rate(pcqa_stage_duration_seconds_count{stage="queue"}[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A tenth of the calls to {{ $labels.job }} queue for over ten seconds, or give up.
          description: Add replicas if the CPUs are busy, and memory if they are not.

      - alert: PcqaOverMemoryBudget
        expr: process_resident_memory_bytes > pcqa_memory_budget_bytes
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The replica at {{ $labels.instance }} holds more memory than its budget.
          description: Admission should prevent this. Restart it before its limit is reached.

      - alert: PcqaRefusingCredentials
        expr: |
          sum by (job, namespace) (rate(pcqa_requests_total{outcome="unauthenticated"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Callers of {{ $labels.job }} keep sending a wrong token, or none.
          description: The log's `peer` field says who. A rotation may have missed them.

      - alert: PcqaManyBadFiles
        expr: |
          sum by (job, namespace) (
            rate(pcqa_requests_total{method="Score", outcome=~"bad_input|over_limit|compute_timeout"}[5m]))
            / sum by (job, namespace) (rate(pcqa_requests_total{method="Score"}[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the clouds sent to {{ $labels.job }} are refused."
          description: An encoder may be writing damaged files. The log names them.
