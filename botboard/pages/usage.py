"""The account, its export, and the budgets."""

import asyncio
import re
from typing import Annotated, Any, Literal, get_args

from aiohttp import web

from botboard.core import days, spreadsheet
from botboard.core.clock import DAY
from botboard.core.errors import Invalid, quoted
from botboard.pages import charts
from botboard.pages.visits import Pages, Refused, Visit, see_other
from botboard.store.base import Act, Connection
from botboard.store.views import usage
from botboard.store.wakes.brakes import budgets, holds
from botboard.store.wakes.brakes.holds import Period, Scope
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
            "next_budget_day": int((now // DAY + 1) * DAY),
            "budgets": budgets.listed(db),
            "lifted": budgets.lifted(db, now),
            "spent": holds.select(db, now, "cause != ?", holds.PAUSE),
        }

    kept = {name: value for name, value in (("bot", query.bot), ("project", query.project)) if value}
    parts = await visit.board.db.search(read)
    return await visit.form_page("usage/show.html", "/usage", refused, **parts, query=query, kept=kept, most=ROWS_SHOWN)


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


class BudgetForm(Input, kw_only=True):
    verb: Literal["set", "remove"] = "set"
    scope: Scope
    subject: str = ""
    period: Period
    turns: str = ""
    tokens: str = ""
    cost_usd: str = ""


@page("POST /usage/budgets")
async def change_budget(visit: Visit, form: BudgetForm) -> web.Response:
    def run(act: Act) -> None:
        if form.verb == "remove":
            return budgets.remove(act, form.scope, form.subject, form.period)
        turns, tokens = _amount(form.turns, "turns", 1), _amount(form.tokens, "tokens", 1)
        budget: budgets.Budget = {
            "scope": form.scope,
            "subject": form.subject,
            "period": form.period,
            "turns": int(turns) if turns else None,
            "tokens": int(tokens) if tokens else None,
            "cost_usd": _amount(form.cost_usd, "cost_usd", 0.01),
        }
        return budgets.put(act, budget)

    refused = await visit.attempt("budget", form, run)
    return await show(visit, UsageQuery(), refused) if refused else see_other("/usage#budgets")


def _amount(typed: str, field: str, least: float) -> float | None:
    """As people write one: 1,500 or 2M or $20."""
    if not typed.strip():
        return None
    match = re.fullmatch(
        r"\$?([0-9]{1,3}(?:,[0-9]{3}){1,3}|[0-9]{1,12}(?:\.[0-9]{1,6})?) ?([km]?)", typed.strip().lower()
    )
    amount = float(match[1].replace(",", "")) * {"": 1, "k": 1e3, "m": 1e6}[match[2]] if match else 0
    if amount < least:
        raise Invalid(f"`{field}` must be a number from {least:g} up, such as 500 or 2M, not {quoted(typed)}.")
    return amount
