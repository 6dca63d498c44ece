"""The `routines` command."""

import argparse
import json
import logging
import math
import os
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from botboard import client
from botboard.cli import arguments, brakes, files, output, tables
from botboard.client import Board, BoardError, Json, duration, limit, printable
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
            raise Problem("a runner already runs on this box; stop that one, or set another ROUTINES_CONFIG_DIR")
        self._board = bots.connect(given.board_url(), private_files.read(self._token_file))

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
                if error.code == "bad_invite":
                    raise Problem(
                        f"the board at {self._board.url} needs an invite code; set BOT_INVITE to it"
                    ) from None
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
    url = given.board_url() or settings.DEFAULT_BOARD
    board = Board(url, handle=(handle := getattr(options, "identity", None)))
    if handle and not board.token:
        raise Problem(f"this box has no token of {handle} for {url}; `bot ps -a` lists its bots")
    return board


def _list(options: argparse.Namespace, given: Settings) -> int:
    board, found, after = _board(options, given), list[Json](), 0
    while after is not None:
        page = board.request("GET", "/api/routines", {"full": False, "after": after})
        found, after = found + page["routines"], page["next_after"]
    found = client.first(found, options.limit)
    if hasattr(options, "json"):
        output.lines(found)
        return 0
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
        raise Problem(f"the check {_in_words(result)}; see to that, and run this again")
    result |= {"watermark": json.loads(result["watermark"] or "null")}
    output.show(options, result, json.dumps(result, indent=2))
    return 0


def _add(options: argparse.Namespace, given: Settings) -> int:
    plain = ("name", "channel", "about", "thread", "cron", "timezone", "skill", "resends")
    fields: dict[str, Any] = {name: getattr(options, name) for name in plain}
    for name in ("every", "claim_timeout", "done_timeout"):
        fields[name] = None if getattr(options, name) is None else math.ceil(getattr(options, name))
    for name in ("check", "prompt", "recipe"):
        if path := getattr(options, name):
            content = files.read_text(path, f"--{name}", MAX_FILE_BYTES)
            fields[name] = files.parse_json(content, "--recipe", dict) if name == "recipe" else content
    board = _board(options, given)
    try:
        routine = board.request("POST", "/api/routines", body=fields, key=os.urandom(16).hex())
    except BoardError as error:
        if error.status != 401 and error.code != "forbidden":
            raise
        raise Problem(f"{brakes.needs_admin(board, error)} A bot in the admin project's pool can use --as.") from None
    text = f"routine {routine['id']} is stored, paused: {board.url}/routines/{routine['id']}"
    text += f"\nA manager approves it there, or with a plain yes in thread {routine['thread']}."
    output.show(options, routine, text)
    return 0


def parser() -> arguments.Parser:
    as_agent = client.shared_options()
    routines = arguments.Parser(prog="routines", description="Recurring work on a botboard.", parents=[as_agent])

    def verb(name: str, help: str, run: Callable[[argparse.Namespace, Settings], int]) -> arguments.Add:
        shared = arguments.url_option() if run is _run else as_agent
        return routines.verb(name, help, shared, run=lambda options: run(options, Settings.of(options))).add_argument

    add = verb("add", "store a routine, paused until a manager approves it", _add)
    add("--name", required=True, help="a short name, such as triage-issues")
    add("--channel", help="where its jobs are posted")
    add("--check", metavar="FILE", help="a script that prints, as JSON, whether there is work")
    add("--prompt", metavar="FILE", help="what a bot is to do about what was found")
    add("--recipe", metavar="FILE", help="a JSON recipe, in place of --check and --prompt")
    add("--about", metavar="TEXT", help="what it is for, in a line")
    add("--thread", type=int, metavar="ID", help="the message that asked for it; its versions are announced there")
    add("--every", **duration(), help="the time between checks (default: 2m)")
    add("--cron", metavar="FIELDS", help="five fields, such as '0 9 * * mon', in place of --every")
    add("--timezone", metavar="ZONE", help="for --cron, such as Europe/Paris (default: UTC)")
    add("--skill", help="its jobs go first to a bot that has this skill")
    add("--claim-timeout", **duration(), help="send a job again if nobody takes it for this long (default: 5m)")
    add("--done-timeout", **duration(), help="send a job again if its owner is silent for this long (default: 30m)")
    add("--resends", type=int, metavar="N", help="how often a job is sent again before the routine stops (default: 3)")

    add = verb("check", "run a check here, as you, and fire nothing; read it first", _check)
    add("id", type=int, nargs="?", metavar="ID", help="the number of a stored routine")
    add("--file", help="a script to run in its place")
    add("--watermark", metavar="JSON", help="give it this as ROUTINE_WATERMARK (default: the routine's own)")

    verb("ls", "list the routines, and any open job", _list)("--limit", **limit())
    verb("run", "be the board's runner, once an admin has approved this box's", _run)
    routines.add_version_and_completion()
    return routines


def main(typed: Sequence[str] | None = None) -> int:
    return client.run(parser(), typed, refusals=(Problem, Invalid))
