{{- /* Otherwise a mesh goes by the port's name, and takes TLS for plain gRPC. */}}
{{- $protocol := ternary "grpc" "tls" .Values.allowInsecure }}
apiVersion: v1
kind: Service
metadata:
  {{- include "pcqa.metadata" (list . "") | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  {{- range $key, $value := pick .Values.service "externalTrafficPolicy" "loadBalancerSourceRanges" }}
  {{- if $value }}
  {{ $key }}: {{ toJson $value }}
  {{- end }}
  {{- end }}
  selector:
    {{- include "pcqa.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: {{ .Values.service.port }}, targetPort: grpc, appProtocol: {{ $protocol }}}
---
# Its name resolves to every ready pod, so that a caller can balance over them. The metrics are
# only here, where no load balancer can expose them.
apiVersion: v1
kind: Service
metadata:
  {{- include "pcqa.metadata" (list . "-headless") | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "pcqa.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: {{ include "pcqa.grpcPort" . }}, appProtocol: {{ $protocol }}}
    - {name: metrics, port: {{ include "pcqa.metricsPort" . }}, appProtocol: http}
