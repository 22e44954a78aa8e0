{{- /* Gateway API routes, and the policy by which the gateway calls the pods over TLS and checks their certificate. */}}
{{- $name := include "narrows.name" . }}
{{- $gateway := .Values.gateway }}
{{- $backends := list }}
{{- with $gateway.consoleHost }}
{{- $backends = append $backends "console" }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
{{ include "narrows.metadata" (list $ "console") }}
spec:
  parentRefs: {{- toYaml $gateway.parentRefs | nindent 4 }}
  hostnames: [{{ quote . }}]
  rules:
    - backendRefs: [{ name: {{ $name }}-console, port: 8051 }]
      {{- /* Long polls and large uploads outlast a gateway's usual limit. */}}
      timeouts: { request: 1h }
{{- end }}
{{- with $gateway.grpcHost }}
{{- $services := dict "selector" "SelectorService" }}
{{- if $.Values.experiments.enabled }}{{ $_ := set $services "experiments" "ExperimentService" }}{{ end }}
{{- $backends = concat $backends (list "fusion") (keys $services | sortAlpha) }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
{{ include "narrows.metadata" (list $ "grpc") }}
spec:
  parentRefs: {{- toYaml $gateway.parentRefs | nindent 4 }}
  hostnames: [{{ quote . }}]
  rules:
    {{- range $component, $service := $services }}
    - matches: [{ method: { service: narrows.v1.{{ $service }} } }]
      backendRefs: [{ name: {{ $name }}-{{ $component }}, port: 50051 }]
    {{- end }}
    - backendRefs: [{ name: {{ $name }}-fusion, port: 50051 }]
{{- end }}

{{- if and $backends .Values.tls.enabled }}
{{- if not (or $gateway.caConfigMap .Values.tls.existingSecret) }}
{{- include "narrows.makeSecrets" . }}
---
apiVersion: v1
kind: ConfigMap
{{ include "narrows.metadata" (list . "ca") }}
data:
  ca.crt: {{ get .Values.madeSecrets.tls "ca.crt" | b64dec | quote }}
{{- end }}
{{- range $backends }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
{{ include "narrows.metadata" (list $ .) }}
spec:
  targetRefs: [{ group: "", kind: Service, name: {{ $name }}-{{ . }} }]
  validation:
    hostname: {{ $name }}-{{ . }}
    caCertificateRefs: [{ group: "", kind: ConfigMap, name: {{ $gateway.caConfigMap | default (printf "%s-ca" $name) | quote }} }]
{{- end }}
{{- end }}
