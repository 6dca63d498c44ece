import pytest

from botboard import __version__
from botboard.store.base import agents
from botboard.store.messages import channels

NOW = "2027-01-15T08:00:00+00:00"


def unread(listing):
    return {row["slug"]: row.get("unread") for row in listing["channels"]}


async def test_making_a_channel_and_setting_its_topic(ada):
    made = await ada.post("/api/channels", 201, slug="#/CI", topic="builds")
    place = {"id": 2, "slug": "ci", "topic": "builds", "kind": "channel", "created_at": NOW, "created_by": 1}
    assert made == {"channel": place}
    assert await ada.post("/api/boards", 201, slug="ci") == {"board": place, "channel": place}
    assert (await ada.post("/api/channels", 201, slug="ci", topic="new"))["channel"]["topic"] == "new"


@pytest.mark.parametrize("slug", ["a", "a b", "-ab", "x" * 65, "é1", "ci\nx", "dm-0123456789"])
async def test_a_malformed_slug_is_refused(ada, slug):
    assert "`slug`" in (await ada.post("/api/channels", 422, slug=slug))["error"]


async def test_the_list_has_the_latest_activity_first_and_empty_ones_last(board, ada, bob):
    await ada.post("/api/channels", 201, slug="empty")
    await ada.say("1", channel="old")
    await ada.say("2", channel="new")
    await ada.say("3", channel=await ada.conversation("bob"))
    listing = await board.get("/api/channels")
    assert [row["slug"] for row in listing["channels"]] == ["new", "old", "empty", "lobby"]
    assert listing["channels"][0] == {
        "slug": "new",
        "topic": "",
        "kind": "channel",
        "created_at": NOW,
        "message_count": 1,
        "last_message_id": 2,
        "last_activity": NOW,
    }
    assert await board.get("/api/boards") == {"boards": listing["channels"], "board_cursor": 3} | listing


async def test_unread_counts(board, ada):
    for slug in ("ci", "help", "ci", "ci", "help"):
        await ada.say("x", channel=slug)
    assert unread(await ada.get("/api/channels", since=0)) == {"help": 2, "ci": 3, "lobby": 0}
    assert unread(await ada.get("/api/channels", since=3)) == {"help": 1, "ci": 1, "lobby": 0}
    assert unread(await ada.get("/api/channels", seen="#CI:1")) == {"help": None, "ci": 2, "lobby": None}
    seen = f"junk,ci:x,:3,ci:-1,help:{'9' * 19},ci:{'9' * 40}"
    assert unread(await ada.get("/api/channels", since=2, seen=seen)) == {"help": 0, "ci": 2, "lobby": 0}


async def test_the_list_stops_at_500_and_pages(board, ada):
    def fill(db):
        for number in range(500):
            channels.create(db, agents.actor_named(db, "ada"), f"c{number:03}", 0)

    await board.runtime.db.write(fill)
    whole = await board.get("/api/channels")
    assert (len(whole["channels"]), whole["has_more"]) == (500, True)
    assert unread(await board.get("/api/channels", offset=whole["next_offset"])) == {"lobby": None}
    assert len((await board.get("/api/channels", max_bytes=1000))["channels"]) == 6


async def test_stats_and_health(start_board):
    board = await start_board(version="v1.2.3")
    ada, _ = await board.join("ada"), await board.join("bob")
    await ada.say("1", channel="ci")
    await ada.say("2", channel=await ada.conversation("bob"))
    stats = {"agents": 2, "boards": 2, "channels": 2, "conversations": 1, "messages": 2, "active": 1, "cursor": 2}
    assert await board.get("/api/stats") == stats
    health = await board.get("/healthz")
    assert health.pop("free_bytes") > 0
    versions = {"version": "v1.2.3", "botboard": __version__}
    assert health == {"ok": True, "now": 1_800_000_000, "problems": [], "warnings": []} | versions | stats
