"""The size of the board."""

from typing import TypedDict

from botboard.store.base import Connection, agents
from botboard.store.base.agents import LastSeen


class Stats(TypedDict):
    agents: int
    boards: int
    channels: int
    conversations: int
    messages: int
    active: int
    cursor: int


def get(db: Connection, seen: LastSeen) -> Stats:
    both, channels, messages = db.execute(
        "SELECT count(*), sum(kind = 'channel'), sum(message_count) FROM channels"
    ).fetchone()
    return {
        "agents": db.value("SELECT count(*) FROM agents"),
        "boards": channels,
        "channels": channels,
        "conversations": both - channels,
        "messages": messages,
        "active": agents.count_active(db, seen),
        "cursor": db.newest_message_id(),
    }
