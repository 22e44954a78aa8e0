{{/* What every pod's spec has, given (list $ VALUES). The values may place it, and have its security context. */}}
{{- define "narrows.podSpec" -}}
{{- $ := first . -}}
automountServiceAccountToken: false
{{- /* Else a Service called narrows-selector would set NARROWS_SELECTOR_PORT and the like. */}}
enableServiceLinks: false
securityContext: {{- (last .).podSecurityContext | default $.Values.podSecurityContext | toYaml | nindent 2 }}
{{- with $.Values.imagePullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- range $field, $value := pick (last .) "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with $value }}
{{ $field }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{/* The settings that every `narrows serve` shares. */}}
{{- define "narrows.settings" -}}
- { name: NARROWS_LISTEN, value: "0.0.0.0:50051" }
- { name: NARROWS_METRICS_LISTEN, value: "0.0.0.0:9464" }
- { name: NARROWS_LOG_LEVEL, value: {{ .Values.logLevel }} }
- { name: NARROWS_SERVER, value: {{ include "narrows.address" (list . "fusion") | quote }} }
- { name: NARROWS_STORE, value: {{ include "narrows.storeUrl" . | quote }} }
{{- if or .Values.redis.existingSecret (not .Values.redis.url) }}
{{ include "narrows.secretVariable" (list . "NARROWS_STORE_PASSWORD" "redis" "password") }}
{{- end }}
- { name: NARROWS_REQUIRE_TOKENS, value: "true" }
{{- if .Values.tls.enabled }}
- { name: NARROWS_TLS_CERT, value: /etc/narrows/tls/tls.crt }
- { name: NARROWS_TLS_KEY, value: /etc/narrows/tls/tls.key }
- { name: NARROWS_CA, value: /etc/narrows/tls/ca.crt }
{{- if .Values.tls.mutual }}
- { name: NARROWS_TLS_CLIENT_CA, value: /etc/narrows/tls/ca.crt }
{{- end }}
{{- else }}
- { name: NARROWS_TRUST_NETWORK, value: "true" }
{{- end }}
{{- end }}
