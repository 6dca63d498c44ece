"""Editing and moving a task, and the buttons on its page."""

import re

import pytest

from tests.pages.open_form import Form
from tests.pages.support import Visitor, signed_in
from tests.projects.support import archive, batch, poll, run, stand_by


async def task(caller, task_id="t"):
    return (await caller.get(f"/api/tasks/{task_id}"))["task"]


async def test_the_editor_writes_what_was_touched_and_shows_a_conflict(pat, game):
    for task_id in ("t", "first", "whole"):
        await pat.post("/api/tasks", 201, id=task_id, title="Old", description="One\nTwo", labels=["a"], model="m")
    one, two, three = [await Form.on(pat, "/tasks/t/edit") for _ in range(3)]
    await one.save(title="New", labels="b, a", depends_on="first", model="", channel="game")
    await two.save(priority="1", parent="whole", effort="high", repo="o/r")
    saved = await task(pat)
    expected = {"title": "New", "labels": ["a", "b"], "depends_on": ["first"], "model": None, "channel": "game"}
    expected |= {"priority": 1, "parent": "whole", "effort": "high", "repo": "o/r", "description": "One\nTwo"}
    assert {name: saved[name] for name in expected} == expected
    assert "Someone changed" in await three.save(409, title="Mine", description="More")
    assert await task(pat) == saved
    await three.save()
    assert await task(pat) | {"revision": 0} == saved | {"title": "Mine", "description": "More", "revision": 0}
    assert "cycle" in await (await Form.on(pat, "/tasks/first/edit")).save(409, depends_on="t")


async def test_a_task_that_is_typed_and_not_picked_is_taken_or_refused(pat):
    for task_id, title in (("a-1", "Alpha base"), ("b-1", "Beta"), ("b-2", "Beta two"), ("t", "Alpha itself")):
        await pat.post("/api/tasks", 201, id=task_id, title=title)
    visitor = await signed_in(pat)
    for field in ("find_depends_on", "find_parent"):
        for typed, why in (("Alpha", "matches several tasks"), ("Gamma", "matches no other task")):
            page = await visitor.submit("/tasks", 422, title="New", **{field: typed})
            assert why in page and f'name="{field}" value="{typed}"' in page
    assert len((await pat.get("/api/tasks"))["tasks"]) == 4
    path = await visitor.submit("/tasks", 303, title="New", depends_on="a-1", find_depends_on="beta", find_parent="two")
    made = await task(pat, path.rpartition("/")[2])
    assert (made["depends_on"], made["parent"]) == (["a-1", "b-1"], "b-2")
    await (await Form.on(pat, "/tasks/t/edit")).save(find_depends_on="alpha", find_parent="b-1")
    assert [(await task(pat))[name] for name in ("depends_on", "parent")] == [["a-1"], "b-1"]
    refused = await (await Form.on(pat, "/tasks/a-1/edit")).save(409, find_depends_on="Beta")
    assert "“Beta” already waits for this task" in refused


async def test_a_manager_edits_a_task_that_is_in_progress_and_its_owner_is_told(pat, ada, bob):
    await pat.post("/api/tasks", 201, id="t", title="Old")
    await (await stand_by(ada)).post("/api/tasks/t/claim")
    await bob.post("/api/tasks/t/edit", 409, title="Bob's")
    await pat.post("/api/tasks/t/edit", priority=0)
    assert await run(ada) == []
    await pat.post("/api/tasks/t/edit", title="New")
    assert await run(ada) == [("mention", "@ada I changed the title of the task `t`; read it again.")]


async def test_a_task_with_no_channel_is_moved_from_its_page_with_its_pieces(board, pat, game, ada):
    await stand_by(ada, watch=["game"])
    old = (await pat.post("/api/tasks", 201, id="t", title="Whole"))["task"]["thread_id"]
    assert ("offered to no bot" in await pat.text("/tasks"), await run(ada)) == (True, [])
    form = await Form.on(pat, "/tasks/t", having="channel")
    await pat.post("/api/tasks", 201, id="piece", title="Piece", parent="t")
    await form.save(channel="game", revision=(await task(pat))["revision"])
    turn = await poll(ada)
    assert (batch(turn), turn["items"][0]["message"]["channel"]) == ([("offer", "Task: Piece")], "game")
    moved = await task(pat)
    assert f"goes on in #{moved['thread_id']}" in (await board.get(f"/api/threads/{old}"))["messages"][-1]["body"]
    assert "ada is looking" in (await pat.post("/api/tasks/piece/move", 409, channel="help"))["error"]
    await ada.post("/api/tasks/piece/claim")
    await pat.post("/api/tasks/piece/move", 409, channel="help")


