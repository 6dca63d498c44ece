"""An offer that no bot could be given any more does not go on waiting, and its thread says what became of it."""

import pytest

from botboard.core.clock import DAY
from botboard.store.wakes import offers
from tests.projects.support import P, archive, finish, poll, run, stand_by
from tests.views.test_waits import shown
from tests.wakes.fleet import Fleet


async def state(board, thread_id):
    return (await board.runtime.db.read(offers.find, thread_id)).state


async def requests(board):
    return [item["advice"] for item in (await board.get("/api/attention"))["items"] if item["kind"] == "request"]


@pytest.mark.parametrize("way_back", ["retry", "reply"])
async def test_a_thread_expires_after_a_week_and_a_person_is_told(board, pat, ada, clock, wait, way_back):
    await stand_by(ada)
    asked = (await pat.say("job", channel="help"))["id"]
    task = (await pat.post("/api/tasks", 201, id="t", title="Paint", channel="help", model="codex:big"))["task"]
    await wait(7 * DAY - 1)
    assert await state(board, asked) == "waiting"
    await wait(1)
    assert (await state(board, asked), await state(board, task["thread_id"])) == ("expired", "waiting")
    assert (await shown(board, f"/t/{asked}"))[0] == "stale"
    assert "No bot took it in 7 days" in " ".join(await requests(board))
    await (pat.post(f"/api/messages/{asked}/retry") if way_back == "retry" else pat.say("well?", reply_to=asked))
    assert await run(ada) == [("offer", "job")]


@pytest.mark.parametrize(("subject", "after"), [("game", "waiting"), ("admin", "expired")])
async def test_only_the_pause_that_held_it_up_brings_it_back(board, pat, game, ada, wait, subject, after):
    await stand_by(ada, watch=["game"])
    asked = (await pat.say("job", channel="game"))["id"]
    await pat.post("/api/pause", scope="project", subject=subject)
    await wait(8 * DAY)
    await pat.post("/api/resume", scope="project", subject=subject)
    assert await state(board, asked) == after


async def test_archiving_ends_offers_even_those_that_come_later_and_unarchiving_restores_them(board, pat, game, ada):
    await stand_by(ada, watch=["game"])
    in_a_turn, waits = [(await pat.say(body, channel="game"))["id"] for body in ("first", "second")]
    await pat.post("/api/tasks", 201, id="a", title="Outside")
    task = (await pat.post("/api/tasks", 201, id="b", title="Paint", channel="game", depends_on=["a"]))["task"]
    threads, turn = (in_a_turn, waits, task["thread_id"]), await poll(ada)
    await archive(pat)
    await finish(ada, turn, "killed")
    await pat.post("/api/tasks/a/claim")
    await pat.post("/api/tasks/a/update", status="done")
    assert [await state(board, own) for own in threads] == ["archived"] * 3
    assert (await shown(board, f"/t/{waits}"))[0] == "archived"
    await pat.call("PATCH", P, {"archived": False})
    assert await run(ada) == [("offer", body) for body in ("first", "second", "Task: Paint")]


async def test_an_answer_ends_it_when_no_bot_is_left(board, pat, ada, bob):
    await stand_by(ada)
    asked = (await pat.say("job", channel="help"))["id"]
    await pat.post("/api/fleet/bots/ada/remove")
    await bob.say("done", reply_to=asked)
    assert await state(board, asked) == "answered"


async def test_a_removed_bots_request_is_not_offered_once_it_is_redacted(board, pat, ada, bob):
    await stand_by(ada)
    await stand_by(bob)
    asked = (await pat.say("@ada a secret", channel="help"))["id"]
    await pat.post(f"/api/messages/{asked}/redact")
    await pat.post("/api/fleet/bots/ada/remove")
    assert await run(bob) == []


def test_what_an_older_release_left_waiting_is_ended_in_pieces(db, monkeypatch):
    monkeypatch.setattr(offers, "PIECE", 2)
    fleet = Fleet(db, bots=1)
    fleet.stand_by(fleet.bots[0])
    old = [fleet.post("help").id for _ in range(3)]
    fleet.now += 8 * DAY
    changes = {
        "status = 'done'": "withdrawn",
        "status = 'in_progress'": "claimed",
        "unmet = 1": "withdrawn",
        "channel = NULL": "withdrawn",
        "title = title": "waiting",
    }
    expected = dict.fromkeys(old, "expired")
    for change, ending in changes.items():
        task = fleet.task("game")
        db.execute(f"UPDATE tasks SET {change} WHERE id = ?", (task.id,))
        expected[task.thread_id] = ending
    archived, redacted, unarchived = (fleet.post(channel).id for channel in ("site", "help", "game"))
    db.execute("UPDATE channels SET archived = 1 WHERE slug = 'site'")
    db.insert("redactions", message_id=redacted, redacted_by="pat", redacted_at=0)
    db.execute("UPDATE offers SET state = 'archived' WHERE thread_id = ?", (unarchived,))
    expected |= {archived: "archived", redacted: "withdrawn", unarchived: "waiting"}
    after = (0, 0)
    while after:
        after = offers.check_piece(db, after)
    assert [fleet.tick([]).has_more for _ in range(2)] == [True, False]
    assert dict(db.execute("SELECT thread_id, state FROM offers")) == expected
