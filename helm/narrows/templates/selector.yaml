{{- with .Values.selector }}
{{- $args := list "selector" "--selector-cache-mb" (int .cacheMb | toString) }}
{{ include "narrows.service" (dict "root" $ "component" "selector" "values" . "args" $args "port" "grpc" "ingress" (include "narrows.grpcHost" $)) }}
{{- end }}
