"""A project with a group, and standby bots that are driven by hand."""

import itertools

P = "/api/projects/game"
G = P + "/groups/art"

_launchers = itertools.count()


async def create_project(admin, slug="game", expect=201, **fields):
    reply = await admin.post("/api/projects", expect, **{"slug": slug, "name": "Game", "purpose": "A game."} | fields)
    return reply.get("project", reply)


async def create_group(manager, slug="art", expect=201, project="game", **fields):
    fields = {"slug": slug, "name": slug.title(), "purpose": "How it looks."} | fields
    reply = await manager.post(f"/api/projects/{project}/groups", expect, **fields)
    return reply.get("group", reply)


async def propose(caller, where=G, expect=200, **fields):
    defaults = {"base_revision": 0, "reason": "why", "body": "Hulls are grey.", "sources": ["#1"]}
    return await caller.post(f"{where}/context", expect, **defaults | fields)


async def approve_empty(manager, where=G):
    return await propose(manager, where, mode="empty", body="", sources=[])


async def archive(manager, where=P):
    return await manager.call("PATCH", where, {"archived": True, "archive_confirm": True})


async def dedicate(manager, *handles, project="game", expect=200, configured=True):
    path = f"/api/projects/{project}/bots"
    pool = {"configured": configured, "bots": handles, "base_revision": (await manager.get(path))["revision"]}
    return await manager.call("PUT", path, pool, expect=expect)


async def stand_by(bot, **profile):
    """Start a launcher for a caller."""
    bot.launcher = f"launcher-{next(_launchers)}"
    profile = {"launcher": bot.launcher, "host": "box", "harness": "claude", "watch": ["help"]} | profile
    await bot.call("PUT", "/api/me/standby", profile)
    return bot


async def poll(bot, wait=0, **fields):
    return (await bot.post("/api/turns/next", launcher=bot.launcher, wait=wait, **fields))["turn"]


async def finish(bot, turn, outcome="ok", **fields):
    return await bot.post(f"/api/turns/{turn['id']}/finish", outcome=outcome, **fields)


def batch(turn):
    return [(item["why"], item["message"]["body"]) for item in turn["items"]] if turn else []


async def run(bot, outcome="ok", **fields):
    """One poll, and if it gives a turn, a run that does nothing. Returns the batch."""
    if turn := await poll(bot, **fields):
        await finish(bot, turn, outcome)
    return batch(turn)
