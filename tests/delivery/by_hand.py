"""Launchers that are driven by hand, in the project `game`, on the task `t`."""

from tests.projects.support import P, finish, poll, stand_by

HEAD, LATER, MERGED = "a" * 40, "b" * 40, "c" * 40
FILES = [{"path": "a.py", "added": 1, "removed": 1, "patch": "@@ -1 +1 @@\n-old\n+new"}]


async def configure(manager, expect=200, **delivery):
    return await manager.call("PATCH", P, {"delivery": delivery}, expect=expect)


async def start(bot):
    return await stand_by(bot, pool=True, watch=["all"], steps=True, session_scope="work")


async def report(bot, turn, **found):
    found = {"thread_id": turn["workspace"]["thread_id"], "head": HEAD, "is_pushed": True} | found
    await finish(bot, turn, workspace=found)


async def step(bot, kind, result, **found):
    turn = await poll(bot)
    assert turn["workspace"]["step"] == kind
    await report(bot, turn, result=result, **found)


async def standing(caller):
    task = (await caller.get("/api/tasks/t"))["task"]
    return task["status"], task["change"]["stage"]


async def queue(caller):
    return [item["kind"] for item in (await caller.get("/api/attention"))["items"]]
