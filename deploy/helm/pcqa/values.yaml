image:
  # Where you pushed the image of deploy/Dockerfile.
  repository: pcqa
  # Empty for the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Ignored with autoscaling.
replicas: 2

# The server takes a thread for each CPU of the limit, and 80% of the memory limit as its budget.
# An empty `requests` makes Kubernetes request the limits.
resources:
  limits: {cpu: 2, memory: 2Gi}
  requests: {}

# One GPU for each pod, and --device=cuda. The image must be built with CUDA.
gpu:
  enabled: false
  resourceName: nvidia.com/gpu

credentials:
  # Makes `helm template` render new Secrets, for `kubectl create`. Never set it in Argo CD, where
  # each sync would replace them.
  renderOffline: false

tls:
  # A kubernetes.io/tls Secret, such as cert-manager's. Empty to have the chart make an authority
  # and a certificate.
  existingSecret: ""
  # DNS names and IP addresses for that certificate, beside the names of the two Services.
  extraDnsNames: []

token:
  enabled: true
  # A Secret whose key `tokens` has one token per line. Empty to have the chart make one.
  existingSecret: ""

# A Secret with the key `ca.crt`. If set, callers need a certificate signed by that authority.
clientCaSecret: ""

# No TLS and no authentication, for a mesh that provides both.
allowInsecure: false

clusterDomain: cluster.local

service:
  type: ClusterIP
  port: 50051
  annotations: {}
  # For a LoadBalancer or NodePort. `Local` keeps the caller's address, which an `ipBlock` in
  # networkPolicy.callers needs.
  externalTrafficPolicy: ""
  loadBalancerSourceRanges: []

drain:
  # How long a stopping pod still takes calls, while the cluster learns that it is leaving.
  delaySeconds: 5
  # How long its admitted work may then take. Keep it above your longest request.
  timeoutSeconds: 120

# Callers find new pods when they reconnect. Open calls are not cut.
maxConnectionAge: 1m

logFormat: json

# Any volume that holds model files, such as {configMap: {name: my-models}}.
models: {}

# More flags for pcqa-server, such as [--max-points=20000000].
extraArgs: []
extraEnv: []

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 16
  # `cpu`, or `work` for running plus queued requests, which needs deploy/monitoring/adapter.yaml.
  metric: cpu
  cpuPercent: 70
  workPerPod: 4

disruptionBudget:
  enabled: true
  maxUnavailable: 1

networkPolicy:
  enabled: true
  # Who may call, and who may read the metrics, as NetworkPolicy peers. An empty list admits nobody.
  callers:
    - podSelector: {}
  scrapers:
    - podSelector: {}
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # The server opens no connection. A mesh's sidecar needs rules here.
  egress: []

# For the Prometheus Operator.
monitoring:
  serviceMonitor: false
  interval: 15s
  # The text of a PrometheusRule: --set-file monitoring.rules=deploy/monitoring/alerts.yaml
  rules: ""
  # The labels by which your Prometheus selects both.
  labels: {}

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
runtimeClassName: ""
