"""Sharing the work that waits among the bots that are idle."""

import functools
import itertools
import json
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, cast

from botboard.core import models
from botboard.store.base import Connection, Hook
from botboard.store.base.redactions import REDACTED
from botboard.store.messages import deliveries, reading
from botboard.store.messages.model import CALLS_TO_WORK, Message
from botboard.store.tasks import records
from botboard.store.tasks.model import Task
from botboard.store.wakes import offers, places, sessions, standbys, turns
from botboard.store.wakes.brakes import holds, loops
from botboard.store.wakes.brakes.loops import Cause
from botboard.store.wakes.offers import Offer
from botboard.store.wakes.places import Place
from botboard.store.wakes.standbys import Standby

MAX_TRIES = 3
MAX_ITEMS = 50
MAX_BATCH_CHARS = 60_000
MAX_OFFERS_IN_A_BATCH = 20
OFFERS_LOOKED_AT = 500

Why = Literal[
    "mention",
    "conversation",
    "assignment",
    "goal",
    "reply",
    "watch",
    "offer",
    "backlog",
    "reminder",
    "returned",
    "children",
    "review",
    "check",
    "merge",
]
ADDRESSED: tuple[Why, ...] = ("mention", "conversation", "assignment", "goal", "returned", "children")
STEPS: tuple[Why, ...] = ("check", "merge")
OFFERED: tuple[Why, ...] = ("offer", "backlog")

Bar = places.Bar | Literal["harness", "not_listening", "passed", "loop", "seen"]


@dataclass(frozen=True, slots=True)
class BatchItem:
    why: Why
    message: Message
    place: Place
    cause: Cause
    # The thread that it is about, and its task. A handoff is a direct message about a task elsewhere.
    root: Message
    task: Task | None


@dataclass(slots=True)
class Batch:
    bot: Standby
    items: list[BatchItem] = field(default_factory=list)
    is_full: bool = False

    def fits(self, db: Connection, item: BatchItem) -> bool:
        """A pool bot has a checkout for each project, so its batch stays in one."""
        if not self.items:
            return True
        if self.is_full or len(self.items) == MAX_ITEMS or any(own.message.id == item.message.id for own in self.items):
            return False
        if item.why in OFFERED and sum(own.why in OFFERED for own in self.items) == MAX_OFFERS_IN_A_BATCH:
            return False
        is_small = sum(len(own.message.body) for own in (*self.items, item)) <= MAX_BATCH_CHARS
        is_there = not self.bot.is_pool or item.place.key == self.items[0].place.key
        return is_small and is_there and self._can_share_a_session(db, self.items[0], item)

    def _can_share_a_session(self, db: Connection, *pair: BatchItem) -> bool:
        """Different pieces of work can only if they are new to the bot and no tasks, as a burst of questions is."""
        if len({sessions.model_and_effort(self.bot, item.task) for item in pair}) > 1:
            return False
        if len({sessions.work_of(item.root) for item in pair}) == 1:
            return True
        if any(item.place.delivers for item in pair):
            return False
        return self.bot.session_scope != "work" or not any(
            item.task
            or item.why in ("goal", "conversation", "offer")
            or sessions.last_in_thread(db, self.bot, item.message.thread_id)
            for item in pair
        )


Bots = Callable[[], list[Standby]]
# The steps that are due, each for one of these bots.
ASSIGN_STEPS: Hook[[Bots, float], list[Batch]] = Hook()
# The reviews that are due, each for one of the first bots. The second are all that are at work.
ASSIGN_REVIEWS: Hook[[Bots, Bots, float], list[Batch]] = Hook()


def item_for(db: Connection, why: Why, task: Task) -> BatchItem:
    """For work on a task that no message asks for."""
    root = reading.get(db, task.thread_id or 0)
    return BatchItem(why, root, places.of(db, root.channel, root.id), Cause(False, []), root, task)


