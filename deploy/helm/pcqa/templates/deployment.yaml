{{- $name := include "pcqa.name" . }}
{{- $flags := list }}
{{- $secrets := dict }}
{{- if .Values.allowInsecure }}
  {{- $flags = list "--allow-insecure" }}
{{- else }}
  {{- $_ := set $secrets "tls" (.Values.tls.existingSecret | default (print $name "-tls")) }}
  {{- $flags = list "--tls-cert=/etc/pcqa/tls/tls.crt" "--tls-key=/etc/pcqa/tls/tls.key" }}
  {{- if .Values.token.enabled }}
    {{- $_ := set $secrets "tokens" (.Values.token.existingSecret | default (print $name "-tokens")) }}
    {{- $flags = append $flags "--token-file=/etc/pcqa/tokens/tokens" }}
  {{- end }}
  {{- with .Values.clientCaSecret }}
    {{- $_ := set $secrets "client-ca" . }}
    {{- $flags = append $flags "--tls-client-ca=/etc/pcqa/client-ca/ca.crt" }}
  {{- end }}
{{- end }}
{{- /* Each is mounted whole, at /etc/pcqa/NAME. A subPath would not follow a rotation. */}}
{{- $volumes := dict }}
{{- range $volume, $secret := $secrets }}
  {{- $_ := set $volumes $volume (dict "secret" (dict "secretName" $secret "defaultMode" 0440)) }}
{{- end }}
{{- with .Values.models }}
  {{- $_ := set $volumes "models" . }}
  {{- $flags = append $flags "--models=/etc/pcqa/models" }}
{{- end }}
{{- $resources := deepCopy .Values.resources }}
{{- if (.Values.gpu).enabled }}
  {{- $_ := set $resources.limits (.Values.gpu.resourceName | default "nvidia.com/gpu") 1 }}
  {{- $flags = append $flags "--device=cuda" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "pcqa.metadata" (list . "") | nindent 2 }}
spec:
  {{- include "pcqa.replicas" . | nindent 2 }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels:
      {{- include "pcqa.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "pcqa.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      automountServiceAccountToken: false
      # A Service named pcqa-server would otherwise set variables that start with PCQA_SERVER_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.drain.delaySeconds .Values.drain.timeoutSeconds 10 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --listen=0.0.0.0:{{ include "pcqa.grpcPort" . }}
            - --health-listen=0.0.0.0:{{ include "pcqa.healthPort" . }}
            - --metrics-listen=0.0.0.0:{{ include "pcqa.metricsPort" . }}
            - --drain-delay={{ .Values.drain.delaySeconds }}s
            - --drain-timeout={{ .Values.drain.timeoutSeconds }}s
            - --max-connection-age={{ .Values.maxConnectionAge }}
            - --log-format={{ .Values.logFormat }}
            {{- concat $flags .Values.extraArgs | toYaml | nindent 12 }}
          env: {{ toJson .Values.extraEnv }}
          ports:
            - {name: grpc, containerPort: {{ include "pcqa.grpcPort" . }}}
            - {name: health, containerPort: {{ include "pcqa.healthPort" . }}}
            - {name: metrics, containerPort: {{ include "pcqa.metricsPort" . }}}
          # The kubelet speaks no TLS, so it asks the port that serves health alone.
          startupProbe:
            grpc: {port: {{ include "pcqa.healthPort" . }}}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            grpc: {port: {{ include "pcqa.healthPort" . }}}
            periodSeconds: 5
            timeoutSeconds: 3
          # Health says NOT_SERVING during a drain, which must not be cut short.
          livenessProbe:
            tcpSocket: {port: health}
            timeoutSeconds: 3
          resources:
            {{- toYaml $resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- with $volumes }}
          volumeMounts:
            {{- range $volume, $_ := . }}
            - {name: {{ $volume }}, mountPath: /etc/pcqa/{{ $volume }}, readOnly: true}
            {{- end }}
          {{- end }}
      {{- with $volumes }}
      volumes:
        {{- range $volume, $source := . }}
        - name: {{ $volume }}
          {{- toYaml $source | nindent 10 }}
        {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "pcqa.selector" . | nindent 14 }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      {{- range $key, $value := pick .Values "affinity" "nodeSelector" "priorityClassName" "runtimeClassName" "tolerations" }}
      {{- if $value }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
