"""What needs a person, what each bot is doing and what finished, with a box to ask for something new."""

from typing import Any

from aiohttp import web

from botboard.pages import attention
from botboard.pages.visits import Pages, Refused, Visit, see_other
from botboard.runtime.attention import Wanted
from botboard.store.base import Act, Connection, looks
from botboard.store.projects import setup
from botboard.store.views import digest, home
from botboard.store.views.waits import oldest
from botboard.web.inputs import Id, Input

page = Pages()

QUEUE_SHOWN = 5
WAITING_SHOWN = 5


class HomeQuery(Input, kw_only=True):
    before: Id | None = None


@page("GET /")
async def show(visit: Visit, query: HomeQuery, refused: Refused | None = None) -> web.Response:
    if query.before is not None:
        return see_other(f"/c/lobby?before={query.before}")
    board = visit.board
    waiting = await visit.queue(Wanted(QUEUE_SHOWN))
    around, seen = await visit.overview(), board.presence.last_seen()

    def read(db: Connection) -> dict[str, Any]:
        return {
            "home": home.get(db, visit.viewer, seen, board.settings.routines_project),
            "waiting": oldest.listed(db, seen, WAITING_SHOWN),
            "digest": digest.get(db, looks.away_since(db, visit.viewer, seen.now), visit.viewer),
        }

    parts = await board.db.search(read) | {
        "overview": around,
        "queue": await attention.ready_to_show(visit, waiting.items),
    }
    return await visit.form_page("home/show.html", "/", refused, **parts, is_exposed=board.is_exposed)


class FirstProject(Input, kw_only=True):
    name: str = ""
    repositories: str = ""
    check: str = ""
    delivers: bool = False


@page("POST /first-project")
async def create_project(visit: Visit, form: FirstProject) -> web.Response:
    def run(act: Act) -> None:
        listed = [("", url) for url in form.repositories.split()]
        given = {"name": form.name, "purpose": form.name, "repositories": listed}
        area = setup.create_project(act, setup.slug_from(act.db, form.name), given, adopt_channel=True)
        if form.delivers or form.check.strip():
            setup.edit(act, area, {"delivery": {"mode": "merge" if form.delivers else "off", "check": form.check}})

    refused = await visit.attempt("project", form, run)
    return await show(visit, HomeQuery(), refused) if refused else see_other("/")
