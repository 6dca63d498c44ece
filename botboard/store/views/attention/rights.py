"""Which of an item's verbs the store would take from a person, so that a page offers no other."""

from collections.abc import Iterable

from botboard.store.base import HUMAN, Actor, Connection, admins
from botboard.store.fleet import boxes
from botboard.store.projects import areas
from botboard.store.routines import approval
from botboard.store.tasks import records
from botboard.store.tasks.model import UNCLAIMED
from botboard.store.views.attention.items import Matter


def allowed(db: Connection, person: Actor | None, item: Matter, verbs: Iterable[str], admin_project: str) -> list[str]:
    if person is None or person.kind != HUMAN:
        return []
    return [verb for verb in verbs if _may(db, person, item, verb, admin_project)]


def _may(db: Connection, person: Actor, item: Matter, verb: str, admin_project: str) -> bool:
    facts = item["facts"]
    match item["kind"], verb:
        case ("ask", _) | ("change" | "red_base", "retry"):
            return admins.is_verified(db, person)
        case _, "accept" | "return":
            return person.is_admin or areas.manages_channel(db, person, records.get(db, item["where"]).channel or "")
        case "request", "unassign":
            return person.is_admin or records.get(db, facts["task"]).assignee == person.handle
        case _, "cancel" | "unblock":
            task = records.get(db, item["where"])
            is_anyones = task.status in UNCLAIMED if verb == "cancel" else task.status == "open"
            return person.is_admin or (is_anyones and not task.run_id)
        case ("request" | "loop", _) | ("expired", "release"):
            return True
        case "draft", _:
            return areas.manages_channel(db, person, facts["channel"])
        case "routine_approval" | "routine", _:
            return approval.is_manager(db, person, admin_project)
        case "down", _:
            return bool((box := boxes.find(db, item["where"])) and box.obeys(person))
    return person.is_admin
