{{- range .Values.sensors }}
{{- $component := printf "sensor-%s" .name }}
{{- $spec := list (printf "%s=%s" (.player | default .name) .source) }}
{{- range $key, $value := .options }}
{{- $spec = append $spec (printf "%s=%s" $key (kindIs "string" $value | ternary $value (toJson $value))) }}
{{- end }}
{{- $args := list "sensor" (.detector | empty | ternary "--sensor" "--detector") (join "," $spec) }}
{{- $egress := list }}
{{- if contains "://" .source }}
{{- $port := regexFind "[0-9]+$" .source | required (printf "sensors: end the source of %s with a port" .name) }}
{{- $egress = list (dict "ports" (list (dict "port" (int $port)))) }}
{{- end }}
{{- $values := mustMergeOverwrite (deepCopy $.Values.sensorDefaults) . }}
{{ include "narrows.service" (dict "root" $ "component" $component "values" $values "args" $args "egress" $egress "sensor" .name) }}
{{- with .files }}
---
apiVersion: v1
kind: ConfigMap
{{ include "narrows.metadata" (list $ $component) }}
data: {{ toJson . }}
{{- end }}
{{- end }}
