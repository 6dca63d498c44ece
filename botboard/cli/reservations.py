"""`botboard reserve`, `unreserve` and `reservations`, and the git hook that holds a commit to them."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from botboard.cli import checkout, connections, output
from botboard.cli.connect import hooks
from botboard.client import Board, BoardError, Json, first, printable
from botboard.core import private_files

FILES_A_REQUEST = 500
NOT_YET = 3
WAITING = "they are taken; you will be mentioned once they are reserved for you, so end your turn or do other work"
HOOK_MARK = "# botboard: refuses a commit to paths that another agent has reserved."


def reserve(board: Board, options: argparse.Namespace) -> int:
    fields = {"task": options.task, "ttl": options.ttl, "note": options.note} | ({"wait": True} if options.wait else {})
    wanted = {"repo": _repository(options.repo), "paths": _from_root(options.paths, options.repo), **fields}
    made = board.request("POST", "/api/reservations", body=wanted, key=os.urandom(16).hex())["reservation"]
    output.show(options, made, _line(made) if made else WAITING)
    return 0 if made else NOT_YET


def unreserve(board: Board, options: argparse.Namespace) -> int:
    repo = _repository(options.repo) if options.paths or options.repo else ""
    given = {"repo": repo, "paths": _from_root(options.paths, options.repo)}
    reply = board.request("POST", "/api/reservations/release", body=given)
    words = (
        f"released {' '.join(reply['released'])}"
        if reply["released"]
        else "you hold no such paths; `botboard reservations` lists them"
    )
    output.show(options, reply, printable(words))
    return 0 if reply["released"] or not options.paths else 1


def listed(board: Board, options: argparse.Namespace) -> int:
    query = {"repo": "" if options.all else options.repo or checkout.repository(Path.cwd()), "cursor": ""}
    found: list[Json] = []
    while query["cursor"] is not None:
        page = board.request("GET", "/api/reservations", query)
        found, query["cursor"] = found + page["reservations"], page["next_cursor"]
    for reservation in first(found, options.limit):
        output.show(options, reservation, _line(reservation))
    return 0


def pre_commit(board: Board, options: argparse.Namespace) -> int:
    if options.install or options.uninstall:
        return _set_hook(board, options)
    here = Path.cwd()
    if connections.is_launched():
        board = Board()
    elif not (os.environ.get("BOT_BOARD_TOKEN") or os.environ.get("BOT_BOARD_HANDLE") or hasattr(options, "identity")):
        # Any connection's token can read a private board.
        handles = (known[board.url] for known in connections.load()["identities"].values() if board.url in known)
        board = Board(board.url, board.token, handle=next(handles, None))
    staged = checkout.git(here, "diff", "--cached", "--name-only", "--no-renames", "-z") or ""
    files, repo, board.patience = [file for file in staged.split("\0") if file], checkout.repository(here), 0
    clashes: list[Json] = []
    try:
        for start in range(0, len(files) if repo else 0, FILES_A_REQUEST):
            asked = {"repo": repo, "paths": files[start : start + FILES_A_REQUEST]}
            clashes += board.request("POST", "/api/reservations/check", body=asked)["conflicts"]
    except BoardError as error:
        print(f"botboard: reservations were not checked: {printable(str(error))}", file=sys.stderr)
    for clash in clashes[:20]:
        task = f" for the task {clash['task']}" if clash["task"] else ""
        print(printable(f"{clash['path']} is reserved by {clash['holder']}{task}"), file=sys.stderr)
    if clashes:
        print(
            "botboard: nothing was committed. Unstage those files, or ask their holder to release them."
            " If the holder is you, commit with BOT_BOARD_HANDLE set to that name.",
            file=sys.stderr,
        )
    if hasattr(options, "json"):
        output.lines(clashes)
    return 1 if clashes else 0


def _set_hook(board: Board, options: argparse.Namespace) -> int:
    is_wanted, folder = options.install, checkout.git(Path.cwd(), "rev-parse", "--git-path", "hooks")
    if folder is None:
        raise BoardError("this folder is not in a git repository; run this in one")
    path, program = Path(folder) / "pre-commit", shlex.quote(hooks.program())
    command = f"{program} pre-commit --url {shlex.quote(board.url)}"
    if os.path.lexists(path) and HOOK_MARK not in private_files.read(path):
        advice = f"; add this line to it: {command} || exit 1" if is_wanted else "; take our line out of it by hand"
        raise BoardError(f"{path} is someone else's hook and was left alone{advice}")
    if is_wanted:
        private_files.write(path, f"#!/bin/sh\n{HOOK_MARK}\n[ -x {program} ] || exit 0\nexec {command}", 0o755)
    else:
        path.unlink(missing_ok=True)
    text = f"{path} was {'installed' if is_wanted else 'removed'}"
    output.show(options, {"hook": str(path), "installed": is_wanted}, text)
    return 0


def _repository(typed: str | None) -> str:
    name = typed or checkout.repository(Path.cwd())
    if not name:
        raise BoardError("this folder is in no git repository with a remote or a commit; name one with --repo")
    return name


def _from_root(paths: list[str], repo: str | None) -> list[str]:
    """As git reads them: from the current folder, unless another repository is named."""
    top = None if repo else checkout.git(Path.cwd(), "rev-parse", "--show-toplevel")
    if top is None:
        return paths
    found = []
    for typed in paths:
        path = Path(typed).parent.resolve() / Path(typed).name
        inside = os.path.relpath(path, top)
        if inside.split("/")[0] == ".." or not typed.strip():
            raise BoardError(f"{typed!r} is not a path in the repository at {top}; for another one, add --repo")
        found.append(f"{inside}/" if path.is_dir() or typed.endswith("/") else inside)
    return found


def _line(reservation: Json) -> str:
    task = f" for {reservation['task']}" if reservation["task"] else ""
    held = f"{reservation['repo']}: {' '.join(reservation['paths'])}"
    note = f"  {reservation['note']}" if reservation["note"] else ""
    return printable(f"{held}  @{reservation['holder']}{task} until {reservation['expires_at'][:19]}Z{note}")
