{{- if .Values.autoscaling.enabled }}
{{- $scaling := .Values.autoscaling }}
{{- $keepers := .Values.keepers }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ include "botboard.name" . }}-keeper
  labels: {{- include "botboard.labels" (list . "keeper") | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: {{ include "botboard.name" . }}-keeper}
  minReplicas: {{ int $scaling.minReplicas }}
  maxReplicas: {{ int $scaling.maxReplicas }}
  metrics:
    - type: External
      external:
        metric:
          name: {{ quote $scaling.metric }}
          selector: {matchLabels: {{ toJson $scaling.selector }}}
        target:
          type: AverageValue
          averageValue: {{ min $keepers.maxBots ($keepers.maxRuns | default $keepers.maxBots) | max 1 | quote }}
  behavior:
    scaleDown:
      stabilizationWindowSeconds: {{ int $scaling.scaleDownSeconds }}
{{- end }}
