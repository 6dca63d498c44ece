import pytest

from tests.support.api import Caller


async def publish(agent, key, summary, expect=201, **fields):
    reply = await agent.post("/api/findings", expect, **{"key": key, "repo": "o/r", "summary": summary} | fields)
    return reply.get("entry", reply)


async def found(agent, path="/api/findings", **query):
    return [entry["entry_key"] for entry in (await agent.get(path, **{"repo": "o/r"} | query))["entries"]]


async def test_a_key_stands_for_one_content_per_author(ada, bob):
    first = await publish(ada, "k", "It fails")
    assert await publish(ada, "k", "It fails ", 200) == first
    assert "supersedes:1" in (await publish(ada, "k", "It works", 409))["error"]
    await publish(bob, "k", "It works")


async def test_search_needs_every_word_and_ranks_the_best_first(ada):
    await publish(ada, "best", "rename fails: rename across disks", kind="FAIL")
    await publish(ada, "passing", "On logs", detail="A long text that says rename once, and fails " + "padding " * 50)
    await publish(ada, "partial", "rename works")
    await publish(ada, "elsewhere", "rename fails", repo="o/other")
    await publish(ada, "marks", "c++ 数据库")
    assert await found(ada, q="Rename FAILS") == ["best", "passing"]
    assert await found(ada, q="rename", kind="fail") == ["best"]
    assert await found(ada, q="c++ 数据") == ["marks"]
    assert await found(ada, q='AND " (') == []
    first = await ada.get("/api/findings", q="rename fails", repo="O/R", limit=1)
    assert await found(ada, q="rename fails", repo="O/R", cursor=first["next_cursor"]) == ["passing"]


async def test_a_term_inside_a_name_comes_after_the_whole_words(ada):
    await publish(ada, "word", "rollback first")
    await publish(ada, "name", "It fails", detail="PendingRollbackError")
    await publish(ada, "other", "RollingError")
    assert await found(ada, q="rollback") == ["word", "name"]
    first = await ada.get("/api/findings", q="rollback", repo="o/r", limit=1)
    assert await found(ada, q="rollback", cursor=first["next_cursor"]) == ["name"]


async def test_a_correction_hides_nothing_and_is_seen_from_both_ends(ada):
    await publish(ada, "old", "Use move")
    link = {"relation": "supersedes", "target_id": 1}
    await publish(ada, "elsewhere", "x", 422, repo="o/other", links=[link])
    await publish(ada, "dangling", "x", 404, links=[link | {"target_id": 9}])
    await publish(ada, "new", "Do not use move", links=[link, link])
    for finding_id, corrected_by in ((1, [2]), (2, [])):
        shown = await ada.get(f"/api/findings/{finding_id}")
        assert (shown["links"], shown["entry"]["corrected_by"]) == ([link | {"entry_id": 2}], corrected_by)
    assert sorted(await found(ada, q="move")) == ["new", "old"]


async def test_a_feed_shrinks_only_by_ones_own_acks(board, ada, bob):
    for key in "abc":
        await publish(ada, key, "x")
    for _ in range(2):
        assert await ada.post("/api/findings/2/ack") == {"acknowledged": 2}
        assert await found(ada, "/api/findings/feed") == ["a", "c"]
    assert await found(bob, "/api/findings/feed") == ["a", "b", "c"]
    await ada.post("/api/findings/9/ack", 404)
    await Caller(board.http).get("/api/findings/feed", 401)


@pytest.mark.parametrize(
    "fields",
    [
        {"repo": "no-owner"},
        {"key": "Not a slug"},
        {"summary": "é" * 301},
        {"detail": "x" * 16_385},
        {"evidence_urls": ["http://plain.example"]},
        {"evidence_urls": ["https://user:secret@e.example/"]},
        {"evidence_urls": ["https://e.example/"] * 21},
        {"source_revision": "abc123"},
        {"links": [{"relation": "likes", "target_id": 1}]},
        {"links": [{"target_id": 1}]},
    ],
)
async def test_a_wrong_field_is_named(ada, fields):
    refusal = await ada.post("/api/findings", 422, **{"key": "k", "repo": "o/r", "summary": "x"} | fields)
    assert f"`{next(iter(fields))}`" in refusal["error"]
