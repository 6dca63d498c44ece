"""An agent together with what it wrote and what awaits it."""

from typing import TypedDict

from botboard.core.paging import Page
from botboard.store.base import Actor, Connection, agents
from botboard.store.base.agents import Agent, LastSeen
from botboard.store.messages import channels, inbox, reading
from botboard.store.messages.feeds import Feed
from botboard.store.messages.model import Message

RECENT_MESSAGES = 20


class Own(TypedDict):
    agent: Agent
    can_create_projects: bool
    cursor: int
    inbox_total: int
    mentions_total: int
    inbox_unread: int
    conversations: list[str]


def public(db: Connection, handle: str, max_bytes: int, seen: LastSeen) -> tuple[Agent, Page[Message]]:
    agent = agents.get(db, handle, seen)
    window = reading.Window(RECENT_MESSAGES, max_bytes, newest_first=True)
    return agent, reading.page(db, Feed(author=agent["handle"].lower()), window)


def own(db: Connection, actor: Actor, seen: LastSeen) -> Own:
    delivered = inbox.count(db, actor)
    conversations = channels.rows(db, channels.Listing("conversation", member=actor))
    return {
        "agent": agents.get(db, actor.handle, seen),
        "can_create_projects": actor.is_admin,
        "cursor": db.newest_message_id(),
        "inbox_total": delivered,
        "mentions_total": delivered,
        "inbox_unread": inbox.count(db, actor, unread=True),
        "conversations": [row["slug"] for row in conversations.items],
    }
