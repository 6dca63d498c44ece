"""What `make release`, `deploy`, `rollback` and `release-install` run."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from botboard.core import private_files, warden
from botboard.core.errors import StartupError
from scripts.release import units
from scripts.release.commands import Busy, Failed, alone, say
from scripts.release.pipeline import Pipeline

HOOK_MARK = "# botboard: releases each commit on main."


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m scripts.release")
    parser.add_argument("verb", choices=("release", "deploy", "rollback", "install", "after-commit", "on-timer"))
    parser.add_argument("version", nargs="?", default="")
    options = parser.parse_args()
    try:
        pipeline = Pipeline(Path.cwd())
        if options.verb == "after-commit" and os.environ.get(warden.MARK):
            say("A bot made this commit, and what its run starts ends with it, so the timer will release it.")
            return 0
        with alone(pipeline.lock):
            _carry_out(pipeline, options.verb, options.version.strip())
    except (Failed, StartupError, OSError) as failure:
        # The one that is running looks at main again before it ends.
        if isinstance(failure, Busy) and options.verb in ("after-commit", "on-timer"):
            return 0
        print(f"botboard: {failure}", file=sys.stderr)
        return 1
    return 0


def _carry_out(pipeline: Pipeline, verb: str, version: str) -> None:
    match verb:
        case "release":
            pipeline.release(version)
        case "deploy":
            pipeline.deploy(version)
        case "rollback":
            pipeline.roll_back()
        case "install":
            _install(pipeline)
        case "after-commit":
            pipeline.release_what_is_new()
        case "on-timer":
            try:
                pipeline.fast_forward()
            except Failed as failure:
                say(f"main was not fast-forwarded: {failure}")
            pipeline.release_what_is_new()


def _install(pipeline: Pipeline) -> None:
    repository, log = pipeline.repository, pipeline.state / "log"
    private_files.make_folder(pipeline.state)
    given = [f"{name}={os.environ[name]}" for name in ("BOT_BOARD_DIR", "BOT_BOARD_DEPLOY") if os.environ.get(name)]
    start = (
        f"cd {shlex.quote(str(repository))} && {shlex.join(['env', *given, sys.executable, '-m', 'scripts.release'])}"
    )
    logged = f">>{shlex.quote(str(log))} 2>&1"
    line = f"({start} after-commit) </dev/null {logged} &"
    hook = repository / pipeline.git("rev-parse", "--git-path", "hooks") / "post-commit"
    if os.path.lexists(hook) and HOOK_MARK not in private_files.read(hook):
        say(f"{hook} is someone else's and was left alone. Add this line to it:\n  {line}")
    else:
        private_files.write(hook, f"#!/bin/sh\n{HOOK_MARK}\ntrap '' HUP\n{line}", 0o755)
        say(f"Each commit on main is now released. The hook's log is {log}.")
    values = {"PYTHON": units.quoted(sys.executable), "CHECKOUT": str(repository).replace("%", "%%")}
    try:
        units.install(["botboard-release.service", "botboard-release.timer"], values)
        say(f"Every two minutes, main is fast-forwarded and released. {units.LINGER}")
    except Failed:
        say("There is no systemd for this user. For the timer, put this in your crontab:")
        say(f"  */2 * * * * {start} on-timer {logged}")


sys.exit(main())
