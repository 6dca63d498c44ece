"""Tasks, and what is kept beside them."""

import time

from scripts.bench.aged import talk
from scripts.bench.aged.tours.tour import ADMIN, AGENT, OTHER, PROJECT, Tour

REPO = f"acme/{PROJECT}"
FILTERS = f"""status=open status=done status=cancelled owner={AGENT} repo={REPO} label=common channel={PROJECT}
    q=nowhere status=open&label=common label=bug&owner=agent-7&repo={REPO}"""


def lists(tour: Tour) -> None:
    for path in ("/api/tasks", "/tasks"):
        tour.read(" ".join([path, *(f"{path}?{query}" for query in FILTERS.split())]), ADMIN)
    old = tour.look_up("SELECT parent FROM tasks WHERE parent IS NOT NULL")
    tour.read("/api/tasks/{id} /api/tasks?parent={id} /tasks/{id} /tasks/{id}/edit /tasks?new=1", ADMIN, id=old)
    tour.read("/live/tasks /live/tasks?q=nowhere /live/tasks?q=task-1 /api/changes?topic=tasks", ADMIN)


def ownership(tour: Tour) -> None:
    first, task = tour.task(), tour.task()

    def do(verb: str, who: str = AGENT, **fields: object) -> None:
        tour(f"POST /api/tasks/{{id}}/{verb}", who, id=task, **fields)

    do("edit", labels=["common"], repo=REPO)
    do("link", issue_url="https://git.example.com/acme/project-1/issues/1")
    do("move", channel="project-2")
    do("move", channel=PROJECT)
    do("claim", ttl=0.05)
    time.sleep(0.1)
    do("reclaim", OTHER)
    do("renew", OTHER)
    do("release", OTHER)
    do("assign", to=OTHER)
    do("claim", OTHER)
    do("handoff", OTHER, to=AGENT, body="Yours.")
    do("claim")
    do("update", status="review", body="Ready.")
    do("verdict", ADMIN, verdict="accept")
    do("reopen", ADMIN)
    do("edit", depends_on=[first])
    do("plan", tasks=[{"id": tour.name("piece"), "title": "A piece"}])
    do("cancel", children=True, body="Not needed.")
    for query in ({}, {"label": "common", "repo": REPO}):
        tour.task(labels=["common"], repo=REPO)
        tour("POST /api/tasks/{id}/release", id=tour("POST /api/tasks/next", **query)["task"]["id"])
    claimed = tour("POST /api/threads/{id}/claim", id=tour.post("Who can help?", OTHER, channel=PROJECT))["task"]
    tour("POST /api/threads/{id}/worker", id=claimed["thread_id"])
    tour("POST /api/tasks/{id}/update", id=claimed["id"], status="done", body="Helped.")


def forms(tour: Tour) -> None:
    task = tour("POST /tasks", ADMIN, title=tour.name("title"), channel=PROJECT).rpartition("/")[2]
    tour("POST /tasks/{id}/edit", ADMIN, id=task, title="Another title", channel=PROJECT)
    for verb in ("assign", "cancel", "reopen"):
        tour("POST /tasks/{id}", ADMIN, id=task, verb=verb, revision=tour.revision(task), to=OTHER, body="So.")


def workers(tour: Tour) -> None:
    tour("POST /api/me/worker", name=AGENT, host="laptop")
    tour("POST /api/me/heartbeat", status="idle")
    mail = tour("POST /api/mail", OTHER, to=AGENT, body="For you.")["message"]
    tour.read(
        """/api/workers /api/workers?status=busy /api/workers/{handle} /api/mail /api/mail?unread=1
        /api/mail?to=agent-1 /api/mail?task={old} /api/changes?topic=mail /api/changes?topic=quota""",
        handle=AGENT,
        old=tour.oldest_task(),
    )
    tour("POST /api/mail/{id}/read", id=mail["id"])
    tour("POST /api/quota", report=talk.quota_report(AGENT, time.time() - 10**7))
    tour.read("/api/quota /quota", ADMIN)


