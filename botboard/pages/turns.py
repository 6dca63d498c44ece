"""The runs of standby bots."""

import json
from contextlib import suppress
from typing import Any

from aiohttp import web

from botboard.core import paging
from botboard.core.errors import Conflict
from botboard.pages.visits import Pages, Refused, Visit, see_other
from botboard.runtime import run_events as following
from botboard.store.base import Connection
from botboard.store.messages import reading
from botboard.store.views import thread_runs, turns
from botboard.store.wakes import run_events, stops, unattended
from botboard.web.inputs import Id, Input
from botboard.web.replies import json_reply

page = Pages()

TURNS_SHOWN = 50
EVENTS_SHOWN = 500
EVENT_BYTES_SHOWN = 300_000
WAIT_SECONDS = 10


class TurnsQuery(Input, kw_only=True):
    bot: str = ""
    task: str = ""
    thread: Id | None = None
    project: str = ""
    day: str = ""
    before: Id = paging.MAX_ID


@page("GET /turns")
async def listed(visit: Visit, query: TurnsQuery) -> web.Response:
    filters = turns.Filters(query.bot, query.task, query.thread, query.project, query.day)

    def read(db: Connection) -> dict[str, Any]:
        found = paging.first(turns.listed(db, (query.before,), filters, visit.zone), TURNS_SHOWN + 1)
        return {
            "turns": [(turn, reading.get(db, turn["message_id"])) for turn in found[:TURNS_SHOWN]],
            "has_more": len(found) > TURNS_SHOWN,
        }

    kept = {name: value for name, value in filters._asdict().items() if value}
    parts = await visit.board.db.read(read)
    return await visit.page("turns/list.html", **parts, filters=kept, here="/fleet")


class TurnPath(Input, kw_only=True):
    id: Id


class TurnQuery(TurnPath, kw_only=True):
    cursor: str = ""


@page("GET /turns/{id}")
async def show(visit: Visit, query: TurnQuery, refused: Refused | None = None) -> web.Response:
    followed = await following.follow(visit.board.db, query.id, query.cursor, EVENTS_SHOWN, EVENT_BYTES_SHOWN, 0)

    def read(db: Connection) -> dict[str, Any]:
        about = _turn_and_files(db, query.id)
        items = [(item["why"], reading.get(db, item["message_id"])) for item in about["turn"]["items"]]
        return about | {"items": items, "undone": thread_runs.undone(db, items[0][1].thread_id)[: thread_runs.SHOWN]}

    parts = await visit.board.db.read(read)
    return await visit.form_page(
        "turns/show.html", f"/turns/{query.id}", refused, **parts, followed=followed, here="/fleet"
    )


@page("GET /live/turns/{id}", is_script=True)
async def newer_events(visit: Visit, query: TurnQuery) -> web.Response:
    db = visit.board.db
    followed = await following.follow(db, query.id, query.cursor, EVENTS_SHOWN, EVENT_BYTES_SHOWN, WAIT_SECONDS)
    html = await visit.render("turns/newer.html", **await db.read(_turn_and_files, query.id), followed=followed)
    is_whole = followed["has_ended"] and not followed["has_more"]
    return json_reply({"html": html, "cursor": followed["cursor"], "is_whole": is_whole})


def _turn_and_files(db: Connection, turn_id: int) -> dict[str, Any]:
    return {"turn": turns.get(db, turn_id), "files": json.loads(run_events.log_of(db, turn_id).files)}


class Stop(TurnPath, kw_only=True):
    retry: bool = False


@page("POST /turns/{id}/stop")
async def stop(visit: Visit, form: Stop) -> web.Response:
    refused = await visit.attempt("stop", form, lambda act: stops.stop(act, form.id, form.retry))
    return (
        await show(visit, TurnQuery(id=form.id), refused)
        if refused
        else see_other(visit.came_from(f"/turns/{form.id}"))
    )


@page("POST /t/{id}/retry")
async def retry(visit: Visit, message: TurnPath) -> web.Response:
    # The button is gone from the page that comes back, if someone else was quicker.
    with suppress(Conflict):
        await visit.act(lambda act: unattended.retry(act, message.id))
    return see_other(visit.came_from(f"/t/{message.id}"))
