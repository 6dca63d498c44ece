"""What someone may do to a task now, asked of the verbs' own checks, so that a page offers nothing that is refused."""

from collections.abc import Callable

from botboard.core.errors import Refusal
from botboard.store.base import Act
from botboard.store.tasks import details, lifecycle, moving, reviews
from botboard.store.tasks.model import ENDED, Task

_WHILE_UNFINISHED: dict[str, Callable[[Act, Task], None]] = {
    "assign": lifecycle.require_may_assign,
    "release": lambda act, task: lifecycle.require_may_release(act, task, task.is_expired(act.now)),
    "cancel": lambda act, task: lifecycle.require_may_set(act, task, "cancelled"),
    "edit": details.require_may_edit,
    "move": moving.require_may_move,
    "judge": reviews.require_may_decide,
}
_ALWAYS: dict[str, Callable[[Act, Task], None]] = {
    "reopen": lifecycle.require_may_reopen,
    "cancel_subtasks": lifecycle.require_may_cancel_subtasks,
}


def of(act: Act, task: Task) -> set[str]:
    """It writes nothing."""
    checks = {**_ALWAYS, **({} if task.status in ENDED else _WHILE_UNFINISHED)}
    return {verb for verb, check in checks.items() if _passes(check, act, task)}


def _passes(check: Callable[[Act, Task], None], act: Act, task: Task) -> bool:
    try:
        check(act, task)
    except Refusal:
        return False
    return True
