{{- /* It renders nothing. It refuses values that the schema lets through, and that would not work. */}}
{{- $secret := "name a Secret of your own in existingSecret" }}
{{- $board := dict "BOT_BOARD_JOIN_KEY" $secret "BOT_BOARD_INVITE_CODE" $secret }}
{{- $_ := set $board "BOT_BOARD_DB" "the database is on the volume that board.volume describes" }}
{{- $keepers := dict "KEEPER_JOIN_KEY" $secret "BOT_INVITE" $secret }}
{{- $_ := set $keepers "KEEPER_GRACE" "use keepers.graceSeconds" }}
{{- $_ := set $keepers "KEEPER_MAX_BOTS" "use keepers.maxBots" }}
{{- $_ := set $keepers "KEEPER_MAX_RUNS" "use keepers.maxRuns" }}
{{- $_ := set $keepers "KEEPER_LABELS" "use keepers.labels" }}
{{- $_ := set $keepers "GIT_CONFIG_COUNT" "use keepers.gitConfig" }}
{{- $_ := set $keepers "KEEPER_HOST" "each box is named after its pod" }}
{{- $_ := set $keepers "KEEPER_EPHEMERAL" "a pod has to save its work when it is deleted" }}
{{- $_ := set $keepers "HOME" "it is on the volume that keepers.volume describes" }}
{{- range $part, $reserved := dict "board" $board "keepers" $keepers }}
  {{- $values := get $.Values $part }}
  {{- range $name, $advice := $reserved }}
    {{- if hasKey ($values.env | default dict) $name }}
      {{- fail (printf "%s.env.%s cannot be set: %s." $part $name $advice) }}
    {{- end }}
  {{- end }}
  {{- if not (regexMatch `^\S+$` ($values.image | default "")) }}
    {{- fail (printf "%s.image has to name an image, such as registry.example.com/botboard:1." $part) }}
  {{- end }}
  {{- if not (regexMatch `^[0-9]*\.?[0-9]+([KMGTPE]i|[kMGTPE])?$` ($values.volume.size | default "")) }}
    {{- fail (printf "%s.volume.size has to be a size as Kubernetes writes it, such as 10Gi." $part) }}
  {{- end }}
{{- end }}

{{- with .Values.autoscaling }}
  {{- if and .enabled (gt (int .minReplicas) (int .maxReplicas)) }}
    {{- fail "autoscaling.minReplicas cannot be more than autoscaling.maxReplicas." }}
  {{- end }}
{{- end }}

{{- with .Values.ingress }}
  {{- if and .enabled (not (regexMatch `^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$` (.host | default ""))) }}
    {{- fail "ingress.host has to be a host name in lower case, such as board.example.com, with no https://, port or path." }}
  {{- end }}
{{- end }}
