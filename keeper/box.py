"""What this machine is called."""

import json
import re
import socket
import subprocess

from keeper.errors import Problem
from keeper.settings import Settings

_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,62}[a-z0-9_-]")


def name(settings: Settings) -> str:
    """KEEPER_HOST, else the name that other boxes reach it by on a tailnet, else its host name."""
    if chosen := settings.get("KEEPER_HOST").lower():
        if not _NAME.fullmatch(chosen):
            raise Problem(f"KEEPER_HOST must be 2 to 64 letters, digits, '.', '_' or '-', not {chosen!r}")
        return chosen
    found = re.sub(r"[^a-z0-9_-]+", "-", (_on_tailnet() or socket.gethostname()).lower().partition(".")[0])
    found = found.strip("-_")[:64]
    return found if len(found) > 1 else f"box{found}"


def _on_tailnet() -> str:
    try:
        status = subprocess.run(["tailscale", "status", "--json"], capture_output=True, timeout=3, check=True)
        return str(json.loads(status.stdout)["Self"]["DNSName"] or "")
    except (OSError, subprocess.SubprocessError, ValueError, LookupError, TypeError):
        return ""
