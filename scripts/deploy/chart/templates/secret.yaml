{{- if not .Values.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "botboard.name" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "botboard.name" . }}
  labels: {{- include "botboard.labels" (list . "board") | nindent 4 }}
data:
  {{- range list "join-key" "invite-code" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 40 | b64enc) }}
  {{- end }}
{{- end }}
