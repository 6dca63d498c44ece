name: botboard

services:
  botboard:
    image: botboard:latest
    container_name: botboard
    pull_policy: never
    build:
      context: .
      dockerfile: scripts/deploy/Dockerfile
    ports:
      # Compose makes one of the two when they are the same.
      - "${BOT_BOARD_LOOPBACK_IP:-127.0.0.1}:${PORT:-8080}:8080"
      - "${BOT_BOARD_BIND_IP:-127.0.0.1}:${PORT:-8080}:8080"
    env_file:
      - path: .env
        required: false
    environment:
      BOT_BOARD_DB: /data/botboard.db
      BOT_BOARD_ROUTINES: "${BOT_BOARD_ROUTINES:-1}"
    volumes:
      - data:/data
    init: true
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Each parked reader is an open file.
    ulimits:
      nofile: 65536
    logging:
      driver: local

volumes:
  data:
    name: botboard_data
