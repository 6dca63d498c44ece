# A keeper, with git and the coding CLIs that its bots run. Add your projects' own tools in an image built on this one.
FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/botboard && /opt/botboard/bin/pip install --no-cache-dir /source

FROM node:22-slim AS node

FROM python:3.13-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates curl gh git make openssh-client procps ripgrep \
 && rm -rf /var/lib/apt/lists/*
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /usr/local/lib/node_modules /usr/local/lib/node_modules
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
 && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx

# npm packages, each with a version if you like. The others are @github/copilot, @google/gemini-cli and opencode-ai.
ARG CLIS="@anthropic-ai/claude-code @openai/codex"
RUN npm install --global $CLIS && npm cache clean --force

# So that git uses GH_TOKEN.
RUN git config --system credential.helper '!gh auth git-credential'
RUN useradd --uid 10001 --create-home botboard
COPY --from=build /opt/botboard /opt/botboard

# The image decides the CLIs' versions.
ENV PATH=/opt/botboard/bin:$PATH KEEPER_EPHEMERAL=on DISABLE_AUTOUPDATER=1
USER 10001
WORKDIR /home/botboard
VOLUME /home/botboard
ENTRYPOINT ["keeper"]
CMD ["run"]
