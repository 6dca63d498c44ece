"""Every write of workboard by name, so that a file and a board run the same function for each."""

from collections.abc import Callable
from typing import Any

from botboard.store.tasks.workboard import lifecycle, planning, upkeep

VERBS: dict[str, Callable[..., dict[str, Any]]] = {
    "start": planning.start_run,
    "add": planning.add,
    "bind": lifecycle.bind,
    "claim": lifecycle.claim,
    "heartbeat": lifecycle.heartbeat,
    "block": lifecycle.block,
    "complete": lifecycle.complete,
    "cancel": lifecycle.cancel,
    "retry": lifecycle.retry,
    "reconcile": upkeep.reconcile,
    "gc": upkeep.collect,
    "stopping": upkeep.agent_stopping,
    "end-session": upkeep.end_session,
}
