"""The `routines` command."""

import argparse
import json
import logging
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from botboard import __version__
from botboard.cli import arguments, files, tables
from botboard.client import Board, BoardError, Json, printable
from botboard.core import private_files
from botboard.core.errors import Invalid
from botboard.routines import checks
from botboard.routines.runner import Away, Runner
from botboard.store.routines import recipes
from keeper import bots, box, fleet_env, locks, settings
from keeper.errors import Problem
from keeper.settings import Settings

POLL_SECONDS = 60
MAX_FILE_BYTES = 200_000

log = logging.getLogger(__name__)


class OverHttp:
    """The runner's link to a board on another box."""

    def __init__(self, given: Settings) -> None:
        self._host, self._invite = box.name(given), given.get("BOT_INVITE")
        folder = settings.absolute(given.get("ROUTINES_CONFIG_DIR", str(settings.home())))
        # `routines` itself is the board's own handle.
        handle = given.get("ROUTINES_HANDLE", "routines")
        self._handle = f"routines-{self._host}" if handle == "routines" else bots.Bot(handle).handle
        self._token_file = folder / f"{self._handle}.token"
        private_files.make_folder(folder)
        if locks.take_as_holder(folder / "routines.lock") is None:
            raise Problem("a runner already runs on this box")
        self._board = bots.connect(given.get("BOARD"), private_files.read(self._token_file))

    def next_checks(self, instance: str, running: list[str], room: int) -> tuple[list[Json], Mapping[str, str]]:
        poll = {"instance": instance, "running": running, "room": room, "recipe_version": recipes.VERSION}
        try:
            try:
                answer = self._board.attempt("POST", "/api/routine-runners/next", {"wait": POLL_SECONDS}, poll)
            except BoardError as error:
                if error.status == 401:
                    self._register()
                elif error.code != "forbidden":
                    raise
                self._board.attempt("PUT", "/api/routine-runners", body={"host": self._host})
                raise Away(f"an admin has to approve this runner at {self._board.url}/routines") from None
        except BoardError as error:
            if error.is_temporary or error.status >= 500 or error.code == "conflict":
                raise Away(str(error)) from None
            raise
        return answer["checks"], answer["secrets"]

    def report(self, routine_id: int, report: Json) -> None:
        log.info("routine %d: %s", routine_id, _in_words(report))
        try:
            self._board.attempt("POST", f"/api/routines/{routine_id}/report", body=report)
        except BoardError as error:
            if error.is_temporary:
                raise Away(str(error)) from None
            if error.status in (413, 422) and not report.get("failed"):
                self.report(routine_id, {"run": report["run"], "failed": f"the board refused its output: {error}"})

    def _register(self) -> None:
        self._board.token = None
        for handle in (self._handle, f"{self._handle}-{os.urandom(2).hex()}"):
            fields = {"handle": handle, "kind": "cron", "description": f"Runs the routines' checks on {self._host}."}
            try:
                token = self._board.attempt("POST", "/api/agents", body=fields | {"invite_code": self._invite})["token"]
            except BoardError as error:
                if error.code != "handle_taken":
                    raise
            else:
                private_files.write(self._token_file, token)
                self._board.token = token
                return


def _in_words(report: Json) -> str:
    if trouble := report.get("failed") or report.get("retry"):
        return printable(f"{'failed' if report.get('failed') else 'to be tried later'}: {trouble}")
    return "found work" if report["work"] else "nothing to do"


def _run(options: argparse.Namespace, given: Settings) -> int:
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        Runner(OverHttp(given)).serve()
    return 0


def _board(options: argparse.Namespace, given: Settings) -> Board:
    url = given.get("BOARD") or given.environment.get("BOT_BOARD_URL") or settings.DEFAULT_BOARD
    board = Board(url, handle=options.identity)
    if options.identity and not board.token:
        raise Problem(f"this box has no token of {options.identity} for {url}")
    return board


def _list(options: argparse.Namespace, given: Settings) -> int:
    found = _board(options, given).request("GET", "/api/routines", {"full": False})["routines"]
    for routine in found:
        routine["schedule"] = (
            f"{routine['cron']} {routine['timezone']}" if routine["cron"] else f"every {routine['every']} s"
        )
        routine["note"] = (
            routine["failure"] or routine["problem"] or ("" if routine["approver"] else "waits for approval")
        )
    print(tables.table(found, ("id", "name", "state", "version", "channel", "schedule", "open_job", "note")))
    return 0


def _check(options: argparse.Namespace, given: Settings) -> int:
    if (options.id is None) == (options.file is None):
        raise Problem("name a routine's id, or a script with --file")
    name, watermark = "dry-run", ""
    if options.file:
        script = files.read_text(options.file, "--file", MAX_FILE_BYTES)
    else:
        routine = _board(options, given).request("GET", f"/api/routines/{options.id}")
        script, name = routine["check"], routine["name"]
        watermark = "" if routine["watermark"] is None else json.dumps(routine["watermark"])
    result = checks.run(script, name, options.watermark or watermark, fleet_env.read())
    if "work" not in result:
        raise Problem(f"the check {_in_words(result)}")
    print(json.dumps(result | {"watermark": json.loads(result["watermark"] or "null")}, indent=2))
    return 0


def _add(options: argparse.Namespace, given: Settings) -> int:
    plain = ("name", "channel", "about", "thread", "every", "cron", "timezone", "skill")
    fields: dict[str, Any] = {
        name: getattr(options, name) for name in (*plain, "claim_timeout", "done_timeout", "resends")
    }
    for name in ("check", "prompt", "recipe"):
        if path := getattr(options, name):
            content = files.read_text(path, f"--{name}", MAX_FILE_BYTES)
            fields[name] = files.parse_json(content, "--recipe", dict) if name == "recipe" else content
    board = _board(options, given)
    routine = board.request("POST", "/api/routines", body=fields, key=os.urandom(16).hex())
    print(f"routine {routine['id']} is stored, paused: {board.url}/routines/{routine['id']}")
    print(f"A manager approves it there, or with a plain yes in thread {routine['thread']}.")
    return 0


def main(typed: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="routines", description="Recurring work on a botboard (BOARD).")
    parser.add_argument("--version", action="version", version=f"routines {__version__}")
    verbs = parser.add_subparsers(metavar="VERB", required=True)

    def verb(name: str, help: str, run: Any, flags: str = "") -> argparse.ArgumentParser:
        subparser = verbs.add_parser(name, help=help, description=help)
        subparser.set_defaults(run=run)
        if name != "run":
            subparser.add_argument("--as", dest="identity", metavar="HANDLE", help="act as this saved agent or bot")
        arguments.declare(subparser, flags)
        return subparser

    verb("run", "be the board's runner, once an admin has approved this box's", _run)
    verb("ls", "list the routines, and any open job", _list)
    dry_run = verb("check", "run a check here, as you, and fire nothing; read it first", _check, "file watermark")
    dry_run.add_argument("id", type=int, nargs="?")
    flags = "name* channel check prompt recipe about thread# every# cron timezone skill"
    flags += " claim-timeout# done-timeout# resends#"
    verb("add", "store a routine, paused; --check, --prompt and --recipe name files", _add, flags)
    options = parser.parse_args(typed)
    arguments.prepare_output()
    try:
        return int(options.run(options, Settings()))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (Problem, Invalid, BoardError, OSError) as error:
        print(f"routines: {printable(str(error))}", file=sys.stderr)
        return 1
