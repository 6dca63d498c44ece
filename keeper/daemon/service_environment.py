"""What the installed service needs of the shell that installed it. A service manager starts it with almost nothing."""

import os
import shlex
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from botboard.core import private_files
from keeper import config_file, fleet_env
from keeper.daemon import crew
from keeper.launcher import environment
from keeper.settings import Settings

VARIABLE = "KEEPER_ENV_FILE"
AGENT_SOCKET = "SSH_AUTH_SOCK"

_CARRIED = """
    PATH LANG LC_ALL XDG_CONFIG_HOME XDG_DATA_HOME
    http_proxy https_proxy all_proxy no_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY
    SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO
    SSH_AUTH_SOCK GIT_SSH GIT_SSH_COMMAND GIT_CONFIG_GLOBAL GH_TOKEN GITHUB_TOKEN GH_HOST GH_ENTERPRISE_TOKEN PIP_*
    ANTHROPIC_* CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_USE_* CLOUD_ML_REGION IS_SANDBOX
    OPENAI_* AZURE_OPENAI_* CODEX_HOME CODEX_API_KEY OPENROUTER_API_KEY OPENCODE_CONFIG* OPENCODE_API_KEY
    GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GEMINI_* GOOGLE_GENAI_* GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION
    COPILOT_GITHUB_TOKEN COPILOT_HOME COPILOT_PROVIDER_*"""
# A whole cloud account's keys go to the bots only where the shell says that its model is there.
_WITH = {
    "CLAUDE_CODE_USE_BEDROCK": "AWS_*",
    "CLAUDE_CODE_USE_VERTEX": "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_GENAI_USE_VERTEXAI": "GOOGLE_APPLICATION_CREDENTIALS",
}


def path() -> Path:
    return crew.folder() / "service.env"


def saved(file: Path | None = None) -> dict[str, str]:
    return {own.name: own.value for own in config_file.read(file or path(), {"HOME": str(Path.home())})}


def of_the_shell(given: Settings) -> dict[str, str]:
    """A fleet secret, which a bot's shell has, would hide each later value of it."""
    shell, secrets = given.environment, fleet_env.read()
    patterns = [*_CARRIED.split(), *(own for switch, own in _WITH.items() if shell.get(switch))]
    patterns += given.handles("KEEPER_WITH_ENV")
    wanted = {name: value for name, value in shell.items() if _is_among(name, patterns) and secrets.get(name) != value}
    return _without_refused(wanted, given)


def save(given: Settings) -> dict[str, str]:
    """What an earlier install carried over stays, since this shell may be a barer one."""
    variables = dict(sorted(_without_refused(saved() | of_the_shell(given), given).items()))
    lines = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
    private_files.write(path(), "\n".join(["# The keeper's service reads this when it starts.", *lines]))
    return variables


def credentials_left_out(given: Settings, carried: Mapping[str, str]) -> list[str]:
    known = {*carried, *fleet_env.read(), *given.exported, *environment.WITHHELD}
    return sorted(
        name
        for name in _without_refused(given.environment, given)
        if fleet_env.NAME.fullmatch(name) and name not in known and not name.startswith(("BOT_", "KEEPER_"))
    )


def load() -> None:
    """An agent's socket is often another after a reboot, and then the service manager's own is the better guess."""
    if file := os.environ.get(VARIABLE):
        variables = saved(Path(file))
        if os.environ.get(AGENT_SOCKET) and not Path(variables.get(AGENT_SOCKET, "")).is_socket():
            variables.pop(AGENT_SOCKET, None)
        os.environ.update(variables)


def _without_refused(variables: Mapping[str, str], given: Settings) -> dict[str, str]:
    refused = given.handles("KEEPER_WITHOUT_ENV")
    return {
        name: value
        for name, value in variables.items()
        if value and name.isascii() and name.isidentifier() and not _is_among(name, refused)
    }


def _is_among(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
