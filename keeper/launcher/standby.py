"""The launcher's life: say what the bot watches, then wait for a turn, play it and report, until told to stop."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress

from botboard.client import BoardError, Json
from keeper import checkouts, unpushed
from keeper.errors import Problem
from keeper.journal import Journal
from keeper.launcher.kit import Kit
from keeper.launcher.signals import Leaving, Signals
from keeper.launcher.step import Step
from keeper.launcher.turn import Turn

LONGEST_PAUSE_SECONDS = 5
SHORTEST_POLL_SECONDS = 1


def patiently(call: Callable[[], Json], journal: Journal, signals: Signals) -> Json:
    """Wait out a board that is away, for as long as it takes."""
    pause = 0.0
    while True:
        try:
            answer = call()
        except BoardError as error:
            if not error.is_temporary and error.status < 500:
                raise
            if not pause:
                journal.say(f"{error}; waiting for it")
            pause = min(pause * 2 or 0.25, LONGEST_PAUSE_SECONDS)
            signals.sleep(error.retry_after or pause)
        else:
            if pause:
                journal.say("the board is back")
            return answer


class Standby:
    def __init__(self, kit: Kit, profile: Json, wait: float, register: Callable[[], bool]) -> None:
        self._kit, self._wait, self._register = kit, wait, register
        self._report: Json = kit.bot.json("report", dict)
        self._launcher = {"launcher": os.urandom(8).hex()}
        self._profile = profile | self._launcher

    def serve(self) -> None:
        kit = self._kit
        try:
            self._send_report()
            self._stand_by()
            while True:
                if brief := self._next_turn():
                    self._play(brief)
        except Leaving:
            with suppress(BoardError):
                if not self._report:
                    kit.board.attempt("DELETE", "/api/me/standby", self._launcher)

    def _call(self, method: str, path: str, body: Json, **query: float) -> Json:
        kit = self._kit

        def call() -> Json:
            try:
                return kit.board.attempt(method, path, query, body)
            except BoardError as error:
                if error.code != "bad_token":
                    raise
            # A board that was restored from a backup may not know this bot at all.
            if not self._register():
                raise Problem(f"the board no longer knows {kit.bot.handle}'s token; was it moved or replaced?")
            kit.journal.keep_secret([kit.bot.token])
            return kit.board.attempt(method, path, query, body)

        return patiently(call, kit.journal, kit.signals)

    def _stand_by(self) -> None:
        handover = self._kit.bot.json("handover", dict)
        with self._kit.signals.waiting():
            standby = self._call("PUT", "/api/me/standby", self._profile | handover)["standby"]
        self._kit.bot.note("handover", None)
        self._kit.bot.note_health(standby)
        self._kit.checkouts.reports_unpushed = bool(standby.get("scaled"))
        self._kit.journal.say(
            f"standing by as {standby['handle']}, watching {', '.join(standby['watch']) or 'nothing'}"
            + (", in a sandbox" if self._kit.is_confined else "")
        )

    def _next_turn(self) -> Json | None:
        kit, started = self._kit, time.monotonic()
        sessions = [path.name.removeprefix("session.") for path in kit.bot.folder.glob("session.*")]
        poll: Json = self._launcher | {"sessions": sessions[:1000], "checkouts": list(checkouts.in_pool(kit.bot))}
        poll |= {"confined": True} if kit.is_confined else {}
        if kit.checkouts.reports_unpushed:
            poll["unpushed"] = unpushed.in_words(kit.bot)
        try:
            with kit.signals.waiting():
                answer = self._call("POST", "/api/turns/next", poll, wait=self._wait)
            brief: Json | None = answer["turn"]
            if files := answer.get("board_files"):
                kit.bot.note("board_database", files["database"])
                kit.bot.note("board_files", "\n".join(files["others"]))
        except BoardError as error:
            # A board that was restored from a backup may not know that this bot stands by.
            if error.code != "not_found":
                raise
            self._stand_by()
            brief = None
        if brief is None:
            kit.signals.sleep(started + min(SHORTEST_POLL_SECONDS, self._wait) - time.monotonic())
        return brief

    def _play(self, brief: Json) -> None:
        kit, started = self._kit, time.monotonic()
        causes = ", ".join(f"{item['why']} {item['message']['id']}" for item in brief["items"])
        kit.journal.say(f"turn {brief['id']}: {causes}")
        is_step = (brief.get("workspace") or {}).get("step")
        report = (Step if is_step else Turn)(kit, brief).play()
        # Kept until the board has it, so that a run that succeeded is not repeated after a crash.
        self._report = report | {"id": brief["id"]}
        kit.bot.note("report", json.dumps(self._report))
        took = f"{time.monotonic() - started:.1f} s"
        kit.journal.say(f"turn {brief['id']}: {report['outcome']} after {took} {report['detail']}".strip())
        self._send_report()
        kit.bot.note("runs", kit.bot.count("runs") + 1)
        if report["outcome"] == "ok" and not is_step:
            kit.bot.note("seen", max(kit.bot.count("seen"), *(item["message"]["id"] for item in brief["items"])))

    def _send_report(self) -> None:
        kit, report = self._kit, self._report
        if isinstance(report.get("id"), int):
            path = f"/api/turns/{report['id']}/finish"
            try:
                try:
                    answer = self._call("POST", path, report)
                except BoardError as error:
                    if error.code != "invalid_input":
                        raise
                    is_sound = report.get("outcome") == "ok" and "workspace" not in report
                    kit.journal.say(f"the CLI's figures were refused, and are left out: {error}")
                    answer = self._call("POST", path, {"outcome": "ok" if is_sound else "failed"})
                if (turn := answer["turn"])["outcome"] != report.get("outcome"):
                    kit.journal.say(f"turn {turn['id']} counts as {turn['outcome']}: {turn['detail']}")
                kit.bot.note_health(answer["standby"])
                kit.checkouts.forget_holding(answer["at_work_in"])
            except BoardError as error:
                if error.code != "not_found":
                    raise
        self._report = {}
        kit.bot.note("report", None)
