"""What a run says and does: its launcher sends it, and anyone who may read can follow it."""

from typing import Annotated

import msgspec

from botboard.api.listing import ListInput
from botboard.api.paging import Wait, byte_cap
from botboard.api.routing import Call, Json, Routes, Who, keys_of
from botboard.api.wakes import Amount, Tokens, Word
from botboard.core import runs
from botboard.runtime import run_events as following
from botboard.store.base import Act
from botboard.store.wakes import run_events
from botboard.store.wakes.run_events import Event
from botboard.web.inputs import Id, Input, about

route = Routes("run_events")

MAX_BATCH_BYTES = 1_000_000

Path = Annotated[str, about("A file that the call edited.", max_length=400)]


class Sent(Input, kw_only=True):
    kind: runs.Kind
    text: str = ""
    tool: Word | None = None
    call: Word | None = None
    is_error: bool | None = None
    files: Annotated[list[Path], about("Of a tool's result.", max_length=runs.MAX_FILES)] | None = None
    input_tokens: Tokens | None = None
    cached_tokens: Tokens | None = None
    output_tokens: Tokens | None = None
    cost_usd: Amount | None = None

    def event(self) -> Event:
        facts = {name: value for name, value in msgspec.structs.asdict(self).items() if value is not None}
        return Event(facts.pop("kind"), facts.pop("text"), facts)


class Batch(Input, kw_only=True):
    id: Id
    number: Annotated[int, about("1, 2, 3 and so on. A repeat is dropped.", ge=1, le=10**9)]
    events: Annotated[list[Sent], about("In order.", max_length=runs.MAX_IN_A_BATCH)]
    session: Word | None = None


@route(
    "POST /api/turns/{id}/events as append",
    Who.BOT,
    "For launchers: what the run has said and done since the last batch.",
    {"ok": bool},
    max_request=MAX_BATCH_BYTES,
    is_beside_run=True,
)
async def append(call: Call, batch: Batch) -> Json:
    events, now = [sent.event() for sent in batch.events], call.board.clock.now()
    await call.board.db.write_briefly(
        lambda db: run_events.append(Act(db, call.actor, now), batch.id, batch.number, events, batch.session)
    )
    return {"ok": True}


class EventsQuery(ListInput, kw_only=True):
    id: Id
    wait: Wait = 0


@route(
    "GET /api/turns/{id}/events as listed",
    Who.READ,
    "What a run said and did, oldest first. Go on from `cursor` until `has_ended` and not `has_more`.",
    keys_of(following.Followed),
)
async def listed(call: Call, query: EventsQuery) -> Json:
    settings = call.board.settings
    max_bytes = byte_cap(call, query.max_bytes) or settings.max_response_bytes
    wait = min(query.wait, settings.max_wait)
    return dict(await following.follow(call.board.db, query.id, query.cursor, query.limit, max_bytes, wait))
