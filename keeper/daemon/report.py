"""What a keeper says of its box."""

import functools
import os
import platform
import shutil
import time
from collections.abc import Mapping
from pathlib import Path

import psutil

from botboard import __version__
from botboard.client import Json
from botboard.runtime import package
from keeper import harnesses, resources
from keeper.bots import Bot
from keeper.harnesses.interface import Login
from keeper.launcher import environment
from keeper.sandbox import bubblewrap
from keeper.settings import Settings, home

MAX_BOTS = 500
SANDBOX_CHECK_SECONDS = 60
MEBIBYTE = 1024 * 1024


def heard_file() -> Path:
    """Touched whenever the board has taken a report. An upgrade's trial and a pod's probe look at it."""
    return home() / "keeper" / "reported"


def machine(settings: Settings) -> Json:
    memory, path = psutil.virtual_memory(), environment.of_the_box(settings)["PATH"]
    return {
        "cores": os.cpu_count(),
        "load": round(os.getloadavg()[0], 2),
        "mem_total_mb": memory.total // MEBIBYTE,
        "mem_free_mb": memory.available // MEBIBYTE,
        "os": f"{platform.system()} {platform.machine()}"[:80],
        "version": __version__,
        "build": package.build(),
        "sandbox_obstacle": _sandbox_obstacle(settings, time.monotonic() // SANDBOX_CHECK_SECONDS),
        "operators": settings.handles("KEEPER_OPERATORS"),
        "resources": resources.of_the_box(settings),
        "new_bots": resources.for_new_bots(settings),
        "harnesses": [name for name in harnesses.BY_NAME if name != "exec" and shutil.which(name, path=path)],
    }


def bots() -> list[Json]:
    """If there are too many, those that run come first."""
    return sorted(map(_bot, Bot.all()), key=lambda bot: bot["state"] in ("stopped", "moved"))[:MAX_BOTS]


def login(harness: str, state: Login, held: int) -> Json:
    return {"name": harness, "kind": "login", "state": state, "held": held}


def logins(states: Mapping[str, Login], held: list[str]) -> list[Json]:
    return [
        login(harness, state, held.count(harness)) for harness, state in sorted(states.items()) if harness != "exec"
    ]


@functools.lru_cache(maxsize=1)
def _sandbox_obstacle(settings: Settings, period: float) -> str:
    return (bubblewrap.obstacle(settings) or "")[:500]


def _bot(bot: Bot) -> Json:
    try:
        last_run = time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime((bot.folder / "runs").stat().st_mtime))
    except FileNotFoundError:
        last_run = None
    return {
        "handle": bot.handle,
        "status": bot.status()[:120],
        "harness": bot.get("harness")[:128],
        "serves": str(bot.root)[-400:],
        "pool": bot.is_pool,
        "last_run": last_run,
        "health": bot.get("health")[:400],
        "state": bot.state(),
        "is_stopping": bot.has("stop"),
        "trouble": bot.get("trouble")[:128] if bot.has("health") else None,
    }
