{{- with .Values.fusion }}
{{- $args := list "fusion" "--selector" (include "narrows.address" (list $ "selector")) "--fusion-cache-mb" (int .cacheMb | toString) }}
{{- if .retainDays }}{{ $args = concat $args (list "--retain-days" (toString .retainDays)) }}{{ end }}
{{ include "narrows.service" (dict "root" $ "component" "fusion" "values" . "args" $args "port" "grpc" "ingress" (include "narrows.grpcHost" $)) }}
{{- end }}
