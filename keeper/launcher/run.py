"""One run of the CLI, from its prompt to its result."""

import json
import os
import signal
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from botboard.client import Json
from botboard.core.runs import Reported
from keeper import sessions
from keeper.checkouts import Workplace
from keeper.harnesses.interface import Call
from keeper.harnesses.result import TOKENS, Result
from keeper.launcher import attachments
from keeper.launcher.confinement import Access
from keeper.launcher.kit import Kit
from keeper.launcher.watch import Watch
from keeper.sessions import Session

CHARS_PER_TOKEN = 4


class Run:
    def __init__(self, kit: Kit, watch: Watch, session: Session, spent_before: Mapping[str, float]) -> None:
        """`spent_before` is what an earlier run of the same turn used."""
        self._kit, self._watch, self._session, self._spent_before = kit, watch, session, spent_before
        self.result = Result()
        self.figures: dict[str, float] = {}
        self._heard_at = self._ended_at = watch.seconds
        self._chars = 0
        self._cut: tuple[Reported, str] | None = None
        self._directory = ""

    def play(self, brief: Json, workplace: Workplace, prompt: str, *, is_aside: bool) -> None:
        """A run that is an aside is shown no messages, since it is not the one to act on them."""
        harness, watch, result = self._kit.harness, self._watch, self.result
        earlier, self._directory = self._session.facts if self._session.id else None, f"{workplace.directory}{os.sep}"
        result.events.append({"kind": "prompt", "text": prompt})
        self._pass_events_on()
        with tempfile.TemporaryDirectory(prefix="bot-turn-", ignore_cleanup_errors=True) as scratch:
            writable = [*workplace.git_folders, *workplace.beside]
            model, effort = (brief.get(name, self._kit.bot.get(name)) for name in ("model", "effort"))
            readable = [folder for folder in [attachments.folder_of(self._kit)] if folder.is_dir()]
            call = Call(self._session.id, writable, Path(scratch), model, effort, readable)
            (call.scratch / "turn.json").write_text(json.dumps(brief))
            own = {"BOT_TURN_FILE": str(call.scratch / "turn.json"), "BOT_SESSION": call.session or ""}
            own |= {
                "BOT_MODEL": model or "",
                "BOT_EFFORT": effort or "",
                "BOT_ATTACHMENTS": "".join(map(str, readable)),
            }
            command = harness.command(call)
            if is_aside:
                own["BOT_HAS_HOOKS"] = "1"
            elif hooking := harness.hook_in(call, watch.environment):
                command, own = [*command, *hooking.flags], {**own, **hooking.variables, "BOT_HAS_HOOKS": "1"}
            harness.begin(call, result)
            ending = watch.run(
                command,
                workplace.directory,
                own,
                Access(workplace.workspaces, [*readable, *workplace.readable], call.scratch),
                stdin=harness.escape(prompt, workplace.directory),
                on_line=self._reader(harness.read_line),
                on_error_line=self._reader(harness.read_error_line),
                is_over=self._is_over,
            )
            is_final = result.is_final and result.outcome == "ok"
            harness.conclude(call, result, -signal.SIGTERM if ending.was_cut else ending.exit_code, ending.stderr)
        # What a CLI says as it is being ended is no result, unless it is that it had succeeded.
        if (cut := self._cut or watch.cut) and ending.was_cut and not is_final and not result.is_hopeless:
            result.outcome, result.detail = cut
        self._pass_events_on()
        self._settle_session(earlier, was_interrupted=ending.was_cut or not 0 <= ending.exit_code <= 128)

    def _reader(self, read: Callable[[str, Result], None]) -> Callable[[str], None]:
        result, is_output = self.result, read == self._kit.harness.read_line

        def on_line(line: str) -> None:
            if not result.is_final:
                self._ended_at = self._watch.seconds
            read(line, result)
            if is_output or result.events:
                self._heard_at = self._watch.seconds
            self._pass_events_on()
            # At once, so that no interruption loses it.
            if result.has_acted and result.session and result.session != self._watch.events.session:
                self._session.keep(result.session)
                self._watch.events.session = sessions.valid(result.session)

        return on_line

    def _pass_events_on(self) -> None:
        for event in self.result.events:
            self._chars += len(event.get("text", ""))
            if event["kind"] == "usage":
                event |= {name: event.get(name, 0) + value for name, value in self._spent_before.items()}
                event.pop("premium_requests", None)
            elif "files" in event:
                event["files"] = [path.removeprefix(self._directory) for path in event["files"]]
            self._watch.events.add(event)
        self.result.events.clear()

    def _is_over(self) -> bool:
        result, now, stall = self.result, self._watch.seconds, self._kit.rules.stall
        if result.is_final:
            return now > self._ended_at + self._kit.harness.grace_seconds
        if stall and now > self._heard_at + stall and not (result.open_calls or result.is_busy):
            self._cut = "stalled", f"it printed nothing for {stall:g} seconds, with no tool running (BOT_STALL)"
        return result.is_hopeless or self._cut is not None

    def _settle_session(self, earlier: Json | None, *, was_interrupted: bool) -> None:
        result, session = self.result, self._session
        self.figures = sessions.figures_of_run(result, earlier)
        if was_interrupted and result.outcome != "ok":
            # Zeros from a run that was cut say only that the CLI had not counted yet.
            self.figures = self.figures if any(self.figures.values()) else {}
            result.is_usage_floor = True
        if result.outcome in ("session_lost", "context_full"):
            session.forget()
            # In a session that is new, starting another would go round for ever.
            result.outcome = "failed" if earlier is None else result.outcome
            return
        if result.outcome == "ok" or result.has_acted:
            session.keep(result.session)
        if session.id:
            facts = sessions.totals_after(result, earlier or {})
            session.note(facts | {"context_tokens": self._context_tokens(facts.get("context_tokens", 0))})
        if result.outcome in ("ok", "failed") and not (was_interrupted and result.outcome == "failed"):
            session.doubt(result.outcome == "failed" and not (result.calls or result.last_words))

    def _context_tokens(self, before: float) -> int:
        """Where the CLI does not say, the more of two estimates: by all that passed, and by its average request."""
        average = sum(self.figures.get(name, 0) for name in TOKENS) / (self.result.calls + 1)
        grown = before + self._chars / CHARS_PER_TOKEN * self.result.has_acted
        return round(self.result.context_tokens or max(grown, average))
