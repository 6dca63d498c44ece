"""Who holds which paths."""

from aiohttp import web

from botboard.core import paging
from botboard.pages.visits import Pages, Refused, Visit, see_other
from botboard.store.tasks import reservations
from botboard.web.inputs import Id, Input

page = Pages()

SHOWN = 300


class ReservationsQuery(Input, kw_only=True):
    repo: str = ""
    holder: str = ""


@page("GET /reservations")
async def listed(visit: Visit, query: ReservationsQuery, refused: Refused | None = None) -> web.Response:
    now = visit.board.clock.now()
    found = await visit.board.db.read(
        lambda db: paging.first(reservations.listed(db, reservations.START, query.repo, query.holder, now), SHOWN)
    )
    shown = {"found": found, "query": query, "is_cut": len(found) == SHOWN, "here": "/tasks"}
    return await visit.form_page("reservations.html", "/reservations", refused, **shown)


class Ending(Input, kw_only=True):
    id: Id


@page("POST /reservations")
async def end(visit: Visit, form: Ending) -> web.Response:
    refused = await visit.attempt("end", form, lambda act: reservations.remove(act, form.id))
    return await listed(visit, ReservationsQuery(), refused) if refused else see_other("/reservations")
