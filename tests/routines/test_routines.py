"""Schedules, jobs and runners, on the board."""

from datetime import datetime

import pytest

from botboard.core.clock import DAY, MINUTE
from tests.projects.support import archive, finish, poll, run, stand_by
from tests.routines.support import R, approved_runner, due, find, store
from tests.support.api import bodies


@pytest.fixture
async def runner(board, pat):
    return await approved_runner(board, pat)


@pytest.fixture
async def job(pat, runner):
    await store(pat, skill="triage")
    await pat.post(f"{R}/enable")
    return (await find(runner, work=True, found="- issue 7, for @pat", watermark='{"n": 7}'))["open_job"]


@pytest.fixture
def wait(board, clock):
    async def advance(seconds):
        clock.advance(seconds)
        await board.runtime.scheduler.settle()

    return advance


async def resends(board, job):
    return [m["meta"]["resend"] for m in (await board.get(f"/api/threads/{job}"))["messages"] if "resend" in m["meta"]]


@pytest.mark.parametrize(
    "fields",
    [
        *({"name": "n" * 65}, {"check": " "}, {"prompt": ""}, {"channel": "dm-1"}, {"every": 0}, {"thread": 99}),
        *({"cron": "on Mondays"}, {"cron": "0 0 31 2 *"}, {"timezone": "../../etc"}, {"check": "ls #\u202e rm"}),
        *({"recipe": {"repo": "o/r"}}, {"recipe": {"repo": "o/r", "project": "admin"}}),
    ],
)
async def test_a_bad_field_is_named(board, pat, fields):
    assert next(iter(fields)) in (await store(pat, 422, **fields))["error"]
    assert (await board.get("/api/routines"))["routines"] == []


async def test_one_job_at_a_time_and_the_watermark_moves_when_it_is_done(board, pat, runner, job, ada, bob, wait):
    root = (await board.get(f"/api/messages/{job}"))["message"]
    assert (root["author"], root["mentions"], root["meta"]) == (
        "routines",
        [],
        {"routine": 1, "name": "triage", "skill": "triage"},
    )
    assert "Look at these." in root["body"] and root["body"].endswith("- issue 7, for @pat")
    await wait(4 * MINUTE)
    await pat.post(f"{R}/run", 409)
    await pat.say("done", reply_to=job, meta={"done": True})
    await ada.say("on it", reply_to=job)
    await bob.say("done", reply_to=job, meta={"done": True})
    assert (await due(runner), (await board.get(R))["watermark"]) == ([], None)
    await ada.say("done", reply_to=job, meta={"done": True})
    routine = await board.get(R)
    assert (routine["watermark"], routine["jobs"][0]["done_by"]) == ({"n": 7}, "ada")

    await pat.call("PATCH", R, {"prompt": "Another."})
    await pat.post(f"{R}/enable")
    assert [check["watermark"] for check in await due(runner)] == ['{"n": 7}']
    cursor = (await board.get("/api/stats"))["cursor"]
    assert (await find(runner, work=False, watermark="8"))["watermark"] == {"n": 7}
    assert (await due(runner), (await board.get("/api/stats"))["cursor"]) == ([], cursor)
    await pat.post(f"{R}/run")
    assert len(await due(runner)) == 1


@pytest.mark.parametrize(("status", "watermark"), [("done", '{"n": 7}'), ("cancelled", "")])
async def test_ending_the_task_ends_the_job(runner, job, ada, wait, status, watermark):
    task = (await ada.post(f"/api/threads/{job}/claim"))["task"]
    await ada.post(f"/api/tasks/{task['id']}/update", status=status)
    await wait(2 * MINUTE)
    assert [check["watermark"] for check in await due(runner)] == [watermark]


async def test_a_job_that_nobody_claims_is_sent_three_more_times_and_stops_the_routine(
    board, pat, runner, job, ada, wait
):
    await stand_by(ada, watch=["jobs"])
    for sent in range(4):
        assert (len(await run(ada)), await resends(board, job)) == (1, list(range(1, sent + 1)))
        await wait(5 * MINUTE - 1)
        assert await run(ada) == []
        await wait(1)
    routine = await board.get(R)
    assert (routine["state"], routine["watermark"], await run(ada), await due(runner)) == ("failed", None, [], [])
    assert "Nobody took this" in bodies(await board.get("/api/messages", channel="heads-up"))[0]
    assert "routine" in [alert["kind"] for alert in (await board.get("/api/status"))["attention"]]
    await pat.post(f"{R}/enable")
    assert len(await due(runner)) == 1


async def test_thirty_minutes_of_silence_start_again_with_each_word(board, job, ada, bob, wait):
    for _ in range(6):
        await ada.say("still at it", reply_to=job)
        await wait(29 * MINUTE)
    assert (await resends(board, job), (await board.get("/api/tasks"))["tasks"][0]["claim_expired"]) == ([], False)
    await wait(MINUTE)
    assert await resends(board, job) == [1]
    await bob.post(f"/api/threads/{job}/claim")


async def test_a_job_is_not_sent_again_while_a_run_on_it_is_alive(board, job, ada, wait):
    turn = await poll(await stand_by(ada, watch=["jobs"]))
    for _ in range(10):
        await wait(MINUTE)
        await ada.post(f"/api/turns/{turn['id']}/heartbeat")
    assert await resends(board, job) == []
    await finish(ada, turn)
    await wait(0)
    assert await resends(board, job) == [1]


