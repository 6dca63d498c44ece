"""A task has one owner however many race for it, and a handoff is whole or absent however the board dies."""

import asyncio
import json
import signal
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack

import aiohttp
import pytest

from botboard.cli.workboard.main import main as workboard
from tests.support.api import Caller, eventually
from tests.support.process import environment

RACERS, ROUNDS = 50, 100


@pytest.fixture
async def racers(server):
    async with aiohttp.ClientSession(server.url, connector=aiohttp.TCPConnector(limit=0)) as http:
        yield [await Caller(http).join(f"racer-{number}") for number in range(RACERS)]


@pytest.mark.slow
async def test_racing_claims_over_http(racers):
    async def attempt(racer, path):
        response = await racer.send("POST", path)
        return response.status, await response.json()

    for number in range(ROUNDS):
        if number % 2:
            path = f"/api/threads/{(await racers[0].say('Who takes this?'))['id']}/claim"
        else:
            path = f"/api/tasks/{(await racers[0].post('/api/tasks', 201, title='Race'))['task']['id']}/claim"
        replies = await asyncio.gather(*(attempt(racer, path) for racer in racers))
        assert Counter(status for status, _ in replies) == {200: 1, 409: RACERS - 1}
        (winner,) = (body["task"]["assignee_id"] for status, body in replies if status == 200)
        assert all(f"owned by {winner}," in body["error"] for status, body in replies if status == 409)


async def test_racing_through_next(racers):
    won = []

    async def keep_taking(racer):
        while True:
            if task := (await racer.post("/api/tasks/next?wait=30"))["task"]:
                won.append((task["id"], racer.handle))

    waiting = [asyncio.create_task(keep_taking(racer)) for racer in racers]
    for number in range(ROUNDS):
        await racers[0].post("/api/tasks", 201, id=f"t{number:03}", title="Race")
        await eventually(lambda number=number: len(won) > number)
    stored, page = [], {"next_cursor": ""}
    while page["next_cursor"] is not None:
        page = await racers[0].get("/api/tasks", cursor=page["next_cursor"])
        stored += page["tasks"]
    for racer in waiting:
        racer.cancel()
    assert sorted(won) == sorted((task["id"], task["assignee_id"]) for task in stored)
    assert [task["revision"] for task in stored] == [2] * ROUNDS


# Runs the whole command for each line, opening the file anew: starting 5,000 interpreters would take minutes.
RACER = """
import sys
from botboard.cli.workboard.main import main
sys.stderr = sys.stdout
for line in sys.stdin:
    main(line.split())
    sys.stdout.flush()
"""


@pytest.mark.slow
def test_racing_workboard_processes_on_one_file(home):
    db = f"--db={home}/new/board.sqlite3"
    contract = [f"--{name}=x" for name in ("title", "goal", "scope", "expected-output", "model", "effort")]
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        processes = [
            stack.enter_context(subprocess.Popen([sys.executable, "-c", RACER], env=environment(home), **pipes))
            for _ in range(RACERS)
        ]

        def race(command):
            for number, process in enumerate(processes):
                process.stdin.write(f"{db} --json {command.format(number)}\n")
            return [process.stdout.readline() for process in processes]

        assert [json.loads(line)["run_id"] for line in race("run start --title=x --run-id={}")] == list(
            map(str, range(RACERS))
        )
        for number in range(ROUNDS):
            assert workboard([db, "task", "add", "--run-id=0", f"--task-id=t{number}", *contract]) == 0
            lines = race(f"task claim --task-id=t{number} --agent-id=racer-{{}}")
            (winner,) = (json.loads(line)["agent_id"] for line in lines if line.startswith("{"))
            assert sum(f"belongs to '{winner}'" in line for line in lines) == RACERS - 1


@pytest.mark.slow
async def test_kill_9_in_mid_handoff_leaves_all_of_it_or_none(server, racers):
    pairs = [(f"t{number}", racers[2 * number], racers[2 * number + 1]) for number in range(10)]
    acknowledged = Counter()
    for task_id, first, _ in pairs:
        await first.post("/api/tasks", 201, id=task_id, title="Hot potato")

    async def pass_back_and_forth(task_id, *two):
        while True:
            task = (await two[0].get(f"/api/tasks/{task_id}", limit=1))["task"]
            holder, other = two if task["assignee_id"] != two[1].handle else reversed(two)
            if task["status"] != "in_progress":
                await holder.post(f"/api/tasks/{task_id}/claim")
            await holder.post(f"/api/tasks/{task_id}/handoff", to=other.handle, body="yours")
            acknowledged[task_id] += 1

    for goal in (20, 45, 75, 110):
        load = asyncio.gather(*(pass_back_and_forth(*pair) for pair in pairs), return_exceptions=True)
        await eventually(lambda goal=goal: acknowledged.total() >= goal)
        server.stop(signal.SIGKILL)
        assert all(isinstance(error, aiohttp.ClientError) for error in await load)
        server.start()
        for task_id, first, _ in pairs:
            events, shown = [], {"next_cursor": ""}
            while shown["next_cursor"] is not None:
                shown = await first.get(f"/api/tasks/{task_id}", cursor=shown["next_cursor"])
                events += shown["events"]
            told = [message["recipient_id"] for message in (await first.get("/api/mail", task=task_id))["messages"]]
            assert [event["data"]["after"]["assignee_id"] for event in events if event["kind"] == "handoff"] == told
            assert len(told) >= acknowledged[task_id]
            assert events[-1]["data"]["after"].items() <= shown["task"].items()
