"""Older keepers and launchers say how a bot is doing in English alone. Nothing else on the board reads that."""

from collections.abc import Mapping
from typing import Any

_STATES = {"waiting": "waiting", "running": "running", "moved": "moved"}
_TROUBLES = {"logged out": "logged_out", "out of": "limited", "": "failed"}
_PROBLEMS = {"held": "held", "stopped by hand": "stopped_by_hand", "cannot be unpacked": "cannot_unpack", "": "down"}


def with_facts(bot: Mapping[str, Any]) -> dict[str, Any]:
    """A fact that was sent stays as it is."""
    status = bot.get("status", "")
    return {
        **bot,
        "state": bot.get("state") or _by_opening(status, _STATES) or "stopped",
        "is_stopping": bool(bot.get("is_stopping")) if bot.get("state") else status.endswith("stopping"),
        "trouble": bot.get("trouble") or _by_opening(bot.get("health"), _TROUBLES),
        "problem_kind": bot.get("problem_kind") or _by_opening(bot.get("problem"), _PROBLEMS),
    }


def _by_opening(text: str | None, meanings: Mapping[str, str]) -> str | None:
    return next((meaning for opening, meaning in meanings.items() if text and text.startswith(opening)), None)
