{{- /* The chart's own blob store: one pod, which shares its volume with the services. */}}
{{- if not (or .Values.blobs.url .Values.blobs.sharedClaim) }}
{{- $claim := .Values.blobs.persistence.existingClaim | default (printf "%s-blobs" (include "narrows.name" .)) }}
{{- $values := deepCopy .Values.blobs.server }}
{{- $_ := set $values "replicas" 1 }}
{{- $_ := set $values "service" (dict "type" "ClusterIP") }}
{{- $_ := set $values "volumes" (list (dict "name" "data" "persistentVolumeClaim" (dict "claimName" $claim))) }}
{{- $_ := set $values "volumeMounts" (list (dict "name" "data" "mountPath" "/data")) }}
{{- $args := list "blobs" "--share-folder" "/data/blobs" }}
{{ include "narrows.service" (dict "root" $ "component" "blobs" "values" $values "args" $args "port" "grpc" "single" true) }}
{{- with .Values.blobs.persistence }}
{{- if not .existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
{{ include "narrows.metadata" (list $ "blobs") }}
  annotations: { helm.sh/resource-policy: keep }
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: {{ quote .size }} } }
  {{- with .storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
