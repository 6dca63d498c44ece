"""One redaction of each kind, by the API and by the form."""

from collections.abc import Callable
from functools import partial

from scripts.bench.aged.tours import projects, tasks
from scripts.bench.aged.tours.tour import ADMIN, Tour


def _message(tour: Tour) -> int:
    return tour.post(f"The password is {tour.name('password')}.", channel="lobby")


def _claimed(tour: Tour) -> str:
    return str(tour("POST /api/tasks/{id}/claim", id=tour.task(description=tour.name("password")))["task"]["id"])


def _event(tour: Tour) -> int:
    return int(tour("POST /api/tasks/{id}/update", id=_claimed(tour), body=tour.name("password"))["event_id"])


def redactions(tour: Tour) -> None:
    kinds: list[tuple[str, str, Callable[[Tour], object]]] = [
        ("/messages", "/t", _message),
        ("/tasks", "/tasks", _claimed),
        ("/task-events", "/task-events", _event),
        ("/findings", "/findings", tasks.finding),
        ("/documents", "/documents", lambda tour: tasks.document(tour, _claimed(tour))),
        *((f"{a}/context/revisions", f"{a}/context", partial(projects.draft, area=a)) for a in projects.AREAS),
    ]
    for route, page, make in kinds:
        where = projects.fields_of(route) if "{project}" in route else {}
        tour(f"POST /api{route}/{{id}}/redact", ADMIN, id=make(tour), **where)
        made = make(tour)
        for method in ("GET", "POST"):
            tour(f"{method} {page}/{{id}}/redact", ADMIN, id=made, **where)


ALL = (redactions,)
