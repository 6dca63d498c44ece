"""The environment that a bot's CLI runs in."""

import os
import sysconfig
from urllib.parse import urlsplit

from keeper import fleet_env
from keeper.settings import Settings

# The board's own secrets, and what would make the CLI act as someone else or think that it runs inside another.
WITHHELD = (
    "BOT_BOARD_PROJECT_ADMIN_KEY",
    "BOT_BOARD_INVITE_CODE",
    "BOT_BOARD_JOIN_KEY",
    "BOT_INVITE",
    "KEEPER_JOIN_KEY",
    "KEEPER_ENV_FILE",
    "AGENTBOARD_TOKEN",
    "CLAUDECODE",
    "BOT_HAS_HOOKS",
)
_PROXIES = ("http_proxy", "https_proxy", "all_proxy")


def of_the_box(settings: Settings) -> dict[str, str]:
    """fleet.env is read anew each time, and a variable that the box sets itself wins over it."""
    layers = (fleet_env.read(), settings.exported, settings.environment)
    variables = {name: value for layer in layers for name, value in layer.items() if value and name not in WITHHELD}
    # A PATH is always set, so one in the file would otherwise never count.
    variables["PATH"] = settings.in_file.get("PATH") or variables.get("PATH", os.defpath)
    # For `botboard`. It comes last, so that it hides none of the user's own programs.
    variables["PATH"] = os.pathsep.join([variables["PATH"], sysconfig.get_path("scripts")])
    return variables


def of_a_bot(settings: Settings, handle: str, url: str, token: str) -> dict[str, str]:
    # Some CLIs keep variables named *_TOKEN from their tools. The client then finds the token by the handle.
    own = {"BOARD": url, "BOT_BOARD_URL": url, "BOT_BOARD_HANDLE": handle, "BOT_BOARD_TOKEN": token}
    own |= {"AGENTBOARD_URL": url, "AGENT_ID": handle}
    variables = of_the_box(settings)
    return variables | _past_any_proxy(variables, urlsplit(url).hostname or "") | own


def _past_any_proxy(variables: dict[str, str], host: str) -> dict[str, str]:
    """The launcher reaches the board directly, and so must its bot. Programs differ on which spelling they read."""
    if not any(name.lower() in _PROXIES for name in variables):
        return {}
    exceptions = {}
    for name in ("no_proxy", "NO_PROXY"):
        listed = (variables.get(name) or variables.get(name.swapcase(), "")).strip(", ")
        # To curl, a star is one only when it stands alone.
        is_covered = listed == "*" or host in listed.replace(",", " ").split()
        exceptions[name] = listed if is_covered else f"{listed},{host}".removeprefix(",")
    return exceptions
