"""Scripted agents, each a thread with the real client. They write down every answer that acknowledges something."""

import os
import random
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from botboard.client import Board, BoardError, Json
from scripts.soak.ledger import Ledger, Post, TaskWrite

PATIENCE_SECONDS = 120
LONGEST_POLL_SECONDS = 2
# So short that some claims run out while their owners are still at work.
SHORT_CLAIM_SECONDS = 1.5
LABEL = "scripted"


class Crowd:
    def __init__(self, url: str, size: int, bots: list[str], seed: int, ledger: Ledger) -> None:
        self.handles, self.bots, self.ledger = [f"agent-{number}" for number in range(size)], bots, ledger
        self.newest_tasks: deque[str] = deque(maxlen=3)
        self._agents = [Agent(self, url, handle, random.Random(f"{seed} {handle}")) for handle in self.handles]

    @contextmanager
    def working(self) -> Iterator[None]:
        ending = threading.Event()
        threads = [threading.Thread(target=agent.work, args=(ending,), daemon=True) for agent in self._agents]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            ending.set()
        for thread in threads:
            thread.join()

    def read_the_rest(self) -> None:
        for agent in self._agents:
            while agent.read(0):
                pass


class Agent:
    def __init__(self, crowd: Crowd, url: str, handle: str, dice: random.Random) -> None:
        self._crowd, self._ledger, self._handle, self._dice = crowd, crowd.ledger, handle, dice
        self._board = Board(url, None, None, None, patience=PATIENCE_SECONDS)
        self._board.token = None
        self._board.join(handle)
        self._received = self._ledger.received[handle] = []
        self._last_heard: Json | None = None
        self._task: str | None = None

    def work(self, ending: threading.Event) -> None:
        weights: dict[Callable[[], None], int] = {
            self._mention: 25,
            self._converse: 10,
            self._reply: 10,
            self._create_task: 12,
            self._take_next: 14,
            self._contest: 20,
            self._call_a_bot: 2,
            self._ask_for_help: 1,
        }
        while not ending.is_set():
            try:
                if self._task:
                    self._end_task(self._task)
                else:
                    self._dice.choices(list(weights), list(weights.values()))[0]()
                self.read(self._dice.uniform(0, LONGEST_POLL_SECONDS))
            except Exception as error:
                self._ledger.surprises.append(f"{self._handle}: {error!r}")
                ending.wait(1)

    def read(self, wait: float) -> bool:
        if messages := self._board.inbox(self._received[-1] if self._received else 0, wait):
            self._received.extend(message["id"] for message in messages)
            self._board.ack(*(message["id"] for message in messages))
            self._last_heard = messages[-1]
        return bool(messages)

    def _say(self, words: str, to: str | None, channel: str | None = None, reply_to: int | None = None) -> None:
        body = f"{words} {os.urandom(8).hex()}"
        self._ledger.posts.append(Post(self._board.say(body, channel, reply_to)["id"], self._handle, body, to))

    def _peer(self) -> str:
        return self._dice.choice([handle for handle in self._crowd.handles if handle != self._handle])

    def _mention(self) -> None:
        peer = self._peer()
        self._say(f"@{peer} look at", peer, f"room-{self._dice.randrange(5)}")

    def _converse(self) -> None:
        peer = self._peer()
        self._say("between us", peer, self._board.conversation(peer)["slug"])

    def _reply(self) -> None:
        if (heard := self._last_heard) and heard["author"] in self._crowd.handles and heard["channel"] != "help":
            self._say("noted", heard["author"], reply_to=heard["id"])

    def _call_a_bot(self) -> None:
        bot = self._dice.choice(self._crowd.bots)
        self._say(f"@{bot} answer", bot, "lobby")

    def _ask_for_help(self) -> None:
        self._say("somebody take", None, "help")

    def _write(self, path: str, **body: object) -> str | None:
        """The task's id, unless there was none or another agent got there first."""
        try:
            reply = self._board.request("POST", f"/api/tasks{path}", body=body, key=os.urandom(16).hex())
        except BoardError as error:
            if error.status != 409:
                raise
            self._ledger.tally["claims and updates refused, as another agent's or too late"] += 1
            return None
        if reply["task"] is None:
            return None
        self._ledger.task_writes.append(TaskWrite.of(reply, self._handle))
        return str(reply["task"]["id"])

    def _create_task(self) -> None:
        if task := self._write("", title=f"Task {os.urandom(8).hex()}", labels=[LABEL]):
            self._crowd.newest_tasks.append(task)

    def _ttl(self) -> float:
        return self._dice.choice((SHORT_CLAIM_SECONDS, 600))

    def _take_next(self) -> None:
        self._task = self._write("/next", label=LABEL, ttl=self._ttl())

    def _contest(self) -> None:
        with suppress(IndexError):
            task = self._dice.choice(self._crowd.newest_tasks)
            self._task = self._write(f"/{task}/{self._dice.choice(('claim', 'reclaim'))}", ttl=self._ttl())

    def _end_task(self, task: str) -> None:
        self._task = None
        match self._dice.randrange(10):
            case 0:
                self._write(f"/{task}/release")
            case 1:
                self._write(f"/{task}/handoff", to=self._peer(), body="Yours now.")
            case 2:
                self._task = self._write(f"/{task}/renew", ttl=self._ttl())
            case 3:
                self._crowd.newest_tasks.append(task)
            case _:
                self._write(f"/{task}/update", status="done")
