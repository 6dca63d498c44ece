"""One turn: a checkout, a prompt, a run of the CLI, and the report on it."""

import json
import random
import re
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from botboard.client import Board, BoardError, Json
from botboard.core import private_files, supervised, warden
from keeper import fleet_env, git, locks
from keeper.bots import SLUG, Bot, session_file
from keeper.checkouts import Checkouts, Workplace
from keeper.errors import Problem
from keeper.harnesses.interface import Call, Harness, Result
from keeper.journal import Journal
from keeper.launcher import environment, prompt
from keeper.launcher.signals import Signals
from keeper.settings import Settings
from keeper.skills.sources import Skill

# The board holds each heartbeat this long, unless the run is to end.
HEARTBEAT_SECONDS = 15
BETWEEN_HEARTBEATS_SECONDS = 0.5
MAX_DETAIL = 1000
PLAIN_LINES_LOGGED = 200

# It becomes an argument, so it may not look like an option.
_SESSION = re.compile(r"\w[\w.-]{0,127}", re.ASCII)


@dataclass(frozen=True, slots=True)
class Kit:
    """What every turn of a launcher has to work with."""

    bot: Bot
    board: Board
    settings: Settings
    harness: Harness
    skills: list[Skill]
    checkouts: Checkouts
    journal: Journal
    signals: Signals
    time_limit: float
    jitter: float


