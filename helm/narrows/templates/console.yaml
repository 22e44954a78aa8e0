{{- if .Values.console.enabled }}
{{- $args := list "study" "console" "--console-listen" "0.0.0.0:8051" }}
{{- with include "narrows.consoleUrl" . }}{{ $args = concat $args (list "--console-url" .) }}{{ end }}
{{ include "narrows.service" (dict "root" $ "component" "console" "values" .Values.console "args" $args "port" "console" "ingress" (include "narrows.consoleUrl" .)) }}
{{- end }}
