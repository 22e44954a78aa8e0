{{- /* Metrics need no token, so they have a Service of their own, which no load balancer exposes. */}}
apiVersion: v1
kind: Service
{{ include "narrows.metadata" (list . "metrics") }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "narrows.selector" . | nindent 4 }}
  ports:
    - { name: metrics, port: 9464, targetPort: metrics, appProtocol: http }

{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "narrows.metadata" (list $ "metrics") }}
    {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "narrows.componentSelector" (list $ "metrics") | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .interval }}
      relabelings:
        - { action: replace, targetLabel: job, replacement: {{ include "narrows.job" $ | quote }} }
        - { action: replace, targetLabel: component, sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component] }
{{- end }}
{{- end }}

{{- with $alerts := .Values.monitoring.alerts }}
{{- if .enabled }}
{{- $claim := $.Values.redis.persistence.existingClaim | default (printf "data-%s-redis-0" (include "narrows.name" $)) }}
{{- $file := $.Files.Get "files/alerts.yaml" | replace `job="narrows"` (printf `job="%s"` (include "narrows.job" $)) }}
{{- $file = $file | replace `namespace="narrows"` (printf `namespace="%s"` $.Release.Namespace) | replace "data-narrows-redis-0" $claim | fromYaml }}
{{- $known := list }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "narrows.metadata" (list $ "alerts") }}
    {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups:
    {{- range $file.groups }}
    - name: {{ .name }}
      rules:
        {{- range .rules }}
        {{- $known = append $known .alert }}
        {{- if not (has .alert $alerts.disabled) }}
        {{- $_ := mustMergeOverwrite .labels (dict "namespace" $.Release.Namespace) $alerts.alertLabels }}
        {{- list . | toYaml | nindent 8 }}
        {{- end }}
        {{- end }}
    {{- end }}
{{- range .disabled }}
{{- if not (has . $known) }}{{ fail (printf "monitoring.alerts.disabled: there is no alert %s; choose among %s" . (join ", " $known)) }}{{ end }}
{{- end }}
{{- end }}
{{- end }}

{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "narrows.metadata" (list $ "dashboard") }}
    {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  narrows.json: {{ $.Files.Get "files/dashboard.json" | toJson }}
{{- end }}
{{- end }}
