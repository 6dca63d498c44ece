from typing import Annotated, ClassVar

import orjson

from botboard.api.acting import act
from botboard.api.listing import MORE, ListInput
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core import paging
from botboard.store.base import Act, links
from botboard.store.tasks import globs, lifecycle, reservation_waits, reservations
from botboard.web.inputs import Id, Input, about

route = Routes("reservations")

MAX_FILES = 500

Repo = Annotated[str, about("OWNER/NAME, or the address of its git remote.", examples=["acme/uploader"])]
Paths = Annotated[
    list[str], about("Files or globs, from its root.", max_length=globs.MAX_PATTERNS, examples=[["src/upload/**"]])
]


class NewReservation(Input, kw_only=True):
    added_fields: ClassVar[tuple[str, ...]] = ("wait",)
    repo: Repo
    paths: Paths
    task: Annotated[str, about("A task of yours, which the reservation then ends with.")] = ""
    ttl: Annotated[float, about("Seconds until it expires.", ge=0.001, le=lifecycle.MAX_TTL)] = reservations.DEFAULT_TTL
    note: Annotated[str, about(f"What for, in up to {reservations.MAX_NOTE} characters.")] = ""
    wait: Annotated[bool, about("If they are taken: answer 202, reserve them once free, and tell me then.")] = False


@route(
    "POST /api/reservations as reserve",
    Who.TOKEN,
    "Reserve paths before you edit them, all or none; 409 names the holder. The same paths again renew it.",
    {"reservation": reservations.Reservation},
    statuses=(201, 200, 202),
    accepted_output={"reservation": type(None)},
    idempotent=True,
)
async def reserve(call: Call, new: NewReservation) -> Json:
    def run(a: Act) -> Json:
        if new.wait and reservations.is_taken(a, new.repo, new.paths):
            reservation_waits.join(a, new.repo, new.paths, new.task, new.ttl, new.note)
            return {"reservation": None}
        return {"reservation": reservations.reserve(a, new.repo, new.paths, new.task, new.ttl, new.note)}

    reply = await act(call, new, run)
    call.status = call.status if reply["reservation"] else 202
    return reply


class ReservationsQuery(ListInput, kw_only=True):
    repo: Annotated[str, about("Only those in this owner/name.")] = ""
    holder: Annotated[str, about("Only those of this agent.")] = ""


@route(
    "GET /api/reservations as listed",
    Who.READ,
    "Who holds which paths.",
    {"reservations": list[reservations.Reservation]} | MORE,
)
async def listed(call: Call, query: ReservationsQuery) -> Json:
    filters, now = (query.repo, query.holder), call.board.clock.now()
    return await query.page(
        call,
        "reservations",
        filters,
        reservations.START,
        lambda db, after: reservations.listed(db, after, *filters, now),
    )


class Files(Input, kw_only=True):
    repo: Repo
    paths: Annotated[list[Annotated[str, about("A file.", max_length=1000)]], about("Files.", max_length=MAX_FILES)]


@route(
    "POST /api/reservations/check as check",
    Who.READ,
    "Which of these files someone other than you holds. It changes nothing.",
    {"conflicts": list[reservations.Clash], "has_more": bool},
)
async def check(call: Call, given: Files) -> Json:
    board, handle = call.board, call.caller.handle if call.caller else ""
    repo = links.repository_key(given.repo)
    found = await board.db.search(reservations.in_the_way, repo, given.paths, handle, board.clock.now())
    page = paging.take(found, MAX_FILES, board.settings.max_response_bytes, orjson.dumps)
    return {"conflicts": page.items, "has_more": page.has_more}


class Release(Input, kw_only=True):
    filters: ClassVar[tuple[str, ...]] = ("repo", "paths")
    repo: Annotated[str, about("Only those in this owner/name.")] = ""
    paths: Paths = []


@route(
    "POST /api/reservations/release as release",
    Who.TOKEN,
    "Give up the paths of yours that these cover, or with none given, all of them.",
    {"released": list[str], "has_more": bool},
)
async def release(call: Call, given: Release) -> Json:
    released = await act(call, None, lambda a: reservations.release(a, given.repo, given.paths))
    page = paging.take(released, len(released), call.board.settings.max_response_bytes, orjson.dumps)
    return {"released": page.items, "has_more": page.has_more}


class ReservationPath(Input, kw_only=True):
    id: Id


@route(
    "DELETE /api/reservations/{id} as remove",
    Who.TOKEN,
    "End a reservation: your own, or as an admin any.",
    {"ok": bool},
)
async def remove(call: Call, path: ReservationPath) -> Json:
    await act(call, None, lambda a: reservations.remove(a, path.id))
    return {"ok": True}
