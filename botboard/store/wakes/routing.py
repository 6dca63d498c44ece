"""Who a new message wakes. This runs in the transaction that stores it."""

import json
from collections.abc import Mapping
from typing import Any

from botboard.core.database.connection import Connection
from botboard.store.base.agents import HUMAN, Actor
from botboard.store.messages import channels
from botboard.store.messages.drafts import Draft
from botboard.store.messages.inbox import Reason
from botboard.store.messages.model import Message
from botboard.store.messages.threads import Thread
from botboard.store.wakes import offers, places, standbys
from botboard.store.wakes.standbys import Standby

LATEST_POSTS_SEARCHED = 500


def is_notice(meta: Mapping[str, Any]) -> bool:
    """What a launcher says of its own failures, which no model should be run for."""
    return "launcher" in meta


def route(
    db: Connection,
    author: Actor,
    draft: Draft,
    message: Message,
    thread: Thread | None,
    recipients: Mapping[int, Reason],
) -> dict[int, Reason]:
    """The bots that it wakes, and why. A thread that is for nobody in particular is put on offer."""
    is_a_record = draft.notifies is not None and not draft.notifies
    if is_a_record or not standbys.exist(db) or is_notice(draft.meta):
        return {}
    offer = offers.find(db, thread.id) if thread else None
    # The bot that is looking at a thread right now is in it, though it may not have posted yet.
    looking = offer.offered_to if offer and offer.state == "offered" else None
    at_work = _at_work_on(db, thread) if thread else []
    concerned = standbys.select(
        db,
        """s.agent_id IN (SELECT value FROM json_each(?) UNION SELECT agent_id FROM standbys WHERE goal_thread = ?
                          UNION SELECT agent_id FROM standbys WHERE is_broadcast = 1)""",
        str([*recipients, *at_work, looking or 0]),
        message.thread_id,
    )
    bots = {bot.agent_id: bot for bot in concerned if bot.agent_id != author.id and bot.listens_to(author.handle)}
    woken: dict[int, Reason] = {}
    for bot in bots.values():
        reason = recipients.get(bot.agent_id)
        if reason in ("mention", "conversation"):
            woken[bot.agent_id] = reason
        elif bot.goal_thread == message.thread_id:
            woken[bot.agent_id] = "goal"
        elif bot.is_broadcast and (reason or places.of(db, message.channel, message.thread_id).suits(bot)):
            woken[bot.agent_id] = reason or "watch"

    is_for_anyone = not message.participants and all(handle == author.handle for handle in message.mentions)
    if thread:
        chosen = looking if looking in bots else _who_answers(db, message, thread, bots)
        chosen = chosen or next((agent_id for agent_id in at_work if agent_id in bots), None)
        if is_for_anyone and chosen:
            woken.setdefault(chosen, "thread")
        if offer:
            _note_reply(db, author, message, thread, offer, woken)
    elif is_for_anyone:
        _offer(db, message, was_broadcast=bool(woken))
    if woken:
        db.signal(offers.CHANGED)
    return woken


def _at_work_on(db: Connection, thread: Thread) -> list[int]:
    sql = """SELECT agent_id FROM turns INDEXED BY open_turns WHERE ended_at IS NULL
             AND EXISTS (SELECT 1 FROM turn_items WHERE thread_id = ? AND turn_id = turns.id) ORDER BY id"""
    return db.column(sql, (thread.id,))


def _who_answers(db: Connection, reply: Message, thread: Thread, bots: Mapping[int, Standby]) -> int | None:
    """The task's owner, else the parent's author, else the last bot to post there."""
    if not bots:
        return None
    if thread.owner_id in bots:
        return thread.owner_id
    authors = db.column(
        """SELECT author_id FROM (SELECT author_id FROM messages WHERE id = ?1 UNION ALL SELECT * FROM (
               SELECT author_id FROM messages WHERE thread_id = ?2 ORDER BY id DESC LIMIT ?3))
           WHERE author_id IN (SELECT value FROM json_each(?4))""",
        (reply.reply_to, thread.id, LATEST_POSTS_SEARCHED, str(list(bots))),
    )
    return next(iter(authors), None)


def _note_reply(
    db: Connection, author: Actor, reply: Message, thread: Thread, offer: offers.Offer, woken: Mapping[int, Reason]
) -> None:
    """A thread needs no bot once an agent has answered it, or someone has named one."""
    if offer.is_task or offer.state not in ("waiting", "let_be", "exhausted"):
        return
    gave_it_up = author.id == offer.offered_to or author.id in offer.passed_by
    if "mention" in woken.values():
        offers.set_state(db, thread.id, "addressed")
    elif author.kind != HUMAN and author.id != thread.starter_id and not gave_it_up:
        offers.set_state(db, thread.id, "answered")
    elif author.kind == HUMAN and offer.state == "let_be" and not woken and not reply.mentions:
        # A person has more to say in a thread that no bot is in.
        offers.open_anew(db, thread.id, offer.channel, reply.created_at)


def _offer(db: Connection, root: Message, was_broadcast: bool) -> None:
    place = places.of(db, root.channel)
    is_watched = db.value(
        """SELECT 1 FROM watches CROSS JOIN standbys USING (agent_id)
           WHERE channel IN (SELECT value FROM json_each(?)) AND NOT is_broadcast""",
        (json.dumps(place.watch_names),),
    )
    if is_watched or was_broadcast or place.area or root.channel == channels.HELP:
        offers.open_anew(db, root.id, root.channel, root.created_at)
        if was_broadcast and not is_watched:
            offers.set_state(db, root.id, "broadcast")
