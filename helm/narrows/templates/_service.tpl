{{/*
One service of narrows: its Deployment, Service, autoscaler, disruption budget and network policy. Takes a dict:

  root       $
  component  its name
  values     its part of the values
  args       what follows `narrows serve`
  port       "grpc" or "console", if it has callers
  ingress    its ingress's host, if any
  egress     NetworkPolicy rules for what it calls outside this release
  ray        whether it needs Ray's token
  single     whether it holds a volume that only one pod can mount. Then only this release may call it
  sensor     the name of the sensor that it runs, if it does. A sensor gets its own token and calls only fusion
*/}}
{{- define "narrows.service" -}}
{{- $ := .root -}}
{{- $id := list $ .component -}}
{{- $given := .values -}}
{{- $own := mustMergeOverwrite (deepCopy $.Values.pods) $given -}}
{{- range $field, $shared := $.Values.pods -}}
{{- if kindIs "slice" $shared }}{{ $_ := set $own $field (concat $shared (get $given $field | default list)) }}{{ end -}}
{{- end -}}
{{- $number := get (dict "grpc" 50051 "console" 8051) (.port | default "") -}}
{{- $type := ($own.service).type | default "ClusterIP" -}}
---
{{ include "narrows.deployment" (set (set . "own" $own) "number" $number) }}
{{- if .port }}
---
apiVersion: v1
kind: Service
{{ include "narrows.metadata" $id }}
  {{- with $own.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $type }}
  selector: {{- include "narrows.componentSelector" $id | nindent 4 }}
  ports:
    - name: {{ .port }}
      port: {{ $number }}
      targetPort: {{ .port }}
      appProtocol: {{ $.Values.tls.enabled | ternary "https" (eq .port "grpc" | ternary "grpc" "http") }}
{{- end }}
{{- if ($own.autoscaling).enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
{{ include "narrows.metadata" $id }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ include "narrows.name" $ }}-{{ .component }} }
  minReplicas: {{ $own.autoscaling.minReplicas }}
  maxReplicas: {{ $own.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ $own.autoscaling.cpuPercent }} }
{{- end }}
{{- if $.Values.disruptionBudgets.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "narrows.metadata" $id }}
spec:
  maxUnavailable: {{ $.Values.disruptionBudgets.maxUnavailable }}
  {{- /* While Redis is down no pod is ready, and that must not hold up a node's drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "narrows.componentSelector" $id | nindent 6 }}
{{- end }}
{{- if $.Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "narrows.metadata" $id }}
spec:
  podSelector:
    matchLabels: {{- include "narrows.componentSelector" $id | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- with $.Values.networkPolicy.monitors }}
    - ports: [{ port: 9464 }]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- if .port }}
    - ports: [{ port: {{ $number }} }]
      {{- if .single }}
      from: {{- include "narrows.ownPods" $ | nindent 8 }}
      {{- else if $.Values.networkPolicy.clients }}
      from:
        {{- include "narrows.ownPods" $ | nindent 8 }}
        {{- toYaml $.Values.networkPolicy.clients | nindent 8 }}
      {{- else if and (eq $type "ClusterIP") (not .ingress) }}
      from: [{ podSelector: {} }]
      {{- end }}
    {{- end }}
  egress:
    {{- include "narrows.commonEgress" $ | nindent 4 }}
    {{- if .sensor }}
    - to:
        - podSelector:
            matchLabels: {{- include "narrows.componentSelector" (list $ "fusion") | nindent 14 }}
    {{- else }}
    - to: {{- include "narrows.ownPods" $ | nindent 8 }}
    {{- with $.Values.redis.url }}
    - ports: [{ port: {{ include "narrows.portOf" . | default 6379 }} }]
    {{- end }}
    {{- with $.Values.blobs.s3.endpoint }}
    - ports: [{ port: {{ include "narrows.portOf" . | default (hasPrefix "https://" . | ternary 443 80) }} }]
    {{- end }}
    {{- end }}
    {{- with concat (.egress | default list) ($own.egress | default list) }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
{{ end }}

{{- define "narrows.ownPods" -}}
- podSelector:
    matchLabels: {{- include "narrows.selector" . | nindent 6 }}
{{- end }}

{{/* DNS is allowed to any address, since a node's own resolver is not a pod. */}}
{{- define "narrows.commonEgress" -}}
- ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
{{- with .Values.networkPolicy.egress }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "narrows.portOf" -}}
{{ (urlParse .).host | regexFind ":[0-9]+$" | trimPrefix ":" }}
{{- end }}
