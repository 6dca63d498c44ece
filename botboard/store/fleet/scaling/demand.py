"""The work that waits for any free bot: offers, checks, merges and reviews. What a brake holds up is left out."""

import functools
import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

from botboard.core import models
from botboard.store.base import Connection
from botboard.store.delivery import changes, reviews, steps
from botboard.store.delivery.changes import Change
from botboard.store.messages import channels
from botboard.store.tasks import records
from botboard.store.wakes import batches, offers, places, resources, turns
from botboard.store.wakes.batches import BatchItem
from botboard.store.wakes.brakes import holds
from botboard.store.wakes.offers import Offer
from botboard.store.wakes.places import Place
from botboard.store.wakes.resources import NO_NEEDS, Needs
from botboard.store.wakes.standbys import Standby

_WITH_A_TARGET = "SELECT slug FROM channels WHERE project IN (SELECT project FROM targets)"


class Work(NamedTuple):
    """Pieces of work that the same bots could take, by their threads."""

    place: Place
    threads: list[int]
    suits: Callable[[Standby], bool]
    needs: Needs = NO_NEEDS
    harness: str | None = None
    # Failing any other bot, its author reviews it.
    is_review: bool = False


def waiting(db: Connection, since: float, now: float, *, with_a_target: bool) -> list[Work]:
    """What has waited since that time or longer, in the order in which the scheduler hands it out."""
    return [*_of_changes(db, since, now), *_offers(db, since, now, with_a_target)]


def _offers(db: Connection, since: float, now: float, with_a_target: bool) -> Iterator[Work]:
    # What the loop guard holds up waits for a person, and each new bot would only join the loop.
    rows = db.execute(
        f"""SELECT json_group_array(o.thread_id), min(opened_at), o.channel, is_task, passed_by, handle, t.model,
                   t.needs, t.memory_mb, seed_thread_id
            FROM offers AS o INDEXED BY waiting_offers
            CROSS JOIN messages AS m ON m.id = o.thread_id CROSS JOIN agents ON agents.id = author_id
            LEFT JOIN tasks AS t ON is_task AND t.thread_id = o.thread_id
            LEFT JOIN project_groups ON o.channel = '{channels.HELP}' AND seed_thread_id = o.thread_id
            WHERE state = 'waiting' AND opened_at <= ? AND coalesce(retry_at, 0) <= ? AND (is_task OR opened_at > ?)
              {f"AND o.channel IN ({_WITH_A_TARGET} UNION SELECT '{channels.HELP}')" if with_a_target else ""}
              AND author_id NOT IN (SELECT agent_id FROM loop_members)
            GROUP BY 3, 4, 5, 6, 7, 8, 9, 10 ORDER BY 2""",
        (since, now, now - offers.STALE_SECONDS),
    ).fetchall()
    place_of = functools.cache(functools.partial(places.of, db))
    is_held = functools.cache(lambda key: holds.on(db, now, project=key))
    for listed, opened_at, channel, is_task, passed_by, author, model, labels, memory_mb, seed in rows:
        place, threads = place_of(channel, seed), sorted(json.loads(listed))
        if not is_held(place.key):
            offer = Offer(threads[0], channel, is_task, "waiting", None, 0, json.loads(passed_by), opened_at, None)
            needs, harness = Needs(tuple(json.loads(labels or "[]")), memory_mb), models.split(model)[0]
            suits = functools.partial(_may_take, offer, author, place, harness, needs)
            yield Work(place, threads, suits, needs, harness)


def _of_changes(db: Connection, since: float, now: float) -> Iterator[Work]:
    # A project merges one change at a time.
    merging = {turn.project for turn in turns.select(db, "ended_at IS NULL AND cause = 'merge'")}
    for change in (*changes.due_for_a_step(db, now), *changes.maybe_for_a_bots_review(db, now)):
        is_queued = change.stage == "merging" and change.project in merging
        if change.since > since or is_queued or is_for_its_holder(change):
            continue
        task = records.get(db, change.task_id)
        project = changes.delivering_project(db, task)
        if not project or holds.is_paused(db, now, project=project.slug) or turns.on_thread(db, task.thread_id):
            continue
        item = batches.item_for(db, "check", task)
        if change.stage != "reviewing":
            merging |= {change.project} if change.stage == "merging" else set()
            suits = functools.partial(steps.may_take, change=change, item=item)
            yield Work(item.place, [item.root.id], suits, resources.needs_of(task))
        elif changes.awaited(db, change, project) == "bot" and not holds.on(db, now, project=project.slug):
            yield Work(item.place, [item.root.id], functools.partial(_may_review, change, item), is_review=True)


def is_for_its_holder(change: Change) -> bool:
    return change.stage == "checking" and change.holder is not None


def _may_take(offer: Offer, author: str, place: Place, harness: str | None, needs: Needs, bot: Standby) -> bool:
    return batches.bar(bot, offer, author, place, harness, needs) is None


def _may_review(change: Change, item: BatchItem, bot: Standby) -> bool:
    return bot.handle not in change.authors and reviews.may_review(bot, change, item)
