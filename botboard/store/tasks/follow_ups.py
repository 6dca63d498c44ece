"""Going on with what `fan_outs` left. Each step looks at its task afresh, since much may have happened meanwhile."""

from collections.abc import Callable
from contextlib import suppress

from botboard.core.errors import Refusal
from botboard.store.base import Act, Connection
from botboard.store.tasks import fan_outs, lifecycle, moving, records, waiting

_STEPS: dict[fan_outs.Cause, Callable[[Act, str, str], None]] = {
    "done": records.release_dependent,
    "reopened": lifecycle.hold_dependent,
    "cancelled": waiting.tell_stranded,
    "parent_cancelled": lifecycle.cancel_subtask,
    "parent_moved": moving.move_subtask,
}


def do_some(db: Connection, now: float) -> bool:
    """Says whether there are more."""
    for act, cause, source_id, task_id in fan_outs.take(db, now):
        # Nobody is left to tell, and one task must not hold up the rest.
        with suppress(Refusal):
            _STEPS[cause](act, source_id, task_id)
    return fan_outs.are_left(db)
