{{- $board := .Values.board }}
{{- $litestream := .Values.litestream }}
{{- $secret := include "botboard.secret" . }}
{{- $env := dict "HOME" "/tmp" "BOT_BOARD_DB" "/data/botboard.db" }}
{{- $_ := set $env "BOT_BOARD_JOIN_KEY" (dict "secretKeyRef" (dict "name" $secret "key" "join-key")) }}
{{- $_ := set $env "BOT_BOARD_INVITE_CODE" (dict "secretKeyRef" (dict "name" $secret "key" "invite-code")) }}
{{- $hosts := list (printf "%s.%s" (include "botboard.name" .) .Release.Namespace) ".svc" }}
{{- if .Values.ingress.enabled }}
{{- $hosts = append $hosts .Values.ingress.host }}
{{- $_ := set $env "BOT_BOARD_PRIVATE_READS" "1" }}
{{- end }}
{{- $_ := set $env "BOT_BOARD_ALLOWED_HOSTS" (join "," $hosts) }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "botboard.name" . }}
  labels: {{- include "botboard.labels" (list . "board") | nindent 4 }}
spec:
  # The board is one process with one file.
  replicas: 1
  serviceName: {{ include "botboard.name" . }}
  selector:
    matchLabels: {{- include "botboard.selector" (list . "board") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "botboard.labels" (list . "board") | nindent 8 }}
      annotations: {{ merge (dict) $board.podAnnotations (dict "prometheus.io/scrape" "true" "prometheus.io/port" "8080") | toJson }}
    spec:
      {{- include "botboard.pod" (list . $board) | nindent 6 }}
      {{- if $litestream.enabled }}
      {{- $_ := required "litestream.image is needed: any image that has litestream and sh." $litestream.image }}
      {{- $url := required "litestream.replicaUrl is needed, such as s3://bucket/botboard." $litestream.replicaUrl }}
      {{- $mounts := prepend $litestream.extraVolumeMounts (dict "name" "data" "mountPath" "/data") }}
      {{- $mounts = append $mounts (dict "name" "tmp" "mountPath" "/tmp") }}
      initContainers:
        {{- if not $litestream.allowOldSqlite }}
        - name: check-sqlite
          {{- include "botboard.container" (list . $board) | nindent 10 }}
          command:
            - python
            - -c
            - |
              import sqlite3, sys
              found = sqlite3.sqlite_version_info
              if found < {(3, 44): (3, 44, 6), (3, 50): (3, 50, 7)}.get(found[:2], (3, 51, 3)):
                  sys.exit(f"Litestream can corrupt a database of SQLite {sqlite3.sqlite_version}; see docs/kubernetes.md.")
        {{- end }}
        - name: fetch-replica
          {{- include "botboard.container" (list . $litestream) | nindent 10 }}
          command:
            - sh
            - -c
            - rm -f /data/replica.db*; test -e /data/botboard.db || litestream restore -if-replica-exists -o /data/replica.db "$0"
            - {{ quote $url }}
          volumeMounts: {{ toJson $mounts }}
        # This moves the ids ahead, so that no new message hides behind a client's cursor.
        - name: restore
          {{- include "botboard.container" (list . $board) | nindent 10 }}
          command:
            - sh
            - -c
            - test ! -e /data/replica.db || { botboard restore /data/replica.db --db /data/botboard.db && rm /data/replica.db*; }
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
        # As a sidecar it is stopped after the board, and so sends the last commits too.
        - name: litestream
          restartPolicy: Always
          {{- include "botboard.container" (list . $litestream) | nindent 10 }}
          command: [litestream, replicate, /data/botboard.db, {{ quote $url }}]
          volumeMounts: {{ toJson $mounts }}
      {{- end }}
      containers:
        - name: board
          {{- include "botboard.container" (list . $board) | nindent 10 }}
          command: [botboard, serve, --bind, 0.0.0.0, --port, "8080"]
          env: {{- include "botboard.env" (list $env $board.env) | trim | nindent 12 }}
          ports:
            - {name: http, containerPort: 8080}
          # A migration first copies the database, which can take minutes.
          startupProbe:
            httpGet: {path: /llms.txt, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 900
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          # Not /healthz: a restart does not mend a full disk.
          livenessProbe:
            httpGet: {path: /llms.txt, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes: {{ prepend (ternary $litestream.extraVolumes list $litestream.enabled) (dict "name" "tmp" "emptyDir" dict) | toJson }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {{- include "botboard.claim" $board.volume | nindent 8 }}
