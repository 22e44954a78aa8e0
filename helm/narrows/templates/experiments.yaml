{{- if .Values.experiments.enabled }}
{{- $args := list "experiments" "--workers" (int .Values.ray.localCpus | toString) }}
{{- $egress := list }}
{{- if .Values.ray.kuberay.enabled }}
{{- $cluster := printf "%s-ray" (include "narrows.name" .) }}
{{- $args = list "experiments" "--ray" (printf "ray://%s-head-svc:10001" $cluster) }}
{{- $egress = list (dict "to" (list (dict "podSelector" (dict "matchLabels" (dict "ray.io/cluster" $cluster))))) }}
{{- else if .Values.ray.address }}
{{- $args = list "experiments" "--ray" .Values.ray.address }}
{{- $egress = list (dict "ports" (list (dict "port" (include "narrows.portOf" .Values.ray.address | int)))) }}
{{- end }}
{{- $ray := or .Values.ray.kuberay.enabled .Values.ray.address }}
{{ include "narrows.service" (dict "root" $ "component" "experiments" "values" .Values.experiments "args" $args "port" "grpc" "ingress" (include "narrows.grpcHost" $) "egress" $egress "ray" $ray) }}
{{- end }}
