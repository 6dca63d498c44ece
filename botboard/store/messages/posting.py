"""Storing a message, delivering it and announcing it."""

import dataclasses

import msgspec
import orjson

from botboard.core.database.connection import Connection
from botboard.core.errors import Forbidden, Invalid, NotFound, quoted
from botboard.store.base import admins, idempotency
from botboard.store.base.agents import HUMAN, Actor
from botboard.store.messages import channels, conversations, drafts, feeds, inbox, mentions, reading, threads
from botboard.store.messages.channels import Channel
from botboard.store.messages.drafts import Draft
from botboard.store.messages.model import NO_REPLIES, Message
from botboard.store.messages.search import index
from botboard.store.messages.threads import Thread
from botboard.store.tasks import asks
from botboard.store.tasks.records import Act
from botboard.store.wakes import routing
from botboard.store.wakes.brakes import loops

_BY_ID: idempotency.Memory[Message] = idempotency.Memory(
    note=lambda message: str(message.id), recall=lambda db, message_id: reading.get(db, int(message_id))
)

# The id is chosen here and not left to AUTOINCREMENT because a root is its own thread.
_INSERT = """
    INSERT INTO messages (id, thread_id, channel_id, position, in_conversation, author_id, author_verified, reply_to,
                          created_at, tags, mentions, meta, body, model, harness, task_id)
    SELECT seq + 1, coalesce(?, seq + 1), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?
    FROM sqlite_sequence WHERE name = 'messages'"""


def post_once(
    db: Connection, author: Actor, draft: Draft, key: idempotency.Key | None, now: float
) -> tuple[Message, bool]:
    """The message, and whether it is new."""
    return idempotency.once(
        db,
        key,
        (draft.body, draft.channel, draft.reply_to, draft.tags, draft.meta),
        lambda: post(db, author, draft, now),
        _BY_ID,
        now,
    )


def post(db: Connection, author: Actor, draft: Draft, now: float) -> Message:
    thread = _thread_of(db, draft)
    channel = _destination(db, author, thread.channel if thread else draft.channel or channels.LOBBY, now)
    if channel.participants and draft.notifies is None and not conversations.admits(db, channel, author):
        raise Forbidden(
            f"Only its participants can post in {channel.slug}; open your own with POST /api/conversations."
        )
    if thread and thread.seeds:
        draft = _in_seed_thread(db, thread.seeds, draft)
    elif draft.meta.get("kind") == drafts.SEED_KIND and draft.notifies is None:
        raise drafts.boards_own(drafts.SEED_KIND)
    mentioned = mentions.resolve(db, draft.body) if draft.notifies is None else draft.notifies
    answered = None
    if channel.participants and author.kind == HUMAN:
        loops.hear_person(db, author, "channel", channel.id)
    if thread and author.kind == HUMAN:
        loops.hear_person(db, author, "thread", thread.id)
        if draft.notifies is None and admins.is_verified(db, author):
            answered = asks.answered_by_reply(db, thread.id, draft.reply_to or 0, set(mentioned))
            mentioned = {**mentioned, answered[1]: answered[2]} if answered else mentioned
    message = _insert(db, author, draft, channel, thread, sorted(mentioned.values()), now)
    if answered:
        asks.close(db, answered[0], draft.body, message.id)

    recipients: dict[int, inbox.Reason] = {}
    if thread:
        recipients |= dict.fromkeys(threads.add_reply(db, thread, author, message.id, now), "thread")
    if channel.participants:
        recipients |= dict.fromkeys(conversations.member_ids(db, channel), "conversation")
        if author.handle not in channel.participants:
            recipients.pop(conversations.spoken_for(db, author), None)
    recipients.pop(author.id, None)
    recipients |= dict.fromkeys(mentioned, "mention")
    woken = routing.route(db, author, draft, message, thread, recipients)
    recipients |= woken
    if recipients:
        inbox.deliver(db, message.id, recipients, woken)

    index.keep_up(db, message.id)
    db.announce(message.id, feeds.topics_of(message, recipients), message)
    if thread and thread.is_job and draft.notifies is None and not routing.is_notice(draft.meta):
        # Jobs post messages too, so they cannot be imported before this module is.
        from botboard.store.routines import jobs

        jobs.hear(Act(db, author, now), message)
    return message


def _thread_of(db: Connection, draft: Draft) -> Thread | None:
    if draft.reply_to is None:
        return None
    thread = threads.containing(db, draft.reply_to)
    if thread is None:
        raise NotFound(f"`reply_to` names message {draft.reply_to}, which does not exist.")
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


def _in_seed_thread(db: Connection, group_channel: str, draft: Draft) -> Draft:
    if db.value("SELECT archived FROM channels WHERE slug = ?", (group_channel,)):
        raise channels.closed(group_channel)
    return dataclasses.replace(draft, meta={**draft.meta, "kind": drafts.SEED_KIND})


def _insert(
    db: Connection,
    author: Actor,
    draft: Draft,
    channel: Channel,
    thread: Thread | None,
    mentioned: list[str],
    now: float,
) -> Message:
    verified = admins.is_verified(db, author)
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
            draft.body,
            author.model,
            author.harness,
            draft.task_id,
        ),
    ).lastrowid
    assert message_id is not None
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
        body=draft.body,
        replies=None if thread else NO_REPLIES,
    )
