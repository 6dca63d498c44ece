"""Bots' turns, the changes that they deliver, and the brakes on them."""

from typing import Any

from scripts.bench.aged import work
from scripts.bench.aged.tours.tour import ADMIN, BOT, DELIVERING, OTHER, PROJECT, Refused, Tour
from scripts.bench.aged.world import LAUNCHER

SECOND_BOT, AUTHOR = "bot-1", "bot-2"
# With a limit of twelve turns.
MOST_TURNS_TO_A_LOOP = 20


def _stand_by(tour: Tour, bot: str, **profile: object) -> None:
    tour("PUT /api/me/standby", bot, launcher=LAUNCHER, harness="claude", **profile)
    while turn := _next(tour, bot):
        _finish(tour, bot, turn["id"])


def _next(tour: Tour, bot: str) -> Any:
    return tour("POST /api/turns/next", bot, launcher=LAUNCHER)["turn"]


def _finish(tour: Tour, bot: str, turn: int, outcome: str = "ok", **report: object) -> None:
    tour("POST /api/turns/{id}/finish", bot, id=turn, outcome=outcome, input_tokens=1000, cost_usd=0.01, **report)


def _call(tour: Tour, bot: str) -> tuple[int, int]:
    """The message, and the turn that it starts."""
    message = tour.post(f"Please look, @{bot}.", ADMIN, channel=PROJECT)
    return message, _next(tour, bot)["id"]


def turns(tour: Tour) -> None:
    channel = tour("POST /api/channels", slug=tour.name("channel"))["channel"]["slug"]
    _stand_by(tour, BOT, watch=[channel])
    for stop, retry in (("/api/turns", "/api/messages"), ("/turns", "/t")):
        message, turn = _call(tour, BOT)
        tour("POST /api/turns/{id}/heartbeat", BOT, id=turn)
        tour("POST /api/turns/{id}/events", BOT, id=turn, number=1, events=[{"kind": "text", "text": "Looking."}])
        tour.read("/api/turns/{id} /api/turns/{id}/events /turns/{id} /live/turns/{id}", ADMIN, id=turn)
        tour(f"POST {stop}/{{id}}/stop", ADMIN, id=turn)
        _finish(tour, BOT, turn, "killed")
        tour(f"POST {retry}/{{id}}/retry", ADMIN, id=message)
        tour("POST /api/messages/{id}/dismiss", ADMIN, id=message)
    offered = tour.post("Who can help?", ADMIN, channel=channel)
    turn = _next(tour, BOT)["id"]
    tour("POST /api/threads/{id}/pass", BOT, id=offered)
    _finish(tour, BOT, turn)
    tour("POST /api/messages/{id}/dismiss", ADMIN, id=offered)
    for path in ("/api/turns", "/turns"):
        queries = ("", f"?bot={BOT}", f"?project={PROJECT}", "?task={old}", "?thread={id}", "?bot=bot-7&project=admin")
        tour.read(" ".join(path + query for query in queries), ADMIN, id=offered, old=tour.oldest_task())
    tour("GET /api/standbys")
    tour("DELETE /api/me/standby", BOT, launcher=LAUNCHER)


def changes(tour: Tour) -> None:
    delivery = {"mode": "merge", "review": "human", "check": "make test", "max_rounds": 3}
    tour("POST /projects/{project}/delivery", ADMIN, project=DELIVERING, **delivery)
    _stand_by(tour, AUTHOR, pool=True, watch=[DELIVERING], session_scope="work", steps=True)
    task = tour.task(channel=DELIVERING)
    thread = tour("GET /api/tasks/{id}", id=task)["task"]["thread_id"]
    files = [{"path": "src/retry.py", "added": 2, "removed": 1, "patch": work.PATCH}]
    for verdict in ("return", "approve"):
        turn, head = _next(tour, AUTHOR)["id"], tour.name("head").encode().hex().ljust(40, "0")
        found = {"thread_id": thread, "head": head, "is_pushed": True}
        if verdict == "return":
            tour("POST /api/tasks/{id}/claim", AUTHOR, id=task)
        tour("POST /api/tasks/{id}/submit", AUTHOR, id=task, body="Made.")
        _finish(tour, AUTHOR, turn, workspace=found)
        _finish(tour, AUTHOR, _next(tour, AUTHOR)["id"], workspace=found | {"result": "passed", "files": files})
        tour.read("/api/tasks/{id}/change /api/tasks/{id}/diff", id=task)
        tour("GET /tasks/{id} (with a change)", ADMIN, id=task)
        tour("POST /api/tasks/{id}/retry", ADMIN, id=task)
        tour("POST /tasks/{id}/review", ADMIN, id=task, verb="retry")
        tour(f"POST /api/tasks/{{id}}/{verdict}", ADMIN, id=task, head=head, body="Read.")
    _finish(tour, AUTHOR, _next(tour, AUTHOR)["id"], workspace=found | {"result": "merged", "merged_commit": head})


def brakes(tour: Tour) -> None:
    for switch in ("pause", "resume"):
        tour(f"POST /api/{switch}", ADMIN, scope="fleet")
    for switch in ("pause", "resume"):
        tour(f"POST /{switch}", ADMIN, target=f"project:{PROJECT}")
    _stand_by(tour, BOT)
    _finish(tour, BOT, _call(tour, BOT)[1])
    budget = {"scope": "fleet", "period": "day"}
    tour("PUT /api/budgets", ADMIN, turns=1, **budget)
    tour("GET /api/brakes")
    tour("POST /api/budgets/lift", ADMIN, **budget)
    tour("DELETE /api/budgets", ADMIN, **budget)
    tour("POST /usage/budgets", ADMIN, verb="set", target="bot:*", period="day", turns=1000, cost_usd=1000)


def loop(tour: Tour) -> None:
    speaker, hearer = BOT, SECOND_BOT
    for bot in (speaker, hearer):
        _stand_by(tour, bot)
    thread = tour.post(f"Begin, @{speaker}.", OTHER, channel=PROJECT)
    for _ in range(MOST_TURNS_TO_A_LOOP):
        if not (turn := _next(tour, speaker)):
            tour("POST /api/loops/{id}/resume", ADMIN, id=tour("GET /api/brakes")["loops"][0]["id"], drop_held=True)
            return
        tour.post(f"And you, @{hearer}?", speaker, reply_to=thread)
        _finish(tour, speaker, turn["id"])
        speaker, hearer = hearer, speaker
    raise Refused("Two bots that answer each other were not stopped.")


ALL = (turns, changes, brakes, loop)
