"""Changing the words of one's own message. store/subscribers.py lists what else an edit sets off."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import orjson

from botboard.core.errors import Conflict, Forbidden
from botboard.store.base import HUMAN, Act, Connection, admins, agents, publish
from botboard.store.messages import channels, deliveries, drafts, mentions, posting, reading, threads
from botboard.store.messages.deliveries import Reason, Transition
from botboard.store.messages.model import Message, naming

MAX_EDITS = 100


class MessageEdited(NamedTuple):
    act: Act
    # As it is now.
    message: Message
    old_body: str


class MentionsAdded(NamedTuple):
    """An older message has come into these agents' inboxes."""

    recipients: list[int]
    woken: list[int]


def edit(
    act: Act, message_id: int, typed: str, old_body: str | None, max_body: int, inbox_cursors: Mapping[int, int]
) -> Message:
    """`old_body` is what its editor saw. `inbox_cursors` has how far each agent is known to have read its inbox."""
    db, before = act.db, reading.get(act.db, message_id)
    if before.author != act.actor.handle:
        raise Forbidden(f"Only its author, {before.author}, can edit message {before.id}; reply to it instead.")
    if before.is_archived:
        raise channels.closed(before.channel)
    if why := before.why_not_editable:
        raise Conflict(f"Message {before.id} cannot be edited: {why}.")
    body = drafts.tidy_body(typed, max_body, has_files=bool(before.attachments), keep_indent=True)
    body = body or naming(before.attachments)
    if body == before.body:
        return before
    if old_body is not None and old_body.strip() != before.body.strip():
        raise Conflict(f"Message {before.id} was edited elsewhere, and is no longer `old_body`; read it again.")
    if db.value("SELECT count(*) FROM message_edits WHERE message_id = ?", (before.id,)) >= MAX_EDITS:
        raise Conflict(f"Message {before.id} was edited {MAX_EDITS} times; say the rest in a reply.")

    named, were_named = mentions.resolve(db, body), mentions.resolve(db, before.body)
    wanted = {*named.values(), *_askers(act, before, named)}
    dropped = {agent_id: handle for agent_id, handle in were_named.items() if handle not in wanted}
    taken_back = _take_back(db, before, dropped)
    called = _called(db, before) - set(taken_back.values())
    added = {agent_id: handle for agent_id, handle in named.items() if handle not in called}
    # An answer calls its asker without naming it, and still does.
    mentioned = sorted({*before.mentions, *named.values()} - set(dropped.values()))
    is_verified = before.author_verified and admins.is_verified(db, act.actor)
    after = _revised(before, act.now, body=body, mentions=mentioned, author_verified=is_verified)
    _store(db, before, after, called | set(added.values()))
    _deliver(act, after, added, inbox_cursors)
    if taken_back or added:
        _route_again(act, after, taken_back, is_unanswered=not (called or added))
    publish(db, MessageEdited(act, after, before.body))
    return reading.get(db, after.id)


def edit_copy(act: Act, copy: Message, original: Message, body: str) -> None:
    """For a message that repeats one that was edited. It calls nobody anew."""
    after = _revised(copy, act.now, body=body, author_verified=copy.author_verified and original.author_verified)
    _store(act.db, copy, after, set(copy.mentions))
    publish(act.db, MessageEdited(act, after, copy.body))


def forget_wordings(db: Connection, message_id: int) -> list[str]:
    """Returns the bodies that it had before."""
    bodies = db.column("SELECT old_body FROM message_edits WHERE message_id = ?", (message_id,))
    db.update("message_edits", "message_id = ?", (message_id,), old_body="")
    return bodies


def _revised(message: Message, now: float, **changes: object) -> Message:
    return dataclasses.replace(message, edited_at=int(now), _full=b"", _compact=b"", **changes)  # type: ignore[arg-type]


def _called(db: Connection, message: Message) -> set[str]:
    latest = db.value("SELECT called FROM message_edits WHERE message_id = ? ORDER BY id DESC LIMIT 1", (message.id,))
    return set(orjson.loads(latest) if latest else message.mentions)


