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
{{- if and (or .Values.ingress.console.host .Values.gateway.consoleHost) (not .Values.console.enabled) }}
{{- fail "ingress.console.host and gateway.consoleHost: they need console.enabled" }}
{{- end }}
{{- if and .Values.tls.mutual .Values.ingress.grpc.host (regexMatch "^$|nginx" .Values.ingress.className) }}
{{- fail "tls.mutual: ingress-nginx cannot show a certificate to a gRPC service; use gateway.grpcHost or a LoadBalancer, or name another controller in ingress.className" }}
{{- end }}
{{- with .Values.blobs }}
{{- if and .url .sharedClaim }}
{{- fail "blobs.url and blobs.sharedClaim: give only one of them" }}
{{- end }}
{{- if and (or .url .s3.endpoint (contains "s3://" (join " " .imageRoots))) (not (and .s3.endpoint .s3.existingSecret)) }}
{{- fail "blobs.s3: a bucket needs an endpoint, and an existingSecret with the keys access_key and secret_key" }}
{{- end }}
{{- end }}
{{- with .Values.gateway }}
{{- if and (or .consoleHost .grpcHost) (not .parentRefs) }}
{{- fail "gateway.parentRefs: name the Gateway that the routes attach to" }}
{{- end }}
{{- if and .grpcHost (eq .grpcHost .consoleHost) }}
{{- fail "gateway.grpcHost: a gateway may refuse HTTP and gRPC routes that share a host; give each its own" }}
{{- end }}
{{- if and (or .consoleHost .grpcHost) $.Values.tls.enabled $.Values.tls.existingSecret (not .caConfigMap) }}
{{- fail "gateway.caConfigMap: with tls.existingSecret, name a ConfigMap that has its authority under the key ca.crt" }}
{{- end }}
{{- if and .grpcHost $.Values.tls.mutual (not .hasClientCertificate) }}
{{- fail "tls.mutual: the gateway must show a certificate from the same authority; give it one in its spec.tls.backend.clientCertificateRef, and set gateway.hasClientCertificate" }}
{{- end }}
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
