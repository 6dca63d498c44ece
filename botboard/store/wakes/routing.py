"""Who a new message wakes. A thread that is for nobody in particular is put on offer."""

import json
from collections.abc import Mapping

from botboard.store.base import HUMAN, Actor, Connection
from botboard.store.messages import channels, mentions, reading
from botboard.store.messages.deliveries import Reason
from botboard.store.messages.editing import MessageEdited
from botboard.store.messages.model import SILENT, Message
from botboard.store.messages.posting import MessagePosted
from botboard.store.messages.threads import Thread
from botboard.store.tasks import records
from botboard.store.wakes import offers, places, standbys, turns
from botboard.store.wakes.standbys import Standby

LATEST_POSTS_SEARCHED = 500


def may_wake(message: str) -> str:
    """SQL on a stored message. No model is run for a silent notice, or for what was redacted."""
    return f"""coalesce({message}.notice, '') NOT IN {SILENT}
               AND NOT EXISTS (SELECT 1 FROM redactions WHERE redactions.message_id = {message}.id)"""


def woken_bots(db: Connection, author: Actor, message: Message, recipients: Mapping[int, Reason]) -> dict[int, Reason]:
    if message.notice in SILENT or not standbys.exist(db):
        return {}
    offer = offers.find(db, message.thread_id) if message.reply_to else None
    # The bot that is looking at a thread right now is in it, though it may not have posted yet.
    looking = offer.offered_to if offer and offer.state == "offered" else None
    at_work = _at_work_on(db, message.thread_id) if message.reply_to else []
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

    if message.reply_to and _is_for_anyone(message) and not _is_progress_report(db, author, message):
        chosen = looking if looking in bots else _who_answers(db, message, bots)
        if chosen := chosen or next((agent_id for agent_id in at_work if agent_id in bots), None):
            woken.setdefault(chosen, "thread")
    return woken


def update_offer(db: Connection, event: MessagePosted) -> None:
    message = event.message
    if message.notice in SILENT:
        return
    if event.thread and (offer := offers.find(db, event.thread.id)):
        _note_reply(db, event.act.actor, message, event.thread, offer, event.woken)
    elif not event.thread and _is_for_anyone(message) and standbys.may_come(db):
        _offer(db, message, was_broadcast=bool(event.woken))


def follow_edit(db: Connection, event: MessageEdited) -> None:
    """A thread that now names someone is no longer for anyone, and one that now reaches nobody is."""
    message = event.message
    offer = offers.find(db, message.thread_id)
    is_delivered = "SELECT 1 FROM deliveries WHERE message_id = ? AND reason = 'mention'"
    if offer and not offer.is_task and not _is_for_anyone(message):
        if not message.reply_to or db.value(f"{is_delivered} AND wake = 'due'", (message.id,)):
            offers.apply(db, message.thread_id, offers.Transition.ADDRESS)
    elif (offer.state == "addressed" if offer else standbys.may_come(db)) and mentions.resolve(db, event.old_body):
        root = reading.get(db, message.thread_id)
        is_unanswered = root.replies is not None and set(root.replies["authors"]) <= {root.author}
        if _is_for_anyone(root) and not root.notice and is_unanswered and not _is_seen_to(db, root.id):
            _offer(db, root, was_broadcast=False)


def _is_seen_to(db: Connection, thread_id: int) -> bool:
    sql = """SELECT 1 FROM messages AS m CROSS JOIN deliveries ON message_id = m.id
             WHERE m.thread_id = ? AND reason = 'mention'"""
    return bool(records.of_thread(db, thread_id) or db.value(sql, (thread_id,)))


def _is_for_anyone(message: Message) -> bool:
    return not message.participants and all(handle == message.author for handle in message.mentions)


def _is_progress_report(db: Connection, author: Actor, reply: Message) -> bool:
    """Those who build and review a subtask wake each other, and its planner, by its transitions and not by talk."""
    task = records.of_thread(db, reply.thread_id) if author.kind != HUMAN else None
    if task is None or not (task.parent or task.change):
        return False
    return task.assignee == author.handle or (
        (turn := turns.running(db, author.id)) is not None and turn.cause == "review"
    )


def _at_work_on(db: Connection, thread_id: int) -> list[int]:
    sql = """SELECT agent_id FROM turns INDEXED BY open_turns WHERE ended_at IS NULL
             AND NOT is_step AND cause != 'review'
             AND EXISTS (SELECT 1 FROM turn_items WHERE thread_id = ? AND turn_id = turns.id) ORDER BY id"""
    return db.column(sql, (thread_id,))


def _who_answers(db: Connection, reply: Message, bots: Mapping[int, Standby]) -> int | None:
    """The task's owner, else the parent's author, else the last bot to post there."""
    if not bots:
        return None
    if (owner_id := records.owner_of_thread(db, reply.thread_id)) in bots:
        return owner_id
    authors = db.column(
        """SELECT author_id FROM (SELECT author_id FROM messages WHERE id = ?1 UNION ALL SELECT * FROM (
               SELECT author_id FROM messages WHERE thread_id = ?2 ORDER BY id DESC LIMIT ?3))
           WHERE author_id IN (SELECT value FROM json_each(?4))""",
        (reply.reply_to, reply.thread_id, LATEST_POSTS_SEARCHED, str(list(bots))),
    )
    return next(iter(authors), None)


def _note_reply(
    db: Connection, author: Actor, reply: Message, thread: Thread, offer: offers.Offer, woken: Mapping[int, Reason]
) -> None:
    """A thread needs no bot once an agent has answered it, or someone has named one."""
    if offer.is_task or offer.state not in offers.UNTAKEN:
        return
    gave_it_up = author.id == offer.offered_to or author.id in offer.passed_by
    if "mention" in woken.values():
        offers.apply(db, thread.id, offers.Transition.ADDRESS)
    elif author.kind != HUMAN and author.id != thread.starter_id and not gave_it_up:
        offers.apply(db, thread.id, offers.Transition.ANSWER)
    elif author.kind == HUMAN and offer.state in ("let_be", "expired") and not woken and not reply.mentions:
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
            offers.apply(db, root.id, offers.Transition.BROADCAST)
