"""Timing a command against the start of Python itself."""

import asyncio
import os
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from statistics import median

STARTS = 40


async def milliseconds(folder: Path, variables: Mapping[str, str], module: str = "", *words: str) -> float:
    """Of the `main` in botboard.cli.MODULE, or with none, of an empty program."""
    script = f"import sys; from botboard.cli.{module} import main; sys.exit(main())" if module else "pass"
    started = time.perf_counter()
    # With -S, since an editable install has Python import much of what the commands need before it runs anything.
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-S", "-c", f"import os; {script}", *words),
        env={"HOME": str(folder), "PYTHONPATH": os.pathsep.join(sys.path), **variables},
        cwd=folder,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.DEVNULL,
    )
    if await process.wait():
        raise RuntimeError(f"{module} {words} failed")
    return (time.perf_counter() - started) * 1000


async def beyond_python(folder: Path, variables: Mapping[str, str], *command: str) -> float:
    pairs = [(await milliseconds(folder, variables, *command), await milliseconds(folder, {})) for _ in range(STARTS)]
    return median(own - bare for own, bare in pairs)
