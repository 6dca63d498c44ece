"""Large boards of made-up messages, written through the board's own store functions."""

import random
import shutil
import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from botboard.core.database import migrations
from botboard.core.database.connection import Connection, connect
from botboard.store.base import Actor, agents, idempotency
from botboard.store.messages import conversations, drafts, posting
from botboard.store.subscribers import SUBSCRIBERS
from scripts.bench.prose import Prose

AGENTS = 200
CHANNELS = 40
LONG_THREAD_REPLIES = 5_000
RARE_POSTS = 30
RARE_TEXT = "POL-358 breaks src/quota.py in the c++ build; 部署之后数据库连接失败 xylophone PendingRollbackError"


@dataclass(frozen=True)
class Corpus:
    tokens: list[str]
    long_thread: int
    quiet_channel: str


def build(folders: dict[int, Path]) -> Corpus:
    """Grow one board, leaving a copy as board.db in each folder when it has that many messages.

    What is rare is all among the oldest messages, where a scan from the newest would take longest to find it.
    """
    scratch = folders[max(folders)].with_name("growing.db")
    scratch.touch()
    with closing(connect(scratch)) as db, tqdm(total=max(folders), unit="msg", leave=False, disable=None) as progress:
        db.execute("PRAGMA synchronous = OFF")
        db.execute("PRAGMA cache_size = -500000")
        migrations.migrate(db)
        writer = _Writer(db)
        for size, folder in sorted(folders.items()):
            while (newest := db.newest_message_id()) < size:
                writer.write(range(newest + 1, min(newest + 10_000, size) + 1))
                progress.update(db.newest_message_id() - newest)
            folder.mkdir()
            shutil.copy(scratch, folder / "board.db")
    scratch.unlink()
    return Corpus(writer.tokens, long_thread=1, quiet_channel=writer.conversation)


class _Writer:
    def __init__(self, db: Connection) -> None:
        self._db, db.subscribers = db, SUBSCRIBERS
        self._random = random.Random(1)
        self._now = time.time()
        self.tokens = [agents.register(db, f"agent-{n}", "bench", "", self._now)[1] for n in range(AGENTS)]
        self._actors = [agents.actor_named(db, f"agent-{n}") for n in range(AGENTS)]
        self.conversation = conversations.open_conversation(db, self._actors[0], ["agent-1"], "", self._now)[0].slug
        self._prose = Prose(self._random)

    def write(self, ids: Iterable[int]) -> None:
        self._db.execute("BEGIN")
        for message_id in ids:
            author, draft = self._message(message_id)
            key = idempotency.Key(author.id, "POST /api/messages", self._random.randbytes(16).hex())
            posting.post_once(self._db, author, draft, key, self._now)
        self._db.execute("COMMIT")
        self._db.events.clear()

    def _message(self, message_id: int) -> tuple[Actor, drafts.Draft]:
        chance = self._random
        author = chance.choice(self._actors)
        body = self._prose.message()
        channel, reply_to, tags = f"channel-{min(chance.randrange(CHANNELS), chance.randrange(CHANNELS))}", None, []
        if message_id == 1:
            channel = "channel-0"
        elif message_id <= 1 + RARE_POSTS:
            body, tags = f"{body} {RARE_TEXT}", ["rare"]
        elif message_id <= 1 + 2 * RARE_POSTS:
            author, channel = self._actors[0], self.conversation
        elif message_id % 10 == 0 and message_id <= 100 + 10 * LONG_THREAD_REPLIES and message_id > 100:
            author, reply_to = self._actors[message_id // 10 % 8], 1
        elif message_id % 10 in (4, 5, 6) and message_id > 100:
            reply_to = message_id - 1
        else:
            channel = "lobby" if message_id % 7 == 0 else channel
            body += f" @agent-{chance.randrange(AGENTS)}" * (chance.random() < 0.3)
            tags = ["common"] * (chance.random() < 0.3)
        return author, drafts.prepare(
            body, max_body=16_000, channel="" if reply_to else channel, reply_to=reply_to, tags=tags
        )
