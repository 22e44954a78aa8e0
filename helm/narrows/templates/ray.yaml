{{/* One node's pod, given (list $ VALUES ARGS PORT). It is ready once that port is open. */}}
{{- define "narrows.rayPod" -}}
{{- $ := first . -}}
spec:
  {{- include "narrows.podSpec" (list $ (index . 1)) | nindent 2 }}
  containers:
    - name: ray
      image: {{ include "narrows.image" $ | quote }}
      imagePullPolicy: {{ $.Values.image.pullPolicy }}
      {{- /* This is `ray start` without its calls to other hosts. */}}
      args:
        - python
        - -m
        - narrows.experiments.node
        - --node-ip-address=$(POD_IP)
        - --node-manager-port=6380
        - --object-store-memory=200000000
        {{- index . 2 | toYaml | nindent 8 }}
      env:
        - { name: POD_IP, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
        - { name: RAY_AUTH_MODE, value: token }
        {{- include "narrows.secretVariable" (list $ "RAY_AUTH_TOKEN" "ray" "auth_token") | nindent 8 }}
      {{- if eq (first (index . 2)) "--head" }}
      ports:
        - { name: gcs-server, containerPort: 6379 }
        - { name: client, containerPort: 10001 }
      {{- end }}
      {{- /* KubeRay's own probes need Ray's dashboard, which the image leaves out. */}}
      readinessProbe:
        tcpSocket: { port: {{ last . }} }
        periodSeconds: 5
      livenessProbe:
        tcpSocket: { port: 6380 }
        initialDelaySeconds: 60
        failureThreshold: 12
      resources: {{- toYaml (index . 1).resources | nindent 8 }}
      securityContext: {{- toYaml $.Values.securityContext | nindent 8 }}
      volumeMounts:
        - { name: tmp, mountPath: /tmp }
  volumes:
    - { name: tmp, emptyDir: {} }
{{- end }}

{{- if and .Values.experiments.enabled .Values.ray.kuberay.enabled }}
{{- $cluster := printf "%s-ray" (include "narrows.name" .) }}
{{- with .Values.ray.kuberay }}
apiVersion: ray.io/v1
kind: RayCluster
{{ include "narrows.metadata" (list $ "ray") }}
  annotations:
    ray.io/overwrite-container-cmd: "true"
spec:
  headGroupSpec:
    rayStartParams: {}
    {{- $args := list "--head" "--port=6379" "--ray-client-server-port=10001" "--num-cpus=0" }}
    template: {{- include "narrows.rayPod" (list $ .head $args 10001) | nindent 6 }}
  workerGroupSpecs:
    - groupName: workers
      replicas: {{ .workers.replicas }}
      minReplicas: {{ .workers.replicas }}
      maxReplicas: {{ .workers.replicas }}
      rayStartParams: {}
      {{- $args = list (printf "--address=%s-head-svc:6379" $cluster) (printf "--num-cpus=%d" (int .workers.cpus)) }}
      template: {{- include "narrows.rayPod" (list $ .workers $args 6380) | nindent 8 }}
{{- end }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "narrows.metadata" (list . "ray") }}
spec:
  podSelector:
    matchLabels: { ray.io/cluster: {{ $cluster }} }
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { ray.io/cluster: {{ $cluster }} }
    - ports: [{ port: 10001 }]
      from:
        - podSelector:
            matchLabels: {{- include "narrows.componentSelector" (list . "experiments") | nindent 14 }}
  egress:
    {{- include "narrows.commonEgress" . | nindent 4 }}
    - to:
        - podSelector:
            matchLabels: { ray.io/cluster: {{ $cluster }} }
{{- end }}
{{- end }}