class Turn:
    def __init__(self, kit: Kit, brief: Json) -> None:
        self._kit, self._brief = kit, brief
        self._place = brief["place"] if SLUG.fullmatch(brief["place"]) else ""
        self._session = self._saved_session(self._place)
        self._result = Result()
        self._deadline = time.monotonic() + kit.time_limit
        self._was_taken_away = False
        self._plain_lines = 0
        self._environment = environment.of_a_bot(kit.settings, kit.bot.handle, kit.board.url, kit.board.token or "")
        ids = {"BOT_TURN": str(brief["id"]), "BOT_TURN_MESSAGE": str(brief["items"][0]["message"]["id"])}
        self._environment |= {warden.MARK: str(kit.bot.folder), **ids}
        kit.journal.keep_secret(fleet_env.secrets_in(self._environment))

    def play(self) -> Json:
        """The report for the board."""
        kit, result = self._kit, self._result
        kit.bot.set("busy", self._place or kit.bot.root.name)
        try:
            # The warden of a launcher that was killed holds this until the old run is gone.
            with self._heartbeats(), locks.held(kit.bot.folder / "run.lock") as self._run_lock:
                self._wait_for_others()
                self._run(self._workplace())
        except (Problem, OSError) as error:
            result.outcome, result.detail = "failed", str(error)
        finally:
            kit.bot.set("busy", None)
        if result.outcome != "ok" and not result.is_hopeless:
            if kit.signals.is_killed or self._was_taken_away:
                result.outcome, result.detail = "killed", "the board took the turn away" if self._was_taken_away else ""
            elif time.monotonic() > self._deadline:
                result.outcome, result.detail = "timed_out", f"cut off after {kit.time_limit:g} seconds (BOT_TIMEOUT)"
        return self._report()

    def _should_cut(self) -> bool:
        is_unwanted = self._kit.signals.is_killed or self._was_taken_away
        return is_unwanted or self._result.is_hopeless or time.monotonic() > self._deadline

    def _wait_for_others(self) -> None:
        """Every watcher of a broadcast has it, so let one of them claim before the others look."""
        if all(item["why"] == "watch" for item in self._brief["items"]):
            pause = random.uniform(0, self._kit.jitter)
            self._deadline, until = self._deadline + pause, time.monotonic() + pause
            while time.monotonic() < until and not self._should_cut():
                time.sleep(supervised.TICK_SECONDS)

    def _workplace(self) -> Workplace:
        """A bot that cannot get its checkout can still say so to whoever asked."""
        try:
            return self._kit.checkouts.prepare(self._brief, self._slow_git)
        except Problem as problem:
            is_a_question = all(item["why"] in ("mention", "conversation") for item in self._brief["items"])
            if not (is_a_question and self._kit.bot.is_pool) or self._should_cut():
                raise
            self._kit.journal.say(str(problem))
            self._place, self._session = "", self._saved_session("")
            why = " ".join(self._kit.journal.masked(str(problem)).split())
            return Workplace(self._kit.bot.root, notes=[f"You have no checkout, so answer and take no work: {why}"])

    def _saved_session(self, place: str) -> str | None:
        saved = self._kit.bot.get(session_file(place))
        return saved if _SESSION.fullmatch(saved) else None

    def _slow_git(self, arguments: Sequence[str]) -> None:
        self._kit.journal.say(f"git {' '.join(arguments)}")
        variables = self._environment | git.QUIET
        ending = supervised.run(["git", *arguments], self._kit.bot.root, variables, self._should_cut, [self._run_lock])
        if ending.exit_code:
            raise Problem(f"git {arguments[0]} failed: {ending.stderr.strip()[-500:]}")

    def _run(self, workplace: Workplace) -> None:
        kit, result = self._kit, self._result
        text = prompt.write(self._brief, kit.bot.handle, kit.board.url, workplace, kit.skills, is_new=not self._session)
        with tempfile.TemporaryDirectory(prefix="bot-turn-") as scratch:
            call = Call(self._session, [*workplace.git_folders, *workplace.beside], Path(scratch))
            (call.scratch / "turn.json").write_text(json.dumps(self._brief))
            own = {"BOT_TURN_FILE": str(call.scratch / "turn.json"), "BOT_SESSION": self._session or ""}
            command = kit.harness.command(call)
            if hooking := kit.harness.hook_in(call, self._environment):
                command, own = [*command, *hooking.flags], {**own, **hooking.variables, "BOT_HAS_HOOKS": "1"}
            ending = supervised.run(
                command,
                workplace.directory,
                self._environment | own,
                self._should_cut,
                [self._run_lock, *kit.checkouts.locks],
                kit.harness.escape(text, workplace.directory),
                self._read,
            )
            # Masked before it is cut, or half of a secret could be left.
            kit.harness.conclude(call, result, ending.exit_code, kit.journal.masked(ending.stderr))
        if ending.was_cut and result.outcome == "ok":
            result.outcome = "failed"

    def _read(self, line: str) -> None:
        event = None
        with suppress(ValueError, RecursionError):
            event = json.loads(line)
        if isinstance(event, dict):
            self._kit.harness.read(event, self._result)
        elif line.strip() and (count := self._plain_lines) < PLAIN_LINES_LOGGED:
            self._plain_lines = count + 1
            self._kit.journal.say(f"  {line}")

    def _report(self) -> Json:
        kit, result = self._kit, self._result
        session = result.session if isinstance(result.session, str) and _SESSION.fullmatch(result.session) else None
        if result.outcome in ("session_lost", "context_full"):
            kit.bot.set(session_file(self._place), None)
            # In a session that is new, starting another would go round for ever.
            result.outcome = result.outcome if self._session else "failed"
        elif result.outcome == "ok" and session:
            kit.bot.set(session_file(self._place), session)
        if result.outcome in ("ok", "failed"):
            self._doubt_session(result.outcome == "failed")
        if result.last_words:
            kit.journal.say(f"  {result.last_words}")
        figures = result.usage | self._growth_of_totals(session)
        return {
            "outcome": result.outcome,
            "detail": " ".join(kit.journal.masked(result.detail).replace("\0", "").split())[:MAX_DETAIL]
            .encode(errors="replace")
            .decode(),
            "resets_at": result.resets_at if result.outcome == "limited" else None,
            "session": session,
            **{name: round(value) if name.endswith("tokens") else round(value, 8) for name, value in figures.items()},
        }

    def _doubt_session(self, has_failed: bool) -> None:
        """One that fails twice in a row may be what is wrong, in words that we do not know."""
        bot = self._kit.bot
        if has_failed and self._session and bot.get("doubted") == self._session:
            bot.set(session_file(self._place), None)
        bot.set("doubted", self._session if has_failed else None)

    def _growth_of_totals(self, session: str | None) -> dict[str, float]:
        bot, totals = self._kit.bot, self._result.totals
        saved = bot.json("totals") or {}
        earlier = saved.get(session, {})
        # A run that fails at once reports zeros, and the session's totals are still what they were.
        if self._result.outcome != "ok":
            totals = {name: max(value, earlier.get(name, 0)) for name, value in totals.items()}
        if session and totals:
            in_use = {private_files.read(path) for path in bot.folder.glob("session*")}
            kept = {key: value for key, value in (saved | {session: earlier | totals}).items() if key in in_use}
            bot.set("totals", json.dumps(kept))
        return {
            name: value - earlier.get(name, 0) if value >= earlier.get(name, 0) else value
            for name, value in totals.items()
        }

    @contextmanager
    def _heartbeats(self) -> Iterator[None]:
        def beat() -> None:
            path = f"/api/turns/{self._brief['id']}/heartbeat"
            while not is_over.wait(BETWEEN_HEARTBEATS_SECONDS) and not self._was_taken_away:
                try:
                    self._kit.board.attempt("POST", path, {"wait": HEARTBEAT_SECONDS}, {})
                except BoardError as error:
                    self._was_taken_away |= error.code in ("conflict", "not_found", "bad_token")

        is_over = threading.Event()
        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            is_over.set()
