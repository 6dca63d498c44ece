"""Running one of the task engine's verbs for a call."""

from collections.abc import Callable
from typing import TypeVar

from botboard.api.routing import Call
from botboard.store.base import Act, idempotency
from botboard.web.inputs import Input

T = TypeVar("T")


async def act(call: Call, given: object, verb: Callable[[Act], T]) -> T:
    """Its result must be JSON: a repeat under the call's idempotency key is given the first one, with status 200."""
    now = call.board.clock.now()
    content = given.content() if call.key and isinstance(given, Input) else given
    result: T
    result, is_new = await call.board.db.write(
        lambda db: idempotency.once(
            db, call.key, content, lambda: verb(Act(db, call.actor, now)), idempotency.AS_JSON, now
        )
    )
    if not is_new:
        call.status = 200
    return result
