# For `promtool test rules`. Each job has one failure, and must raise its own alerts alone.
rule_files: [../../deploy/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'pcqa_build_info{job="down", instance="a"}', values: 1x5 stale}
      - {series: 'up{job="down", instance="a"}', values: 1x5 0x30}
      - {series: 'pcqa_build_info{job="half", instance="a"}', values: 1x5 stale}
      - {series: 'up{job="half", instance="a"}', values: 1x5 0x30}
      - {series: 'pcqa_build_info{job="half", instance="b"}', values: 1x30}
      - {series: 'up{job="not-pcqa", instance="a"}', values: 0x30}
      - {series: 'pcqa_requests_total{job="faulty", method="Score", outcome="internal"}', values: 0x25 1x5}
      - {series: 'pcqa_requests_total{job="busy", method="Score", outcome="ok"}', values: 0+20x30}
      - {series: 'pcqa_requests_total{job="busy", method="Score", outcome="busy"}', values: 0+10x30}
      - {series: 'pcqa_requests_total{job="busy", method="Score", outcome="bad_input"}', values: 0+1x30}
      - {series: 'pcqa_requests_total{job="bad", method="Score", outcome="bad_input"}', values: 0+10x30}
      - {series: 'pcqa_requests_total{job="bad", method="Score", outcome="busy"}', values: 0+1x30}
      - {series: 'pcqa_requests_total{job="locked", method="Score", outcome="unauthenticated"}', values: 0+1x30}
      - {series: 'pcqa_stage_duration_seconds_bucket{job="slow", stage="queue", le="10"}', values: 0+5x30}
      - {series: 'pcqa_stage_duration_seconds_bucket{job="slow", stage="queue", le="30"}', values: 0+10x30}
      - {series: 'pcqa_stage_duration_seconds_bucket{job="slow", stage="queue", le="+Inf"}', values: 0+10x30}
      - {series: 'pcqa_stage_duration_seconds_count{job="abandoned", stage="queue"}', values: 0+10x30}
      - {series: 'pcqa_queue_abandoned_total{job="abandoned"}', values: 0+2x30}
      - {series: 'process_resident_memory_bytes{job="large"}', values: 101x30}
      - {series: 'pcqa_memory_budget_bytes{job="large"}', values: 100x30}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="PcqaDown", job="down"}'}
          - {value: 1, labels: '{alertname="PcqaReplicaDown", job="down"}'}
          - {value: 1, labels: '{alertname="PcqaReplicaDown", job="half"}'}
          - {value: 1, labels: '{alertname="PcqaInternalErrors", job="faulty"}'}
          - {value: 1, labels: '{alertname="PcqaTurningCallersAway", job="busy"}'}
          - {value: 1, labels: '{alertname="PcqaManyBadFiles", job="bad"}'}
          - {value: 1, labels: '{alertname="PcqaRefusingCredentials", job="locked"}'}
          - {value: 1, labels: '{alertname="PcqaLongQueue", job="slow"}'}
          - {value: 1, labels: '{alertname="PcqaLongQueue", job="abandoned"}'}
          - {value: 1, labels: '{alertname="PcqaOverMemoryBudget", job="large"}'}
