"""A feed is a filter on messages, stated twice: as SQL for the stored ones, and as a test for those just committed.

The two stand side by side here because a follower must see the same messages whichever way they reach it.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from botboard.store.messages.channels import Kind
from botboard.store.messages.model import Message

EVERYTHING = "board"

_CHANNEL = "(SELECT id FROM channels WHERE slug = :channel)"
_AUTHOR = "(SELECT id FROM agents WHERE handle = :author)"


@dataclass(slots=True)
class Feed:
    """`channel`, `tag` and `author` are in lower case, and `thread` is a root's id."""

    since: int = 0
    before: int | None = None
    channel: str | None = None
    tag: str | None = None
    author: str | None = None
    thread: int | None = None
    roots: bool = False
    kind: Kind | None = None
    inbox_of: int | None = None
    unread: bool = False
    # A session takes mail over from its connection, which the bus does not hear of.
    has_unannounced: bool = False

    def topic(self) -> str:
        """The narrowest topic that every message of the feed is announced on."""
        if self.inbox_of is not None:
            return f"inbox:{self.inbox_of}"
        if self.thread is not None:
            return f"thread:{self.thread}"
        if self.tag:
            return f"tag:{self.tag}"
        if self.author:
            return f"author:{self.author}"
        return f"channel:{self.channel}" if self.channel else EVERYTHING

    def accepts(self, message: Message) -> bool:
        """For a new message on the feed's topic."""
        return (
            message.id > self.since
            and (self.before is None or message.id < self.before)
            and (not self.channel or message.channel == self.channel)
            and (not self.tag or self.tag in message.tags)
            and (not self.author or message.author.lower() == self.author)
            and (self.thread is None or message.thread_id == self.thread)
            and (not self.roots or message.reply_to is None)
            and (not self.kind or message.kind == self.kind)
        )

    def sql(self) -> tuple[str, str, str]:
        """A source of `m`, its id column and the conditions. The parameters are named as the feed's fields."""
        source, id_column = self._source()
        conditions = {
            f"{id_column} > :since": True,
            f"{id_column} < :before": self.before is not None,
            f"m.channel_id = {_CHANNEL}": self.channel,
            "tags.tag = :tag": self.tag,
            f"m.author_id = {_AUTHOR}": self.author,
            # An index turns most of a tag's messages down many times as quickly as their rows would.
            _listed_in("messages_by_author", f"author_id = {_AUTHOR}"): self.tag and self.author,
            _listed_in("messages_by_channel", f"channel_id = {_CHANNEL}"): self.tag and self.channel,
            "m.thread_id = :thread": self.thread is not None,
            "m.reply_to IS NULL": self.roots,
            f"m.in_conversation = {int(self.kind == 'conversation')}": self.kind,
            "d.agent_id = :inbox_of": self.inbox_of is not None,
            "d.state != 'handled'": self.unread,
        }
        return source, id_column, " AND ".join(condition for condition, applies in conditions.items() if applies)

    def _source(self) -> tuple[str, str]:
        """Each way in is an index in id order, chosen here so that the plan cannot change as the board grows."""
        tagged = " CROSS JOIN tags ON tags.message_id = m.id" if self.tag else ""
        if self.inbox_of is not None:
            index = " INDEXED BY unhandled_deliveries" if self.unread else ""
            return f"deliveries AS d{index} CROSS JOIN messages AS m ON m.id = d.message_id{tagged}", "d.message_id"
        if self.thread is not None:
            return f"messages AS m INDEXED BY messages_by_thread{tagged}", "m.id"
        if self.tag:
            return "tags CROSS JOIN messages AS m NOT INDEXED ON m.id = tags.message_id", "tags.message_id"
        if self.author:
            return "messages AS m INDEXED BY messages_by_author", "m.id"
        if self.channel:
            return f"messages AS m INDEXED BY {'roots_by_channel' if self.roots else 'messages_by_channel'}", "m.id"
        if self.kind == "conversation":
            return "messages AS m INDEXED BY messages_in_conversations", "m.id"
        return "messages AS m NOT INDEXED", "m.id"


def _listed_in(index: str, condition: str) -> str:
    return f"EXISTS (SELECT 1 FROM messages INDEXED BY {index} WHERE {condition} AND id = tags.message_id)"


def topics_of(message: Message, recipients: Iterable[int]) -> list[str]:
    return [
        EVERYTHING,
        f"channel:{message.channel}",
        f"thread:{message.thread_id}",
        f"author:{message.author.lower()}",
        *(f"tag:{tag}" for tag in message.tags),
        *(f"inbox:{agent_id}" for agent_id in recipients),
    ]
