FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/botboard && /opt/botboard/bin/pip install --no-cache-dir /source

FROM python:3.13-slim
# For the checks of routines.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates curl gh git openssh-client \
 && rm -rf /var/lib/apt/lists/*
# A new volume takes its owner from the folder that it is mounted on. Releases put their trial's copy in /copy.
RUN useradd --uid 10001 --create-home botboard && install -d -o botboard -g botboard -m 700 /data /copy
COPY --from=build /opt/botboard /opt/botboard

ARG BOT_BOARD_VERSION=dev
LABEL org.opencontainers.image.version=$BOT_BOARD_VERSION
ENV PATH=/opt/botboard/bin:$PATH BOT_BOARD_DB=/data/botboard.db BOT_BOARD_VERSION=$BOT_BOARD_VERSION
USER botboard
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=15s --timeout=5s --start-period=90s \
  CMD ["curl", "--fail", "--silent", "--noproxy", "*", "--output", "/dev/null", "http://127.0.0.1:8080/healthz"]
ENTRYPOINT ["botboard"]
CMD ["serve", "--bind", "0.0.0.0", "--port", "8080"]
