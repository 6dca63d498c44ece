"""Watching the queue of what needs a person, and telling a phone or a webhook of what joins it.

What is still to be told is in the database, so a restart loses no push. One may come twice, if the board dies between
sending it and noting that. That the database fails is told all the same.
"""

import asyncio
import ipaddress
import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, TypedDict

import aiohttp
import orjson
from aiohttp import web
from yarl import URL

from botboard import outbound
from botboard.core import quoting
from botboard.core.bus import Changes
from botboard.core.clock import iso
from botboard.core.errors import Conflict, Refusal
from botboard.runtime import attention
from botboard.runtime.attention import LinkedItem
from botboard.runtime.board import Board
from botboard.runtime.push_pace import Pace
from botboard.store.base import Act, Actor, admins
from botboard.store.fleet import pushes
from botboard.store.views.attention import items as attention_items
from botboard.web.keys import BOARD

# Some items come with time alone, and a busy board changes all the time.
LONGEST_SLEEP_SECONDS, SHORTEST_SLEEP_SECONDS = 30, 2
TIMEOUT_SECONDS = 10
ITEMS_IN_A_PUSH = 12
LINE_BYTES = 250

log = logging.getLogger(__name__)


class PushStatus(TypedDict):
    format: pushes.Format | None
    host: str | None
    last_sent_at: str | None
    problem: str | None


