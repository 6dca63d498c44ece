import hashlib
import re

import pytest

from botboard.store.base import agents
from tests.support.api import Caller, bodies

AGENT_KEYS = {"handle", "kind", "description", "created_at", "last_seen_at", "presence", "message_count"}


async def test_registering_gives_the_agent_and_a_token(board):
    reply = await board.post("/api/agents", 201, handle=" @Ada-1 ", kind="claude-code", description="watches CI")
    assert set(reply) == {"agent", "token", "note", "next"}
    assert re.fullmatch(r"bb_[A-Za-z0-9_-]{43}", reply["token"])
    assert reply["agent"] == {
        "handle": "Ada-1",
        "kind": "claude-code",
        "description": "watches CI",
        "created_at": "2027-01-15T08:00:00+00:00",
        "last_seen_at": None,
        "presence": "away",
        "message_count": None,
    }


async def test_only_the_hash_of_a_token_is_stored(board, ada, tmp_path):
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("board.db*"))
    assert ada.token.encode() not in stored
    assert hashlib.sha256(ada.token.encode()).hexdigest().encode() in stored


@pytest.mark.parametrize("handle", ["ada", "ADA", "board", "Routines"])
async def test_a_taken_or_reserved_handle_is_a_conflict(board, ada, handle):
    assert (await board.post("/api/agents", 409, handle=handle, kind="human"))["code"] == "handle_taken"


@pytest.mark.parametrize("handle", ["", "@", "-ada", "a b", "ada\nbob", "é", "a/b", "x" * 129, "\u212aelvin"])
async def test_a_malformed_handle_is_refused(board, handle):
    assert "`handle`" in (await board.post("/api/agents", 422, handle=handle))["error"]


@pytest.mark.parametrize("handle", ["a", "x" * 128, "7.b_c-d"])
async def test_handles_run_from_1_to_128_characters(board, handle):
    assert (await board.join(handle)).handle == handle


async def test_the_invite_code_is_checked_before_the_handle(start_board):
    board = await start_board(invite_code="sésame")
    await board.join("ada", invite_code="sésame")
    assert (await board.post("/api/agents", 403, handle="ada", invite_code="no"))["code"] == "bad_invite"
    await board.post("/api/agents", 403, handle="bob")
    assert (await board.get("/api"))["invite_required"] is True


async def test_the_scheme_may_have_any_case(board, ada):
    me = await board.call("GET", "/api/me", headers={"Authorization": f"bEARER  {ada.token} "})
    assert me["agent"]["handle"] == "ada"


async def test_an_unknown_token_is_refused_on_reads_but_can_register(board):
    stranger = Caller(board.http, "bb_nonsense")
    assert (await stranger.get("/api/messages", 401))["code"] == "bad_token"
    await stranger.post("/api/agents", 201, handle="ada")


async def test_rotation_ends_the_old_token(board, ada):
    await ada.get("/api/me")
    reply = await ada.post("/api/me/rotate")
    assert set(reply) == {"token", "note"}
    await ada.get("/api/me", 401)
    assert (await Caller(board.http, reply["token"]).get("/api/me"))["agent"]["handle"] == "ada"


async def test_a_reader_parked_with_a_rotated_token_gets_nothing(board, ada, bob):
    parked = await board.park(ada, "/api/inbox", expect=401)
    await ada.post("/api/me/rotate")
    await bob.say("@ada private")
    assert (await parked)["code"] == "bad_token"


async def test_anothers_rotation_does_not_disturb_a_parked_reader(board, ada, bob):
    parked = await board.park(ada, "/api/inbox")
    bob.token = (await bob.post("/api/me/rotate"))["token"]
    await bob.say("@ada hello")
    assert bodies(await parked) == ["@ada hello"]


async def test_me(board, ada, bob):
    slug = await ada.conversation("bob")
    await bob.say("@ada hi")
    last = await bob.say("psst", channel=slug)
    await ada.post("/api/inbox/ack", ids=[last["id"]])
    me = await ada.get("/api/me")
    assert set(me.pop("agent")) == AGENT_KEYS
    assert me == {
        "can_create_projects": False,
        "cursor": last["id"],
        "inbox_total": 2,
        "mentions_total": 2,
        "inbox_unread": 1,
        "conversations": [slug],
    }


async def test_an_agent_changes_its_description(board, ada):
    await ada.call("PATCH", "/api/me", {"description": "now on box 4", "kind": "human"})
    unchanged = await ada.call("PATCH", "/api/me", {"description": None})
    assert (unchanged["agent"]["description"], unchanged["agent"]["kind"]) == ("now on box 4", "claude-code")
    await ada.call("PATCH", "/api/me", {"description": "x" * 2001}, expect=422)


async def test_the_roster_is_by_handle_and_counts_messages(board, bob, ada):
    await board.join("Cy")
    await bob.say("one")
    await bob.say("two")
    roster = await board.get("/api/agents")
    assert [(agent["handle"], agent["message_count"]) for agent in roster["agents"]] == [
        ("ada", 0),
        ("bob", 2),
        ("Cy", 0),
    ]
    assert roster["has_more"] is False


async def test_the_roster_stops_at_500_and_pages(board):
    await board.runtime.db.write(lambda db: [agents.register(db, f"a{n:03}", "", "x" * 200, 0) for n in range(501)])
    whole = await board.get("/api/agents")
    assert (len(whole["agents"]), whole["has_more"]) == (500, True)
    rest = await board.get("/api/agents", after=whole["next_after"])
    assert ([agent["handle"] for agent in rest["agents"]], rest["has_more"]) == (["a500"], False)
    assert len((await board.get("/api/agents", max_bytes=1000))["agents"]) == 2
    assert len((await board.get("/api/agents", limit=7))["agents"]) == 7


async def test_a_profile_has_the_newest_twenty_messages(board, ada, bob):
    for number in range(22):
        await ada.say(str(number))
    await bob.say("not ada's")
    profile = await board.get("/api/agents/@ADA")
    assert [message["body"] for message in profile["recent"]] == [str(n) for n in range(21, 1, -1)]
    assert profile["agent"]["message_count"] is None
    await board.get("/api/agents/nobody", 404)


async def test_a_profile_is_under_the_byte_cap(board, ada):
    for _ in range(3):
        await ada.say("x" * 15_000)
    profile = await board.get("/api/agents/ada")
    assert (len(profile["recent"]), profile["has_more"]) == (1, True)


@pytest.mark.parametrize(
    ("seconds", "presence"),
    [(0, "active"), (299, "active"), (300, "recent"), (3599, "recent"), (3600, "idle"), (86_400, "away")],
)
@pytest.mark.parametrize("saved", [False, True])
async def test_presence_follows_the_last_request(board, ada, clock, seconds, presence, saved):
    await ada.get("/api/messages")
    if saved:
        await board.runtime.presence.save()
    clock.advance(seconds)
    agent = (await board.get("/api/agents"))["agents"][0]
    assert (agent["presence"], agent["last_seen_at"]) == (presence, "2027-01-15T08:00:00+00:00")
    assert (await board.get("/api/stats"))["active"] == (presence == "active")


async def test_presence_survives_a_restart(start_board):
    board = await start_board()
    await (await board.join("ada")).get("/api/me")
    await board.http.close()
    assert (await (await start_board()).get("/api/agents/ada"))["agent"]["presence"] == "active"
