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

{{/* The settings that every `narrows serve` shares, a sensor's too. None of them is a secret. */}}
{{- define "narrows.callerSettings" -}}
- { name: NARROWS_METRICS_LISTEN, value: "0.0.0.0:9464" }
- { name: NARROWS_LOG_LEVEL, value: {{ .Values.logLevel }} }
- { name: NARROWS_SERVER, value: {{ include "narrows.address" (list . "fusion") | quote }} }
{{- if .Values.tls.enabled }}
- { name: NARROWS_CA, value: /etc/narrows/tls/ca.crt }
{{- if .Values.tls.mutual }}
{{ include "narrows.certificateSettings" . }}
- { name: NARROWS_TLS_CLIENT_CA, value: /etc/narrows/tls/ca.crt }
{{- end }}
{{- end }}
{{- end }}

{{- define "narrows.certificateSettings" -}}
- { name: NARROWS_TLS_CERT, value: /etc/narrows/tls/tls.crt }
- { name: NARROWS_TLS_KEY, value: /etc/narrows/tls/tls.key }
{{- end }}

{{/* The settings of every service but the sensors. */}}
{{- define "narrows.settings" -}}
{{ include "narrows.callerSettings" . }}
- { name: NARROWS_LISTEN, value: "0.0.0.0:50051" }
- { name: NARROWS_STORE, value: {{ include "narrows.storeUrl" . | quote }} }
{{- if or .Values.redis.existingSecret (not .Values.redis.url) }}
{{ include "narrows.secretVariable" (list . "NARROWS_STORE_PASSWORD" "redis" "password") }}
{{- end }}
{{ include "narrows.secretVariable" (list . "NARROWS_SUPERVISOR_TOKEN" "auth" "token") }}
- { name: NARROWS_REQUIRE_TOKENS, value: "true" }
{{ include "narrows.blobSettings" . }}
{{- if .Values.tls.enabled }}
{{ include "narrows.certificateSettings" . }}
{{- else }}
- { name: NARROWS_TRUST_NETWORK, value: "true" }
{{- end }}
{{- end }}

{{- define "narrows.blobSettings" -}}
{{- with .Values.blobs }}
{{- if or .url .sharedClaim }}
- { name: NARROWS_BLOBS, value: {{ .url | default "/var/lib/narrows/blobs" | quote }} }
{{- else }}
- { name: NARROWS_BLOB_SERVER, value: {{ include "narrows.address" (list $ "blobs") | quote }} }
{{- /* Every pod has the same certificate. Checking it under fusion's name means that yours needs no new one. */}}
- { name: NARROWS_BLOB_SERVER_NAME, value: {{ include "narrows.name" $ }}-fusion }
{{- end }}
{{- with .imageRoots }}
- { name: NARROWS_IMAGE_ROOT, value: {{ join " " . | quote }} }
{{- end }}
{{- with $s3 := .s3 }}
{{- if .endpoint }}
- { name: NARROWS_S3_ENDPOINT, value: {{ quote .endpoint }} }
- { name: NARROWS_S3_REGION, value: {{ quote .region }} }
{{- range $variable, $key := dict "NARROWS_S3_ACCESS_KEY" "access_key" "NARROWS_S3_SECRET_KEY" "secret_key" }}
- { name: {{ $variable }}, valueFrom: { secretKeyRef: { name: {{ quote $s3.existingSecret }}, key: {{ $key }} } } }
{{- end }}
{{- if .caSecret }}
- { name: NARROWS_S3_CA, value: /etc/narrows/s3/ca.crt }
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* Tells fusion each sensor's token. Kubernetes replaces $(NAME) with the variable of that name above it. */}}
{{- define "narrows.sensorTokens" -}}
{{- $players := dict }}
{{- range $index, $sensor := .Values.sensors }}
{{- $variable := printf "SENSOR_TOKEN_%d" $index }}
{{ include "narrows.secretVariable" (list $ $variable "tokens" .name) }}
{{- $_ := set $players (printf "$(%s)" $variable) (list (.player | default .name)) }}
{{- end }}
- { name: NARROWS_SERVICE_TOKENS, value: {{ toJson $players | quote }} }
{{- end }}
