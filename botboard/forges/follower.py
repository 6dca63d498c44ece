"""Following one project's pull requests: look at each when it is due, and do what the store then says."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from botboard.core import pull_requests
from botboard.core.clock import HOUR, MINUTE
from botboard.core.errors import Refusal
from botboard.core.pull_requests import Snapshot
from botboard.forges import reports
from botboard.forges.client import Declined, Trouble
from botboard.forges.forge import Forge
from botboard.runtime import signals
from botboard.runtime.board import Board
from botboard.store.delivery import descriptions, forge_news, forge_troubles
from botboard.store.delivery import pull_requests as records
from botboard.store.delivery.pull_requests import Followed

# In intervals: a pull request that has not changed for a while is looked at less and less often.
LONGEST_PAUSE = 60
LONGEST_PAUSE_IN_TROUBLE = 12
# Under a fifth of GitHub's limit. Beyond it, those that have long been quiet wait for an hour.
HOURLY_REQUESTS = 900
QUIET_SECONDS = 10 * MINUTE
FAILURES_BEFORE_TELLING = 3
LIMITED_SECONDS_BEFORE_TELLING = 5 * MINUTE

log = logging.getLogger(__name__)


class _Look(NamedTuple):
    version: object
    at: float
    quiet_since: float
    snapshot: Snapshot | None
    failures: int


class Follower:
    def __init__(self, board: Board, project: str, forge_of: Callable[[str], Forge]) -> None:
        self._board, self._project, self._forge_of = board, project, forge_of
        self._interval, self._now = board.settings.forge_interval, board.clock.monotonic
        self._looks: dict[str, _Look] = {}
        self._hurried: set[str] = set()
        self._looking = asyncio.Lock()
        self._failures, self._failing_since, self._resume_at = 0, 0.0, 0.0
        self._trouble: str | None = ""

    async def run(self) -> None:
        changes = self._board.db.changes
        while not changes.closed:
            seen, pause = changes.head, self._interval
            try:
                pause = await self.settle()
            except Exception as error:
                if not isinstance(error, Refusal):
                    log.exception("following the pull requests of %s failed", self._project)
            await asyncio.sleep(min(self._interval, 0.2))
            await changes.wait([signals.PULL_REQUESTS], seen, pause)

    def hurry(self, is_meant: Callable[[Snapshot], bool]) -> None:
        self._hurried |= {task for task, look in self._looks.items() if not look.snapshot or is_meant(look.snapshot)}
        self._board.db.changes.signal_quietly(signals.PULL_REQUESTS)

    async def settle(self) -> float:
        """Look at all that are due. Returns the seconds until the next is."""
        async with self._looking:
            followed = await self._board.db.read(records.versions, self._project)
            self._looks = {task: look for task, look in self._looks.items() if task in followed}
            self._hurried &= followed.keys()
            for task in sorted(followed, key=lambda own: self._looks[own].at if own in self._looks else 0):
                if max(self._resume_at, self._due_at(task, followed[task])) <= self._now():
                    await self._try(task, followed[task])
            if not followed:
                await self._note_trouble(None)
            due = (max(self._resume_at, self._due_at(task, version)) for task, version in followed.items())
            return max(min(due, default=self._now() + HOUR) - self._now(), 0)

    def _due_at(self, task: str, version: tuple[Any, ...]) -> float:
        look = self._looks.get(task)
        if look is None or look.version != version or task in self._hurried or self._failures:
            return 0
        quiet = look.at - look.quiet_since
        with suppress(Trouble):
            if quiet > QUIET_SECONDS and self._forge_of(version[0]).client.charged_in_the_last_hour() > HOURLY_REQUESTS:
                return look.at + HOUR
        return look.at + min(max(quiet / 10, self._interval), LONGEST_PAUSE * self._interval)

    async def _try(self, task: str, version: tuple[Any, ...]) -> None:
        self._hurried.discard(task)
        earlier = self._looks.get(task) or _Look(None, 0, 0, None, 0)
        snapshot, failures = earlier.snapshot, 0
        try:
            try:
                if followed := await self._board.db.read(records.find, task):
                    snapshot = await self._look(self._forge_of(followed.repo), followed)
            except Exception as error:
                failures = earlier.failures + 1
                await self._blame(task, error, failures)
        except Trouble as trouble:
            await self._back_off(trouble)
        else:
            self._failures = 0
            await self._note_trouble(None)
        quiet_since = earlier.quiet_since if (earlier.version, earlier.snapshot) == (version, snapshot) else self._now()
        self._looks[task] = _Look(version, self._now(), quiet_since, snapshot, failures)

    async def _blame(self, task: str, error: Exception, failures: int) -> None:
        """Raises a Trouble if it is the forge's. Otherwise it is this pull request's, and holds up no other."""
        if isinstance(error, Trouble) and error.until:
            raise error
        await self._forge_of(await self._board.db.read(records.first_repo, self._project)).repository()
        if not isinstance(error, Declined | Trouble | Refusal):
            log.warning("the pull request of %s could not be followed", task, exc_info=error)
            error = Trouble(f"Its pull request could not be read ({type(error).__name__}); see the board's log.")
        if isinstance(error, Declined) or failures >= FAILURES_BEFORE_TELLING:
            await self._write(
                records.note_problem, task, f"The forge says: {error}" if isinstance(error, Declined) else str(error)
            )

    async def _back_off(self, trouble: Trouble) -> None:
        now = self._now()
        self._failing_since = self._failing_since if self._failures else now
        self._failures += 1
        self._resume_at = trouble.until or now + self._interval * min(
            2 ** min(self._failures - 1, 9), LONGEST_PAUSE_IN_TROUBLE
        )
        has_lasted = now > self._failing_since + LIMITED_SECONDS_BEFORE_TELLING or not trouble.until
        if not trouble.is_passing or (self._failures >= FAILURES_BEFORE_TELLING and has_lasted):
            await self._note_trouble(str(trouble))

    async def _look(self, forge: Forge, followed: Followed) -> Snapshot | None:
        number = await self._open_or_update(forge, followed) if followed.is_own else followed.number
        if number is None:
            return None
        snapshot = await forge.read(number)
        if await self._take_in(forge, followed.task_id, snapshot):
            method = await self._board.db.read(records.merge_method, followed.task_id)
            try:
                await forge.merge(number, snapshot["head"], method)
            except (Declined, Trouble) as error:
                await self._write(forge_news.put_off_merge, followed.task_id, f"The forge did not merge it: {error}")
            snapshot = await forge.read(number)
            await self._take_in(forge, followed.task_id, snapshot)
        return snapshot

    async def _open_or_update(self, forge: Forge, followed: Followed) -> int | None:
        number, base = followed.number, followed.base
        if wanted := await self._board.db.read(descriptions.due, followed.task_id):
            if number is None:
                base = wanted.base or (await forge.repository())["default_branch"]
                number = await forge.open(wanted.branch, base, wanted.head, followed.former, wanted.title, wanted.body)
            else:
                # Its text is not worth holding it up for.
                with suppress(Declined):
                    await forge.describe(number, wanted.body)
            await self._write(records.note_opened, followed.task_id, number, base, wanted.digest)
        return number

    async def _take_in(self, forge: Forge, task: str, snapshot: Snapshot) -> bool:
        """Whether it is to be merged now."""
        untold, texts = await self._board.db.read(forge_news.untold, task, snapshot), {}
        for key, objection in pull_requests.objections(snapshot).items():
            if key in untold and objection == "check":
                texts[key] = await reports.of_checks(forge, snapshot)
            elif key in untold and isinstance(objection, dict):
                texts[key] = await reports.of_review(forge, snapshot["number"], objection)
        return bool(await self._write(forge_news.take_in, task, snapshot, texts))

    async def _note_trouble(self, text: str | None) -> None:
        if text != self._trouble:
            await self._write(forge_troubles.note, self._project, text)
            self._trouble = text

    async def _write(self, verb: Callable[..., Any], *arguments: object) -> Any:
        return await self._board.db.write(verb, *arguments, self._board.clock.now())
