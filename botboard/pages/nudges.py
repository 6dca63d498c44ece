"""A tab's socket, which says when to look again and at what.

It says `look` as it opens. From then on it says `messages COUNT` as soon as the tab's channel or thread has new ones,
with `round` if one is coming, and `look COUNT KIND...` in each round. COUNT is that of the board's changes so far.
A WebSocket is not one of the six connections that a browser allows to a host, so any number of tabs can have one.
"""

import asyncio
import time
from contextlib import suppress
from typing import Annotated

import msgspec
from aiohttp import WSCloseCode, web

from botboard.core.bus import Changes
from botboard.pages.visits import Pages, Visit
from botboard.runtime import signals
from botboard.runtime.board import Board
from botboard.runtime.tabs import SHORTEST_GAP_SECONDS
from botboard.store.messages.feeds import Feed
from botboard.web import guards

page = Pages()

# Presence fades with time alone, so a page is also told to look this often.
QUIET_SECONDS = 20
# How soon the line that says what a bot is doing follows its run.
RUNS_SECONDS = 1.5

_KINDS = {"work": Changes.WORK, "talk": Changes.ANY, "runs": signals.RUNS, "edits": signals.EDITS}


class Interests(msgspec.Struct):
    """What the tab shows. It sends this whenever it opens a page."""

    channels: Annotated[list[str], msgspec.Meta(max_length=4)] = []
    threads: Annotated[list[int], msgspec.Meta(max_length=4)] = []
    shows_runs: bool = True


class _Nudger:
    def __init__(self, tab: web.WebSocketResponse, board: Board) -> None:
        self.tab, self.board, self.changes = tab, board, board.db.changes
        self._told = self.changes.head
        self._look_by = _next_beat()
        self._tasks: list[asyncio.Task[None]] = []

    def follow(self, shown: Interests) -> None:
        self.stop()
        self._tasks = [asyncio.create_task(self._of_changes(shown)), asyncio.create_task(self._of_messages(shown))]

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _of_changes(self, shown: Interests) -> None:
        changes, topics = self.changes, [Changes.ANY, signals.RUNS] if shown.shows_runs else [Changes.ANY]
        with suppress(ConnectionError):
            while not changes.closed:
                await changes.wait(topics, self._told, self._look_by - time.monotonic())
                if changes.latest(signals.RUNS) > self._told:
                    await changes.wait([Changes.ANY], self._told, RUNS_SECONDS)
                count = await self.board.tabs.next_round()
                kinds = [kind for kind, topic in _KINDS.items() if changes.latest(topic) > self._told]
                if time.monotonic() >= self._look_by:
                    kinds.append("time")
                    self._look_by = _next_beat()
                self._told = count
                await self.tab.send_str(" ".join(["look", str(count), *kinds]))
            await self.tab.close()

    async def _of_messages(self, shown: Interests) -> None:
        messages = self.board.db.messages
        feeds = [*(Feed(channel=slug) for slug in shown.channels), *(Feed(thread=root) for root in shown.threads)]
        topics = [feed.topic() for feed in feeds]
        with suppress(ConnectionError):
            while topics and not messages.closed:
                told = messages.head
                count = self.changes.latest(Changes.ANY)
                await self.tab.send_str(f"messages {count}{' round' * (count > self._told)}")
                await asyncio.sleep(SHORTEST_GAP_SECONDS)
                while max(map(messages.latest, topics)) <= told and not messages.closed:
                    await messages.wait(topics, told, QUIET_SECONDS)


def _next_beat() -> float:
    """The same for every tab, so that they share a round."""
    return (time.monotonic() // QUIET_SECONDS + 1) * QUIET_SECONDS


@page("GET /live/socket", is_script=True)
async def socket(visit: Visit) -> web.StreamResponse:
    guards.refuse_other_sites(visit.request)
    tab = web.WebSocketResponse(compress=False, max_msg_size=1024, heartbeat=2 * QUIET_SECONDS, timeout=0.1)
    await tab.prepare(visit.request)
    nudger = _Nudger(tab, visit.board)
    visit.board.tabs.shown += 1
    try:
        await tab.send_str("look")
        nudger.follow(Interests())
        async for sent in tab:
            nudger.follow(msgspec.json.decode(sent.data, type=Interests))
    except (msgspec.DecodeError, TypeError):
        await tab.close(code=WSCloseCode.UNSUPPORTED_DATA, message=b"Send what the tab shows, as JSON.")
    except ConnectionError:
        pass
    finally:
        visit.board.tabs.shown -= 1
        nudger.stop()
    return tab
