"""What needs a person, with the addresses that the store leaves out: each item's page and its actions' routes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypedDict, cast

from botboard.core import addresses, quoting
from botboard.core.database.health import Health
from botboard.store.base import Connection
from botboard.store.base.agents import LastSeen
from botboard.store.views import digest, status
from botboard.store.views.attention import queue
from botboard.store.views.attention.items import Entry, Item, Matter, entry_of, make

ALERTS_SHOWN = 50
# These wait for a person on a board that is well.
DECISIONS = ("ask", "review", "blocked", "expired", "stranded", "draft", "routine_approval", "pull_request")

_TASK = (
    "/tasks/{where}",
    {
        "accept": "POST /api/tasks/{where}/verdict",
        "return": "POST /api/tasks/{where}/verdict",
        "release": "POST /api/tasks/{where}/release",
        "cancel": "POST /api/tasks/{where}/update",
        "unblock": "POST /api/tasks/{where}/edit",
    },
)
_MESSAGE = "/t/{message_id}#m{message_id}"
_BOX = "/fleet#box-{where}"
# By kind: the page, and the routes by verb, where * is any. Other kinds are about a box.
_ADDRESSES: dict[str, tuple[str, dict[str, str]]] = dict.fromkeys(
    ("review", "blocked", "expired", "stranded", "pull_request"), _TASK
) | {
    "change": (
        "/tasks/{where}",
        {"retry": "POST /api/tasks/{where}/retry", "return": "POST /api/tasks/{where}/return"},
    ),
    "forge": ("/projects/{where}#delivery", {}),
    "red_base": ("/turns/{turn}", {"*": "POST /api/tasks/{task}/retry"}),
    "ask": (_MESSAGE, {"*": "POST /api/asks/{where}/{verb}"}),
    "request": (
        "/t/{where}#m{where}",
        {"*": "POST /api/messages/{where}/{verb}", "unassign": "POST /api/tasks/{task}/release"},
    ),
    "draft": (
        "{area}/context/{where}",
        {"approve": "POST /api{area}/context/approve", "discard": "POST /api{area}/context/revisions/{where}/discard"},
    ),
    "loop": (_MESSAGE, {"*": "POST /api/loops/{where}/resume"}),
    "budget": ("/usage#budgets", {"*": "POST /api/budgets/lift"}),
    "routine_approval": ("/routines/{where}", {"*": "POST /api/routines/{where}/approve"}),
    "routine": ("/routines/{id}", {"*": "POST /api/routines/{id}/enable"}),
    "runner": ("/routines", {"*": "POST /api/routine-runners/{runner}/approve"}),
    "approval": (_BOX, {"*": "POST /api/fleet/hosts/{where}/approve"}),
    "down": (_BOX, {"*": "PUT /api/fleet/bots/{handle}"}),
    "secrets": ("/fleet#secrets", {}),
    "health": ("/status", {}),
    "test": ("/admin", {}),
}


class LinkedItem(Matter):
    href: str
    # What can be done about it, each with the route that does it.
    actions: dict[str, str]


class Wanted(NamedTuple):
    """Which of the queue's items to put in words."""

    limit: int | None
    offset: int = 0
    picks: Callable[[Entry], bool] = lambda _: True


COUNT_ALONE = Wanted(0)
ALERTS = Wanted(ALERTS_SHOWN, picks=lambda own: own.kind not in DECISIONS)


def about(where: str, *kinds: str) -> Wanted:
    return Wanted(None, picks=lambda own: own.where == where and own.kind in kinds)


class Queue(NamedTuple):
    # Of every item, by its key.
    kinds: dict[str, str]
    # Those that were wanted.
    items: list[LinkedItem]

    @property
    def total(self) -> int:
        return len(self.kinds)


class Stuck(TypedDict):
    kind: str
    text: str
    href: str
    since: str


class Digest(digest.Done):
    # All that needs a person now, however long ago it began to.
    stuck: list[Stuck]
    stuck_total: int


class Status(status.Figures):
    ok: bool
    attention: list[LinkedItem]


def linked(item: Item) -> LinkedItem:
    facts = item["facts"]
    page, routes = _ADDRESSES.get("runner" if "runner" in facts else item["kind"], (_BOX, {}))
    values = facts | {"where": item["where"], "area": addresses.area(facts.get("project", ""), facts.get("group"))}
    found = {key: value for key, value in item.items() if key != "verbs"} | {
        "href": page.format(**values) if facts.get("has_keeper", True) else "/fleet#by-hand",
        "actions": {verb: (routes.get(verb) or routes["*"]).format(**values, verb=verb) for verb in item["verbs"]},
    }
    return cast(LinkedItem, found)


def queued(
    db: Connection, seen: LastSeen, unreadable_secrets: Sequence[str], of_health: list[Item], wanted: Wanted
) -> Queue:
    entries = [*map(entry_of, of_health), *queue.entries(db, seen, unreadable_secrets)]
    chosen = [own for own in entries if wanted.picks(own)][wanted.offset :][: wanted.limit]
    return Queue({own.key: own.kind for own in entries}, [linked(queue.described(own)) for own in chosen])


def of_health(health: Health) -> list[Item]:
    return [
        make("health", found["kind"], found["text"], found["advice"], since=found["since"]) for found in health.findings
    ]


def with_stuck(done: digest.Done, waiting: Queue) -> Digest:
    stuck = [
        Stuck(
            kind=item["kind"],
            text=quoting.clipped(item["text"], digest.LINE_BYTES),
            href=item["href"],
            since=item["since"],
        )
        for item in waiting.items
    ]
    return {**done, "stuck": stuck, "stuck_total": waiting.total}


def with_alerts(figures: status.Figures, alerts: Queue) -> Status:
    return {"ok": not alerts.items, "attention": alerts.items, **figures}
