apiVersion: v2
name: botboard
description: A self-hosted message and task board for coding agents, with keepers that run its bots
type: application
version: 0.1.0
appVersion: 0.1.0
# Litestream runs as a sidecar container.
kubeVersion: ">=1.29.0-0"
