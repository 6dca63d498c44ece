"""Sharing the work that waits among the bots that are idle."""

import functools
import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, cast

from botboard.store.base import Connection, Hook
from botboard.store.base.redactions import REDACTED
from botboard.store.messages import deliveries, reading
from botboard.store.messages.model import CALLS_TO_WORK, Message
from botboard.store.projects import sandbox
from botboard.store.tasks import records
from botboard.store.tasks.model import Task
from botboard.store.wakes import offers, places, resources, sessions, turns
from botboard.store.wakes.bot_sets import BotSets
from botboard.store.wakes.brakes import holds, loops
from botboard.store.wakes.brakes.loops import Cause
from botboard.store.wakes.offers import Offer
from botboard.store.wakes.places import Place
from botboard.store.wakes.resources import NO_NEEDS, Load, Needs
from botboard.store.wakes.roster import Roster, Waiting
from botboard.store.wakes.standbys import Standby

MAX_TRIES = 3
MAX_ITEMS = 50
MAX_BATCH_CHARS = 60_000
MAX_OFFERS_IN_A_BATCH = 20
OFFERS_LOOKED_AT = 500
# So that a fleet which is resumed starts in many short writes.
MAX_BATCHES_IN_A_PASS = 5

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
# A bot with a session for each piece of work gets these without any other.
_ALONE: tuple[Why, ...] = ("goal", "conversation", "offer")

Bar = places.Bar | Literal["harness", "needs", "not_listening", "passed", "loop", "seen"]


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

    @property
    def memory_mb(self) -> int:
        return max((resources.memory_for(self.bot, item.why, item.task) for item in self.items), default=0)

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

    def may_fit(self, offer: Offer, place: Place) -> bool:
        """False where `fits` would be, as far as that shows without reading the thread."""
        first = self.items[0]
        if self.is_full or sum(own.why in OFFERED for own in self.items) == MAX_OFFERS_IN_A_BATCH:
            return False
        if first.root.id == offer.thread_id:
            return True
        if place.delivers or first.place.delivers or (self.bot.is_pool and place.key != first.place.key):
            return False
        is_new = offer.thread_id > self.bot.started_through
        return self.bot.session_scope != "work" or not (offer.is_task or is_new or first.task or first.why in _ALONE)

    def _can_share_a_session(self, db: Connection, *pair: BatchItem) -> bool:
        """Different pieces of work can only if they are new to the bot and no tasks, as a burst of questions is."""
        if len({sessions.model_and_effort(self.bot, item.task) for item in pair}) > 1:
            return False
        if len({sessions.work_of(item.root) for item in pair}) == 1:
            return True
        if any(item.place.delivers for item in pair):
            return False
        return self.bot.session_scope != "work" or not any(
            item.task or item.why in _ALONE or sessions.last_in_thread(db, self.bot, item.message.thread_id)
            for item in pair
        )


Bots = Callable[[], list[Standby]]
# The steps that are due, up to MAX_BATCHES_IN_A_PASS, each for one of these bots.
ASSIGN_STEPS: Hook[[Bots, float], list[Batch]] = Hook()
# As many of the reviews that are due, each for one of the first bots. The second are all that are at work.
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
    load: Load


class Assigned(NamedTuple):
    batches: list[Batch]
    # Other idle bots may have work too, which is left to the next pass.
    has_more: bool = False