async def test_a_test_fires_nothing_and_stores_what_it_found(board, pat, runner):
    await store(pat)
    await pat.post(f"{R}/test")
    routine = await find(runner, work=True, found="plenty", watermark="[1]")
    assert [routine["last_test"][key] for key in ("for", "version", "ok", "work", "found", "watermark")] == [
        1,
        1,
        True,
        True,
        "plenty",
        [1],
    ]
    assert (routine["test_pending"], routine["jobs"], routine["watermark"], await due(runner)) == (False, [], None, [])
    await pat.post(f"{R}/test")
    routine = await find(runner, failed="it exited with 1")
    assert (routine["state"], routine["last_test"]["error"]) == ("paused", "it exited with 1")


async def test_a_report_counts_once_and_only_for_the_run_that_is_out(board, pat, runner):
    await store(pat)
    await pat.post(f"{R}/enable")
    (lost,), (again,) = await due(runner), await due(runner, instance="restarted")
    assert await due(runner, instance="restarted", running=[again["run"]]) == []
    await runner.post("/api/routine-runners/next", 409, instance="i")
    for check in (lost, again, again):
        routine = await runner.post(f"{R}/report", run=check["run"], work=True)
    assert len(routine["jobs"]) == 1
    await pat.post(f"{R}/pause")
    await pat.post(f"{R}/enable")
    (overtaken,) = await due(runner, instance="restarted")
    await pat.call("PATCH", R, {"prompt": "Another."})
    routine = await runner.post(f"{R}/report", run=overtaken["run"], work=True)
    assert [job["status"] for job in routine["jobs"]] == ["cancelled"]


async def test_there_is_one_runner_and_it_needs_approval(board, pat, runner, clock):
    await pat.call("PUT", "/api/fleet/secrets/GH_TOKEN", {"value": "a-secret"})
    await store(pat)
    await pat.post(f"{R}/enable")
    second = await board.join("second", kind="cron")
    assert await second.call("PUT", "/api/routine-runners", {}) == {"approved": False}
    await second.post("/api/routine-runners/next", 403, instance="i")
    await pat.post("/api/routine-runners/second/approve")
    await due(runner)
    await second.post("/api/routine-runners/next", 409, instance="i")
    clock.advance(3 * MINUTE)
    assert [alert["kind"] for alert in (await board.get("/api/status"))["attention"]] == ["runner"]
    assert (await second.post("/api/routine-runners/next", instance="i"))["secrets"] == {"GH_TOKEN": "a-secret"}
    await runner.post("/api/routine-runners/next", 409, instance="i")


async def test_a_cron_schedule_keeps_its_hour_across_a_change_of_the_clocks(pat, runner, clock):
    clock.seconds = datetime.fromisoformat("2027-03-20T00:00:00+00:00").timestamp()
    await store(pat, cron="0 9 * * mon", timezone="Europe/Paris")
    assert (await pat.post(f"{R}/enable"))["next_run"] == "2027-03-22T08:00:00+00:00"
    assert await due(runner) == []
    clock.advance(3 * DAY)
    assert (await find(runner, retry="rate limit"))["state"] == "enabled"
    clock.advance(5 * MINUTE)
    assert (await find(runner, work=False))["next_run"] == "2027-03-29T07:00:00+00:00"


async def test_a_channel_that_was_archived_stops_the_routine(pat, game, runner):
    await store(pat, channel="game")
    await pat.post(f"{R}/enable")
    await archive(pat)
    assert "archived" in (await find(runner, work=True))["failure"]


async def test_the_status_says_when_there_is_no_admin_bot(board, pat):
    assert (await board.get("/api/status"))["routines"]["admin_bots"] == []
    assert "There is no admin bot" in await board.text("/routines")


async def test_jobs_that_keep_being_cancelled_stop_the_routine(board, runner, job, ada, wait):
    for _ in range(3):
        await wait(2 * MINUTE)
        routine = await board.get(R) if job else await find(runner, work=True)
        await ada.post(f"/api/tasks/{routine['jobs'][0]['task']}/update", status="cancelled")
        job = None
    await wait(0)
    assert "were cancelled" in (await board.get(R))["failure"]


async def test_deleting_a_routine_calls_off_its_job(board, pat, job, ada):
    await ada.say("on it", reply_to=job)
    await pat.call("DELETE", R)
    assert [task["status"] for task in (await board.get("/api/tasks"))["tasks"]] == ["cancelled"]


@pytest.mark.parametrize(("first", "kinds"), [("blocked", ["update"] * 3), ("expired", ["update"])])
async def test_done_in_a_reply_goes_through_the_tasks_own_verbs(board, job, ada, clock, first, kinds):
    task = (await ada.post(f"/api/threads/{job}/claim", ttl=1))["task"]["id"]
    if first == "blocked":
        await ada.post(f"/api/tasks/{task}/update", status="blocked", body="stuck")
    else:
        clock.advance(2)
    await ada.say("finished", reply_to=job, meta={"done": True})
    found = await board.get(f"/api/tasks/{task}")
    assert [event["kind"] for event in found["events"]] == ["create", "claim", *kinds]
    assert (found["task"]["status"], (await board.get(R))["jobs"][0]["done_by"]) == ("done", "ada")
