"""How each coding CLI is told to run `botboard hook`. The launcher gives its bots the same."""

import json
import shlex
import shutil
from pathlib import Path
from typing import Any

from botboard.core import assets, installs

_CLAUDES = {"SessionStart": "start", "UserPromptSubmit": "prompt", "PostToolUse": "tool", "Stop": "stop"}
EVENTS = {
    "claude": _CLAUDES | {"PostToolUseFailure": "tool"},
    "codex": _CLAUDES,
    "gemini": {"SessionStart": "start", "BeforeAgent": "prompt", "AfterTool": "tool", "AfterAgent": "stop"},
    "copilot": {
        "sessionStart": "start",
        "userPromptSubmitted": "prompt",
        "postToolUse": "tool",
        "preCompact": "compact",
        "agentStop": "stop",
    },
    "cursor": {"sessionStart": "start", "postToolUse": "tool", "preCompact": "compact", "stop": "stop"},
}


def program() -> str:
    """The link on PATH if it leads to this install, since a link outlives an upgrade."""
    own, linked = installs.command("botboard"), shutil.which("botboard")
    is_link = linked and (not own.exists() or Path(linked).resolve() == own.resolve())
    return str(Path(linked).absolute() if linked and is_link else own)


def entries(cli: str, botboard: str, url: str | None) -> dict[str, Any]:
    """For each event, the item that goes into its list under `hooks`."""

    def entry(moment: str) -> dict[str, Any]:
        # To most CLIs a hook that exits with 2 is a veto, which is what an older or a missing botboard could do.
        command = f"{shlex.join([botboard, 'hook', cli, moment, *_address(url)])} || true"
        if cli in ("copilot", "cursor"):
            return {"type": "command", "bash": command} if cli == "copilot" else {"command": command}
        return {"hooks": [{"type": "command", "command": command}]}

    return {event: entry(moment) for event, moment in EVENTS[cli].items()}


def settings(cli: str, botboard: str, url: str | None) -> str:
    """A whole file that has nothing but the hooks."""
    if cli == "opencode":
        plugin = (assets.TEMPLATES / "guides" / "opencode_plugin.js").read_text(encoding="utf-8")
        return plugin.replace('["botboard", "hook"]', json.dumps([botboard, "hook", cli, *_address(url)]))
    listed = {"hooks": {event: [entry] for event, entry in entries(cli, botboard, url).items()}}
    return json.dumps(({"version": 1} if cli == "copilot" else {}) | listed, indent=2) + "\n"


def _address(url: str | None) -> list[str]:
    return ["--url", url] if url else []
