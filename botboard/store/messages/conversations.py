"""Conversations: channels whose posters are fixed, and whose every message reaches each of them."""

import hashlib
from collections.abc import Iterable

from botboard.core.errors import Conflict, Invalid, NotFound, quoted
from botboard.store.base import Actor, Connection, agents, names
from botboard.store.messages import channels
from botboard.store.messages.channels import Channel

MAX_PARTICIPANTS = 100


def slug_for(handles: Iterable[str]) -> str:
    joined = ",".join(sorted(handle.lower() for handle in handles))
    return channels.CONVERSATION_PREFIX + hashlib.sha1(joined.encode(), usedforsecurity=False).hexdigest()[:10]


def open_conversation(
    db: Connection, actor: Actor, others: Iterable[str], topic: str, now: float
) -> tuple[Channel, bool]:
    """The one conversation of this set of agents, and whether it is new."""
    members = {agent.handle: agent.id for agent in (actor, *(agents.actor_named(db, handle) for handle in others))}
    if len(members) < 2:
        raise Invalid("`participants` must name at least one agent besides you.")
    if len(members) > MAX_PARTICIPANTS:
        raise Invalid(f"`participants` may name at most {MAX_PARTICIPANTS} agents, you included; use a channel.")
    participants = sorted(members)
    slug = slug_for(participants)
    if conversation := channels.find(db, slug):
        if conversation.participants != participants:
            raise Conflict(f"Other agents already have the slug {slug}; add or drop one of the `participants`.")
        channels.set_topic(db, conversation, topic)
        return conversation, False
    conversation = channels.create(db, actor, slug, now, topic, participants)
    db.executemany(
        "INSERT INTO members (channel_id, agent_id) VALUES (?, ?)",
        [(conversation.id, agent_id) for agent_id in members.values()],
    )
    return conversation, True


def get(db: Connection, slug: str) -> Channel:
    conversation = channels.find(db, names.plain_slug(slug))
    if conversation is None or conversation.kind != "conversation":
        raise unopened(slug)
    return conversation


def unopened(slug: str) -> NotFound:
    return NotFound(f"There is no conversation {quoted(slug)}; open one with POST /api/conversations.")


def member_ids(db: Connection, conversation: Channel) -> list[int]:
    return db.column("SELECT agent_id FROM members WHERE channel_id = ?", (conversation.id,))


def admits(db: Connection, conversation: Channel, author: Actor) -> bool:
    """A session may answer what was sent to its connection."""
    sql = """SELECT 1 FROM cli_sessions AS s CROSS JOIN members ON members.agent_id = parent_id
             WHERE s.agent_id = ? AND channel_id = ?"""
    return author.handle in (conversation.participants or ()) or bool(db.value(sql, (author.id, conversation.id)))
