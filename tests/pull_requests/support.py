from tests.delivery.by_hand import HEAD, report, step
from tests.projects.support import poll

URL = "https://github.com/o/game/pull/1"


async def submit(bot, head=HEAD, body="Mended, for @ada; fixes #3."):
    turn = await poll(bot)
    await bot.post("/api/tasks/t/submit", body=body)
    await report(bot, turn, head=head)
    await step(bot, "check", "passed", head=head)


async def add(pat):
    await pat.post(
        "/api/tasks", 201, id="t", title="Mend it", channel="game", issue_url=URL.replace("pull/1", "issues/9")
    )


def check_run(conclusion="success", name="test"):
    return {"name": name, "status": "completed" if conclusion else "queued", "conclusion": conclusion}


def review(number, login, state, head=HEAD, body=""):
    return {"id": number, "user": {"login": login}, "state": state, "commit_id": head, "body": body}


async def shown(caller):
    return (await caller.get("/api/tasks/t/pull-request"))["pull_request"]


async def advice(caller):
    return [(item["kind"], item["advice"]) for item in (await caller.get("/api/attention"))["items"]]
