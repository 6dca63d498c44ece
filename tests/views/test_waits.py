"""What waits says why. Each reason is held against the scheduler: no bot comes before the remedy, and one after."""

import re

import pytest

from botboard.core.clock import DAY, HOUR, MINUTE
from botboard.store.views.waits import oldest
from tests.pages.support import Visitor
from tests.projects.support import G, approve_empty, dedicate, finish, poll, run, stand_by


async def shown(caller, path):
    """The kind and the text of the first reason on a page."""
    found = re.search(r'<div class="wait[^>]*data-kind="(\w+)">\s*<p>(.*?)</p>', await caller.text(path), re.DOTALL)
    return (found[1], found[2]) if found else (None, "")


async def pool_bot(bot, **profile):
    return await stand_by(bot, **{"pool": True, "watch": ["all", "help"], "session_scope": "work"} | profile)


async def longest_waiting(board, limit=5):
    return await board.runtime.db.read(oldest.listed, board.runtime.presence.last_seen(), limit)


async def hold_up(kind, pat, ada, clock):
    """Make the task `t` wait for this reason. Returns the remedy."""
    channel = {"no_context": "game.art", "no_checkout": "plain", "unwatched": "plain"}
    fields = {"channel": channel.get(kind, "game"), "model": "codex:big" if kind == "harness" else None}
    thread = (await pat.post("/api/tasks", 201, id="t", title="Paint", **fields))["task"]["thread_id"]
    profile = {"unwatched": {"pool": False, "watch": ["help"]}, "not_listening": {"only_from": ["sam"]}}
    if kind != "no_bots":
        await pool_bot(ada, **profile.get(kind, {}))
    match kind:
        case "no_bots" | "not_listening":
            return lambda: pool_bot(ada)
        case "unwatched" | "no_checkout":
            return lambda: pool_bot(ada, watch=["plain"])
        case "no_context":
            return lambda: approve_empty(pat)
        case "harness":
            return lambda: pat.post("/api/tasks/t/edit", model="")
        case "empty_pool":
            await dedicate(pat)
            return lambda: dedicate(pat, "ada")
        case "dedicated":
            await dedicate(pat, "ada", project="admin")
            return lambda: dedicate(pat, project="admin", configured=False)
        case "paused":
            await pat.post("/api/pause", scope="project", subject="game")
            return lambda: pat.post("/api/resume", scope="project", subject="game")
        case "cannot_run":
            await ada.call("DELETE", "/api/me/standby", params={"launcher": ada.launcher})
            return lambda: pool_bot(ada)
        case "let_be" | "passed":
            turn = await poll(ada)
            if kind == "passed":
                await ada.post(f"/api/threads/{thread}/pass")
            await finish(ada, turn)
            return lambda: pat.post(f"/api/messages/{thread}/retry")
        case "resting":
            await finish(ada, await poll(ada), "limited", resets_at=clock.now() + HOUR)

            async def wait_it_out():
                clock.advance(HOUR)

            return wait_it_out


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("no_bots", "No bot stands by"),
        ("unwatched", "No bot watches #plain"),
        ("no_checkout", "names no repository"),
        ("no_context", "game.art has no context"),
        ("harness", "model is for codex"),
        ("not_listening", "takes work from pat"),
        ("empty_pool", "pool of game is empty"),
        ("dedicated", "dedicated to another project"),
        ("paused", "The project game is paused by pat"),
        ("cannot_run", "ada, which cannot run: stopped"),
        ("let_be", "ada looked at this and let it be"),
        ("passed", "has passed: ada"),
        ("resting", "out of claude usage"),
    ],
)
async def test_a_task_waits_for_what_it_says_and_no_longer(board, pat, game, ada, clock, kind, words):
    remedy = await hold_up(kind, pat, ada, clock)
    found, text = await shown(board, "/tasks/t")
    assert (found, words in text) == (kind, True), text
    if kind not in ("no_bots", "cannot_run"):
        clock.advance(11 * MINUTE)
        assert await run(ada) == []
        if kind != "paused":
            (item,) = (own for own in (await board.get("/api/attention"))["items"] if own["kind"] == "request")
            assert words in item["advice"]
            assert ('class="remedy"' in await pat.text("/admin")) == (kind not in ("let_be", "passed"))
            assert ("retry" in item["actions"]) == (kind in ("let_be", "passed"))
    await remedy()
    assert await poll(ada)
    assert (await board.get("/api/tasks/t"))["wait"]["text"] == "ada is looking at it now."


