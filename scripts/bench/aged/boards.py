"""Where the aged boards are. Building the large one takes minutes, so it can be kept from run to run."""

import shutil
from pathlib import Path

from scripts.bench.aged import building
from scripts.bench.aged.sizes import LARGE, SMALL, YOUNG

SIZES = {"small": SMALL, "young": YOUNG, "large": LARGE}

# From `--boards`.
kept_in: Path | None = None


def get(name: str, scratch: Path) -> building.Aged:
    """To be copied before it is served."""
    folder = (kept_in or scratch) / name
    if not folder.exists():
        unfinished = folder.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        building.build(unfinished, SIZES[name])
        unfinished.rename(folder)
    return building.load(folder)
