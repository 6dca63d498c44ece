{{- $keepers := .Values.keepers }}
{{- $name := include "botboard.name" . }}
{{- $secret := include "botboard.secret" . }}
{{- $env := dict "HOME" "/home/botboard" "BOARD" (printf "http://%s:8080" $name) "KEEPER_EPHEMERAL" "on" }}
{{- $_ := set $env "KEEPER_HOST" (dict "fieldRef" (dict "fieldPath" "metadata.name")) }}
{{- $_ := set $env "KEEPER_JOIN_KEY" (dict "secretKeyRef" (dict "name" $secret "key" "join-key")) }}
{{- $_ := set $env "BOT_INVITE" (dict "secretKeyRef" (dict "name" $secret "key" "invite-code")) }}
{{- $_ := set $env "KEEPER_MEMORY_MB" (dict "resourceFieldRef" (dict "resource" "limits.memory" "divisor" "1Mi")) }}
{{- $_ := set $env "KEEPER_GRACE" $keepers.graceSeconds }}
{{- $_ := set $env "KEEPER_MAX_BOTS" $keepers.maxBots }}
{{- with $keepers.maxRuns }}{{ $_ := set $env "KEEPER_MAX_RUNS" . }}{{ end }}
{{- with $keepers.labels }}{{ $_ := set $env "KEEPER_LABELS" (join "," .) }}{{ end }}
{{- range $index, $key := keys $keepers.gitConfig | sortAlpha }}
{{- $_ := set $env (printf "GIT_CONFIG_KEY_%d" $index) $key }}
{{- $_ := set $env (printf "GIT_CONFIG_VALUE_%d" $index) (get $keepers.gitConfig $key) }}
{{- $_ := set $env "GIT_CONFIG_COUNT" (add1 $index) }}
{{- end }}
{{- $volumes := prepend $keepers.extraVolumes (dict "name" "tmp" "emptyDir" dict) }}
{{- if not $keepers.volume.enabled }}
{{- $volumes = append $volumes (dict "name" "home" "emptyDir" (dict "sizeLimit" $keepers.volume.size)) }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}-keeper
  labels: {{- include "botboard.labels" (list . "keeper") | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ int $keepers.replicas }}
  {{- end }}
  # Nothing calls a keeper, so no Service has this name.
  serviceName: {{ $name }}-keeper
  # One pod's long run must not keep the others from starting or shutting down.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "botboard.selector" (list . "keeper") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "botboard.labels" (list . "keeper") | nindent 8 }}
      annotations: {{ toJson $keepers.podAnnotations }}
    spec:
      {{- include "botboard.pod" (list . $keepers) | nindent 6 }}
      terminationGracePeriodSeconds: {{ int $keepers.graceSeconds }}
      # The pod's first process then reaps what runs leave behind.
      shareProcessNamespace: true
      containers:
        - name: keeper
          {{- include "botboard.container" (list . $keepers) | nindent 10 }}
          command: [keeper, run]
          env: {{- include "botboard.env" (list $env $keepers.env) | trim | nindent 12 }}
          # The board has taken a report in the last minute. There is no liveness probe, as a restart would end runs.
          readinessProbe:
            exec:
              command: [sh, -c, 'find "$HOME/.config/bot_board/keeper/reported" -mmin -1 | grep -q .']
            timeoutSeconds: 5
          volumeMounts:
            - {name: home, mountPath: /home/botboard}
            - {name: tmp, mountPath: /tmp}
            {{- range $keepers.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes: {{ toJson $volumes }}
  {{- if $keepers.volume.enabled }}
  volumeClaimTemplates:
    - metadata: {name: home}
      spec: {{- include "botboard.claim" $keepers.volume | nindent 8 }}
  {{- end }}
