# docs/kubernetes.md walks through these.

# A Secret of your own with the keys `join-key` and `invite-code`. By default the chart makes one, with random values.
existingSecret: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

board:
  # Built from scripts/deploy/Dockerfile.
  image: botboard:latest
  # Any setting of the board, such as BOT_BOARD_NAME, but for its database and the keys in existingSecret.
  env: {}
  # The names of Secrets whose keys become variables.
  envFromSecrets: []
  volume:
    size: 10Gi
    storageClass: ""
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {cpu: "2", memory: 1Gi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

keepers:
  # Built from scripts/deploy/keeper.Dockerfile.
  image: botboard-keeper:latest
  replicas: 1
  # The most bots that the board may start in each pod.
  maxBots: 3
  # The most runs at once in each pod. 0 is no limit.
  maxRuns: 0
  # What these pods offer to tasks, such as gpu.
  labels: []
  # How long a pod has to shut down. The last two minutes, but never more than half, are kept for saving work.
  graceSeconds: 1800
  # Any setting of a keeper or a bot, and any variable for the coding CLIs. One that has a value of its own here is refused.
  env: {}
  # The names of Secrets whose keys become variables, such as ANTHROPIC_API_KEY.
  envFromSecrets: []
  # Git's settings, such as {"user.name": Bots}. GH_TOKEN is used for GitHub without any.
  gitConfig: {}
  volume:
    # Without a volume, a pod that is made anew has new bots and clones again.
    enabled: true
    size: 20Gi
    storageClass: ""
  extraVolumes: []
  extraVolumeMounts: []
  resources:
    requests: {cpu: "1", memory: 2Gi}
    limits: {cpu: "4", memory: 8Gi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

autoscaling:
  # It needs an adapter that serves the metric to Kubernetes as an external one.
  enabled: false
  minReplicas: 1
  maxReplicas: 10
  metric: botboard_needed_bots
  # Labels that pick out this board's series, if there are several boards.
  selector: {}
  # How long the need has to stay low before a pod goes.
  scaleDownSeconds: 900

ingress:
  # This also turns BOT_BOARD_PRIVATE_READS on.
  enabled: false
  host: ""
  className: ""
  # The name of a Secret with the host's certificate.
  tlsSecret: ""
  annotations: {}

litestream:
  enabled: false
  # Any image that has `litestream` 0.5 and `sh`.
  image: ""
  # Such as s3://bucket/botboard.
  replicaUrl: ""
  # The names of Secrets with the replica's credentials.
  envFromSecrets: []
  # For a file:// replica.
  extraVolumes: []
  extraVolumeMounts: []
  # The board refuses to start beside Litestream on a SQLite that a second writer can corrupt. This takes that risk.
  allowOldSqlite: false
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {cpu: "1", memory: 512Mi}
