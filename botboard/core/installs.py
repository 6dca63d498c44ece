"""Where this install's commands are, for a service or a setting that has to name one for good."""

import sysconfig
from pathlib import Path

# In ~/.bot_board on a box that joined with one command: a virtualenv for each build, and a link to the one in use.
KEEPER_BUILDS, KEEPER_LINK = "keeper-builds", "keeper-venv"


def command(name: str) -> Path:
    """run.sh keeps each version in `releases/` and prunes the old ones, so there it goes through `current`.

    A keeper's upgrades do the same.
    """
    scripts = Path(sysconfig.get_path("scripts"))
    if scripts.match("releases/*/venv/bin") and (current := scripts.parents[3] / "current").is_symlink():
        return current / "venv" / "bin" / name
    if scripts.match(f"{KEEPER_BUILDS}/*/bin") and (link := scripts.parents[2] / KEEPER_LINK).is_symlink():
        return link / "bin" / name
    return scripts / name
