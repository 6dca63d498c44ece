"""Running one of the task engine's verbs for a call."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from botboard.api.routing import Call
from botboard.core.errors import Refusal
from botboard.store.base import Act, Connection, idempotency
from botboard.store.tasks.fan_outs import FollowUpsLeft
from botboard.web.inputs import Input

T = TypeVar("T")


async def act(call: Call, given: object, verb: Callable[[Act], T]) -> T:
    """Its result must be JSON: a repeat under the call's idempotency key is given the first one, with status 200."""
    now = call.board.clock.now()
    content = given.content() if call.key and isinstance(given, Input) else given

    def run(db: Connection) -> tuple[T, bool, bool]:
        published = len(db.events)
        result, is_new = idempotency.once(
            db, call.key, content, lambda: verb(Act(db, call.actor, now)), idempotency.AS_JSON, now
        )
        return result, is_new, any(isinstance(event, FollowUpsLeft) for event in db.events[published:])

    result, is_new, is_unfinished = await call.board.db.write(run)
    # A repeat may be that of a caller whose first try was cut off between the pieces.
    if is_unfinished or not is_new:
        # The write is stored. If the board cannot write just now, it does the rest when it can.
        with suppress(Refusal):
            await call.board.follow_ups.finish()
    if not is_new:
        call.status = 200
    return result
