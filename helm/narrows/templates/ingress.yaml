{{- $tls := .Values.tls.enabled }}
{{- $name := include "narrows.name" . }}
{{- $grpc := dict "/" "fusion" "/narrows.v1.SelectorService" "selector" }}
{{- if .Values.experiments.enabled }}{{ $_ := set $grpc "/narrows.v1.ExperimentService" "experiments" }}{{ end }}
{{- range $port, $routes := dict "console" (dict "/" "console") "grpc" $grpc }}
{{- $own := get $.Values.ingress $port }}
{{- if $own.host }}
{{- $protocol := printf "%s%s" (eq $port "grpc" | ternary "GRPC" "HTTP") (ternary "S" "" $tls) }}
{{- /* A stream lasts as long as its client, and narrows has its own limits on size. */}}
{{- $nginx := dict "backend-protocol" $protocol "proxy-body-size" "0" "proxy-read-timeout" "3600" "proxy-send-timeout" "3600" }}
{{- /* ingress-nginx applies these to HTTP alone. It calls gRPC over TLS, but does not check the certificate. */}}
{{- if and $tls (eq $port "console") }}
{{- $secret := printf "%s/%s" $.Release.Namespace (include "narrows.secretName" (list $ "tls")) }}
{{- $_ := merge $nginx (dict "proxy-ssl-secret" $secret "proxy-ssl-verify" "on" "proxy-ssl-name" (printf "%s-%s" $name (get $routes "/"))) }}
{{- end }}
{{- $annotations := dict }}
{{- range $key, $value := $nginx }}{{ $_ := set $annotations (printf "nginx.ingress.kubernetes.io/%s" $key) $value }}{{ end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "narrows.metadata" (list $ $port) }}
  annotations: {{- mustMergeOverwrite $annotations $own.annotations | toYaml | nindent 4 }}
spec:
  {{- with $.Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $own.host }}]
      {{- with $own.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $own.host }}
      http:
        paths:
          {{- range $path, $component := $routes }}
          - path: {{ $path }}
            {{- /* Some versions of ingress-nginx refuse a dot in a Prefix. */}}
            pathType: {{ contains "." $path | ternary "ImplementationSpecific" "Prefix" }}
            backend:
              service: { name: {{ $name }}-{{ $component }}, port: { name: {{ $port }} } }
          {{- end }}
{{- end }}
{{- end }}