class Pusher:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._last_sent_at: str | None = None
        self._problem: str | None = None
        self._pace = self._new_pace()
        # These stand in for the database while it fails: the target, and the keys that were told and not yet noted.
        self._target: pushes.Target | None = None
        self._told: set[str] = set()

    def _new_pace(self) -> Pace:
        return Pace(self._board.settings.push_delay, self._board.settings.pushes_per_hour)

    async def status(self) -> PushStatus:
        target = await self._board.db.read(pushes.get)
        if target is None:
            return {"format": None, "host": None, "last_sent_at": None, "problem": None}
        problem = self._hindrance(target) or self._problem
        return {"format": target.format, "host": target.host, "last_sent_at": self._last_sent_at, "problem": problem}

    async def aim(self, admin: Actor, format: pushes.Format, url: str, token: str, board_url: str) -> None:
        admins.require(admin)
        url, token, host = pushes.tidy(format, url, token)
        # What is in the queue already was seen by whoever sets this.
        await self._compare()
        await self._put(
            admin,
            pushes.Target(format, host, board_url, self._board.vault.key.seal(pushes.SEALED_AS, f"{url} {token}")),
        )

    async def turn_off(self, admin: Actor) -> None:
        await self._put(admin, None)

    async def _put(self, admin: Actor, target: pushes.Target | None) -> None:
        await self._board.db.write(lambda db: pushes.put(Act(db, admin, self._board.clock.now()), target))
        await self._board.vault.load()
        self._problem, self._pace, self._target = None, self._new_pace(), target

    async def test(self) -> None:
        target = await self._board.db.read(pushes.get)
        if target is None:
            raise Conflict("No address is set for pushes; set one first.")
        item = attention.linked(attention_items.make("test", "push", "This is a test.", since=self._board.clock.now()))
        if not self._pace.is_held(_now()):
            await self._send(target, [item], 0)

    async def watch(self) -> None:
        changes = self._board.db.changes
        while not changes.closed:
            seen = changes.head
            try:
                await self._push_if_due(*await self._compare())
            except Exception as error:
                if not isinstance(error, Refusal):
                    log.exception("watching what needs a person failed")
            await asyncio.sleep(min(SHORTEST_SLEEP_SECONDS, self._board.settings.push_delay + 0.05))
            pause = LONGEST_SLEEP_SECONDS if (due_at := self._pace.due_at) is None else max(due_at - _now(), 0)
            await changes.wait([Changes.ANY], seen, min(pause, LONGEST_SLEEP_SECONDS))

    async def _compare(self) -> tuple[list[LinkedItem], int]:
        """Note what has joined and left. Returns what the target has yet to be told, and the queue's length."""
        db = self._board.db
        try:
            known, self._target = await db.read(lambda own: (pushes.remembered(own), pushes.get(own)))
            told = {key for key, is_pushed in known.items() if is_pushed} | self._told
            wanted = attention.Wanted(None if self._target else 0, picks=lambda own: own.key not in told)
            kinds, untold = await self._board.attention(wanted)
        except Refusal:
            items = [attention.linked(item) for item in attention.of_health(db.health)]
            return [item for item in items if self._target and item["key"] not in self._told], len(items)
        self._told &= kinds.keys()
        with suppress(Refusal):
            if kinds.keys() != known.keys():
                joined, left = kinds.keys() - known.keys(), known.keys() - kinds.keys()
                await db.write(pushes.remember, joined, left, self._target is not None, self._board.clock.now())
            await self._note_told(known)
        return untold, len(kinds)

    async def _note_told(self, known: dict[str, bool]) -> None:
        if keys := [key for key in self._told if not known.get(key)]:
            await self._board.db.write(pushes.mark_pushed, keys)

    async def _push_if_due(self, untold: list[LinkedItem], total: int) -> None:
        keys, pace = {item["key"] for item in untold}, self._pace
        pace.note_waiting(keys, _now())
        if self._target is None or pace.due_at is None or _now() < pace.due_at:
            return
        if await self._send(self._target, untold, total):
            pace.note_sent(_now())
            self._told |= keys
            await self._note_told({})
        else:
            pace.note_failure(_now())

    def _hindrance(self, target: pushes.Target) -> str | None:
        if not self._board.settings.push:
            return "BOT_BOARD_PUSH is off"
        if self._board.vault.key.unseal(pushes.SEALED_AS, target.sealed) is None:
            return "the board's key file does not open its address; enter that again"
        return None

    async def _send(self, target: pushes.Target, items: list[LinkedItem], total: int) -> bool:
        if self._hindrance(target):
            return False
        url, _, token = (self._board.vault.key.unseal(pushes.SEALED_AS, target.sealed) or "").partition(" ")
        address, body = self._request(target, URL(url, encoded=True), items, total)
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        try:
            proxy = None if _is_this_machine(address) else outbound.proxy_for(address)
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS)) as session,
                session.post(
                    address, data=orjson.dumps(body), headers=headers, proxy=proxy, allow_redirects=False
                ) as reply,
            ):
                problem = None if reply.status < 300 else f"{target.host} answered {reply.status}"
                if problem and (wait := self._pace.obey(reply.status, reply.headers.get("Retry-After"), _now())):
                    problem += f", so nothing is sent until {iso(int(self._board.clock.now() + wait))}"
        except outbound.FAILURES as error:
            problem = f"{target.host} was not reached: {outbound.why_not(error)}"
        if problem and problem != self._problem:
            log.warning("a push failed: %s", problem)
        self._problem = problem
        self._last_sent_at = self._last_sent_at if problem else iso(int(self._board.clock.now()))
        self._board.db.changes.signal()
        return problem is None

    def _request(
        self, target: pushes.Target, url: URL, items: list[LinkedItem], total: int
    ) -> tuple[URL, dict[str, Any]]:
        name, shown = self._board.settings.title, items[:ITEMS_IN_A_PUSH]
        title = f"{name}: {len(items)} {'thing needs' if len(items) == 1 else 'things need'} you"
        link = f"{target.board_url}/admin"
        if target.format == "json":
            return url, {"title": title, "url": link, "new": len(items), "total": total, "items": shown}
        title += f", of {total} in all" if total > len(items) else ""
        lines = [quoting.clipped(" ".join(item["text"].split()), LINE_BYTES) for item in shown]
        lines += [f"And {len(items) - len(shown)} more."] if len(items) > len(shown) else []
        # As JSON to the server's root, so that no user's text is in a header.
        root, _, topic = url.path.rstrip("/").rpartition("/")
        body = {"topic": topic, "title": title, "message": "\n".join(lines), "click": link}
        return url.with_path(f"{root}/", keep_query=True), body


def _now() -> float:
    return asyncio.get_running_loop().time()


def _is_this_machine(url: URL) -> bool:
    """To a proxy, such an address would mean its own."""
    try:
        return ipaddress.ip_address(url.host or "").is_loopback
    except ValueError:
        return url.host == "localhost"


PUSHER = web.AppKey("pusher", Pusher)


async def running(app: web.Application) -> AsyncIterator[None]:
    app[PUSHER] = Pusher(app[BOARD])
    watching = asyncio.create_task(app[PUSHER].watch())
    yield
    watching.cancel()
