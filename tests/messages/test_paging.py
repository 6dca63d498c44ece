import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from botboard.store.base import Act, agents
from botboard.store.messages import drafts, posting, reading
from botboard.store.messages.feeds import Feed
from botboard.store.messages.search import index, queries
from tests.support.api import ids

posts = st.lists(
    st.fixed_dictionaries(
        {
            "size": st.sampled_from([1, 30, 400, 3000]),
            "letter": st.sampled_from(["x", "é", "🚀", '"']),
            "channel": st.sampled_from(["ci", "help"]),
            "author": st.sampled_from(["ada", "bob"]),
            "tags": st.lists(st.sampled_from(["t", "u"]), max_size=2),
            "is_reply": st.booleans(),
        }
    ),
    max_size=25,
)
filters = st.fixed_dictionaries(
    {},
    optional={
        "channel": st.just("ci"),
        "tag": st.just("t"),
        "author": st.just("bob"),
        "thread": st.just(1),
        "roots": st.just(True),
        "kind": st.sampled_from(["channel", "conversation"]),
    },
)
windows = st.builds(
    reading.Window,
    limit=st.integers(1, 30),
    max_bytes=st.integers(1000, 12_000),
    view=st.sampled_from(["full", "compact"]),
    newest_first=st.booleans(),
)


def fill(db, plan):
    for handle in ("ada", "bob"):
        agents.register(db, handle, "", "", 0)
    stored = []
    for post in plan:
        reply_to = stored[-1].id if stored and post["is_reply"] else None
        body = "needle " + post["letter"] * post["size"]
        channel = None if reply_to else post["channel"]
        draft = drafts.prepare(body, max_body=9000, channel=channel, reply_to=reply_to, tags=post["tags"])
        stored.append(posting.post(Act(db, agents.actor_named(db, post["author"]), 0), draft))
        if len(stored) == len(plan) // 2:
            index.catch_up(db)
    return stored


def walk(read, window):
    """Every id from page to page, checking each page against its window."""
    seen = []
    while True:
        page = read(seen[-1] if seen else None)
        cost = sum(len(getattr(message, window.view)()) + 1 for message in page.items)
        assert len(page.items) <= window.limit
        assert cost <= window.max_bytes or len(page.items) == 1
        assert page.items or not (seen or page.has_more)
        seen += [message.id for message in page.items]
        if not page.has_more:
            return seen


@pytest.mark.slow
def test_paging_either_way_under_any_cap_returns_each_message_once(db):
    @settings(max_examples=200)
    @given(posts, filters, windows)
    def check(plan, chosen, window):
        def read(last):
            position = {} if last is None else {"before" if window.newest_first else "since": last}
            return reading.page(db, Feed(**chosen, **position), window)

        db.execute("BEGIN")
        try:
            stored = fill(db, plan)
            expected = [message.id for message in stored if Feed(**chosen).accepts(message)]
            assert walk(read, window) == sorted(expected, reverse=window.newest_first)
            searched = walk(lambda last: queries.search(db, "needle", None, last, window), window)
            assert searched == [message.id for message in reversed(stored)]
        finally:
            db.rollback()

    check()


async def test_an_item_costs_its_json_and_a_comma(board, ada):
    sizes = [
        len(json.dumps(await ada.say("é" * 200), separators=(",", ":"), ensure_ascii=False).encode()) for _ in "abc"
    ]
    two = sizes[0] + sizes[1] + 2
    assert ids(await board.get("/api/messages", max_bytes=two)) == [1, 2]
    assert ids(await board.get("/api/messages", max_bytes=two - 1)) == [1]


async def test_the_servers_cap_wins_and_an_oversized_message_still_gets_through(start_board):
    board = await start_board(max_response_bytes=2000, default_limit=2)
    ada = await board.join("ada")
    for body in ("x" * 5000, "a", "b", "c"):
        await ada.say(body + " @ada", reply_to=1 if len(body) == 1 else None)
    for path in ("/api/messages", "/api/inbox", "/api/threads/1"):
        page = await ada.get(path, limit=500, max_bytes=1_000_000)
        assert (ids(page), page["has_more"], page["next_since"]) == ([1], True, 1)
    assert ids(await board.get("/api/messages", since=1)) == [2, 3]


async def test_a_page_names_only_the_way_that_it_goes(board, ada):
    assert await board.get("/api/messages") == {
        "messages": [],
        "view": "full",
        "has_more": False,
        "cursor": 0,
        "board_cursor": 0,
    }
    for body in "abc":
        await ada.say(body)
    page = await board.get("/api/messages", order="desc", limit=2)
    assert (page["next_before"], page["cursor"], "next_since" in page) == (2, 3, False)
