import asyncio

import pytest

from botboard.pages.diffs import diff
from tests.projects.support import G, P, approve_empty, propose


@pytest.mark.parametrize("where", [P, G])
async def test_a_bots_draft_waits_for_a_manager(game, board, pat, ada, where):
    draft = await propose(ada, where, body="a\r\nb ", sources=["#1", " #1", "", "docs/a.md"])
    assert (draft["readiness"], draft["context"]["revision"]) == ("draft", 0)
    await propose(ada, where, 403, mode="publish")
    await propose(ada, where, 403, mode="empty", body="", sources=[])
    approved = await pat.post(f"{where}/context/approve", id=draft["id"], base_revision=0)
    context = approved["context"]
    assert (approved["readiness"], context["revision"], context["body"]) == ("ready", 1, "a\nb")
    assert (context["author"], context["approved_by"], context["sources"]) == ("ada", "pat", ["#1", "docs/a.md"])
    await pat.post(f"{where}/context/approve", 409, id=draft["id"], base_revision=1)
    revision = (await board.get(f"{where}/context/revisions/{draft['id']}"))["revision"]
    assert (revision["status"], revision["base_revision"], bool(revision["published_at"])) == ("published", 0, True)
    await board.get(f"{P if where == G else G}/context/revisions/{draft['id']}", 404)


async def test_racing_publications_have_one_winner(game, board, pat, ada):
    drafts = [await propose(ada, body=f"draft {number}") for number in range(10)]
    publication = {"base_revision": 0, "reason": "r", "body": "by hand", "sources": ["#1"], "mode": "publish"}
    racers = [pat.send("POST", f"{G}/context/approve", {"id": draft["id"], "base_revision": 0}) for draft in drafts]
    racers[5:5] = [pat.send("POST", f"{G}/context", publication) for _ in range(10)]
    assert sorted(response.status for response in await asyncio.gather(*racers)) == [200] + [409] * 19
    history = (await board.get(f"{G}/context/revisions"))["revisions"]
    assert [row["revision"] for row in history if row["status"] == "published"] == [1]


async def test_a_draft_from_before_a_publication_cannot_undo_it(game, pat, ada):
    draft = await propose(ada)
    await propose(pat, mode="publish", body="newer")
    assert "revision 1, by pat" in (await propose(ada, expect=409))["error"]
    for base in (0, 1):
        await pat.post(f"{G}/context/approve", 409, id=draft["id"], base_revision=base)


async def test_ten_drafts_and_discarding_keeps_history(game, board, pat, ada):
    drafts = [await propose(ada) for _ in range(10)]
    await propose(ada, expect=409)
    await propose(ada, P)
    for draft in drafts:
        discarded = await pat.post(f"{G}/context/revisions/{draft['id']}/discard")
    assert discarded == {"readiness": "unseeded"}
    await pat.post(f"{G}/context/approve", 409, id=drafts[0]["id"], base_revision=0)
    for _ in range(10):
        await propose(ada)
    await propose(pat, mode="publish")
    first = await board.get(f"{G}/context/revisions")
    rest = await board.get(f"{G}/context/revisions", before=first["next_before"])
    statuses = [row["status"] for row in first["revisions"] + rest["revisions"]]
    assert (statuses, rest["has_more"]) == (["published"] + ["draft"] * 10 + ["discarded"] * 10, False)


async def test_what_is_published_has_sources_or_is_empty(game, pat, ada):
    bare = await propose(ada, sources=[])
    await pat.post(f"{G}/context/approve", 422, id=bare["id"], base_revision=0)
    for fields in ({"mode": "publish", "sources": []}, {"mode": "empty"}, {"body": " "}, {"reason": ""}):
        await propose(pat, expect=422, **fields)
    for fields in ({"body": "b" * 16_001}, {"sources": ["s" * 513]}, {"sources": list(map(str, range(21)))}):
        assert next(iter(fields)) in (await propose(ada, expect=422, **fields))["error"]
    assert (await approve_empty(pat))["readiness"] == "ready"


async def test_a_reason_mentions_nobody(game, ada, bob):
    await propose(ada, reason="as @bob said")
    assert (await bob.get("/api/inbox"))["messages"] == []


def test_a_diff_marks_words_folds_what_is_the_same_and_escapes():
    same = [f"line {number}" for number in range(10)]
    lines = diff("\n".join(["Hulls are <b>grey</b>.", *same]), "\n".join(["Hulls are <b>blue</b>.", *same, "", "New"]))
    assert [(line.kind, str(line.html)) for line in lines if line.kind != "same"] == [
        ("removed", "Hulls are &lt;b&gt;<mark>grey</mark>&lt;/b&gt;."),
        ("added", "Hulls are &lt;b&gt;<mark>blue</mark>&lt;/b&gt;."),
        ("skipped", "4 unchanged lines"),
        ("added", ""),
        ("added", "New"),
    ]


def test_a_diff_of_repetitive_text_is_whole():
    for old, new in ((".," * 8000, ".;" * 8000), ("a\nb\n" * 4000, "b\nb\na\n" * 2600)):
        assert [line.html for line in diff(old, new) if line.kind == "removed"]
