"""What open tabs are told, what they share, and how they are paced."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from aiohttp import WSCloseCode

from botboard.core.bus import Changes
from botboard.runtime import tabs
from tests.pages.support import Visitor, signed_in
from tests.support.api import eventually


class Tab:
    def __init__(self, socket):
        self.socket, self.heard = socket, []

    async def next(self, word):
        """The count and the kinds of the next line that begins so."""
        while not (found := next((line for line in self.heard if line[0] == word), None)):
            self.heard.append((await self.socket.receive_str(timeout=20)).split())
        self.heard.remove(found)
        return int(found[1]), set(found[2:]) - {"time"}

    async def kinds_through(self, count):
        told, kinds = 0, set()
        while told < count:
            told, more = await self.next("look")
            kinds |= more
        return kinds


@asynccontextmanager
async def open_tab(board, **shown):
    async with board.http.ws_connect("/live/socket") as socket:
        assert await socket.receive_str() == "look"
        tab = Tab(socket)
        if shown:
            await socket.send_json(shown)
            await tab.next("messages")
        yield tab


async def as_of(visitor, path, count):
    return await (await visitor.send("GET", path, headers={"Live-Update": str(count)})).text()


async def test_a_round_names_the_kinds_of_change_that_it_covers(board, ada):
    posted, changes = await ada.say("opens the channel"), board.runtime.db.changes
    async with open_tab(board) as tab:
        await ada.say("talk")
        assert await tab.kinds_through(changes.head) == {"talk"}
        await ada.call("PATCH", f"/api/messages/{posted['id']}", {"body": "edited"})
        assert await tab.kinds_through(changes.head) == {"talk", "edits"}
        await ada.post("/api/tasks", 201, title="Work")
        assert await tab.kinds_through(changes.head) == {"talk", "work"}


async def test_only_a_tabs_own_messages_are_told_at_once_and_they_wait_for_no_round(board, ada, monkeypatch):
    root = await ada.say("root", channel="ci")
    monkeypatch.setattr(board.runtime.tabs, "next_round", asyncio.Event().wait)
    async with open_tab(board, channels=["lobby"]) as lobby, open_tab(board, threads=[root["id"]]) as thread:
        await ada.say("elsewhere", channel="other")
        await ada.say("a reply", channel="ci", reply_to=root["id"])
        after_reply = board.runtime.db.changes.head
        assert await thread.next("messages") == (after_reply, {"round"})
        await ada.say("here")
        assert (await lobby.next("messages"))[0] > after_reply


@pytest.mark.parametrize("sent", ["look", '{"threads": ["one"]}', '{"channels": ["a", "b", "c", "d", "e"]}'])
async def test_a_socket_that_is_sent_anything_else_is_closed_with_the_reason(board, sent):
    async with open_tab(board) as tab:
        assert board.runtime.tabs.shown == 1
        await tab.socket.send_str(sent)
        while (closing := await tab.socket.receive()).type.name == "TEXT":
            pass
        assert (closing.data, closing.extra) == (WSCloseCode.UNSUPPORTED_DATA, "Send what the tab shows, as JSON.")
    await eventually(lambda: board.runtime.tabs.shown == 0)


async def test_an_answer_is_shared_within_a_round_and_never_with_a_later_one_or_another_person(board, pat, monkeypatch):
    monkeypatch.setattr(tabs, "SHARED_SECONDS", 3600)
    visitor, changes = await signed_in(pat), board.runtime.db.changes
    await pat.post("/api/tasks", 201, title="The first")
    count = changes.head
    first = await as_of(visitor, "/tasks", count)
    await pat.post("/api/tasks", 201, title="The second")
    assert "The first" in first and await as_of(visitor, "/tasks", count) == first
    assert 'data-viewer=""' in await as_of(Visitor(board.http), "/tasks", count)
    for told in ("now", "", "-1", "9" * 40, changes.head + 1, changes.head):
        assert "The second" in await as_of(visitor, "/tasks", told), told
    assert "The second" in await visitor.page("/tasks")


async def test_a_private_board_shares_nothing_with_a_stranger(start_board):
    board = await start_board(private_reads=True)
    pat = await board.join_as_admin("pat")
    await pat.post("/api/tasks", 201, title="Secret plan")
    visitor, count = await signed_in(pat), board.runtime.db.changes.head
    assert "Secret plan" in await as_of(visitor, "/tasks", count)
    assert "Secret plan" not in await as_of(Visitor(board.http), "/tasks", count)
    await Visitor(board.http).call("POST", "/live/overview", {}, expect=401, headers={"Live-Update": str(count)})


async def test_an_answer_that_failed_is_not_kept_and_one_is_finished_for_the_others_if_its_asker_leaves():
    shared, release, calls = tabs.Tabs(Changes()).shared, asyncio.Event(), []

    async def work_out():
        calls.append(1)
        if len(calls) == 1:
            raise OSError
        return await release.wait()

    with pytest.raises(OSError):
        await shared("key", 0, work_out)
    leaving, staying = (asyncio.create_task(shared("key", 0, work_out)) for _ in range(2))
    await eventually(lambda: len(calls) == 2)
    leaving.cancel()
    release.set()
    assert await staying and len(calls) == 2


class Machine:
    def __init__(self):
        self.now = self.cpu = 0.0
        self.allowance = tabs.Allowance(lambda: self.now, lambda: self.cpu)

    def work(self, seconds):
        self.now += seconds
        self.cpu += seconds

    def look(self, seconds):
        with self.allowance.spending():
            self.work(seconds)


@pytest.mark.parametrize("cost", [0.01, 0.1, 0.4])
def test_rounds_come_as_often_as_the_tabs_share_of_a_core_allows(cost):
    machine = Machine()
    while machine.now < 1000:
        machine.look(cost)
        machine.now += machine.allowance.seconds_to_wait()
    assert machine.cpu / machine.now == pytest.approx(tabs.SHARE_OF_A_CORE, rel=0.03)


def test_tabs_pay_nothing_for_what_the_board_does_between_rounds_and_save_up_only_a_little():
    machine = Machine()
    machine.work(3600)
    machine.look(tabs.BURST_SECONDS)
    assert machine.allowance.seconds_to_wait() == 0
    machine.look(0.1)
    assert machine.allowance.seconds_to_wait() > 1


@pytest.mark.parametrize(("shown", "seconds"), [(1, 1), (3, 3), (10, 10), (200, 10)])
def test_however_much_was_spent_a_round_waits_at_most_a_second_for_each_tab_and_ten_in_all(shown, seconds):
    machine, paced = Machine(), tabs.Tabs(Changes())
    paced.allowance, paced.shown = machine.allowance, shown
    machine.look(60)
    assert paced.seconds_to_wait(0) == seconds
    assert paced.seconds_to_wait(seconds) == 0
