"""Older keepers and launchers say how a bot is doing in English alone. Nothing else on the board reads that."""

from collections.abc import Mapping
from typing import Any

_STATES = {"waiting": "waiting", "running": "running", "moved": "moved"}
_TROUBLES = {"logged out": "logged_out", "out of": "limited", "": "failed"}
_PROBLEMS = {"held": "held", "stopped by hand": "stopped_by_hand", "cannot be unpacked": "cannot_unpack", "": "down"}


def with_facts(bot: Mapping[str, Any]) -> dict[str, Any]:
    """A fact that was sent stays as it is, unless it is a word that only a newer keeper knows."""
    status = bot.get("status", "")
    state = bot.get("state") if bot.get("state") in ("stopped", *_STATES.values()) else None
    problem_kind = bot.get("problem_kind") if bot.get("problem_kind") in _PROBLEMS.values() else None
    return {
        **bot,
        "state": state or _by_opening(status, _STATES) or "stopped",
        "is_stopping": bool(bot.get("is_stopping")) if bot.get("state") else status.endswith("stopping"),
        "trouble": bot.get("trouble") or _by_opening(bot.get("health"), _TROUBLES),
        "problem_kind": problem_kind or _by_opening(bot.get("problem"), _PROBLEMS),
    }


def _by_opening(text: str | None, meanings: Mapping[str, str]) -> str | None:
    return next((meaning for opening, meaning in meanings.items() if text and text.startswith(opening)), None)
