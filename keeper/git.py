"""Asking git, which may never ask back."""

import os
import subprocess
from pathlib import Path

from keeper.errors import Problem

QUIET = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
TIMEOUT_SECONDS = 300


def run(directory: Path, *arguments: str | Path) -> str:
    try:
        result = subprocess.run(
            ["git", "-C", directory, *arguments],
            env={**os.environ, **QUIET},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise Problem("git is not installed, or not on PATH") from None
    except subprocess.TimeoutExpired:
        raise Problem(f"git {arguments[0]} took over {TIMEOUT_SECONDS} seconds") from None
    if result.returncode:
        raise Problem(f"git {arguments[0]} failed: {' '.join(result.stderr.split())[-300:]}")
    return result.stdout.strip()


def ask(directory: Path, *arguments: str | Path) -> str | None:
    """None if the answer is no."""
    try:
        return run(directory, *arguments)
    except Problem:
        return None
