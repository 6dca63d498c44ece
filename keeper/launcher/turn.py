"""One turn: a checkout, a session, a run of the CLI, and the report on it."""

import random
import re
from collections import Counter
from contextlib import nullcontext

from botboard.client import Json
from botboard.core import runs
from keeper import git, sessions
from keeper.bots import SLUG
from keeper.checkouts import Workplace
from keeper.errors import Outage, Problem
from keeper.harnesses.result import OUTAGE, Result
from keeper.launcher import attachments, prompt
from keeper.launcher.copies import Copies
from keeper.launcher.kit import Kit
from keeper.launcher.lease import TAKEN_AWAY
from keeper.launcher.project_work import ProjectWork
from keeper.launcher.run import Run
from keeper.launcher.watch import Watch
from keeper.sessions import Session

MAX_SUMMARY_BYTES = 12_000


class Turn:
    def __init__(self, kit: Kit, brief: Json) -> None:
        self._kit, self._brief = kit, brief
        self._place = brief["place"] if SLUG.fullmatch(brief["place"]) else ""
        self._watch = Watch(kit, brief)
        self._copies = self._watch.confinement and Copies(kit, self._watch, brief, self._watch.confinement)
        self._figures: Counter[str] = Counter()
        self._is_usage_floor = False
        self._pushed: Json | None = None

    def play(self) -> Json:
        """The report for the board."""
        kit, watch = self._kit, self._watch
        with watch.being_busy(self._place or kit.bot.root.name):
            try:
                with watch.holding_the_turn(), self._copies.opened() if self._copies else nullcontext():
                    self._wait_for_others()
                    result = (
                        self._work_in_workspace() if self._brief.get("workspace") else self._work(self._workplace())
                    )
            except (Problem, OSError) as error:
                is_passing = isinstance(error, Outage) or (
                    isinstance(error, OSError) and re.search(OUTAGE, str(error), re.I)
                )
                result = Result(*watch.cut or ("unavailable" if is_passing else "failed", str(error)))
            if result.outcome != "ok" and result.detail not in ("", TAKEN_AWAY):
                watch.events.add({"kind": "error", "text": result.detail})
        return self._report(result) | ({"workspace": self._pushed} if self._pushed else {})

    def _wait_for_others(self) -> None:
        """Every watcher of a broadcast has it, so let one of them claim before the others look."""
        if all(item["why"] == "watch" for item in self._brief["items"]):
            self._watch.pause(random.uniform(0, self._kit.rules.jitter))

    def _work_in_workspace(self) -> Result:
        work = ProjectWork(self._kit, self._watch, self._brief)
        with work.opened():
            workplace = work.workplace()
            if self._copies:
                self._copies.add_others(workplace)
            else:
                self._kit.checkouts.add_others(workplace, self._brief, self._watch.slow_git)
            result = self._work(workplace)
            self._pushed = work.push_after_run()
        return result

    def _workplace(self) -> Workplace:
        """A bot that cannot get its checkout can still say so to whoever asked."""
        try:
            if self._copies:
                return self._copies.workplace()
            workplace = self._kit.checkouts.prepare(self._brief, self._watch.slow_git)
        except Problem as problem:
            is_a_question = all(item["why"] in ("mention", "conversation") for item in self._brief["items"])
            if not (is_a_question and self._kit.bot.is_pool) or self._watch.should_cut():
                raise
            self._watch.events.add({"kind": "error", "text": str(problem)})
            self._place, why = "", " ".join(self._kit.journal.masked(str(problem)).split())
            folder = self._watch.confinement.folder_for_talk() if self._watch.confinement else self._kit.bot.root
            return Workplace(folder, notes=[f"You have no checkout, so answer and take no work: {why}"])
        if workplace.git_folders:
            self._watch.environment |= git.identity(workplace.directory, self._kit.bot.handle, self._watch.environment)
        return workplace

    def _work(self, workplace: Workplace) -> Result:
        kit, summary = self._kit, ""
        workplace.notes += [prompt.CONFINED] if kit.is_confined else []
        session = Session(kit.bot, self._brief, self._place, kit.rules.session_scope)
        # A program would take the request for a summary as its work.
        if kit.harness.npm_package and 0 < kit.rules.session_tokens <= session.facts.get("context_tokens", 0):
            if not (summary := session.facts.get("summary", "")):
                asked = self._run(session, workplace, prompt.FOR_A_SUMMARY, is_aside=True)
                if asked.outcome not in ("ok", "denied", "failed", "context_full", "session_lost"):
                    return asked
                summary = runs.shortened(asked.last_words, MAX_SUMMARY_BYTES)
                session.note(session.facts | {"summary": summary})
            session.leave()
            self._watch.events.add({"kind": "notice", "text": "Its session had grown large, so a new one begins."})
        text = prompt.write(
            self._brief, kit.bot.handle, kit.board.url, workplace, kit.skills, is_new=not session.id, summary=summary
        )
        with attachments.fetched(kit, self._watch, self._brief) as files:
            return self._run(session, workplace, text + prompt.about_files(files, self._brief))

    def _run(self, session: Session, workplace: Workplace, text: str, *, is_aside: bool = False) -> Result:
        run = Run(self._kit, self._watch, session, self._figures)
        run.play(self._brief, workplace, text, is_aside=is_aside)
        self._figures.update(run.figures)
        self._is_usage_floor |= run.result.is_usage_floor
        return run.result

    def _report(self, result: Result) -> Json:
        last_words = runs.without_colours(self._kit.journal.masked(result.last_words)).replace("\0", "")
        return {
            "outcome": result.outcome,
            "detail": self._watch.in_a_line(result.detail),
            "resets_at": result.resets_at if result.outcome == "limited" else None,
            "session": sessions.valid(result.session),
            "last_words": runs.shortened(last_words, runs.MAX_LAST_WORDS_BYTES)
            if self._kit.rules.shares_events
            else "",
            "has_acted": result.has_acted,
            "is_usage_floor": self._is_usage_floor,
            **{name: round(value, None if name.endswith("tokens") else 8) for name, value in self._figures.items()},
        }