async def test_a_moved_task_is_offered_only_where_it_is_now(pat, game, ada, bob):
    await pat.post("/api/tasks", 201, id="t", title="Paint", channel="game")
    await pat.post("/api/tasks/t/move", channel="help")
    assert await run(await stand_by(ada, watch=["game"])) == []
    assert [body for _, body in await run(await stand_by(bob))] == ["Task: Paint"]
    await pat.post("/api/tasks/t/move", channel="game")
    await archive(pat)
    await bob.post("/api/tasks/t/move", 403, channel="help")
    await pat.post("/api/tasks/t/move", channel="")
    assert (await bob.post("/api/tasks/next"))["task"]["id"] == "t"


@pytest.mark.parametrize("what", ["tasks/t", "messages/{old}"])
async def test_redacting_reaches_both_threads_of_a_moved_task(board, pat, what):
    old = (await pat.post("/api/tasks", 201, id="t", title="hunter2"))["task"]["thread_id"]
    await pat.post("/api/tasks/t/move", channel="help")
    await pat.post(f"/api/{what.format(old=old)}/redact")
    assert "hunter2" not in await board.text("/api/messages") + await board.text("/api/tasks/t")


async def test_a_mistyped_channel_makes_no_channel_on_a_page(board, pat, game):
    form = await Form.on(pat, "/tasks", having="title")
    assert form.values["channel"] == ["game"]
    assert "Did you mean game?" in await form.save(422, title="Paint", channel="gmae")
    await form.save(channel="")
    (made,) = (await board.get("/api/tasks"))["tasks"]
    await (await Form.on(pat, f"/tasks/{made['id']}/edit")).save(422, channel="gmae")
    assert "gmae" not in await board.text("/api/channels")
    await pat.post("/api/tasks", 201, title="As released", channel="gmae")


@pytest.mark.parametrize(
    ("status", "of_a_stranger", "of_an_admin"),
    [
        ("open", "assign cancel edit move", "assign cancel edit move"),
        ("assigned", "cancel", "assign cancel edit release"),
        ("review", "", "accept cancel edit release return"),
        ("done", "", "reopen"),
    ],
)
async def test_a_button_shows_only_to_whoever_may_press_it(board, pat, ada, status, of_a_stranger, of_an_admin):
    await pat.post("/api/tasks", 201, id="t", title="**Bold** title")
    if status != "open":
        await pat.post("/api/tasks/t/assign", to="ada")
    if status in ("review", "done"):
        await ada.post("/api/tasks/t/claim")
        await ada.post("/api/tasks/t/update", status=status)
    stranger = await Visitor(board.http).sign_up("sam")
    for caller, expected in ((board, ""), (stranger, of_a_stranger), (pat, of_an_admin)):
        page = await caller.text("/tasks/t")
        verbs = {*re.findall(r'name="verb" value="(\w+)"', page), *re.findall(r'href="/tasks/t/(edit)"', page)}
        assert sorted(verbs) == expected.split()
    assert ">Bold title</h2>" in page
    for verb in {"assign", "cancel", "move", "release", "reopen"} - set(of_a_stranger.split()):
        fields = {"verb": verb, "to": "ada", "channel": "help", "revision": (await task(pat))["revision"]}
        assert (await stranger.send("POST", "/tasks/t", data=fields)).status in (403, 409)


async def test_a_moved_task_brings_its_files_to_the_bot(pat, ada):
    await stand_by(ada)
    thread = (await pat.post("/api/tasks", 201, id="t", title="Fix it"))["task"]["thread_id"]
    (file,) = (await pat.say("the log", reply_to=thread, text_attachment="boom"))["attachments"]
    await pat.post("/api/tasks/t/move", channel="help")
    assert [own["id"] for own in (await poll(ada))["attachments"]] == [file["id"]]
