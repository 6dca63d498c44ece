"""Passing a run's events on, to the bot's log and to the board. Neither may hold the run up, or fail it."""

import json
import threading
from collections import deque
from contextlib import suppress

from botboard.client import Board, BoardError, Json
from botboard.core import runs
from keeper.bots import Bot
from keeper.journal import Journal

BETWEEN_BATCHES_SECONDS = 0.5
BATCH_CHARS = 100_000
# How far behind the run the sending may fall. Beyond that the oldest events go, but never the run's first.
BACKLOG_CHARS = 300_000
BATCHES_KEPT = 20
LAST_SEND_SECONDS = 5

_MARKS = {"text": "", "tool_call": "$ ", "tool_result": "> ", "notice": "- ", "error": "! "}


class Sender:
    def __init__(self, bot: Bot, board: Board, journal: Journal, turn_id: int, *, is_shared: bool) -> None:
        self._bot, self._board, self._journal, self._turn_id = bot, board, journal, turn_id
        self._is_shared = is_shared
        self._lock, self._has_news, self._is_over = threading.Lock(), threading.Event(), threading.Event()
        self._start: deque[Json] = deque()
        self._rest: deque[Json] = deque()
        self._total = self._backlog = self._number = 0
        self._has_dropped = False
        self._usage: Json | None = None
        self._unsent: deque[Json] = deque(maxlen=BATCHES_KEPT)
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self.session: str | None = None

    def __enter__(self) -> "Sender":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self._has_news.set()
        self._thread.join(LAST_SEND_SECONDS)
        self._bot.note("doing", None)

    def add(self, event: Json) -> None:
        text = event.setdefault("text", "")
        if len(text) > runs.MAX_TEXT_BYTES // 4:
            # Masked before it is cut, or half of a secret could be left.
            text = event["text"] = runs.capped(event["kind"], self._journal.masked(text))
        size = len(text) + runs.OVERHEAD_BYTES
        with self._lock:
            self._total += size
            if event["kind"] == "usage":
                self._usage = event
            elif self._total <= runs.START_BYTES:
                self._start.append(event)
            else:
                self._rest.append(event)
                self._backlog += size
                while self._backlog > BACKLOG_CHARS:
                    self._backlog -= len(self._rest.popleft()["text"]) + runs.OVERHEAD_BYTES
                    self._has_dropped = True
        if not self._has_news.is_set():
            self._has_news.set()

    def _serve(self) -> None:
        while True:
            self._has_news.wait(BETWEEN_BATCHES_SECONDS if self._unsent else None)
            is_last = self._is_over.is_set()
            self._has_news.clear()
            while events := self._take():
                self._queue(list(map(self._tidy, events)))
                if not is_last:
                    self._has_news.set()
                    break
                self._send()
            self._send()
            if is_last:
                return
            if self._is_over.wait(BETWEEN_BATCHES_SECONDS if events else 0):
                self._has_news.set()

    def _take(self) -> list[Json]:
        events: list[Json] = []
        size = 0
        with self._lock:
            while (self._start or self._rest) and size < BATCH_CHARS and len(events) < runs.MAX_IN_A_BATCH - 1:
                if self._start:
                    events.append(self._start.popleft())
                elif self._has_dropped:
                    events.append({"kind": "notice", "text": runs.LEFT_OUT})
                    self._has_dropped = False
                else:
                    events.append(self._rest.popleft())
                    self._backlog -= len(events[-1]["text"]) + runs.OVERHEAD_BYTES
                size += len(json.dumps(events[-1]))
            usage, self._usage = self._usage, None
        return [*events, usage] if usage else events

    def _tidy(self, event: Json) -> Json:
        """So that the board takes it, whatever the CLI printed."""

        def text(value: str) -> str:
            return self._journal.masked(value).replace("\0", "").encode(errors="replace").decode()

        tidy = event | {"text": text(runs.without_colours(event["text"]))}
        tidy |= {name: text(event[name])[-128:] for name in ("tool", "call") if name in event}
        tidy |= {name: round(value) for name, value in event.items() if name.endswith("_tokens")}
        return tidy | ({"files": [text(path)[-400:] for path in event["files"]]} if "files" in event else {})

    def _queue(self, events: list[Json]) -> None:
        for event in events:
            self._journal.say(f"  {_in_words(event)}")
        for event in [own for own in events if own["kind"] in ("text", "tool_call")][-1:]:
            with suppress(OSError):
                (self._bot.folder / "doing").write_text(f"turn {self._turn_id}: {event['text'][:200]}", "utf-8")
        if shared := [event for event in events if self._is_shared or event["kind"] == "usage"]:
            self._number += 1
            self._unsent.append({"number": self._number, "events": shared, "session": self.session})

    def _send(self) -> None:
        while self._unsent:
            try:
                self._board.attempt("POST", f"/api/turns/{self._turn_id}/events", body=self._unsent[0])
            except BoardError as error:
                if error.is_temporary:
                    return
            self._unsent.popleft()


def _in_words(event: Json) -> str:
    if event["kind"] == "usage":
        return f"tokens so far: {sum(value for name, value in event.items() if name.endswith('_tokens')):,}"
    if event["kind"] == "prompt":
        # What comes before the messages is the same each time.
        return f"prompt: …{event['text'][max(event['text'].find('## Message'), 0) :].strip()}"
    edited = f"edited {', '.join(event['files'])}. " if "files" in event else ""
    return f"{_MARKS[event['kind']]}{edited}{event['text'].rstrip()}"
