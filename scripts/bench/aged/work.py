"""The tasks of an aged board: those that were done over the year, and those that are under way at its end."""

from typing import Any

from botboard.core.clock import DAY
from botboard.store.base import Actor
from botboard.store.delivery import results, reviews
from botboard.store.routines import jobs
from botboard.store.routines import records as routines
from botboard.store.tasks import details, documents, lifecycle, plans, reservations
from botboard.store.tasks.model import Task
from botboard.store.wakes import batches
from botboard.store.wakes.turns import Turn
from scripts.bench.aged import runs, talk
from scripts.bench.aged.world import World

TTL = 30 * DAY
SUBTASKS = 4
LABELS = ("common", "bug", "feature", "chore", "docs")
PATCH = "@@ -1,2 +1,3 @@\n def retry():\n-    pass\n+    sleep(1)\n+    send()\n"


def create(world: World, project: str, creator: Actor | None = None, **given: Any) -> Task:
    """With no project, it has no channel and is offered to no bot."""
    number = world.db.value("SELECT coalesce(max(number), 0) + 1 FROM tasks")
    described = {
        "title": world.prose.words(6),
        "description": world.prose.message(),
        "labels": [world.pick(LABELS)],
        "repo": f"acme/{project or world.pick(world.projects)}",
        "priority": world.chance.randrange(5),
    }
    creator = creator or world.pick(world.agents)
    return details.create(world.act(creator), f"task-{number}", project, described | given).task


def take(world: World, agent: Actor, task: Task) -> Task:
    return lifecycle.claim(world.act(agent), task.id, None, TTL).task


def _finish(world: World, agent: Actor, task: Task) -> None:
    lifecycle.update(world.act(agent), task.id, None, "done", world.prose.words(15))


def _begin(world: World, bot: Actor, why: batches.Why, task: Task) -> Turn:
    return runs.begin(world, bot, why, task.thread_id or 0, task.channel or "")


def do_task(world: World) -> None:
    """By an agent. One in ten is called off."""
    creator, agent = world.pick(world.agents), world.pick(world.agents)
    task = create(world, world.pick(world.plain) if world.chance.random() < 0.5 else "", creator)
    if world.chance.random() < 0.1:
        lifecycle.cancel(world.act(creator), task.id, None, "No longer needed.", with_children=False)
    else:
        _finish(world, agent, take(world, agent, task))


def do_task_with_document(world: World) -> None:
    agent = world.pick(world.agents)
    task = take(world, agent, create(world, ""))
    html = f"<!doctype html><title>Design</title><p>{world.prose.words(600)}"
    documents.push(world.act(agent), task.id, documents.prepare(html, "archify", "Design", "", "", ""))
    _finish(world, agent, task)


def do_plan(world: World) -> None:
    """Each subtask waits for the one before."""
    planner = world.pick(world.agents)
    parent = take(world, planner, create(world, world.pick(world.plain)))
    ids = [f"{parent.id}-{number}" for number in range(SUBTASKS)]
    children = [
        {"id": own, "title": world.prose.words(6), "depends_on": ids[:number][-1:]} for number, own in enumerate(ids)
    ]
    for subtask in plans.plan(world.act(planner), parent.id, children):
        agent = world.pick(world.agents)
        _finish(world, agent, take(world, agent, subtask))
    _finish(world, planner, parent)


def start_by_bot(world: World, bot: Actor, task: Task) -> Turn:
    turn = _begin(world, bot, "offer", task)
    take(world, bot, task)
    return turn


def do_task_by_bot(world: World) -> None:
    bot, task = world.pick(world.bots), create(world, world.pick(world.plain))
    turn = start_by_bot(world, bot, task)
    _finish(world, bot, task)
    runs.end(world, bot, turn)


def do_job(world: World) -> None:
    routine, bot = routines.get(world.db, world.pick(world.routines)), world.pick(world.bots)
    jobs.fire(world.db, routine, world.prose.words(20), None, [], world.now)
    job = jobs.open_job(world.db, routine)
    assert job
    turn = runs.begin(world, bot, "offer", job.thread_id, routine.definition["channel"])
    talk.say(world, bot, job.thread_id, meta={"done": True})
    runs.end(world, bot, turn)


def submit_change(world: World, bot: Actor, project: str) -> tuple[Task, str]:
    """Built and checked. Also gives its head."""
    task, head = create(world, project), world.chance.randbytes(20).hex()
    turn = start_by_bot(world, bot, task)
    lifecycle.submit(world.act(bot), task.id, None, world.prose.words(30))
    _report(world, bot, turn, head)
    files = [{"path": f"src/part_{n}.py", "added": 2, "removed": 1, "patch": PATCH, "summary": ""} for n in range(3)]
    _report(world, bot, _begin(world, bot, "check", task), head, result="passed", files=files, log="41 passed")
    return task, head


def deliver_change(world: World) -> None:
    author = world.pick(world.bots)
    reviewer = world.other_than(author, world.bots)
    task, head = submit_change(world, author, world.pick(world.delivering))
    turn = _begin(world, reviewer, "review", task)
    comment = reviews.Comment("src/part_0.py", 2, world.prose.words(10))
    reviews.decide(world.act(reviewer), task.id, "accept", world.prose.words(20), head, [comment])
    runs.end(world, reviewer, turn)
    merged = world.chance.randbytes(20).hex()
    _report(world, author, _begin(world, author, "merge", task), head, result="merged", merged_commit=merged)


def _report(world: World, bot: Actor, turn: Turn, head: str, **found: Any) -> None:
    results.record(world.act(bot), turn.id, results.Found(turn.message_id, head, True, **found), is_ok=True)
    runs.end(world, bot, turn)


def leave_under_way(world: World, number: int) -> None:
    """In progress with its files reserved, blocked, in review, or open and waiting for the first."""
    agent = world.agents[number % len(world.agents)]
    task = take(world, agent, create(world, world.pick(world.plain)))
    match number % 4:
        case 0:
            reservations.reserve(world.act(agent), task.repo or "", [f"src/{task.id}/**"], task.id, TTL, "")
            create(world, task.channel or "", depends_on=[task.id])
        case 1:
            lifecycle.update(world.act(agent), task.id, None, "blocked", world.prose.words(10))
        case 2:
            lifecycle.submit(world.act(agent), task.id, None, world.prose.words(10))
        case _:
            create(world, "")


def leave_task_waiting(world: World) -> None:
    """In a project that is paused, or for a harness that no bot has."""
    if world.chance.random() < 0.5:
        create(world, world.pick(world.paused))
    else:
        create(world, world.pick(world.plain), model="gemini:large")


def leave_thread_waiting(world: World) -> None:
    talk.say(world, world.pick(world.agents), world.pick(world.paused))
