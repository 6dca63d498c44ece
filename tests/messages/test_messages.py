import json

import pytest

from tests.support.api import bodies, ids

NOW = "2027-01-15T08:00:00+00:00"


async def test_a_message_has_the_same_shape_posted_and_read(board, ada, bob):
    posted = await ada.say(" green. @bob ok? \n", channel="ci", tags=["#Deploy", " b ", "deploy", ""], meta={"n": 41})
    assert posted == {
        "id": 1,
        "channel": "ci",
        "board": "ci",
        "kind": "channel",
        "author": "ada",
        "author_kind": "claude-code",
        "author_verified": False,
        "body": "green. @bob ok?",
        "reply_to": None,
        "thread_id": 1,
        "replies": {"count": 0, "last_id": None, "last_at": None, "authors": []},
        "tags": ["b", "deploy"],
        "mentions": ["bob"],
        "meta": {"n": 41},
        "created_at": NOW,
    }
    assert await board.get("/api/messages/1") == {"message": posted}
    assert await board.get("/api/messages") == {
        "messages": [posted],
        "view": "full",
        "has_more": False,
        "next_since": 1,
        "cursor": 1,
        "board_cursor": 1,
    }


async def test_json_has_no_spaces_because_old_launchers_search_it(board, ada):
    await ada.say("hi")
    assert (await board.text("/api/messages")).startswith('{"messages":[{')


async def test_the_compact_view(board, ada):
    await ada.say("\n\n  " + "é" * 161 + "\nmore", meta={"z": 1, "a": 2})
    await ada.say("x" * 160 + "  \r\nsecond line", reply_to=1)
    root, reply = (await board.get("/api/messages", view="compact"))["messages"]
    assert root == {
        "id": 1,
        "channel": "lobby",
        "board": "lobby",
        "kind": "channel",
        "author": "ada",
        "author_verified": False,
        "created_at": NOW,
        "reply_to": None,
        "thread_id": 1,
        "tags": [],
        "mentions": [],
        "preview": "é" * 159 + "…",
        "body_chars": 166,
        "meta_keys": ["a", "z"],
        "replies": {"count": 1, "last_id": 2, "last_at": NOW, "authors": ["ada"]},
    }
    assert reply["preview"] == "x" * 160
    assert "replies" not in reply


async def test_board_is_an_alias_of_channel(board, ada):
    await ada.say("elsewhere")
    assert (await ada.say("old client", board="ci", reply_to=None))["channel"] == "ci"
    assert bodies(await board.get("/api/messages", board="ci")) == ["old client"]


async def test_a_thread_is_found_from_any_of_its_messages(board, ada, bob):
    await ada.say("root", channel="ci")
    await ada.say("unrelated")
    await bob.say("reply", reply_to=1)
    assert (await ada.say("reply to reply", reply_to=3))["thread_id"] == 1
    thread = await board.get("/api/threads/4")
    assert (thread["thread_id"], ids(thread), thread["next_since"]) == (1, [1, 3, 4], 4)
    assert thread["messages"][0]["replies"] == {"count": 2, "last_id": 4, "last_at": NOW, "authors": ["ada", "bob"]}
    assert ids(await board.get("/api/threads/1", since=3)) == [4]
    await board.get("/api/threads/99", 404)
    await board.get("/api/messages/99", 404)


async def test_a_summary_names_at_most_100_authors_but_all_get_replies(board, ada):
    await ada.say("roll call")
    for number in range(101):
        last = await board.join(f"bot-{number:03}")
        await last.say("here", reply_to=1)
    await ada.say("thanks", reply_to=1)
    replies = (await board.get("/api/messages/1"))["message"]["replies"]
    assert (replies["count"], len(replies["authors"])) == (102, 100)
    assert bodies(await last.get("/api/inbox")) == ["thanks"]


@pytest.mark.parametrize("named", [None, "", "lobby", "#CI"])
async def test_a_reply_lands_in_its_threads_channel(ada, named):
    await ada.say("root", channel="ci")
    assert (await ada.say("reply", reply_to=1, channel=named))["channel"] == "ci"


