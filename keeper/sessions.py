"""The CLI's sessions: one for each piece of work, or by a setting one for each project."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any

from botboard.client import Json
from keeper.bots import Bot
from keeper.harnesses.result import Result

MAX_KEPT = 200

# It becomes an argument, so it may not look like an option.
_ID = re.compile(r"\w[\w.-]{0,127}", re.ASCII)


def valid(session: object) -> str | None:
    return session if isinstance(session, str) and _ID.fullmatch(session) else None


def in_use(bot: Bot) -> set[str]:
    saved = [*bot.json("threads", dict).values(), *(bot.get(path.name) for path in bot.folder.glob("session*"))]
    return set(filter(None, map(valid, saved)))


def reset(bot: Bot, thread: int | None = None) -> int:
    """Forget them all, or that of one thread. Returns how many there were."""
    by_work = bot.json("threads", dict)
    doomed = {by_work[work] for work in by_work if work.startswith(f"thread-{thread}-")} if thread else in_use(bot)
    for session in doomed:
        _forget(bot, session)
    # A run that is in progress would save its session again.
    bot.set("reset", f"{os.urandom(4).hex()} {f'thread-{thread}-' if thread else ''}".strip())
    return len(doomed)


def _forget(bot: Bot, session: str | None) -> None:
    kept = {work: own for work, own in bot.json("threads", dict).items() if own != session}
    bot.note("threads", json.dumps(kept) if kept else None)
    for path in bot.folder.glob("session*"):
        if bot.get(path.name) == session:
            bot.note(path.name, None)


class Session:
    """The one of a turn. `id` is None until the CLI has begun one."""

    def __init__(self, bot: Bot, brief: Json, place: str, scope: str) -> None:
        self._bot, self._file = bot, f"session.{place}" if place else "session"
        self._work: list[str] = brief.get("work", []) if scope == "work" or brief.get("workspace") else []
        self._reset, self._is_saved = bot.get("reset"), False
        by_work = bot.json("threads", dict) if self._work else {}
        in_its_thread = brief.get("last_session") if brief.get("last_session") in by_work.values() else None
        # A project's session from before they were kept by work goes on with the first work that comes.
        of_project = None if brief["items"][0]["why"] == "review" else bot.get(self._file)
        self.id = valid(by_work.get(self._work[0] if self._work else "") or in_its_thread or of_project)

    @property
    def facts(self) -> dict[str, Any]:
        """The totals that its CLI last gave, its size in `context_tokens`, and a `summary` if it was asked for one."""
        found = self._bot.json("totals", dict).get(self.id)
        facts = found.items() if isinstance(found, dict) else ()
        return {name: value for name, value in facts if isinstance(value, str if name == "summary" else int | float)}

    def note(self, facts: Mapping[str, object]) -> None:
        wanted = in_use(self._bot)
        kept = {key: own for key, own in (self._bot.json("totals", dict) | {self.id: facts}).items() if key in wanted}
        self._bot.note("totals", json.dumps(kept) if kept else None)

    def keep(self, session: object) -> None:
        bot = self._bot
        if not valid(session) or (session == self.id and self._is_saved):
            return None
        earlier, self.id, self._is_saved = self.id, valid(session), True
        reset_work = bot.get("reset").partition(" ")[2]
        if bot.get("reset") != self._reset and any(work.startswith(reset_work) for work in self._work or [""]):
            return None
        if not self._work:
            return bot.note(self._file, self.id)
        others = [(work, own) for work, own in bot.json("threads", dict).items() if work not in self._work]
        bot.note("threads", json.dumps(dict([*others, *dict.fromkeys(self._work, self.id).items()][-MAX_KEPT:])))
        if earlier and bot.get(self._file) == earlier and self.id in bot.json("threads", dict).values():
            bot.note(self._file, None)
        return None

    def forget(self) -> None:
        _forget(self._bot, self.id)
        self.id = None

    def leave(self) -> None:
        """For a new one. It stays saved until that has begun, and for other work that shares it."""
        if self._work and self._bot.get(self._file) == self.id:
            self.keep(self.id)
        self.id = None

    def doubt(self, has_failed: bool) -> None:
        """One that fails twice in a row before the model acts may be what is wrong, in words that we do not know."""
        was_doubted = self.id and self._bot.get("doubted") == self.id
        self._bot.note("doubted", self.id if has_failed else None)
        if has_failed and was_doubted:
            self.forget()


def figures_of_run(result: Result, earlier: Mapping[str, Any] | None) -> dict[str, float]:
    """Its own share of the session's totals. `earlier` has those from before it, and is None for a new session."""
    figures = dict(result.usage)
    for name, total in result.totals.items():
        if earlier is not None and name not in earlier and name in figures:
            continue
        before = (earlier or {}).get(name, 0)
        # A run that fails at once reports zeros, and the session's totals are still what they were.
        growth = total - before if total >= before else total if result.outcome == "ok" else 0
        figures[name] = max(growth, figures.get(name, 0))
        result.is_usage_floor &= name != "input_tokens"
    return figures


def totals_after(result: Result, earlier: Mapping[str, Any]) -> dict[str, Any]:
    """A total is dropped if the run was counted without it, since it may or may not have that run in it next time."""
    kept = {name: value for name, value in earlier.items() if name not in result.usage}
    return kept | {
        name: total if result.outcome == "ok" else max(total, earlier.get(name, 0))
        for name, total in result.totals.items()
    }
