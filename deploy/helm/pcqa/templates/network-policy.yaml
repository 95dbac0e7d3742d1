{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "pcqa.metadata" (list . "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "pcqa.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  # A rule with an empty `from` would admit everybody. Probes come from the node, and need no rule.
  ingress:
    {{- with .Values.networkPolicy.callers }}
    - ports: [{port: {{ include "pcqa.grpcPort" $ }}}]
      from: {{ toJson . }}
    {{- end }}
    {{- with .Values.networkPolicy.scrapers }}
    - ports: [{port: {{ include "pcqa.metricsPort" $ }}}]
      from: {{ toJson . }}
    {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress: {{ toJson . }}
  {{- end }}
{{- end }}
