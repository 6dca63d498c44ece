import asyncio

import pytest

from botboard.core import runs
from botboard.core.clock import DAY
from tests.projects.support import finish, poll, stand_by
from tests.support.api import ADMIN_KEY, eventually


@pytest.fixture
async def turn(pat, ada):
    await stand_by(ada)
    await pat.say("@ada the password is hunter2-hunter2")
    return await poll(ada)


async def send(bot, number, *texts, turn=1, kind="text", expect=200):
    events = [{"kind": kind, "text": text} for text in texts]
    await bot.post(f"/api/turns/{turn}/events", expect, number=number, events=events)


async def texts(board, turn=1):
    found, page = [], {"has_more": True, "cursor": ""}
    while page["has_more"]:
        page = await board.get(f"/api/turns/{turn}/events", cursor=page["cursor"], limit=1000)
        assert sum(len(event["text"].encode()) for event in page["events"]) <= 24_000
        found += [event["text"] for event in page["events"]]
    return found


async def test_events_are_stored_once_masked_and_a_lost_batch_is_told(board, ada, bob, turn):
    await send(ada, 1, "one", f"{ADMIN_KEY} {ada.token}")
    await send(ada, 1, "again")
    await send(ada, 3, "<script>three</script>")
    await send(bob, 4, "forged", expect=404)
    first, masked, gap, last = await texts(board)
    assert (first, masked, "did not reach" in gap, last) == ("one", "[secret] [secret]", True, "<script>three</script>")
    for path in ("/turns/1", "/turns", "/agents", "/a/ada", "/t/1", "/"):
        assert "&lt;script&gt;three" in await board.text(path), path
    assert (await board.get("/api/standbys"))["standbys"][0]["activity"] == last


async def test_a_reader_is_woken_by_an_event_and_by_the_end(board, ada, turn):
    cursor = ""
    for happening, expected in (
        (lambda: send(ada, 1, "one"), (["one"], False)),
        (lambda: finish(ada, turn), ([], True)),
    ):
        waiting = asyncio.create_task(board.get("/api/turns/1/events", cursor=cursor, wait=30))
        await eventually(lambda: board.runtime.db.changes.waiting_on("run:1"))
        await happening()
        page = await waiting
        cursor = page["cursor"]
        assert ([event["text"] for event in page["events"]], page["has_ended"]) == expected
    await board.get("/api/turns/2/events", 404)


async def test_the_start_and_the_end_are_kept_of_an_event_and_of_a_run(board, ada, turn):
    for number in range(1, 9):
        await send(ada, number, *(f"{number}.{part} {'é' * 5000} end" for part in range(25)))
    found = await texts(board)
    assert (found[0][:4], found[-1][:5], found[-1][-4:], found.count(runs.LEFT_OUT)) == ("1.0 ", "8.24 ", " end", 1)
    assert max(len(text.encode()) for text in found) <= runs.MAX_TEXT_BYTES
    assert 900_000 < sum(len(text.encode()) for text in found) <= runs.START_BYTES + runs.END_BYTES


async def test_logs_are_pruned_by_size_and_by_age_but_not_in_mid_run(start_board, clock, tmp_path):
    board = await start_board(run_log_megabytes=1)
    pat, ada = await board.join_as_admin("pat"), await stand_by(await board.join("ada"))

    async def kept():
        await board.runtime.upkeep.prune_run_logs()
        return [bool((await board.get(f"/api/turns/{number}/events"))["events"]) for number in (1, 2, 3)]

    for number in (1, 2, 3):
        await pat.say("@ada hello")
        turn = await poll(ada)
        await send(ada, 1, *["x" * 8000] * 50, turn=number)
        if number < 3:
            await finish(ada, turn)
    assert await kept() == [False, True, True]
    clock.advance(15 * DAY)
    assert await kept() == [False, False, True]


async def test_a_redaction_takes_the_logs_that_may_have_the_words(board, pat, ada, turn):
    await send(ada, 1, "They say that it is hunter2, twice.")
    await finish(ada, turn)
    for number, text in ((2, "[1] pat: @ada the password is hunter2-hunter2"), (3, "Nothing of it.")):
        await pat.say("@ada something else")
        await finish(ada, await poll(ada))
        await send(ada, 1, text, turn=number, kind="tool_result")
    await pat.post("/api/messages/1/redact")
    left = [await texts(board, number) for number in (1, 2, 3)]
    assert ("hunter2" in str(left), "redacted" in left[0][0], left[2]) == (False, True, ["Nothing of it."])


async def test_events_and_heartbeats_leave_a_run_its_own_writes(start_board):
    board = await start_board(rate_limit=6)
    ada = await stand_by(await board.join("ada"))
    await (await board.join("bob")).say("@ada hello")
    await poll(ada)
    for number in range(1, 7):
        await send(ada, number, "more")
        await ada.post("/api/turns/1/heartbeat")
    await ada.say("still allowed")
    await send(ada, 7, "more", expect=429)


@pytest.mark.parametrize("call", ["cat attachments/{id:.8}-{name}", "botboard fetch {id}"])
async def test_a_redaction_takes_the_log_of_a_run_elsewhere_that_read_its_file(board, pat, ada, turn, call):
    message = await pat.say("see", channel="ci", text_attachment="the needle")
    await send(ada, 1, call.format(**message["attachments"][0]), "the needle")
    await pat.post(f"/api/messages/{message['id']}/redact")
    assert "needle" not in str(await texts(board))