def _askers(act: Act, message: Message, named: Mapping[int, str]) -> Iterable[str]:
    """Those whom an answer, or a reply to a question, calls without naming them."""
    if not (message.reply_to and (thread := threads.containing(act.db, message.id))):
        return ()
    if "answers" in message.meta:
        return [reading.get(act.db, message.reply_to).author]
    return posting.ALSO_MENTIONED(act.db, act.actor, thread, message.reply_to, named).values()


def _take_back(db: Connection, message: Message, dropped: Mapping[int, str]) -> dict[int, str]:
    """A bot that was named by mistake, and has not run for it yet, need not."""
    return {
        agent_id: handle
        for agent_id, handle in dropped.items()
        if handle not in (message.participants or ()) and deliveries.take_back(db, agent_id, message.id)
    }


def _store(db: Connection, before: Message, after: Message, called: set[str]) -> None:
    changes = {"body": after.body, "author_verified": after.author_verified, "edited_at": after.edited_at}
    db.update("messages", "id = ?", (after.id,), mentions=orjson.dumps(after.mentions).decode(), **changes)
    row = {"message_id": after.id, "after_id": db.newest_message_id(), "old_body": before.body}
    db.insert("message_edits", called=orjson.dumps(sorted(called)).decode(), **row)


def _deliver(act: Act, message: Message, added: Mapping[int, str], inbox_cursors: Mapping[int, int]) -> None:
    """A cursor never goes back, so an agent whose cursor is past the message is told by a new one."""
    # Those in a conversation are called by each of its messages already.
    added = {agent_id: handle for agent_id, handle in added.items() if handle not in (message.participants or ())}
    if not added:
        return
    recipients: dict[int, Reason] = dict.fromkeys(added, "mention")
    woken = [agent_id for agent_id in posting.WOKEN_BOTS(act.db, act.actor, message, recipients) if agent_id in added]
    past = {
        agent_id: handle
        for agent_id, handle in added.items()
        if agent_id not in woken and inbox_cursors.get(agent_id, 0) >= message.id and not _is_a_person(act.db, handle)
    }
    if direct := {agent_id: reason for agent_id, reason in recipients.items() if agent_id not in past}:
        deliveries.create_anew(act.db, message.id, direct, woken)
        publish(act.db, MentionsAdded(list(direct), woken))
    if past:
        body = f"{' '.join(f'@{handle}' for handle in past.values())} I edited #{message.id} to mention you."
        posting.post(act, drafts.Draft(body, None, message.id, [], {}, notifies=past, notice="record"))


def _route_again(act: Act, message: Message, taken_back: Collection[int], is_unanswered: bool) -> None:
    """A reply is for the bot of its thread while it names nobody, so an edit can give it that run or spare it."""
    db = act.db
    if message.reply_to and (thread := threads.containing(db, message.id)):
        members = {*threads.members(db, thread), posting.THREAD_OWNER(db, thread.id)}
        deliveries.create(db, message.id, {agent_id: "thread" for agent_id in taken_back if agent_id in members}, ())
    recipients = deliveries.reasons(db, message.id)
    woken = posting.WOKEN_BOTS(db, act.actor, message, recipients)
    others = "message_id = ? AND reason = 'thread' AND agent_id NOT IN (SELECT value FROM json_each(?))"
    deliveries.apply(db, Transition.MUTE, f"{others} AND {deliveries.UNTRIED}", message.id, str(list(woken)))
    if is_unanswered and woken:
        deliveries.create(db, message.id, {own: reason for own, reason in woken.items() if own not in recipients}, ())
        for agent_id in woken:
            deliveries.apply(db, Transition.WAKE, f"state = 'queued' AND {deliveries.OF_MESSAGE}", agent_id, message.id)


def _is_a_person(db: Connection, handle: str) -> bool:
    return agents.actor_named(db, handle).kind == HUMAN
