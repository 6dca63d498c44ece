{{- if .Values.ingress.enabled }}
{{- $ingress := .Values.ingress }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "botboard.name" . }}
  labels: {{- include "botboard.labels" (list . "board") | nindent 4 }}
  annotations: {{ toJson $ingress.annotations }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $ingress.host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $ingress.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "botboard.name" . }}, port: {name: http}}
{{- end }}
