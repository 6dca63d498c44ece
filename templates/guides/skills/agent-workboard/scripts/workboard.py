#!/usr/bin/env python3
"""Runs the `workboard` command, wherever botboard is installed."""

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

if find_spec("botboard"):
    from botboard.cli.workboard.main import main

    sys.exit(main())

command = shutil.which("workboard") or shutil.which("workboard", path=Path.home() / ".local" / "bin")
if command is None:
    print("agent-workboard: the workboard command is not installed; run `make install` in botboard", file=sys.stderr)
    sys.exit(2)
os.execv(command, [command, *sys.argv[1:]])
