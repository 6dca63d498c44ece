"""Connecting is bringing a CLI's files from the pieces that were recorded for it to those that it should have."""

import argparse
import fcntl
import json
import os
import re
import shutil
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from botboard.cli import checkout, connections, output
from botboard.cli.connect import edits, hooks, layouts
from botboard.cli.connect.additions import Addition
from botboard.cli.connect.edits import Edit
from botboard.client import Board, BoardError, url_from
from botboard.core import private_files

Record = dict[str, Any]


def connect(options: argparse.Namespace) -> int:
    return _reported(_connect, options)


def disconnect(options: argparse.Namespace) -> int:
    return _reported(_disconnect, options)


def _reported(change: Callable[[argparse.Namespace], Record], options: argparse.Namespace) -> int:
    with output.result(options) as result:
        result |= {"cli": options.cli, "dry_run": options.dry_run} | change(options)
    return 0 if result["complete"] else 1


def _connect(options: argparse.Namespace) -> Record:
    cli, root = options.cli, _project_root(options.project)
    with _record(options.dry_run) as record:
        earlier = _install_of(record, cli, root)
        typed = getattr(options, "url", None) or url_from(os.environ) or (earlier or {}).get("url")
        board = Board(typed, token_file=None, patience=2)
        handle = None if options.dry_run else _register(record, cli, board.url, options.invite_code)
        layout = layouts.for_project(cli, Path(root)) if root else layouts.for_user(cli)
        # A project's files are shared with other machines, where only the bare name can be right.
        program = "botboard" if root else hooks.program()
        install = earlier or {"cli": cli, "project": root, "pieces": []}
        record["installs"] += [] if earlier else [install]
        install["url"] = board.url
        is_whole = _bring(record, install, layouts.pieces_of(cli, layout, program, board.url), options.dry_run)
    if handle:
        print(f"{cli} is {'' if is_whole else 'partly '}connected to {board.url} as {handle}. Start a new session.")
    if root and not shutil.which("botboard"):
        print(f"A project's files run `botboard` by its name: add {Path(hooks.program()).parent} to your PATH.")
    if note := layouts.left_to_a_person(cli, bool(root)):
        print(note)
    return {"project": root, "url": board.url, "handle": handle, "complete": is_whole}


def _disconnect(options: argparse.Namespace) -> Record:
    cli, root = options.cli, _project_root(options.project)
    with _record(options.dry_run) as record:
        install = _install_of(record, cli, root)
        if install is None:
            print(f"{cli} is not connected {f'in {root}' if root else 'for this user; for a project, add --project'}.")
            return {"project": root, "complete": True}
        if is_whole := _bring(record, install, [], options.dry_run):
            record["installs"].remove(install)
    if is_whole and not options.dry_run:
        print(f"{cli} is disconnected.")
    return {"project": root, "complete": is_whole}


def _project_root(is_project: bool) -> str | None:
    return (checkout.git(Path.cwd(), "rev-parse", "--show-toplevel") or str(Path.cwd())) if is_project else None


def _install_of(record: Record, cli: str, root: str | None) -> Record | None:
    return next((own for own in record["installs"] if (own["cli"], own["project"]) == (cli, root)), None)


@contextmanager
def _record(is_dry: bool) -> Iterator[Record]:
    if is_dry:
        yield connections.load()
        return
    _keep_out_of_git()
    with (connections.folder() / "connections.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        record = connections.load()
        before = json.dumps(record)
        try:
            yield record
        finally:
            if json.dumps(record) != before:
                private_files.write(connections.path(), json.dumps(record))


def _keep_out_of_git() -> None:
    """Tokens are in this folder, and many people keep ~/.config in a repository."""
    if not (ignored := connections.folder() / ".gitignore").exists():
        private_files.write(ignored, "*")


def _register(record: Record, cli: str, url: str, invite_code: str) -> str:
    known = record["identities"].setdefault(cli, {})
    machine = re.sub(r"[^a-z0-9]+", "-", socket.gethostname().lower().partition(".")[0]).strip("-")[:40] or "box"
    usual, description = f"{machine}-{cli}", f"Stands for the {cli} sessions on {machine}; one of them gets its mail."

    def join(handle: str) -> str:
        board = Board(url, handle=handle, patience=2)
        return str(
            board.join(handle, layouts.KINDS.get(cli, cli), description, invite_code, as_default=False)["handle"]
        )

    try:
        known[url] = join(known.get(url) or f"{usual}-{os.urandom(1).hex()}")
    except BoardError as error:
        if error.code != "handle_taken":
            raise
        known[url] = join(f"{usual}-{os.urandom(2).hex()}")
    return str(known[url])


def _bring(record: Record, install: Record, wanted: list[Addition], is_dry: bool) -> bool:
    """Whether every file could be dealt with. What was there before us is never recorded, and so never removed."""
    had = [Addition(*fields) for fields in install["pieces"]]
    shared = [Addition(*fields) for other in record["installs"] if other is not install for fields in other["pieces"]]
    is_whole, has_changed = True, False
    for path in dict.fromkeys(addition.path for addition in (*wanted, *had)):
        old = [addition for addition in had if addition.path == path]
        new = [addition for addition in wanted if addition.path == path]
        try:
            edit = Edit(path, record["made"])
            # An older form of a piece that another CLI shares is replaced for both.
            outdated = [
                addition for addition in shared if addition not in new and any(_is_like(addition, own) for own in new)
            ]
            removed = [addition for addition in old if addition not in new and addition not in shared]
            for addition in (*removed, *outdated):
                edit.remove(addition)
            added = [addition for addition in new if not edit.has(addition)]
            for addition in added:
                edit.add(addition)
            if edit.has_changed and not is_dry:
                edit.save(0o666 if install["project"] else 0o600)
        except (OSError, ValueError) as error:
            print(f"{path} was left untouched: {edits.why_not(error)}", file=sys.stderr)
            # A skill of the user's own, under the same name, serves as well as ours.
            is_whole = is_whole and all(addition.what == "a skill" for addition in (*old, *new))
            continue
        ours = [addition for addition in new if addition in (*added, *old, *shared)]
        install["pieces"] = [fields for fields in install["pieces"] if Addition(*fields).path != path] + ours
        for other in record["installs"]:
            other["pieces"] = [_replaced(Addition(*fields), ours) for fields in other["pieces"]]
        if edit.has_changed:
            verb = ("would add" if is_dry else "added") if added else ("would remove" if is_dry else "removed")
            print(f"{path}: {verb} {edits.described(added or removed)}")
            has_changed = True
    install["pieces"].sort(key=lambda fields: Addition(*fields).path)
    if is_whole and not has_changed:
        print("No file needs a change.")
    return is_whole


def _replaced(addition: Addition, newer: list[Addition]) -> Addition:
    return next((own for own in newer if _is_like(addition, own)), addition)


def _is_like(addition: Addition, other: Addition) -> bool:
    return addition.kind in ("paragraph", "file") and (addition.kind, addition.path) == (other.kind, other.path)
