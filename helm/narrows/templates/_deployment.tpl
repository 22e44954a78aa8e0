{{/* Takes the dict of "narrows.service", with `own`, the merged values, and `number`, the port's. */}}
{{- define "narrows.deployment" -}}
{{- $ := .root -}}
{{- $id := list $ .component -}}
{{- $own := .own -}}
{{- $secrets := .sensor | empty | ternary (list "auth" "tls" "redis") (list "tokens" "tls") -}}
{{- if .ray }}{{ $secrets = append $secrets "ray" }}{{ end -}}
{{- $checksSensors := and (eq .component "fusion") $.Values.sensors -}}
{{- if $checksSensors }}{{ $secrets = append $secrets "tokens" }}{{ end -}}
{{- $blobs := .sensor | empty | ternary $.Values.blobs (dict "s3" dict) -}}
{{- $redisCa := and (not .sensor) $.Values.redis.caSecret -}}
apiVersion: apps/v1
kind: Deployment
{{ include "narrows.metadata" $id }}
spec:
  {{- if not ($own.autoscaling).enabled }}
  replicas: {{ $own.replicas }}
  {{- end }}
  {{- if .single }}
  strategy: { type: Recreate }
  {{- end }}
  selector:
    matchLabels: {{- include "narrows.componentSelector" $id | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "narrows.componentSelector" $id | nindent 8 }}
        {{- with $own.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        checksum/secrets: {{ include "narrows.secretsDigest" (prepend $secrets $) }}
        {{- with $blobs.s3.existingSecret }}
        checksum/s3: {{ (lookup "v1" "Secret" $.Release.Namespace .).data | toJson | sha256sum | quote }}
        {{- end }}
        {{- with $own.files }}
        checksum/files: {{ toJson . | sha256sum | quote }}
        {{- end }}
        {{- with $own.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- include "narrows.podSpec" (list $ $own) | nindent 6 }}
      terminationGracePeriodSeconds: {{ add $own.drainSeconds 25 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "narrows.componentSelector" $id | nindent 14 }}
      containers:
        - name: narrows
          image: {{ $own.image | default (include "narrows.image" $) | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args: {{ concat (list "narrows" "serve") .args | toJson }}
          {{- if $own.files }}
          workingDir: /etc/narrows/files
          {{- end }}
          {{- $settings := include (.sensor | empty | ternary "narrows.settings" "narrows.callerSettings") $ | fromYamlArray }}
          {{- $settings = append $settings (dict "name" "NARROWS_DRAIN_SECONDS" "value" (toString $own.drainSeconds)) }}
          {{- with .sensor }}
          {{- $settings = include "narrows.secretVariable" (list $ "NARROWS_TOKEN" "tokens" .) | fromYamlArray | concat $settings }}
          {{- end }}
          {{- if $checksSensors }}
          {{- $settings = include "narrows.sensorTokens" $ | fromYamlArray | concat $settings }}
          {{- end }}
          {{- if .ray }}
          {{- $settings = include "narrows.secretVariable" (list $ "RAY_AUTH_TOKEN" "ray" "auth_token") | fromYamlArray | concat $settings }}
          {{- end }}
          {{- /* The API server refuses a name twice, so each variable is kept only where it comes last. */}}
          {{- $variables := concat $settings $own.env }}
          {{- $last := dict }}
          {{- range $index, $variable := $variables }}{{ $_ := set $last $variable.name $index }}{{ end }}
          env:
            {{- range $index, $variable := $variables }}
            {{- if eq $index (get $last $variable.name) }}
            - {{ toJson $variable }}
            {{- end }}
            {{- end }}
          {{- with $own.envFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - { name: metrics, containerPort: 9464 }
            {{- if .port }}
            - { name: {{ .port }}, containerPort: {{ .number }} }
            {{- end }}
          startupProbe:
            httpGet: { path: /livez, port: metrics }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: { path: /livez, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 3
            timeoutSeconds: 3
          resources: {{- toYaml $own.resources | nindent 12 }}
          securityContext: {{- toYaml $.Values.securityContext | nindent 12 }}
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            {{- if $.Values.tls.enabled }}
            - { name: tls, mountPath: /etc/narrows/tls, readOnly: true }
            {{- end }}
            {{- if $redisCa }}
            - { name: redis, mountPath: /etc/narrows/redis, readOnly: true }
            {{- end }}
            {{- if $blobs.sharedClaim }}
            - { name: blobs, mountPath: /var/lib/narrows }
            {{- end }}
            {{- if $blobs.s3.caSecret }}
            - { name: s3, mountPath: /etc/narrows/s3, readOnly: true }
            {{- end }}
            {{- if $own.files }}
            - { name: files, mountPath: /etc/narrows/files, readOnly: true }
            {{- end }}
            {{- with $own.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - { name: tmp, emptyDir: {} }
        {{- if $.Values.tls.enabled }}
        {{- include "narrows.tlsVolume" $ | nindent 8 }}
        {{- if and .sensor (not $.Values.tls.mutual) }}
            items: [{ key: ca.crt, path: ca.crt }]
        {{- end }}
        {{- end }}
        {{- with $redisCa }}
        - name: redis
          secret:
            secretName: {{ quote . }}
            items: [{ key: ca.crt, path: ca.crt }]
        {{- end }}
        {{- with $blobs.sharedClaim }}
        - { name: blobs, persistentVolumeClaim: { claimName: {{ quote . }} } }
        {{- end }}
        {{- with $blobs.s3.caSecret }}
        - { name: s3, secret: { secretName: {{ quote . }}, items: [{ key: ca.crt, path: ca.crt }] } }
        {{- end }}
        {{- if $own.files }}
        - { name: files, configMap: { name: {{ include "narrows.name" $ }}-{{ .component }} } }
        {{- end }}
        {{- with $own.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