class _Brakes(NamedTuple):
    # Handles in lower case, and the keys of places.
    bots: set[str]
    projects: set[str]
    loop_limit: int
    # The threads that this pass has given to a bot or to a merge.
    threads: set[int]


def assign(db: Connection, idle: Collection[int], parked: Collection[int], loop_limit: int, now: float) -> list[Batch]:
    """Batches for those of the `idle` that have work. `parked` are all that wait, and could take an offer instead."""
    held = holds.select(db, now)
    running = set(db.column("SELECT agent_id FROM turns WHERE ended_at IS NULL"))
    if any(hold.scope == "fleet" and hold.cause == holds.PAUSE for hold in held):
        return []
    steps = ASSIGN_STEPS(db, functools.cache(lambda: standbys.among(db, set(idle) - running)), now)
    if any(hold.scope == "fleet" for hold in held):
        return steps
    bots_held, projects_held = ({own.subject.lower() for own in held if own.scope == one} for one in ("bot", "project"))
    brakes = _Brakes(
        bots_held, projects_held, loop_limit, {own.items[0].root.id for own in steps if own.items[0].why == "merge"}
    )
    idle = set(idle) - running - {batch.bot.agent_id for batch in steps}
    called = db.column(
        """SELECT DISTINCT agent_id FROM deliveries WHERE wake = 'due' AND wake IS NOT NULL AND state != 'handled'
           UNION SELECT agent_id FROM reminders WHERE due_at <= ?""",
        (now,),
    )
    waiting = db.column("SELECT DISTINCT channel FROM offers WHERE state = 'waiting'")
    bots = _at_work(db, idle if waiting else idle.intersection(called), brakes, now)
    batches = {bot.agent_id: Batch(bot) for bot in bots}
    for agent_id in batches.keys() & called:
        _add_addressed(db, batches[agent_id], brakes, now)
        _add_reminders(db, batches[agent_id], brakes, now)
        brakes.threads.update(item.root.id for item in batches[agent_id].items)
    busy = {agent_id for agent_id, batch in batches.items() if batch.items}
    everyone = functools.cache(lambda: _at_work(db, {*parked, *running}, brakes, now))
    for review in ASSIGN_REVIEWS(db, functools.cache(lambda: _at_work(db, idle - busy, brakes, now)), everyone, now):
        batches[review.bot.agent_id] = review
    if waiting and bots:
        _add_offers(db, batches, waiting, everyone, brakes, now)
    return [*steps, *(batch for batch in batches.values() if batch.items)]


def _at_work(db: Connection, agent_ids: Collection[int], brakes: _Brakes, now: float) -> list[Standby]:
    bots = standbys.among(db, agent_ids)
    return [bot for bot in bots if bot.launcher and not bot.is_resting(now) and bot.handle.lower() not in brakes.bots]


def _add_addressed(db: Connection, batch: Batch, brakes: _Brakes, now: float) -> None:
    bot = batch.bot
    put_off: list[int] = []
    while not batch.items and (due := _due(db, bot, brakes, put_off, now)):
        for message_id, reason, tries in due:
            item = _addressed_item(db, reading.get(db, message_id), reason)
            message = item.message
            is_barred = item.why == "watch" and not item.place.suits(bot)
            is_about_its_task = item.why in ("returned", "children") and "task" in message.meta
            is_stale = is_about_its_task and item.task and not _is_still_its(item.task, bot)
            if is_barred or is_stale or item.place.is_archived or not bot.listens_to(message.author):
                deliveries.apply(db, deliveries.Transition.MUTE, deliveries.OF_MESSAGE, bot.agent_id, message_id)
            elif loops.stops(db, bot, message, item.cause, brakes.loop_limit, now):
                deliveries.apply(db, deliveries.Transition.HOLD, deliveries.OF_MESSAGE, bot.agent_id, message_id)
            elif _is_in_other_hands(db, item, brakes):
                put_off.append(message_id)
            # A last try runs alone, so that the message at fault takes no other down with it.
            elif batch.fits(db, item) and not (batch.items and tries == MAX_TRIES - 1):
                batch.items.append(item)
                batch.is_full = tries == MAX_TRIES - 1


