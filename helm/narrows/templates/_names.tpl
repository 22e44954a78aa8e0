{{/* At most 35 characters, so that the longest name made from it is still a valid one. */}}
{{- define "narrows.name" -}}
{{- $name := .Values.fullnameOverride | default (ternary .Release.Name (printf "%s-narrows" .Release.Name) (contains "narrows" .Release.Name)) | replace "." "-" -}}
{{- if gt (len $name) 35 -}}
{{ $name | trunc 28 | trimAll "-" }}-{{ sha256sum $name | trunc 6 }}
{{- else -}}
{{ $name }}
{{- end -}}
{{- end }}

{{- define "narrows.selector" -}}
app.kubernetes.io/name: narrows
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The next two take (list $ COMPONENT). */}}
{{- define "narrows.componentSelector" -}}
{{ include "narrows.selector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Its last field is `labels`, so that more can follow. */}}
{{- define "narrows.metadata" -}}
{{- $ := first . -}}
metadata:
  name: {{ include "narrows.name" $ }}-{{ last . }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "narrows.componentSelector" . | nindent 4 }}
    app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
    app.kubernetes.io/managed-by: {{ $.Release.Service }}
    helm.sh/chart: {{ printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "narrows.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end }}

{{/* How another pod calls a service, given (list $ COMPONENT). */}}
{{- define "narrows.address" -}}
{{- $ := first . -}}
{{ if not $.Values.tls.enabled }}http://{{ end }}{{ include "narrows.name" $ }}-{{ last . }}:50051
{{- end }}

{{- define "narrows.storeUrl" -}}
{{- with .Values.redis -}}
{{- if .url -}}
{{ .url }}{{ if .caSecret }}{{ ternary "&" "?" (contains "?" .url) }}ssl_ca_certs=/etc/narrows/redis/ca.crt{{ end }}
{{- else if $.Values.tls.enabled -}}
rediss://{{ include "narrows.name" $ }}-redis:6379?ssl_ca_certs=/etc/narrows/tls/ca.crt
{{- else -}}
redis://{{ include "narrows.name" $ }}-redis:6379
{{- end -}}
{{- end -}}
{{- end }}

{{- define "narrows.consoleUrl" -}}
{{- $host := .Values.gateway.consoleHost | default .Values.ingress.console.host -}}
{{ .Values.console.url | default (and $host (printf "https://%s" $host)) }}
{{- end }}

{{/* The name by which gRPC is reached from outside the cluster, if it is. */}}
{{- define "narrows.grpcHost" -}}
{{ .Values.gateway.grpcHost | default .Values.ingress.grpc.host }}
{{- end }}

{{/* The Prometheus job, which keeps one release's series apart from another's. */}}
{{- define "narrows.job" -}}
{{ .Release.Namespace }}/{{ include "narrows.name" . }}
{{- end }}
