"""`botboard skills`: copying the Agent Skills that ship with the board to where a coding CLI finds them."""

import argparse
import shutil
from pathlib import Path

from botboard.cli import output
from botboard.core import assets


def run(options: argparse.Namespace) -> int:
    for skill in sorted((assets.TEMPLATES / "guides" / "skills").iterdir()):
        target = Path(options.folder).expanduser() / skill.name
        if is_installed := options.force or not target.exists():
            shutil.copytree(skill, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
        fate = "was installed" if is_installed else "is there already and was left alone; --force replaces its files"
        output.show(options, {"folder": str(target), "installed": is_installed}, f"{target} {fate}")
    return 0