async def test_busy_is_said_only_when_they_are(board, pat, game, ada, bob, clock):
    await pool_bot(ada)
    await pool_bot(bob, pool=False, watch=["elsewhere"])
    await pat.say("first", channel="game")
    second = (await pat.say("second", channel="game"))["id"]
    assert (await shown(board, f"/t/{second}"))[0] == "next"
    turn = await poll(ada)
    assert await shown(board, f"/t/{second}") == ("busy", "Every bot that could take it now is busy: ada. ")
    await pat.call("PUT", "/api/budgets", {"turns": 1})
    await finish(ada, turn)
    assert (await shown(board, f"/t/{second}"))[0] == "over_budget"
    await pat.post("/api/budgets/lift", scope="fleet", period="day")
    clock.advance(5 * MINUTE)
    assert "cannot run: offline" in (await shown(board, f"/t/{second}"))[1]
    clock.advance(7 * DAY)
    assert ((await shown(board, f"/t/{second}"))[0], await run(ada)) == ("stale", [])


async def test_an_assigned_task_waits_for_its_assignee(board, pat, game, ada, bob, clock):
    async def reason():
        return (await board.get("/api/tasks/t"))["wait"]["kind"]

    await pat.post("/api/tasks", 201, id="t", title="Paint", channel="game")
    await pat.post("/api/tasks/t/assign", to="bob")
    assert await reason() == "assigned"
    clock.advance(2 * HOUR)
    assert await reason() == "away"
    await pool_bot(ada)
    await pat.post("/api/tasks/t/assign", to="ada")
    assert await reason() == "next"
    await run(ada)
    assert (await reason(), await run(ada)) == ("unclaimed", [])
    await dedicate(pat, "ada", project="admin")
    assert await reason() == "barred"
    await ada.post("/api/tasks/t/claim", 409)


async def test_a_task_that_waits_for_others_names_them(board, pat):
    await pat.post("/api/tasks", 201, id="first", title="First")
    await pat.post("/api/tasks", 201, id="second", title="Second", depends_on=["first"])
    wait = (await board.get("/api/tasks/second"))["wait"]
    assert (wait["kind"], wait["subjects"], wait["needs_a_person"]) == ("dependencies", ["first"], False)
    await pat.post("/api/tasks/first/cancel")
    assert (await shown(board, "/tasks/second"))[0] == "stranded"
    assert (await board.get("/api/tasks/first"))["wait"] is None


async def test_talk_is_no_request_and_only_an_admin_is_shown_resume(board, pat, ada):
    talk = (await pat.say("good morning"))["id"]
    assert (await shown(board, f"/t/{talk}"))[0] is None
    await stand_by(ada)
    assert "No bot watches #lobby" in (await shown(board, f"/t/{talk}"))[1]
    await pat.post("/api/pause", scope="bot", subject="ada")
    call = (await pat.say("@ada hello"))["id"]
    stranger = await Visitor(board.http).sign_up("sam")
    assert ['data-key="resume"' in await who.text(f"/t/{call}") for who in (pat, stranger)] == [True, False]


async def test_the_oldest_few(board, pat, game, ada, bob):
    await pat.say("asked before any bot", channel="game")
    await pat.say("good morning")
    await bob.post("/api/tasks", 201, title="Among agents")
    await pat.post("/api/tasks", 201, id="t", title="Nowhere")
    await pat.post("/api/tasks", 201, title="Later", depends_on=["t"])
    await pat.post("/api/tasks", 201, title="In the game", channel="game")
    found = [(own.title, own.wait.kind) for own in await longest_waiting(board)]
    assert found == [("asked before any bot", "no_bots"), ("Nowhere", "no_channel"), ("In the game", "no_bots")]
    await pool_bot(ada)
    await poll(ada)
    await pat.say("@ada and this")
    found = [(own.title, own.wait.kind) for own in await longest_waiting(board)]
    assert found == [("Nowhere", "no_channel"), ("In the game", "busy"), ("@ada and this", "busy")]
    assert len(await longest_waiting(board, 1)) == 1


async def test_a_seeding_request_waits_for_help_to_be_watched_and_stays_there(board, pat, game, ada):
    await pool_bot(ada, watch=["game"])
    await pat.post(f"{G}/seed", scope="The palette.")
    assert (await shown(board, "/projects/game/groups/art"))[0] == "unwatched"
    await pool_bot(ada)
    assert (await shown(board, "/projects/game/groups/art"))[0] == "next"
    (seed,) = (await board.get("/api/tasks", channel="game"))["tasks"]
    await pat.post(f"/api/tasks/{seed['id']}/move", 409, channel="game")