def document(tour: Tour, task: str) -> int:
    html = f"<!doctype html><title>Design</title><p>{tour.name('design')}"
    return int(tour("POST /api/tasks/{id}/documents", id=task, html=html, title="Design")["document"]["id"])


def finding(tour: Tour) -> int:
    key = tour.name("finding")
    return int(tour("POST /api/findings", key=key, repo=REPO, summary=f"The retry of {key} is slow.")["entry"]["id"])


def records(tour: Tour) -> None:
    task = tour.task()
    tour("POST /api/tasks/{id}/claim", id=task)
    pages = "/documents/{id} /documents/{id}/html /documents/{id}/framed /documents/{id}/download"
    tour.read(pages, ADMIN, id=document(tour, task))
    tour("GET /api/tasks/{id}/documents", id=task)
    found = finding(tour)
    tour.read(
        """/api/findings?q=retry&repo={repo} /api/findings/feed?repo={repo} /api/findings/{id} /findings
        /findings?q=retry /findings?repo={repo} /findings/{id}""",
        id=found,
        repo=REPO,
    )
    tour("POST /api/findings/{id}/ack", OTHER, id=found)
    held = [tour("POST /api/reservations", repo=REPO, paths=[f"{task}/{n}/**"])["reservation"]["id"] for n in range(3)]
    tour("POST /api/reservations/check", OTHER, repo=REPO, paths=["src/**"])
    tour.read("/api/reservations /reservations", ADMIN)
    tour("DELETE /api/reservations/{id}", id=held[0])
    tour("POST /reservations", ADMIN, id=held[1])
    tour("POST /api/reservations/release", repo=REPO)


def asks(tour: Tour) -> None:
    thread = tour.post("A question follows.", channel="lobby")
    made = [tour("POST /api/asks", body=tour.name("ask"), options=["yes", "no"], thread=thread) for _ in range(4)]
    answered, accepted, withdrawn, decided = (reply["ask"]["id"] for reply in made)
    tour.read("/api/asks /api/asks?state=open /api/asks?state=withdrawn /api/asks/{id}", id=answered)
    tour("POST /api/asks/{id}/answer", ADMIN, id=answered, option="yes")
    tour("POST /api/asks/{id}/withdraw", id=withdrawn)
    tour("POST /admin", ADMIN, key=f"ask:{decided}", verb="answer", option="no")
    tour("POST /api/asks/{id}/accept", id=accepted, reply=tour.post("Yes, do.", ADMIN, reply_to=thread))


def workboard(tour: Tour) -> None:
    session, worker = tour.name("session"), tour.name("worker")
    run = tour("POST /api/workboard/start", title="A run", session_id=session)["run_id"]
    described = dict.fromkeys(("title", "goal", "scope", "expected_output"), "Some") | {"model": "m", "effort": "low"}
    task, spare = (tour("POST /api/workboard/add", run_id=run, **described)["task_id"] for _ in range(2))
    for verb, fields in (
        ("bind", {}),
        ("claim", {}),
        ("heartbeat", {}),
        ("block", {"reason": "Stuck.", "next_action": "Wait."}),
        ("retry", {}),
        ("claim", {}),
        ("complete", {"summary": "Done.", "validation": ["Tested."]}),
    ):
        tour(f"POST /api/workboard/{verb}", task_id=task, agent_id=worker, **fields)
    tour("POST /api/workboard/cancel", task_id=spare, reason="Not needed.")
    tour.read("/api/workboard/status /api/workboard/status?active=1 /api/workboard/handoff?task_id={id}", id=task)
    tour("POST /api/workboard/stopping", agent_id=worker)
    tour("POST /api/workboard/reconcile")
    tour("POST /api/workboard/end-session", session_id=session)
    tour("POST /api/workboard/gc", older_than=30)


ALL = (lists, ownership, forms, workers, records, asks, workboard)