def _due(db: Connection, bot: Standby, brakes: _Brakes, put_off: list[int], now: float) -> list[tuple[int, str, int]]:
    sql = """SELECT message_id, reason, tries FROM deliveries INDEXED BY waking_deliveries
             CROSS JOIN messages AS m ON m.id = message_id CROSS JOIN channels AS c ON c.id = channel_id
             WHERE wake = 'due' AND wake IS NOT NULL AND state != 'handled' AND agent_id = ?
               AND coalesce(retry_at, 0) <= ? AND message_id NOT IN (SELECT value FROM json_each(?))
               AND coalesce((SELECT project FROM project_groups WHERE seed_thread_id = m.thread_id), c.project, c.slug)
                   NOT IN (SELECT value FROM json_each(?)) ORDER BY message_id LIMIT ?"""
    return db.execute(
        sql, (bot.agent_id, now, str(put_off), json.dumps(list(brakes.projects)), 4 * MAX_ITEMS)
    ).fetchall()


def _addressed_item(db: Connection, message: Message, reason: str) -> BatchItem:
    handed_off = "id = (SELECT task_id FROM task_events WHERE message_id = ? AND kind = 'handoff')"
    task = next(iter(records.select(db, handed_off, (message.id,))), None) if message.participants else None
    root = reading.get(db, task.thread_id if task and task.thread_id else message.thread_id)
    why = (
        "assignment" if task else message.notice if reason == "mention" and message.notice in CALLS_TO_WORK else reason
    )
    place, cause = places.of(db, root.channel, root.id), loops.cause_of(db, message)
    return BatchItem(
        cast(Why, "reply" if why == "thread" else why), message, place, cause, root, records.of_thread(db, root.id)
    )


def _is_still_its(task: Task, bot: Standby) -> bool:
    return task.assignee == bot.handle and task.status in ("assigned", "in_progress", "blocked")


def _is_in_other_hands(db: Connection, item: BatchItem, brakes: _Brakes) -> bool:
    """Another bot is in its workspace, or it is being merged. A reviewer and a check each have a copy of its files."""
    takes_over = item.place.delivers or item.root.id != item.message.thread_id
    others = turns.on_thread(db, item.root.id) if item.task or item.place.delivers else []
    is_given_away = item.place.delivers and item.root.id in brakes.threads
    return is_given_away or any(
        (takes_over or turn.is_cut) and turn.cause not in ("check", "review") for turn in others
    )


def _add_reminders(db: Connection, batch: Batch, brakes: _Brakes, now: float) -> None:
    due = "number IN (SELECT task_number FROM reminders WHERE agent_id = ? AND due_at <= ?)"
    for task in records.select(db, due, (batch.bot.agent_id, now)):
        item = replace(item_for(db, "reminder", task), cause=loops.cause_of_reminder(db, task.thread_id or 0))
        is_still_its = task.status == "in_progress" and task.assignee == batch.bot.handle and not task.is_expired(now)
        if not is_still_its or task.is_waiting or item.place.is_archived or task.title == REDACTED:
            db.execute("DELETE FROM reminders WHERE task_number = ?", (task.number,))
        elif (
            batch.fits(db, item) and item.place.key not in brakes.projects and not _is_in_other_hands(db, item, brakes)
        ):
            batch.items.append(item)


