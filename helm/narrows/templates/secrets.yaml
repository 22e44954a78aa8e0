{{- include "narrows.makeSecrets" . }}
{{- range $part, $data := .Values.madeSecrets }}
---
apiVersion: v1
kind: Secret
{{ include "narrows.metadata" (list $ $part) }}
type: {{ hasKey $data "tls.crt" | ternary "kubernetes.io/tls" "Opaque" }}
data: {{- toYaml $data | nindent 2 }}
{{- end }}
