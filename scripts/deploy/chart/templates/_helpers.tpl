{{/* A keeper's pod is named after this, and a box's name and a pod's revision label have at most 63 characters. */}}
{{- define "botboard.name" -}}
{{- if gt (len .Release.Name) 40 }}{{ fail "The release's name can have at most 40 characters." }}{{ end -}}
{{- .Release.Name -}}
{{- end }}

{{- define "botboard.secret" -}}
{{ .Values.existingSecret | default (include "botboard.name" .) }}
{{- end }}

{{/* These take a list of the root and the component. */}}
{{- define "botboard.selector" -}}
app.kubernetes.io/name: botboard
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "botboard.labels" -}}
{{ include "botboard.selector" . }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{/* What both kinds of pod have. It takes a list of the root and the component's values. */}}
{{- define "botboard.pod" -}}
automountServiceAccountToken: false
# Kubernetes would otherwise set BOTBOARD_PORT and the like, which look like misspelt settings.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  # Otherwise each mount makes the tokens and keys readable by the group.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson (first .).Values.imagePullSecrets }}
nodeSelector: {{ toJson (last .).nodeSelector }}
tolerations: {{ toJson (last .).tolerations }}
affinity: {{ toJson (last .).affinity }}
{{- end }}

{{/* What every container has. It takes the same. */}}
{{- define "botboard.container" -}}
{{- $values := last . -}}
image: {{ $values.image | quote }}
imagePullPolicy: {{ (first .).Values.imagePullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
resources: {{ toJson $values.resources }}
{{- with $values.envFromSecrets }}
envFrom:
  {{- range . }}
  - secretRef: {name: {{ quote . }}}
  {{- end }}
{{- end }}
{{- end }}

{{/* It takes a list of the chart's own variables and the user's. Helm reads 1000000 as a float, and prints 1e+06. */}}
{{- define "botboard.env" -}}
{{- range $name, $value := mergeOverwrite (first .) (last .) }}
- name: {{ quote $name }}
  {{- if kindIs "map" $value }}
  valueFrom: {{ toJson $value }}
  {{- else }}
  value: {{ ternary (toString $value) (toJson $value) (kindIs "string" $value) | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "botboard.claim" -}}
accessModes: [ReadWriteOnce]
resources:
  requests: {storage: {{ quote .size }}}
{{- with .storageClass }}
storageClassName: {{ quote . }}
{{- end }}
{{- end }}
