"""Filling in and switching on the systemd user units of scripts/deploy."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from botboard.core import private_files
from scripts.release.commands import Failed, run
from scripts.release.venvs import units_folder

TEMPLATES = Path(__file__).resolve().parents[1] / "deploy"
LINGER = 'To have it start at boot, with nobody logged in: sudo loginctl enable-linger "$USER"'


def quoted(word: object) -> str:
    return json.dumps(str(word), ensure_ascii=False).replace("%", "%%")


def install(names: list[str], values: Mapping[str, str]) -> None:
    """The last of the units is enabled and started. Without a systemd for this user, none is left behind."""
    passed = {name: os.environ[name] for name in ("PATH", "BOT_BOARD_DIR", "BOT_BOARD_DEPLOY") if os.environ.get(name)}
    values = {**values, "ENVIRONMENT": " ".join(quoted(f"{name}={value}") for name, value in passed.items())}
    try:
        for name in names:
            text = (TEMPLATES / name).read_text()
            for key, value in values.items():
                text = text.replace(f"@{key}@", value)
            private_files.write(units_folder() / name, text.strip(), 0o644)
        run("systemctl", "--user", "daemon-reload")
        run("systemctl", "--user", "enable", "--now", names[-1])
    except Failed:
        for name in names:
            (units_folder() / name).unlink(missing_ok=True)
        raise
