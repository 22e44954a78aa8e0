{{- $tls := .Values.tls }}
apiVersion: v1
kind: Pod
{{ include "narrows.metadata" (list . "check") }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
    {{- with .Values.pods.podAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- include "narrows.podSpec" (list . .Values.pods) | nindent 2 }}
  restartPolicy: Never
  activeDeadlineSeconds: 280
  containers:
    - name: check
      image: {{ include "narrows.image" . | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      args:
        - python
        - /opt/narrows/check.py
        - --server={{ include "narrows.address" (list . "fusion") }}
        {{- if .Values.experiments.enabled }}
        - --experiments={{ include "narrows.address" (list . "experiments") }}
        {{- end }}
        {{- if .Values.console.enabled }}
        - --console={{ ternary "https" "http" $tls.enabled }}://{{ include "narrows.name" . }}-console:8051
        {{- end }}
        {{- if $tls.enabled }}
        - --ca=/etc/narrows/tls/ca.crt
        {{- end }}
        {{- if $tls.mutual }}
        - --cert=/etc/narrows/tls/tls.crt
        - --key=/etc/narrows/tls/tls.key
        {{- end }}
      env: {{- include "narrows.secretVariable" (list . "NARROWS_TOKEN" "auth" "token") | nindent 8 }}
      resources:
        requests: { cpu: 100m, memory: 128Mi }
        limits: { memory: 512Mi }
      securityContext: {{- toYaml .Values.securityContext | nindent 8 }}
      volumeMounts:
        - { name: tmp, mountPath: /tmp }
        {{- if $tls.enabled }}
        - { name: tls, mountPath: /etc/narrows/tls, readOnly: true }
        {{- end }}
  volumes:
    - { name: tmp, emptyDir: {} }
    {{- if $tls.enabled }}{{ include "narrows.tlsVolume" . | nindent 4 }}{{ end }}
