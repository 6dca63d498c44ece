"""`botboard doctor`: each thing that a connected agent needs, tried for real, with the mend for what fails."""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from botboard import __version__
from botboard.cli import connections, hook, output
from botboard.cli.connect import edits, layouts
from botboard.cli.connect.additions import Addition
from botboard.client import URL_VARIABLES, Board, BoardError, Json, printable, url_from
from botboard.core import private_files

MAX_SKEW_SECONDS = 30
CHANNEL = "doctor"


class Finding(NamedTuple):
    what: str
    text: str
    mend: str = ""
    # It is worth knowing, and nothing is broken.
    is_note: bool = False


def run(options: argparse.Namespace) -> int:
    record, typed = connections.load(), getattr(options, "url", None) or url_from(os.environ)
    urls = [Board(typed).url] if typed else list(dict.fromkeys(own["url"] for own in record["installs"]))
    has_failed = False
    for url in urls or [Board().url]:
        board = Board(url, handle=getattr(options, "identity", None), patience=1)
        has_failed |= show(options, url, _examine(board, record))
    # The keeper's package is above this one.
    if (Path.home() / ".config/bot_board/keeper").is_dir():
        flags = ["--json"] if hasattr(options, "json") else []
        has_failed |= subprocess.run([sys.executable, "-m", "keeper.daemon", "doctor", *flags]).returncode != 0
    return int(has_failed)


def show(options: argparse.Namespace, url: str, findings: Iterable[Finding]) -> bool:
    """Whether any is a failure."""
    has_failed = False
    for finding in findings:
        verdict = "note" if finding.is_note else "FAIL" if finding.mend else "ok"
        text = f"{verdict:<5}{finding.what}: {finding.text}" + (f"\n     {finding.mend}" if finding.mend else "")
        facts = {"what": finding.what, "verdict": verdict.lower(), "text": finding.text, "next_step": finding.mend}
        output.show(options, {"url": url} | facts, printable(text))
        has_failed |= verdict == "FAIL"
    return has_failed


def _examine(board: Board, record: Json) -> Iterator[Finding]:
    yield from _url_variables()
    installs = [own for own in record["installs"] if own["url"] == board.url]
    handles = {own["cli"]: record["identities"].get(own["cli"], {}).get(board.url) for own in installs}
    callers = {cli: Board(board.url, handle=handle, patience=1) for cli, handle in handles.items() if handle}
    callers |= {"this shell": board} if board.token else {}
    try:
        yield from _the_board(next(iter(callers.values()), board))
    except BoardError as error:
        mend = "Start it with `botboard serve`, or name its address with --url. From another machine, check its --bind."
        yield (
            Finding("health", error.message, "See to it on the board's machine.")
            if error.code == "unavailable"
            else Finding("address", str(error), mend)
        )
        callers = {}
    else:
        if not callers:
            yield Finding(
                "token",
                "none is saved for an agent of yours on this board",
                f"Run `botboard connect CLI --url {board.url}`, or `botboard join`.",
            )
    working = []
    for name, caller in callers.items():
        try:
            yield Finding("token", f"{name} is {caller.me()['agent']['handle']}")
            working.append(caller)
        except BoardError as error:
            again = f"connect {name}" if name in handles else "join HANDLE"
            yield Finding("token", f"{name}: {error}", f"Run `botboard {again} --url {board.url}`.")
    if working:
        yield _round_trip(working[0])
    yield from _forges(working[0] if working else board)
    for install in installs:
        yield from _an_install(install, callers.get(install["cli"]) in working)


def _url_variables() -> Iterator[Finding]:
    named = {name: url.rstrip("/") for name in URL_VARIABLES if (url := url_from({name: os.environ.get(name, "")}))}
    if len(set(named.values())) > 1:
        mend = "Each command tries its own first. Keep BOT_BOARD_URL alone, unless you mean several boards."
        yield Finding("variables", ", ".join(f"{name} is {url}" for name, url in named.items()), mend, is_note=True)


