{{- /*
The Secrets are not resources of the release, so no upgrade, rollback or uninstall changes them.
A hook creates one only if it is missing or outdated. An offline render, which cannot see that,
has none unless credentials.renderOffline is set.
*/}}
{{- $name := include "pcqa.name" . }}
{{- $namespace := .Release.Namespace }}
{{- $days := 3650 }}
{{- $clientData := dict }}

{{- if .Values.allowInsecure }}
  {{- if or .Values.tls.existingSecret .Values.token.existingSecret .Values.clientCaSecret }}
    {{- fail "allowInsecure turns off TLS and authentication, so the Secrets that you name would not be used" }}
  {{- end }}
{{- else if not (or .Values.token.enabled .Values.clientCaSecret) }}
  {{- fail "callers would not be authenticated: set token.enabled, clientCaSecret or allowInsecure" }}
{{- else if or (.Values.credentials).renderOffline (lookup "v1" "Secret" $namespace "") }}

{{- if not .Values.tls.existingSecret }}
  {{- $ca := dict }}
  {{- with (lookup "v1" "Secret" $namespace (print $name "-ca")).data }}
    {{- $ca = buildCustomCert (get . "tls.crt") (get . "tls.key") }}
  {{- else }}
    {{- $ca = genCA (print $name " CA") $days }}
  {{- end }}
  {{- $_ := set $clientData "ca.crt" (b64enc $ca.Cert) }}

  {{- $hosts := list }}
  {{- $addresses := list }}
  {{- range .Values.tls.extraDnsNames }}
    {{- if regexMatch "^[0-9]+([.][0-9]+){3}$|:" . }}
      {{- $addresses = append $addresses . }}
    {{- else }}
      {{- $hosts = append $hosts . }}
    {{- end }}
  {{- end }}
  {{- range $service := list $name (print $name "-headless") }}
    {{- $long := print $service "." $namespace }}
    {{- $hosts = concat $hosts (list $service $long (print $long ".svc") (print $long ".svc." $.Values.clusterDomain)) }}
  {{- end }}

  {{- /* The certificate is issued again when its names, addresses or authority change. */}}
  {{- $issuedFor := print (concat $hosts $addresses) $ca.Cert | sha256sum }}
  {{- $old := lookup "v1" "Secret" $namespace (print $name "-tls") }}
  {{- $pair := $old.data }}
  {{- if ne $issuedFor (dig "metadata" "annotations" "pcqa/issued-for" "" $old) }}
    {{- $new := genSignedCert $name $addresses $hosts $days $ca }}
    {{- $pair = dict "tls.crt" (b64enc $new.Cert) "tls.key" (b64enc $new.Key) }}
  {{- end }}
  {{- $caData := dict "tls.crt" (b64enc $ca.Cert) "tls.key" (b64enc $ca.Key) }}
  {{- include "pcqa.secretHook" (dict "root" . "suffix" "-ca" "type" "kubernetes.io/tls" "data" $caData) }}
  {{- include "pcqa.secretHook" (dict "root" . "suffix" "-tls" "type" "kubernetes.io/tls" "data" $pair "issuedFor" $issuedFor) }}
{{- end }}

{{- if and .Values.token.enabled (not .Values.token.existingSecret) }}
  {{- $old := lookup "v1" "Secret" $namespace (print $name "-tokens") }}
  {{- $tokens := dig "data" "tokens" (randAlphaNum 48 | b64enc) $old }}
  {{- /* During a rotation there are two, and callers get the newer. */}}
  {{- $_ := set $clientData "token" (b64dec $tokens | trim | splitList "\n" | last | trim | b64enc) }}
  {{- include "pcqa.secretHook" (dict "root" . "suffix" "-tokens" "type" "Opaque" "data" (dict "tokens" $tokens)) }}
{{- end }}

{{- if $clientData }}
  {{- include "pcqa.secretHook" (dict "root" . "suffix" "-client" "type" "Opaque" "data" $clientData) }}
{{- end }}
{{- end }}
