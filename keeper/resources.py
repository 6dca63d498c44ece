"""What this box offers to tasks. Its keeper reports that, and so does each launcher, since it may have no keeper."""

import os
import platform

from botboard.client import Json
from botboard.core import box_labels
from keeper.errors import Problem
from keeper.settings import Settings

MEBIBYTE = 1024 * 1024

_USUAL_NAMES = {"darwin": "macos", "aarch64": "arm64", "amd64": "x86_64"}


def of_the_box(given: Settings) -> Json:
    machine = [_USUAL_NAMES.get(name, name) for name in (platform.system().lower(), platform.machine().lower())]
    try:
        labels = box_labels.tidy([given.get("KEEPER_LABELS"), *machine])
    except ValueError as expected:
        raise Problem(f"KEEPER_LABELS must have {expected}") from None
    memory_mb = int(given.number("KEEPER_MEMORY_MB"))
    return {
        "labels": labels,
        "memory_mb": memory_mb or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // MEBIBYTE,
        "max_runs": int(given.number("KEEPER_MAX_RUNS")) or None,
    }


def for_new_bots(given: Settings) -> Json:
    """What the board has to know before it starts bots here by itself."""
    return {
        "max_bots": int(given.number("KEEPER_MAX_BOTS")) if given.get("KEEPER_MAX_BOTS") else None,
        "only_from": given.handles("BOT_ONLY_FROM"),
        "takes_steps": given.choice("BOT_STEPS") == "on",
    }
