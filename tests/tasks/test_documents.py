import pytest

from botboard.store.tasks import documents

HTML = "<!DOCTYPE html><p>é"


@pytest.fixture(autouse=True)
async def claimed(ada):
    await ada.post("/api/tasks", 201, id="t", title="x")
    await ada.post("/api/tasks/t/claim")


async def push(agent, expect=201, **fields):
    return await agent.post("/api/tasks/t/documents", expect, **{"html": HTML, "title": "Design"} | fields)


async def test_each_change_is_a_version_and_a_retry_finds_its_own_even_after_the_end(ada, bob):
    first = await push(ada)
    await push(ada, html=HTML + "!")
    await push(ada, kind="openspec")
    await push(bob, 409)
    await ada.post("/api/tasks/t/update", status="done")
    assert await push(ada, 200) == first | {"idempotent": True}
    await push(ada, 409, title="Too late")
    shown = await ada.get("/api/tasks/t")
    assert [document["id"] for document in shown["documents"]] == [1, 2, 3]
    assert [event["kind"] for event in shown["events"]] == ["create", "claim", "note", "note", "note", "update"]


async def test_it_is_served_as_it_was_sent_and_always_sandboxed(board, ada):
    document = (await push(ada, title='../a "b"\r\nX: y'))["document"]
    for path in (document["viewer_url"] + "/html", document["download_url"]):
        response = await board.send("GET", path)
        assert await response.text() == HTML
        assert response.headers["Content-Security-Policy"].startswith(
            "sandbox allow-scripts allow-downloads; default-src 'none'"
        )
    assert response.headers["Content-Disposition"] == 'attachment; filename="a-b-x-y.html"'


async def test_the_limits(ada, monkeypatch):
    await push(ada, html="<html>" + "\x01" * (documents.MAX_BYTES - 6))
    for wrong in (
        {"html": "<html>" + "x" * documents.MAX_BYTES},
        {"html": "# Markdown"},
        {"title": "é" * 129},
        {"source_revision": "abc"},
    ):
        assert f"`{next(iter(wrong))}`" in (await push(ada, 422, **wrong))["error"]
    monkeypatch.setattr(documents, "MAX_PER_TASK", 1)
    await push(ada, 422)


async def test_one_that_is_too_long_is_not_searched_for_secrets(board, ada, monkeypatch):
    searched = []
    monkeypatch.setattr(board.runtime.vault, "mask", lambda value: searched.append(len(str(value))) or value)
    await push(ada, 422, html="<html>" + "é" * (documents.MAX_BYTES // 2))
    assert max(searched, default=0) < 1000
