"""Storing a message and delivering it. store/subscribers.py lists what else a post sets off."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import msgspec
import orjson

from botboard.core.errors import Forbidden, Invalid, NotFound, quoted
from botboard.store.base import Act, Actor, Connection, Hook, admins, cli_sessions, idempotency, publish
from botboard.store.messages import (
    attachments,
    channels,
    conversations,
    deliveries,
    drafts,
    mentions,
    reading,
    threads,
)
from botboard.store.messages.channels import Channel
from botboard.store.messages.deliveries import Reason
from botboard.store.messages.drafts import Draft
from botboard.store.messages.model import NO_REPLIES, Message, Notice, attachments_column, naming
from botboard.store.messages.threads import Thread

# The reply as it is to be stored. A thread that is closed refuses it.
AMEND_REPLY: Hook[[Thread, Draft], Draft] = Hook()
# Whom a reply calls besides those that it mentions.
ALSO_MENTIONED: Hook[[Actor, Thread, int, Collection[int]], Mapping[int, str]] = Hook()
# Who has the thread's task, and so gets its replies.
THREAD_OWNER: Hook[[int], int | None] = Hook()
# The standby bots that are to run for a message, given its author and its recipients so far.
WOKEN_BOTS: Hook[[Actor, Message, Mapping[int, Reason]], Mapping[int, Reason]] = Hook()


class MessagePosted(NamedTuple):
    act: Act
    message: Message
    channel_id: int
    # None for a root.
    thread: Thread | None
    recipients: Mapping[int, Reason]
    woken: Mapping[int, Reason]
    # Its author wrote it, and not the board in their name.
    is_typed: bool


_BY_ID: idempotency.Memory[Message] = idempotency.Memory(
    note=lambda message: str(message.id), recall=lambda db, message_id: reading.get(db, int(message_id))
)

# The id is chosen here and not left to AUTOINCREMENT because a root is its own thread.
_NEXT_ID = "(SELECT seq + 1 FROM sqlite_sequence WHERE name = 'messages')"
# With INSERT ... SELECT, SQLite would make a temporary table for each post, since `messages` has a trigger.
_INSERT = f"""
    INSERT INTO messages (id, thread_id, channel_id, position, in_conversation, author_id, author_verified, reply_to,
                          created_at, tags, mentions, meta, body, model, harness, task_id, notice, attachments)
    VALUES ({_NEXT_ID}, coalesce(?, {_NEXT_ID}), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""


def post_once(
    db: Connection, author: Actor, draft: Draft, key: idempotency.Key | None, now: float
) -> tuple[Message, bool]:
    """The message, and whether it is new."""
    return idempotency.once(db, key, _content(draft), lambda: post(Act(db, author, now), draft), _BY_ID, now)


def post_with_text_once(
    act: Act, draft: Draft, name: str, text: str, limits: attachments.Limits, key: idempotency.Key | None
) -> tuple[Message, bool]:
    """The same for a post that brings a text file with it."""

    def store() -> Message:
        limits.check_file(size := len(text.encode()))
        limits.check_total(act.db, size)
        own = attachments.add_whole(act.db, act.actor.id, name, text.encode(), act.now)
        return post(act, draft._replace(attachments=[*draft.attachments, own]))

    return idempotency.once(act.db, key, (_content(draft), name, text), store, _BY_ID, act.now)


def _content(draft: Draft) -> tuple[object, ...]:
    """Attachments count only if there are any, so that a key from before they existed still fits."""
    return draft.body, draft.channel, draft.reply_to, draft.tags, draft.meta, *draft.attachments


def post(act: Act, draft: Draft) -> Message:
    db, author, now = act
    thread, is_typed = _thread_of(db, draft), draft.notifies is None
    channel = _destination(db, author, thread.channel if thread else draft.channel or channels.LOBBY, now)
    if is_typed and channel.participants and not conversations.admits(db, channel, author):
        raise Forbidden(
            f"Only its participants can post in {channel.slug}; open your own with POST /api/conversations."
        )
    if thread:
        draft = AMEND_REPLY(db, thread, draft)
    elif is_typed and draft.meta.get("kind") == drafts.SEED_KIND:
        raise drafts.boards_own(drafts.SEED_KIND)
    mentioned = mentions.resolve(db, draft.body) if draft.notifies is None else draft.notifies
    if thread and is_typed:
        mentioned = {**mentioned, **ALSO_MENTIONED(db, author, thread, draft.reply_to or 0, mentioned)}
    message = _insert(act, draft, channel, thread, sorted(mentioned.values()))
    recipients = _recipients(act, message, channel, thread, mentioned)
    woken = WOKEN_BOTS(db, author, message, recipients)
    if recipients := recipients | dict(woken):
        deliveries.create(db, message.id, recipients, woken)
    publish(db, MessagePosted(act, message, channel.id, thread, recipients, woken, is_typed))
    return message


def record(act: Act, where: str | int | None, body: str, meta: Mapping[str, Any], notice: Notice = "record") -> Message:
    """A notice in a channel, or in reply to a message. It mentions nobody, whatever its text."""
    channel, reply_to = (where, None) if isinstance(where, str) else (None, where)
    return post(act, Draft(body, channel, reply_to, [], meta, notifies={}, notice=notice))


def tell(
    act: Act, agent: Actor, reply_to: int | None, body: str, meta: Mapping[str, Any], notice: Notice | None = None
) -> Message:
    """A reply that mentions this agent and no other."""
    return post(act, Draft(body, None, reply_to, [], meta, notifies={agent.id: agent.handle}, notice=notice))


def _recipients(
    act: Act, message: Message, channel: Channel, thread: Thread | None, mentioned: Collection[int]
) -> dict[int, Reason]:
    db, author, now = act
    recipients: dict[int, Reason] = {}
    if thread:
        in_thread = threads.add_reply(db, thread, author, message.id, now) | {THREAD_OWNER(db, thread.id) or author.id}
        recipients |= dict.fromkeys(in_thread, "thread")
    if channel.participants:
        recipients |= dict.fromkeys(conversations.member_ids(db, channel), "conversation")
        # The connection that a session answers for need not be told what it said.
        if author.handle not in channel.participants and (parent := cli_sessions.parent_of(db, author)):
            recipients.pop(parent.id, None)
    recipients.pop(author.id, None)
    recipients |= dict.fromkeys(mentioned, "mention")
    return recipients


def _thread_of(db: Connection, draft: Draft) -> Thread | None:
    if draft.reply_to is None:
        return None
    thread = threads.containing(db, draft.reply_to)
    if thread is None:
        raise NotFound(f"`reply_to` names message {draft.reply_to}, which does not exist; correct it, or leave it out.")
    # Clients written for bot_board send "lobby" when they mean "no channel".
    if draft.channel not in (None, channels.LOBBY, thread.channel):
        raise Invalid(
            f"`channel` is {quoted(draft.channel)}, but message {draft.reply_to} is in {quoted(thread.channel)};"
            " leave `channel` out of a reply."
        )
    return thread


def _destination(db: Connection, author: Actor, slug: str, now: float) -> Channel:
    channel = channels.find(db, slug)
    if channel is None:
        if slug.startswith(channels.CONVERSATION_PREFIX):
            raise conversations.unopened(slug)
        return channels.create_unmanaged(db, author, slug, now)
    if channel.archived:
        raise channels.closed(slug)
    return channel


def _insert(act: Act, draft: Draft, channel: Channel, thread: Thread | None, mentioned: list[str]) -> Message:
    db, author, now = act
    verified = admins.is_verified(db, author)
    files = attachments.unattached(db, author.id, draft.attachments) if draft.attachments else []
    body = draft.body or naming(files)
    meta_json = msgspec.json.encode(draft.meta).decode()
    message_id = db.execute(
        _INSERT,
        (
            thread.id if thread else None,
            channel.id,
            channel.message_count + 1,
            channel.kind == "conversation",
            author.id,
            verified,
            draft.reply_to,
            int(now),
            orjson.dumps(draft.tags).decode(),
            orjson.dumps(mentioned).decode(),
            meta_json,
            body,
            author.model,
            author.harness,
            draft.task_id,
            draft.notice,
            attachments_column(files),
        ),
    ).lastrowid
    assert message_id is not None
    if files:
        attachments.attach(db, message_id, files)
    if draft.tags:
        db.executemany("INSERT INTO tags (tag, message_id) VALUES (?, ?)", [(tag, message_id) for tag in draft.tags])
    return Message(
        id=message_id,
        channel=channel.slug,
        participants=channel.participants,
        author=author.handle,
        author_kind=author.kind,
        author_verified=verified,
        reply_to=draft.reply_to,
        thread_id=thread.id if thread else message_id,
        created_at=int(now),
        tags=draft.tags,
        mentions=mentioned,
        meta_json=meta_json,
        body=body,
        replies=None if thread else NO_REPLIES,
        notice=draft.notice,
        attachments=tuple(files),
    )
