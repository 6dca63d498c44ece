"""The account, its export, and the budgets."""

import asyncio
from typing import Annotated, Any, Literal, get_args

from aiohttp import web

from botboard.core import days, spreadsheet
from botboard.pages import budgets, charts
from botboard.pages.visits import Pages, Refused, Visit, see_other
from botboard.store.base import Connection
from botboard.store.views import usage
from botboard.web.inputs import Input, about
from botboard.web.replies import PRIVATE

page = Pages()

ROWS_SHOWN = 31


class UsageQuery(Input, kw_only=True):
    days: Annotated[int, about("Up to and with today.", ge=1, le=usage.MAX_DAYS)] = 7
    bot: str = ""
    project: str = ""

    def span(self, visit: Visit) -> usage.Span:
        own = days.last(self.days, visit.board.clock.now(), visit.zone)
        return usage.Span(own[0].start, self.bot, self.project, days=own)


@page("GET /usage")
async def show(visit: Visit, query: UsageQuery, refused: Refused | None = None) -> web.Response:
    span, now = query.span(visit), visit.board.clock.now()

    def read(db: Connection) -> dict[str, Any]:
        tables = {
            by: usage.rows(db, by, span, usage.MAX_DAYS if by == "day" else ROWS_SHOWN + 1) for by in get_args(usage.By)
        }
        return {
            "totals": usage.totals(db, span),
            "tables": tables,
            "days": charts.by_day(tables["day"], span.days),
            **budgets.section(db, now),
        }

    kept = {name: value for name, value in (("bot", query.bot), ("project", query.project)) if value}
    parts = await visit.board.db.search(read)
    return await visit.form_page(
        "usage/show.html", "/usage", refused, **parts, query=query, kept=kept, most=ROWS_SHOWN, here="/fleet"
    )


class ExportQuery(UsageQuery, kw_only=True):
    by: Literal["turn", usage.By] = "turn"


@page("GET /usage.csv")
async def export(visit: Visit, query: ExportQuery) -> web.Response:
    span, by = query.span(visit), query.by
    rows = await visit.board.db.search(
        lambda db: usage.each_turn(db, span) if by == "turn" else usage.rows(db, by, span, usage.MAX_EXPORTED)
    )
    headers = PRIVATE | {"Content-Disposition": f'attachment; filename="usage-by-{by}.csv"'}
    body = await asyncio.to_thread(spreadsheet.csv_of, rows)
    return web.Response(body=body, content_type="text/csv", charset="utf-8", headers=headers)


@page("POST /usage/budgets")
async def change_budget(visit: Visit, form: budgets.BudgetForm) -> web.Response:
    refused = await visit.attempt(form.name, form, lambda act: budgets.change(act, form))
    if refused:
        return await show(visit, UsageQuery(), refused)
    back = visit.came_from("")
    return see_other(f"{back if back.startswith('/usage?') else '/usage'}#budgets")
