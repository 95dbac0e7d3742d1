{{/* Short enough for "-headless" to follow within a Service's 63 characters. */}}
{{- define "pcqa.name" -}}
{{- ternary .Release.Name (print .Release.Name "-pcqa") (contains "pcqa" .Release.Name) | trunc 54 | trimSuffix "-" -}}
{{- end }}

{{- define "pcqa.selector" -}}
app.kubernetes.io/name: pcqa
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "pcqa.labels" -}}
{{ include "pcqa.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes (list ROOT SUFFIX). It ends inside `labels`, so that more can follow. */}}
{{- define "pcqa.metadata" -}}
{{- $root := first . -}}
name: {{ include "pcqa.name" $root }}{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "pcqa.labels" $root | nindent 2 }}
{{- end }}

{{/* The pods' ports. A headless Service cannot map them. */}}
{{- define "pcqa.grpcPort" }}50051{{ end }}
{{- define "pcqa.healthPort" }}50052{{ end }}
{{- define "pcqa.metricsPort" }}9464{{ end }}

{{/*
Takes (dict "root" "suffix" "type" "data" ["issuedFor"]). Renders a hook that writes the Secret,
unless the cluster has it with that data and with the policy that keeps Helm from deleting it.
*/}}
{{- define "pcqa.secretHook" }}
{{- $live := lookup "v1" "Secret" .root.Release.Namespace (print (include "pcqa.name" .root) .suffix) }}
{{- $isKept := eq "keep" (dig "metadata" "annotations" "helm.sh/resource-policy" "" $live) }}
{{- if not (and $isKept (eq (toJson $live.data) (toJson .data))) }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "pcqa.metadata" (list .root .suffix) | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    argocd.argoproj.io/compare-options: IgnoreExtraneous
    {{- with .issuedFor }}
    pcqa/issued-for: {{ quote . }}
    {{- end }}
type: {{ .type }}
data:
  {{- toYaml .data | nindent 2 }}
{{- end }}
{{- end }}

{{/*
The Deployment's `replicas` line. Omitting a field that Helm has set resets it to 1, so with
autoscaling it repeats the live value, until server-side apply shows that Helm no longer owns it.
*/}}
{{- define "pcqa.replicas" }}
{{- if not .Values.autoscaling.enabled -}}
replicas: {{ .Values.replicas }}
{{- else }}
  {{- with lookup "apps/v1" "Deployment" .Release.Namespace (include "pcqa.name" .) }}
    {{- $isOwned := true }}
    {{- range .metadata.managedFields }}
      {{- if and (eq .manager "helm") (eq .operation "Apply") }}
        {{- $isOwned = hasKey (dig "fieldsV1" "f:spec" dict .) "f:replicas" }}
      {{- end }}
    {{- end }}
    {{- if $isOwned -}}
replicas: {{ .spec.replicas }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
