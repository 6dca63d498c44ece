"""Where this install's commands are, for a service or a setting that has to name one for good."""

import sysconfig
from pathlib import Path


def command(name: str) -> Path:
    """run.sh keeps each version in `releases/` and prunes the old ones, so there it goes through `current`."""
    scripts = Path(sysconfig.get_path("scripts"))
    if scripts.match("releases/*/venv/bin") and (current := scripts.parents[3] / "current").is_symlink():
        return current / "venv" / "bin" / name
    return scripts / name
