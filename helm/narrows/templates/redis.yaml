{{- if not .Values.redis.url }}
{{- $id := list . "redis" }}
{{- $name := printf "%s-redis" (include "narrows.name" .) }}
apiVersion: apps/v1
kind: StatefulSet
{{ include "narrows.metadata" $id }}
spec:
  serviceName: {{ $name }}
  replicas: 1
  selector:
    matchLabels: {{- include "narrows.componentSelector" $id | nindent 6 }}
  template:
    metadata:
      labels: {{- include "narrows.componentSelector" $id | nindent 8 }}
      annotations:
        checksum/secrets: {{ include "narrows.secretsDigest" (list . "tls" "redis") }}
        {{- with .Values.redis.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- include "narrows.podSpec" (list . .Values.redis) | nindent 6 }}
      terminationGracePeriodSeconds: 60
      containers:
        - name: redis
          image: {{ .Values.redis.image | quote }}
          command: [redis-server]
          args: [
            --dir, /data,
            --appendonly, "yes",
            --appendfsync, always,
            --save, "",
            --maxmemory, {{ .Values.redis.maxmemory | quote }},
            --maxmemory-policy, noeviction,
            {{- if .Values.tls.enabled }}
            --port, "0",
            --tls-port, "6379",
            --tls-cert-file, /etc/narrows/tls/tls.crt,
            --tls-key-file, /etc/narrows/tls/tls.key,
            --tls-auth-clients, "no",
            {{- end }}
            --unixsocket, /tmp/probe.sock,
            --requirepass, $(REDISCLI_AUTH),
          ]
          env: {{- include "narrows.secretVariable" (list . "REDISCLI_AUTH" "redis" "password") | nindent 12 }}
          ports:
            - { name: redis, containerPort: 6379 }
          {{- /* While it loads its log, Redis replies with an error. Only -e makes that a failure. */}}
          livenessProbe:
            exec: { command: [redis-cli, -s, /tmp/probe.sock, ping] }
            timeoutSeconds: 10
            failureThreshold: 12
          readinessProbe:
            exec: { command: [redis-cli, -s, /tmp/probe.sock, -e, ping] }
            periodSeconds: 3
            timeoutSeconds: 3
          resources: {{- toYaml .Values.redis.resources | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            {{- if .Values.tls.enabled }}
            - { name: tls, mountPath: /etc/narrows/tls, readOnly: true }
            {{- end }}
      volumes:
        - { name: tmp, emptyDir: {} }
        {{- if .Values.tls.enabled }}{{ include "narrows.tlsVolume" . | nindent 8 }}{{ end }}
  {{- with .Values.redis.persistence }}
  {{- if .existingClaim }}
        - { name: data, persistentVolumeClaim: { claimName: {{ quote .existingClaim }} } }
  {{- else }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: {{ quote .size }} } }
        {{- with .storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
  {{- end }}
---
apiVersion: v1
kind: Service
{{ include "narrows.metadata" $id }}
spec:
  selector: {{- include "narrows.componentSelector" $id | nindent 4 }}
  ports:
    - { name: redis, port: 6379, targetPort: redis, appProtocol: tcp }
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "narrows.metadata" $id }}
spec:
  podSelector:
    matchLabels: {{- include "narrows.componentSelector" $id | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{ port: 6379 }]
      from: {{- include "narrows.ownPods" . | nindent 8 }}
  egress: {{- include "narrows.commonEgress" . | nindent 4 }}
{{- end }}
{{- end }}
