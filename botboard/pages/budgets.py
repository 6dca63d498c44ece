"""The budgets under /usage. A limit that was not touched is always kept."""

from typing import Any, Literal, cast, get_args

from botboard.core.clock import DAY
from botboard.core.errors import Conflict, Invalid
from botboard.pages import amounts, edits
from botboard.store.base import Act, Connection, admins
from botboard.store.messages import channels
from botboard.store.wakes import standbys
from botboard.store.wakes.brakes import budgets, holds
from botboard.store.wakes.brakes.budgets import EACH, Budget
from botboard.store.wakes.brakes.holds import Period, Scope

BOTS_OFFERED = 500
_LIMITS = ("turns", "tokens", "cost_usd")


class BudgetForm(edits.Editing, kw_only=True):
    verb: Literal["set", "edit", "remove"] = "set"
    # SCOPE:SUBJECT
    target: str
    period: Period
    turns: str = ""
    tokens: str = ""
    cost_usd: str = ""

    @property
    def name(self) -> str:
        return "budget" if self.verb == "set" else _name(self.target, self.period)


def section(db: Connection, now: float) -> dict[str, Any]:
    return {
        "budgets": [
            (own, _name(f"{own['scope']}:{own['subject']}", own["period"]), _shown(own)) for own in budgets.listed(db)
        ],
        "lifted": budgets.lifted(db, now),
        "spent": holds.select(db, now, "cause != ?", holds.PAUSE),
        "next_budget_day": int((now // DAY + 1) * DAY),
        "subjects": {
            "bot": standbys.handles(db, BOTS_OFFERED),
            # A channel that belongs to no project counts as one.
            "project": [slug for slug in channels.active_slugs(db, "no groups") if slug not in channels.FLEET],
        },
    }


def change(act: Act, form: BudgetForm) -> None:
    admins.require(act.actor)
    typed_scope, _, subject = form.target.partition(":")
    if typed_scope not in get_args(Scope):
        raise Invalid("`target` must be the fleet, a project or a bot.")
    scope = cast(Scope, typed_scope)
    if form.verb == "remove":
        return budgets.remove(act, scope, subject, form.period)
    own = budgets.find(act.db, scope, subject, form.period)
    if form.verb == "edit":
        if own is None:
            raise Conflict("Someone removed this budget while it was open. Set it anew if it is still wanted.")
        touched = edits.touched(form, _shown(own))
        if not touched:
            # Setting it again would end a waiver.
            return None
    else:
        touched = {name for name in _LIMITS if getattr(form, name).strip()}
        if own and not touched:
            raise Conflict("There is such a budget already. Its Edit button can take a limit away.")
        # A first budget of its own takes the place of the one for each, whose other limits it would drop.
        own = own or (budgets.find(act.db, scope, EACH, form.period) if touched and scope != "fleet" else None)
    kept = cast(dict[str, Any], own or dict.fromkeys(_LIMITS))
    limits = {name: _read(name, getattr(form, name)) if name in touched else kept[name] for name in _LIMITS}
    return budgets.put(act, cast(Budget, {"scope": scope, "subject": subject, "period": form.period, **limits}))


def _name(target: str, period: str) -> str:
    return f"budget-{target}-{period}"


def _shown(budget: Budget) -> dict[str, str]:
    return {
        name: f"{value:f}".rstrip("0").rstrip(".") if value else "" for name, value in budget.items() if name in _LIMITS
    }


def _read(name: str, typed: str) -> float | None:
    found = amounts.amount(typed, name, 0.01 if name == "cost_usd" else 1)
    return found if found is None or name == "cost_usd" else round(found)