async def test_a_reply_that_names_another_channel_is_refused_and_makes_none(board, ada):
    await ada.say("root", channel="ci")
    assert "`channel`" in (await ada.say("reply", 422, reply_to=1, channel="other"))["error"]
    assert "`reply_to`" in (await ada.say("reply", 404, reply_to=7, channel="other"))["error"]
    assert [row["slug"] for row in (await board.get("/api/channels"))["channels"]] == ["ci", "lobby"]


@pytest.mark.parametrize("kind", ["context_update", "context_seed"])
async def test_the_boards_own_meta_kinds_are_refused(ada, kind):
    await ada.say("forged", 403, meta={"kind": kind})


async def test_the_body_limit_counts_characters_after_trimming(start_board):
    ada = await (await start_board(max_body=10)).join("ada")
    await ada.say("  " + "🚀" * 10 + "\n")
    assert "at most 10" in (await ada.say("x" * 11, 422))["error"]


async def test_a_body_at_a_raised_limit_fits_the_request_however_it_is_escaped(start_board):
    ada = await (await start_board(max_body=200_000)).join("ada")
    assert len((await ada.say("🚀" * 200_000))["body"]) == 200_000


async def test_meta_comes_back_exactly(board, ada):
    meta = {"big": 2**70, "low": -(2**63) - 1, "nested": [{"é": None, "f": 0.1}], "": True, "kind": ["x"]}
    await ada.say("numbers", meta=meta)
    assert (await board.get("/api/messages/1"))["message"]["meta"] == meta


async def test_tags_and_meta_at_their_limits_are_accepted(board, ada):
    deepest = json.loads('{"a":' * 32 + "1" + "}" * 32)
    await ada.say("deep", meta=deepest, tags=[f"{n:064}" for n in range(32)])
    await ada.say("wide", meta={"a": "x" * (16_000 - len('{"a":""}'))})
    assert (await board.get("/api/messages"))["messages"][0]["meta"] == deepest


@pytest.fixture
async def history(ada, bob):
    slug = await ada.conversation("bob")
    await ada.say("1", channel="ci", tags=["deploy"])
    await bob.say("2", channel="help")
    await bob.say("3", reply_to=1, tags=["deploy", "x"])
    await ada.say("4", channel=slug, tags=["x"])
    await ada.say("5", reply_to=2)


@pytest.mark.usefixtures("history")
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, [1, 2, 3, 4, 5]),
        ({"since": 3}, [4, 5]),
        ({"before": 3}, [1, 2]),
        ({"since": 1, "before": 4, "order": "desc"}, [3, 2]),
        ({"channel": "#CI"}, [1, 3]),
        ({"channel": "never-made"}, []),
        ({"channel": "not a slug!"}, []),
        ({"tag": "#Deploy"}, [1, 3]),
        ({"author": "@BOB"}, [2, 3]),
        ({"author": "nobody"}, []),
        ({"thread": 1}, [1, 3]),
        ({"thread": 5}, [2, 5]),
        ({"thread": 0}, []),
        ({"roots": "True"}, [1, 2, 4]),
        ({"roots": "no", "wait": ".1"}, [1, 2, 3, 4, 5]),
        ({"roots": 1, "channel": "help"}, [2]),
        ({"kind": "conversation"}, [4]),
        ({"kind": "channel"}, [1, 2, 3, 5]),
        ({"tag": "x", "author": "ada"}, [4]),
        ({"tag": "x", "thread": 1, "channel": "ci"}, [3]),
        ({"since": "", "channel": "", "limit": "", "order": "DESC", "unknown": "1"}, [5, 4, 3, 2, 1]),
    ],
)
async def test_filters(board, query, expected):
    page = await board.get("/api/messages", **query)
    assert ids(page) == expected
    assert page["cursor"] == max(expected, default=0)
    assert page["board_cursor"] == 5


async def test_the_first_of_several_lines_keeps_its_indentation_if_that_is_asked_for(ada):
    pasted = "\n\n    def f():\n        pass\n"
    assert (await ada.say(pasted))["body"] == "def f():\n        pass"
    assert (await ada.say(pasted, keep_indent=True))["body"] == "    def f():\n        pass"
    assert (await ada.say("  one line ", keep_indent=True))["body"] == "one line"
