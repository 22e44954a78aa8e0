{{- /* Values that are each valid, and do not go together. */}}
{{- if and .Values.ray.address .Values.ray.kuberay.enabled }}
{{- fail "ray.address and ray.kuberay.enabled: give only one of them" }}
{{- end }}
{{- if and .Values.ray.address (not .Values.ray.existingSecret) }}
{{- fail "ray.existingSecret: with ray.address, name a Secret that has the cluster's token under the key auth_token" }}
{{- end }}
{{- if regexMatch "^[^/]*//[^/@]*:[^/@]*@|[?&]password=" .Values.redis.url }}
{{- fail "redis.url: anyone who can list pods would see this password; put it in the Secret of redis.existingSecret" }}
{{- end }}
{{- if and .Values.redis.caSecret (not (hasPrefix "rediss://" .Values.redis.url)) }}
{{- fail "redis.caSecret: it is for a redis.url that starts with rediss://" }}
{{- end }}
{{- if and .Values.tls.mutual (not .Values.tls.enabled) }}
{{- fail "tls.mutual: it needs tls.enabled" }}
{{- end }}
{{- if and .Values.ingress.console.host (not .Values.console.enabled) }}
{{- fail "ingress.console.host: it needs console.enabled" }}
{{- end }}
{{- if and .Values.console.enabled (ne .Values.console.service.type "ClusterIP") (not (include "narrows.consoleUrl" .)) }}
{{- fail "console.url: the console answers only to names that it is given, so give the address that people will open" }}
{{- end }}
{{- range $part := list "fusion" "selector" "console" "experiments" }}
{{- with get $.Values $part }}
{{- if and (not $.Values.tls.enabled) (ne .service.type "ClusterIP") }}
{{- fail (printf "%s.service.type: without tls.enabled, tokens would leave the mesh in the clear; use an ingress" $part) }}
{{- end }}
{{- if and (.autoscaling).enabled (gt (int (.autoscaling).minReplicas) (int (.autoscaling).maxReplicas)) }}
{{- fail (printf "%s.autoscaling: make minReplicas at most maxReplicas" $part) }}
{{- end }}
{{- end }}
{{- end }}
{{- $names := list }}
{{- range .Values.sensors }}
{{- if has .name $names }}{{ fail (printf "sensors: two are called %s; give each its own name" .name) }}{{ end }}
{{- $names = append $names .name }}
{{- end }}
