{{/* The name of the Secret in use, given (list $ "auth" | "tls" | "redis" | "ray" | "tokens"). */}}
{{- define "narrows.secretName" -}}
{{- $ := first . -}}
{{ (get $.Values (last .)).existingSecret | default (printf "%s-%s" (include "narrows.name" $) (last .)) }}
{{- end }}

{{/* The names that the certificate must have. Pods call each other by the short ones. */}}
{{- define "narrows.certificateNames" -}}
{{- $names := list "localhost" -}}
{{- range list "fusion" "selector" "console" "experiments" "redis" -}}
{{- $short := printf "%s-%s" (include "narrows.name" $) . -}}
{{- $long := printf "%s.%s" $short $.Release.Namespace -}}
{{- $names = concat $names (list $short $long (printf "%s.svc" $long) (printf "%s.svc.%s" $long $.Values.clusterDomain)) -}}
{{- end -}}
{{ concat $names .Values.tls.extraNames | toJson }}
{{- end }}

{{/*
Sets .Values.madeSecrets to the data of each Secret that the chart makes. Several templates need it, and it is random,
so it is worked out once and kept in the values. What is in the cluster already stays as it is.
*/}}
{{- define "narrows.makeSecrets" -}}
{{- if not (hasKey .Values "madeSecrets") -}}
{{- $made := dict -}}
{{- $installed := dict -}}
{{- range list "auth" "redis" "ray" "tokens" "authority" "tls" -}}
{{- $secret := lookup "v1" "Secret" $.Release.Namespace (printf "%s-%s" (include "narrows.name" $) .) -}}
{{- $_ := set $installed . ($secret.data | default dict) -}}
{{- end -}}

{{- $wanted := dict "auth" true "redis" (not .Values.redis.url) "ray" .Values.ray.kuberay.enabled -}}
{{- range $part, $key := dict "auth" "token" "redis" "password" "ray" "auth_token" -}}
{{- if and (get $wanted $part) (not (get $.Values $part).existingSecret) -}}
{{- $_ := set $made $part (get $installed $part | default (dict $key (randAlphaNum 40 | b64enc))) -}}
{{- end -}}
{{- end -}}

{{- if and .Values.sensors (not .Values.tokens.existingSecret) -}}
{{- $tokens := dict -}}
{{- range .Values.sensors -}}
{{- $_ := set $tokens .name (get $installed.tokens .name | default (randAlphaNum 40 | b64enc)) -}}
{{- end -}}
{{- $_ := set $made "tokens" $tokens -}}
{{- end -}}

{{- if and .Values.tls.enabled (not .Values.tls.existingSecret) -}}
{{- $authority := $installed.authority -}}
{{- if not $authority -}}
{{- $new := genCA (printf "%s authority" (include "narrows.name" .)) 3650 -}}
{{- $authority = dict "tls.crt" (b64enc $new.Cert) "tls.key" (b64enc $new.Key) -}}
{{- end -}}
{{- $names := include "narrows.certificateNames" . | fromJsonArray -}}
{{- $addresses := concat (list "127.0.0.1" "::1") .Values.tls.extraAddresses -}}
{{- $listed := concat $names $addresses | join "\n" | b64enc -}}
{{- $tls := $installed.tls -}}
{{- if or (ne (get $tls "names") $listed) (ne (get $tls "ca.crt") (get $authority "tls.crt")) -}}
{{- $signer := buildCustomCert (get $authority "tls.crt") (get $authority "tls.key") -}}
{{- $new := genSignedCert (include "narrows.name" .) $addresses $names 825 $signer -}}
{{- $tls = dict "tls.crt" (b64enc $new.Cert) "tls.key" (b64enc $new.Key) "ca.crt" (get $authority "tls.crt") "names" $listed -}}
{{- end -}}
{{- $_ := set $made "authority" $authority -}}
{{- $_ := set $made "tls" $tls -}}
{{- end -}}
{{- $_ := set .Values "madeSecrets" $made -}}
{{- end -}}
{{- end }}

{{/*
Secrets are read at the start, so a pod carries a digest of those that it uses, and an upgrade restarts it
if one has changed. Takes (list $ PART...).
*/}}
{{- define "narrows.secretsDigest" -}}
{{- $ := first . -}}
{{- include "narrows.makeSecrets" $ -}}
{{- $data := list -}}
{{- range $part := rest . -}}
{{- with (get $.Values $part).existingSecret -}}
{{- $data = append $data (lookup "v1" "Secret" $.Release.Namespace .).data -}}
{{- else -}}
{{- $data = append $data (get $.Values.madeSecrets $part) -}}
{{- end -}}
{{- end -}}
{{ toJson $data | sha256sum | quote }}
{{- end }}

{{/* A variable from a Secret, given (list $ VARIABLE PART KEY). */}}
{{- define "narrows.secretVariable" -}}
- name: {{ index . 1 }}
  valueFrom:
    secretKeyRef:
      name: {{ include "narrows.secretName" (list (first .) (index . 2)) | quote }}
      key: {{ index . 3 | quote }}
{{- end }}

{{- define "narrows.tlsVolume" -}}
- name: tls
  secret:
    secretName: {{ include "narrows.secretName" (list . "tls") | quote }}
    defaultMode: 0440
{{- end }}