def assign(
    db: Connection, roster: Roster, idle: Collection[int], parked: Collection[int], loop_limit: int, now: float
) -> Assigned:
    """Batches for those of the `idle` that have work. `parked` are all that wait, and could take an offer instead."""
    held = holds.select(db, now)
    if not idle or any(hold.scope == "fleet" and hold.cause == holds.PAUSE for hold in held):
        return Assigned([])
    running = set(db.column("SELECT agent_id FROM turns WHERE ended_at IS NULL"))
    ready = set(idle).difference(running, resources.on_full_boxes(db))
    steps = ASSIGN_STEPS(db, functools.cache(lambda: roster.bots.members(roster.set_of(db, ready))), now)
    if (has_more := len(steps) == MAX_BATCHES_IN_A_PASS) or any(hold.scope == "fleet" for hold in held):
        return Assigned(steps, has_more)
    bots_held, projects_held = ({own.subject.lower() for own in held if own.scope == one} for one in ("bot", "project"))
    merging = {own.items[0].root.id for own in steps if own.items[0].why == "merge"}
    brakes = _Brakes(bots_held, projects_held, loop_limit, merging, Load(db))
    ready -= {batch.bot.agent_id for batch in steps}
    batches: dict[int, Batch] = {}

    def at_work(agent_ids: set[int]) -> int:
        return roster.bots.at_work(roster.set_of(db, agent_ids), brakes.bots, now)

    for bot in roster.bots.members(at_work(called(db, ready, now))):
        if len(batches) == MAX_BATCHES_IN_A_PASS:
            return Assigned([*steps, *batches.values()], has_more=True)
        batch = Batch(bot)
        _add_addressed(db, batch, brakes, now)
        _add_reminders(db, batch, brakes, now)
        brakes.threads.update(item.root.id for item in batch.items)
        if batch.items:
            batches[bot.agent_id] = batch
    everyone = functools.cache(lambda: at_work({*parked, *running}))
    unaddressed = functools.cache(lambda: roster.bots.members(at_work(ready - batches.keys())))
    reviews = ASSIGN_REVIEWS(db, unaddressed, functools.cache(lambda: roster.bots.members(everyone())), now)
    batches |= {review.bot.agent_id: review for review in reviews}
    # A loop may have been found meanwhile.
    has_more = len(reviews) == MAX_BATCHES_IN_A_PASS or not roster.catch_up(db, now)
    has_more = has_more or _add_offers(db, roster, batches, at_work(ready), everyone, brakes, now)
    return Assigned([*steps, *(batches[agent_id] for agent_id in sorted(batches))], has_more)


def called(db: Connection, among: set[int], now: float) -> set[int]:
    """One step through the index for each bot that is called, however much waits for it."""
    first = """SELECT min(agent_id) FROM deliveries INDEXED BY waking_deliveries
                WHERE wake = 'due' AND wake IS NOT NULL AND state != 'handled' AND agent_id BETWEEN {} AND ?2"""
    sql = f"""WITH RECURSIVE called (id) AS (
                  {first.format("?1")} UNION ALL SELECT ({first.format("id + 1")}) FROM called WHERE id IS NOT NULL)
              SELECT id FROM called UNION SELECT agent_id FROM reminders INDEXED BY due_reminders WHERE due_at <= ?3"""
    return among.intersection(db.column(sql, (min(among, default=0), max(among, default=0), now)))


def _add_addressed(db: Connection, batch: Batch, brakes: _Brakes, now: float) -> None:
    bot = batch.bot
    put_off: list[int] = []
    while not batch.items and (due := _due(db, bot, brakes, put_off, now)):
        for message_id, reason, tries in due:
            item = _addressed_item(db, reading.get(db, message_id), reason)
            message = item.message
            is_barred = item.why == "watch" and not item.place.suits(bot)
            # It could not claim the task, so a run would be wasted.
            is_barred |= item.why == "assignment" and not resources.needs_of(item.task).are_met_by(bot)
            is_about_its_task = item.why in ("returned", "children") and "task" in message.meta
            is_stale = is_about_its_task and item.task and not _is_still_its(item.task, bot)
            if is_barred or is_stale or item.place.is_archived or not bot.listens_to(message.author):
                deliveries.apply(db, deliveries.Transition.MUTE, deliveries.OF_MESSAGE, bot.agent_id, message_id)
            elif loops.stops(db, bot, message, item.cause, brakes.loop_limit, now):
                deliveries.apply(db, deliveries.Transition.HOLD, deliveries.OF_MESSAGE, bot.agent_id, message_id)
            elif item.place.shuts_out(bot) or _has_to_wait(db, bot, item, brakes):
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
    closed = [*brakes.projects, *([] if bot.is_confined else sandbox.requiring(db))]
    return db.execute(sql, (bot.agent_id, now, str(put_off), json.dumps(closed), 4 * MAX_ITEMS)).fetchall()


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


def _has_to_wait(db: Connection, bot: Standby, item: BatchItem, brakes: _Brakes) -> bool:
    has_memory = brakes.load.has_memory(bot, resources.memory_for(bot, item.why, item.task))
    return not has_memory or _is_in_other_hands(db, item, brakes)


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
        is_closed = item.place.is_archived or item.place.shuts_out(batch.bot)
        if not is_still_its or task.is_waiting or is_closed or task.title == REDACTED:
            db.execute("DELETE FROM reminders WHERE task_number = ?", (task.number,))
        elif (
            batch.fits(db, item)
            and item.place.key not in brakes.projects
            and not _has_to_wait(db, batch.bot, item, brakes)
        ):
            batch.items.append(item)


