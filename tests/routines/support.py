"""Routines, and a runner that is driven by hand."""

R = "/api/routines/1"
DEFINITION = {"name": "triage", "channel": "jobs", "check": "echo checking", "prompt": "Look at these."}


def store(editor, expect=201, **fields):
    return editor.post("/api/routines", expect, **DEFINITION | fields)


async def approved_runner(board, admin, handle="runner"):
    runner = await board.join(handle, kind="cron")
    await runner.call("PUT", "/api/routine-runners", {"host": "box"})
    await admin.post(f"/api/routine-runners/{handle}/approve")
    return runner


async def due(runner, **fields):
    return (await runner.post("/api/routine-runners/next", **{"instance": "i", "room": 9} | fields))["checks"]


async def find(runner, **result):
    """Report this for the one check that is due, and return the routine."""
    (check,) = await due(runner)
    return await runner.post(f"/api/routines/{check['routine']}/report", run=check["run"], **result)