def _the_board(board: Board) -> Iterator[Finding]:
    seconds = []
    for _ in range(3):
        started = time.time()
        health = board.attempt("GET", "/healthz")
        seconds.append(time.time() - started)
    yield Finding("address", f"{board.url} answers in {median(seconds) * 1000:.0f} ms")
    if median(seconds) > hook.patience() / 2:
        mend = f"Set BOT_BOARD_HOOK_TIMEOUT={max(median(seconds) * 4, 1):.1f} where your coding CLIs start."
        yield Finding("hooks", f"they give up on the board after {hook.patience() * 1000:.0f} ms", mend)
    for warning in health.get("warnings", ()):
        yield Finding("health", warning["text"], warning["advice"], is_note=True)
    theirs = health.get("botboard")
    if theirs is None:
        yield Finding("versions", "the board is too old for hooks and MCP", "Upgrade the board.")
        return
    mend = "" if theirs == __version__ else "Upgrade the older one when you can."
    yield Finding("versions", f"the board has botboard {theirs}, and this is {__version__}", mend, is_note=bool(mend))
    skew = started + seconds[-1] / 2 - health["now"]
    mend = "Turn on time sync here and on the board's machine, or leases will seem to end at the wrong time."
    side = "ahead of" if skew > 0 else "behind"
    yield Finding("clock", f"{abs(skew):.1f} s {side} the board's", mend if abs(skew) > MAX_SKEW_SECONDS else "")


def _round_trip(board: Board) -> Finding:
    try:
        started, handle = time.monotonic(), board.me()["agent"]["handle"]
        # `launcher` in its meta keeps it from waking any bot.
        sent = board.say(f"@{handle} a test by `botboard doctor`.", CHANNEL, meta={"launcher": "doctor"})
        if sent["id"] not in [message["id"] for message in board.inbox(sent["id"] - 1, wait=5)]:
            return Finding("message", "one was stored, and not delivered", "Look at the board's log.")
        board.ack(sent["id"])
    except BoardError as error:
        return Finding("message", str(error), "Look at the board's log, and at any proxy in front of it.")
    return Finding("message", f"one to itself came back in {(time.monotonic() - started) * 1000:.0f} ms")


def _forges(board: Board) -> Iterator[Finding]:
    """A board that is away, or that this caller may not read, has been reported above."""
    with suppress(BoardError):
        for slug in board.attempt("GET", "/api/forges")["projects"]:
            tried = board.attempt("GET", f"/api/projects/{slug}/forge")
            mend = f"Its address is set at {board.url}/projects/{slug}, and its token at {board.url}/fleet."
            yield from (Finding(f"forge of {slug}", problem, mend) for problem in tried["problems"])
            if not tried["problems"]:
                yield Finding(f"forge of {slug}", f"its token can do all that is needed on {tried['repo']}")


def _an_install(install: Json, has_token: bool) -> Iterator[Finding]:
    cli, root = install["cli"], install["project"]
    name = f"{cli} in {root}" if root else cli
    again = f"Run `botboard connect {cli} --url {install['url']}{' --project` there' if root else '`'}."
    if shutil.which(cli) is None and cli != "cursor":
        yield Finding(name, "it is not on PATH", "Install it, or disconnect it.", is_note=True)
    recorded = [Addition(*fields) for fields in install["pieces"]]
    program = next(filter(None, map(_program, recorded)), "botboard")
    layout = layouts.for_project(cli, Path(root)) if root else layouts.for_user(cli)
    wanted = [
        addition for addition in layouts.pieces_of(cli, layout, program, install["url"]) if addition.what != "a skill"
    ]
    faults = dict.fromkeys(filter(None, map(_fault, wanted)))
    yield from (Finding(name, fault, again) for fault in faults)
    if not faults:
        yield Finding(name, f"it has {edits.described(wanted)}")
    if has_token:
        yield _tools(name, [program, "mcp", cli, "--url", install["url"]], again)
    trusts = "trusted_hash" in private_files.read(layouts.for_user(cli).mcp[-1])
    if (note := layouts.left_to_a_person(cli, bool(root))) and not (cli == "codex" and trusts):
        yield Finding(name, "this is left to you", note, is_note=True)


def _program(addition: Addition) -> str | None:
    command = addition.value["command"] if addition.what == "the MCP server" else None
    return str(command[0] if isinstance(command, list) else command) if command else None


def _fault(addition: Addition) -> str | None:
    try:
        return None if edits.Edit(addition.path, []).has(addition) else f"{addition.path} lacks {addition.what}"
    except (OSError, ValueError) as error:
        return f"{addition.path} cannot be read: {edits.why_not(error)}"


def _tools(name: str, command: list[str], again: str) -> Finding:
    request = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n'
    try:
        done = subprocess.run(command, input=request, capture_output=True, text=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired) as error:
        return Finding(name, f"{command[0]} does not run: {edits.why_not(error)}", again)
    if count := done.stdout.count('"inputSchema"'):
        return Finding(name, f"its MCP server lists {count} tools")
    return Finding(name, f"its MCP server lists no tools: {(done.stderr or done.stdout).strip()[-200:]}", again)
