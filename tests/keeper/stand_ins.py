"""Executables that replay what the real CLIs printed against a fake model, cut down to the fields that matter."""

import json
import os

from tests.support.process import BOTBOARD, ROOT

_SCRIPT = """#!/bin/sh
here=$(dirname "$0")
case "$1 $2" in "auth status" | "login status") . "$here/login"; exit ;; esac
printf '%s\\n' "$@" > "$HOME/arguments-$BOT_TURN"
cat > "$HOME/prompt-$BOT_TURN"
replay=$here/$(head -n 1 "$here/script")
[ "$(wc -l < "$here/script")" -gt 1 ] && { tail -n +2 "$here/script" > "$here/rest"; mv "$here/rest" "$here/script"; }
cp "$replay.usage" "$(dirname "$BOT_TURN_FILE")/usage.json"
cat "$replay.events"; cat "$replay.stderr" >&2; exit "$(cat "$replay.exit")"
"""


def replays(cli):
    return json.loads((ROOT / f"tests/keeper/replays/{cli}.json").read_text())


def install(box, cli, *script):
    """Each run replays the next of `script`, and the last goes on for ever. Returns the folder."""
    folder = box.home / "bin"
    folder.mkdir(exist_ok=True)
    for name, replay in replays(cli).items():
        (folder / f"{name}.events").write_text("".join(json.dumps(event) + "\n" for event in replay["events"]))
        (folder / f"{name}.usage").write_text(json.dumps(replay.get("usage")))
        for part in ("stderr", "exit"):
            (folder / f"{name}.{part}").write_text(str(replay[part]))
    (folder / "script").write_text("".join(f"{name}\n" for name in script or ["ok"]))
    (folder / "login").write_text("exit 0")
    (folder / cli).write_text(_SCRIPT)
    (folder / cli).chmod(0o755)
    # The tests may run as root, where Claude Code's default flags are refused.
    box.variables |= {"PATH": f"{folder}:{BOTBOARD.parent}:{os.defpath}", "IS_SANDBOX": "1"}
    return folder


def install_script(box, script):
    """A Claude Code that runs a shell script in place of a model, and then replays a success."""
    folder = install(box, "claude")
    (folder / "model").write_text(script)
    (folder / "claude").write_text(_SCRIPT.replace("replay=$here", 'sh "$here/model" >&2\nreplay=$here'))
    return folder
