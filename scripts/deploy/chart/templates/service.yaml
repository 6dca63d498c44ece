apiVersion: v1
kind: Service
metadata:
  name: {{ include "botboard.name" . }}
  labels: {{- include "botboard.labels" (list . "board") | nindent 4 }}
spec:
  selector: {{- include "botboard.selector" (list . "board") | nindent 4 }}
  # There is no other pod to turn to, and a board whose disk is full still serves reads and says what is wrong.
  publishNotReadyAddresses: true
  ports:
    - {name: http, port: 8080, targetPort: http}
