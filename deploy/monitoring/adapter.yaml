# Values for prometheus-adapter's Helm chart. They give Kubernetes each pod's running plus queued
# requests, as `pcqa_work`, for autoscaling.metric=work.
rules:
  custom:
    - seriesQuery: pcqa_running_requests{namespace!="", pod!=""}
      resources:
        overrides:
          namespace: {resource: namespace}
          pod: {resource: pod}
      name: {matches: ^pcqa_running_requests$, as: pcqa_work}
      metricsQuery: >-
        sum by (<<.GroupBy>>) (
        avg_over_time(pcqa_running_requests{<<.LabelMatchers>>}[1m])
        + avg_over_time(pcqa_queued_requests{<<.LabelMatchers>>}[1m]))