def _add_offers(
    db: Connection, batches: dict[int, Batch], waiting: list[str], everyone: Bots, brakes: _Brakes, now: float
) -> None:
    waiting = [slug for slug in waiting if not brakes.projects or places.of(db, slug).key not in brakes.projects]
    for offer, root, place in _open_offers(db, [batch.bot for batch in batches.values()], waiting, now):
        task = records.of_thread(db, root.id) if offer.is_task else None
        harness = models.split(task.model if task else None)[0]
        able = [batch for batch in batches.values() if not bar(batch.bot, offer, root.author, place, harness)]
        if not able or place.key in brakes.projects:
            continue
        cause = loops.cause_of(db, root)
        able = [batch for batch in able if not loops.stops(db, batch.bot, root, cause, brakes.loop_limit, now)]
        if not able:
            continue
        if free := [batch for batch in able if not batch.items]:
            wanted = _skills_asked_for(root, task)
            able = [min(free, key=lambda batch: _unfitness(batch.bot, offer, place, wanted))]
        batch = able[0]
        item = BatchItem("backlog" if root.id <= batch.bot.started_through else "offer", root, place, cause, root, task)
        if _is_in_other_hands(db, item, brakes):
            continue
        is_old = item.why == "backlog" and not offer.is_task and all(own.why == "backlog" for own in batch.items)
        has_failed_it = offer.moves and offer.offered_to == batch.bot.agent_id
        # Threads share a run only if they are old, and go back to a bot that failed only if no other could take them.
        if has_failed_it or (batch.items and not is_old):
            others = (bot for bot in everyone() if bot.agent_id != batch.bot.agent_id)
            if any(not bar(bot, offer, root.author, place, harness) for bot in others):
                continue
        if batch.fits(db, item):
            batch.items.append(item)
            batch.is_full = offer.moves == offers.MAX_MOVES and len(batch.items) == 1


def _open_offers(
    db: Connection, bots: list[Standby], waiting: list[str], now: float
) -> Iterator[tuple[Offer, Message, Place]]:
    """Oldest first, of those that any of the bots could take."""
    by_channel = {slug: places.of(db, slug) for slug in waiting}
    served = {slug: [bot for bot in bots if place.suits(bot)] for slug, place in by_channel.items()}
    found = offers.with_authors(
        db, [slug for slug, its_bots in served.items() if its_bots], now, now - offers.STALE_SECONDS
    )
    takeable = (
        offer
        for offer, author in found
        if any(not bar(bot, offer, author, by_channel[offer.channel]) for bot in served[offer.channel])
    )
    for offer in itertools.islice(takeable, OFFERS_LOOKED_AT):
        yield offer, reading.get(db, offer.thread_id), places.of(db, offer.channel, offer.thread_id)


def bar(bot: Standby, offer: Offer, author: str, place: Place, harness: str | None = None) -> Bar | None:
    """Why the bot is not given this offer, however idle it is."""
    if found := place.bar(bot):
        return found
    if harness not in (None, bot.harness):
        return "harness"
    if not bot.listens_to(author):
        return "not_listening"
    if bot.agent_id in offer.passed_by:
        return "passed"
    if author in bot.loop_mates:
        return "loop"
    was_broadcast_to_it = bot.is_broadcast and offer.thread_id > bot.started_through
    # A bot may well take a subtask of its own, but not its own question.
    return "seen" if not offer.is_task and (author == bot.handle or was_broadcast_to_it) else None


def _skills_asked_for(root: Message, task: Task | None) -> set[str]:
    labels = task.labels if task else ()
    return {str(name).lower().removeprefix("skill:") for name in (root.meta.get("skill", ""), *root.tags, *labels)}


def _unfitness(bot: Standby, offer: Offer, place: Place, skills: set[str]) -> tuple[object, ...]:
    """Sorts the best bot for an offer first, and among equals the one that has waited longest."""
    return (
        bot.agent_id == offer.offered_to,
        bot.trouble is not None,
        skills.isdisjoint(name.lower() for name in bot.skills),
        bot.pool_project not in (None, place.key),
        not (place.key and (place.key in bot.sessions or (not bot.is_pool and place.key in bot.watches))),
        bot.last_turn_at or 0,
    )
