"""Splitting a task into children, all of them or none."""

import graphlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from botboard.core import addresses
from botboard.core.errors import Invalid, quoted
from botboard.store.base import Act
from botboard.store.messages import posting
from botboard.store.tasks import dependencies, details, guards, records
from botboard.store.tasks.model import Task

_INHERITED = ("repo", "priority", "needs", "memory_mb")


def plan(act: Act, parent_id: str, children: Sequence[Mapping[str, Any]]) -> list[Task]:
    """A subtask may depend on one that comes later in the list."""
    parent = guards.current(act, parent_id, None)
    if not act.actor.is_admin:
        guards.require_say(act, parent)
    for subtask_id, count in Counter(subtask["id"] for subtask in children).items():
        if count > 1 or not subtask_id:
            raise Invalid(f"Each subtask needs an `id` of its own, and {quoted(subtask_id)} is not one.")
    by_id = {subtask["id"]: subtask for subtask in children}
    needs = {own: [other for other in subtask["depends_on"] or () if other in by_id] for own, subtask in by_id.items()}
    try:
        order = list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as cycle:
        raise Invalid(
            f"The subtasks' `depends_on` make a cycle: {quoted(' needs '.join(cycle.args[1][::-1]), 300)}."
        ) from None
    inherited = {"parent": parent.id} | {name: getattr(parent, name) for name in _INHERITED}
    above = set(dependencies.waiting_for(act.db, parent.id))
    for subtask_id in order:
        given = {name: value for name, value in by_id[subtask_id].items() if value is not None}
        details.create(act, subtask_id, "", inherited | given, above)
    listed = ", ".join(f"[{subtask_id}]({addresses.task(subtask_id)})" for subtask_id in order)
    posting.record(act, parent.thread_id, f"Split into {listed}.", {"task": parent.id})
    return [records.get(act.db, subtask_id) for subtask_id in by_id]
