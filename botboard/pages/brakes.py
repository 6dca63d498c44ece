"""The pause button that every page has."""

from aiohttp import web

from botboard.core.errors import Invalid
from botboard.pages.visits import Pages, Visit, see_other
from botboard.store.wakes.brakes import pauses
from botboard.store.wakes.brakes.holds import Scope
from botboard.web.inputs import Input

page = Pages()

_SCOPES: dict[str, Scope] = {"fleet": "fleet", "project": "project", "bot": "bot"}


class Switch(Input, kw_only=True):
    # SCOPE:SUBJECT
    target: str = "fleet"
    end_runs: bool = False

    def parts(self) -> tuple[Scope, str]:
        scope, _, subject = self.target.partition(":")
        if scope not in _SCOPES:
            raise Invalid("`target` must be fleet, project:SLUG or bot:HANDLE.")
        return _SCOPES[scope], subject


@page("POST /pause")
async def pause(visit: Visit, form: Switch) -> web.Response:
    await visit.act(lambda act: pauses.pause(act, *form.parts(), form.end_runs))
    return see_other(visit.came_from("/fleet"))


@page("POST /resume")
async def resume(visit: Visit, form: Switch) -> web.Response:
    await visit.act(lambda act: pauses.resume(act, *form.parts()))
    return see_other(visit.came_from("/fleet"))
