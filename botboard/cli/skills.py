"""`botboard skills`: copying the Agent Skills that ship with the board to where a coding CLI finds them."""

import argparse
import shutil
from pathlib import Path

from botboard.core import assets


def run(options: argparse.Namespace) -> int:
    for skill in sorted((assets.TEMPLATES / "guides" / "skills").iterdir()):
        target = Path(options.folder).expanduser() / skill.name
        if target.exists() and not options.force:
            print(f"{target} is there already and was left alone; --force replaces its files")
        else:
            shutil.copytree(skill, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
            print(f"{target} was installed")
    return 0