def _add_offers(
    db: Connection,
    roster: Roster,
    batches: dict[int, Batch],
    ready: int,
    everyone: Callable[[], int],
    brakes: _Brakes,
    now: float,
) -> bool:
    """Returns whether an offer that a free bot could take was left to the next pass."""
    bots, idle = roster.bots, roster.wanted(ready, brakes.projects)
    if not idle:
        return False
    free = idle & ~bots.set_of(batches)
    has_more, looked_at = False, 0
    with_memory_free = functools.cache(lambda memory_mb: bots.with_memory_free(memory_mb, brakes.load))
    for waiting, place in roster.offers_for(idle, brakes.projects):
        offer = waiting.offer
        if (offer.retry_at or 0) > now or (not offer.is_task and offer.opened_at <= now - offers.STALE_SECONDS):
            continue

        def is_left_to_another(batch: Batch, waiting: Waiting = waiting) -> bool:
            return _prefers_another(batch, waiting.offer) and bool(
                everyone() & ~bots.bit(batch.bot.agent_id) & roster.takers(waiting)
            )

        takers = roster.takers(waiting) & idle
        if waiting.needs.memory_mb:
            takers &= with_memory_free(waiting.needs.memory_mb)
        if takers & free and len(batches) >= MAX_BATCHES_IN_A_PASS:
            has_more = True
            continue
        if not takers & free and not any(
            takers & bots.bit(batch.bot.agent_id) and batch.may_fit(offer, place) and not is_left_to_another(batch)
            for batch in batches.values()
        ):
            continue
        if (looked_at := looked_at + 1) > OFFERS_LOOKED_AT:
            break
        batch, item = _match(db, waiting, bots, takers, batches, brakes, now) or (None, None)
        if batch and item and not is_left_to_another(batch) and batch.fits(db, item):
            batch.items.append(item)
            batch.is_full = offer.moves == offers.MAX_MOVES and len(batch.items) == 1
            batches[batch.bot.agent_id] = batch
            free &= ~bots.bit(batch.bot.agent_id)
    return has_more


def _match(
    db: Connection, waiting: Waiting, bots: BotSets, able: int, batches: dict[int, Batch], brakes: _Brakes, now: float
) -> tuple[Batch, BatchItem] | None:
    """The best of the bots that have no batch yet, or else the first of those that have one."""
    offer = waiting.offer
    root, place = reading.get(db, offer.thread_id), places.of(db, offer.channel, offer.thread_id)
    task, cause = records.of_thread(db, root.id) if offer.is_task else None, loops.cause_of(db, root)
    if cause.streak:
        able &= ~bots.set_of(
            [bot.agent_id for bot in bots.members(able) if loops.stops(db, bot, root, cause, brakes.loop_limit, now)]
        )
    if not able:
        return None
    free = able & ~bots.set_of(batches)
    bot = bots.best(free, offer, place, _skills_asked_for(root, task)) if free else bots.members(able)[0]
    item = BatchItem("backlog" if root.id <= bot.started_through else "offer", root, place, cause, root, task)
    return None if _is_in_other_hands(db, item, brakes) else (batches.get(bot.agent_id) or Batch(bot), item)


def _prefers_another(batch: Batch, offer: Offer) -> bool:
    """Threads share a run only if they are old, and go back to a bot that failed only if no other could take them."""
    is_old = offer.thread_id <= batch.bot.started_through and not offer.is_task
    if offer.moves and offer.offered_to == batch.bot.agent_id:
        return True
    return bool(batch.items) and not (is_old and all(own.why == "backlog" for own in batch.items))


def bar(
    bot: Standby, offer: Offer, author: str, place: Place, harness: str | None = None, needs: Needs = NO_NEEDS
) -> Bar | None:
    """Why the bot is not given this offer, however idle it is."""
    if found := place.bar(bot):
        return found
    if harness not in (None, bot.harness):
        return "harness"
    if not needs.are_met_by(bot):
        return "needs"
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
