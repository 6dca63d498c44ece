"""Every bot, under its box or among those started by hand; the buttons that run them; and the fleet's secrets."""

import asyncio
from typing import Any, ClassVar, Literal
from urllib.parse import quote

from aiohttp import web

from botboard import __version__
from botboard.core import models
from botboard.core.errors import Conflict, Forbidden, Refusal, TokenRequired
from botboard.pages import charts
from botboard.pages.visits import Pages, Refused, Visit, see_other
from botboard.runtime import package
from botboard.runtime.removals import finish
from botboard.store.base import Act, Connection, admins, names
from botboard.store.fleet import boxes, desired_states, moves, removals, sandbox, secrets, upgrades
from botboard.store.views import bots, fleet_page
from botboard.web.inputs import Id, Input

page = Pages()


class FleetQuery(Input, kw_only=True):
    box: str = ""
    by_hand: bool = False
    state: str = ""
    q: str = ""
    offset: Id = 0

    @property
    def choice(self) -> fleet_page.Choice:
        box, part = names.plain_slug(self.box), names.plain_handle(self.q).lower()
        return fleet_page.Choice(box, self.by_hand, self.state, part, self.offset)


@page("GET /fleet")
@page("GET /status")
async def show(visit: Visit, query: FleetQuery, refused: Refused | None = None, code: str = "") -> web.Response:
    board, seen = visit.board, visit.board.presence.last_seen()
    is_admin = bool(visit.viewer and visit.viewer.is_admin)
    build = await asyncio.to_thread(package.build)

    def read(db: Connection) -> dict[str, Any]:
        shown = fleet_page.get(db, query.choice, visit.viewer, seen)
        for card in shown.cards:
            card["charts"] = charts.of_a_box(boxes.samples(db, card["name"], seen.now))
            card["why_no_upgrade"] = upgrades.why_not(boxes.get(db, card["name"]), build, seen.now)
        return {
            "build": build,
            "upgradable": upgrades.possible(db, visit.viewer, build, seen.now) if is_admin else [],
            "upgrades": upgrades.select(db, f"state IN {upgrades.UNFINISHED} ORDER BY rowid"),
            "shown": shown,
            "choice": query.choice,
            "removed": bots.lately_removed(db, seen.now),
            "targets": bots.move_targets(db, visit.viewer, seen.now) if shown.cards or shown.rows else [],
            "secrets": secrets.listed(db) if is_admin else [],
        }

    fixed = {"harness_names": models.HARNESSES, "version": __version__, "unreadable": board.vault.unreadable}
    return await visit.form_page(
        "fleet/show.html", "/fleet", refused, **await board.db.search(read), **fixed, code=code
    )


@page("POST /fleet/join")
async def make_join_code(visit: Visit, query: FleetQuery) -> web.Response:
    code = await visit.attempt("order", query, boxes.make_join_code)
    return await (show(visit, query, code) if isinstance(code, Refused) else show(visit, query, code=code))


class Order(Input, kw_only=True):
    verb: Literal[
        "new",
        "start",
        "stop",
        "kill",
        "restart",
        "keep",
        "move",
        "drain",
        "approve",
        "give_back",
        "confine",
        "unconfine",
    ]
    host: str
    handle: str = ""
    harness: str = ""
    model: str = ""
    effort: str = ""
    sandbox: bool = False
    to: str = ""


@page("POST /fleet")
async def order(visit: Visit, form: Order) -> web.Response:
    def run(act: Act) -> dict[str, str]:
        match form.verb:
            case "new" if not form.handle.strip():
                handle = desired_states.ask_for_new(act, form.host, form.harness, "")
                desired_states.choose_model(act, handle, form.model or None, form.effort or None)
                sandbox.choose(act, handle, form.sandbox or None)
            case "new":
                desired_states.ask(act, form.handle, form.host, "start", form.harness)
                desired_states.choose_model(act, form.handle, form.model or None, form.effort or None)
                sandbox.choose(act, form.handle, form.sandbox or None)
            case "confine" | "unconfine":
                desired_states.ask(act, form.handle, form.host, "restart")
                sandbox.choose(act, form.handle, form.verb == "confine")
            case "start" | "stop" | "kill" | "restart":
                desired_states.ask(act, form.handle, form.host, form.verb)
            case "keep":
                desired = desired_states.find(act.db, form.handle)
                desired_states.ask(act, form.handle, form.host, "start" if desired and desired.run else "stop")
            case "move":
                moves.start(act, form.handle, form.to)
            case "drain":
                return moves.drain(act, form.host, form.to)[1]
            case "approve":
                boxes.approve(act, form.host)
            case "give_back":
                boxes.give_back(act, form.host)
        return {}

    done = await visit.attempt("order", form, run)
    if done and not isinstance(done, Refused):
        staying = " ".join(f"{handle} stays: {why}" for handle, why in done.items())
        done = Refused("order", {}, Conflict(f"Any others are moving. {staying}"))
    if isinstance(done, Refused):
        return await show(visit, FleetQuery(), done)
    if (back := visit.came_from("")).startswith(("/a/", "/fleet?")) and form.verb != "give_back":
        return see_other(back)
    if form.handle and form.verb != "new":
        return see_other(f"/fleet#bot-{quote(form.handle.strip().lower())}")
    return see_other("/fleet" if form.verb == "give_back" else f"/fleet#box-{quote(form.host.strip().lower())}")


class UpgradeForm(Input, kw_only=True):
    verb: Literal["upgrade", "call_off"]
    host: str = ""


@page("POST /fleet/upgrades")
async def upgrade(visit: Visit, form: UpgradeForm) -> web.Response:
    build, chosen = await asyncio.to_thread(package.build), [form.host] if form.host else []
    done = await visit.attempt(
        "order", form, upgrades.call_off if form.verb == "call_off" else lambda act: upgrades.ask(act, chosen, build)
    )
    return await show(visit, FleetQuery(), done) if isinstance(done, Refused) else see_other(visit.came_from("/fleet"))


class BotPath(Input, kw_only=True):
    handle: str


@page("GET /fleet/bots/{handle}/remove")
async def ask_before_removing(visit: Visit, path: BotPath, refused: Refused | None = None) -> web.Response:
    try:
        plan = await visit.board.db.read(removals.plan, visit.person, path.handle, visit.board.presence.last_seen())
    except (Forbidden, Conflict) as refusal:
        return await show(visit, FleetQuery(), Refused("order", {}, refusal))
    return await visit.form_page("fleet/remove.html", f"/fleet/bots/{plan.handle}/remove", refused, plan=plan)


@page("POST /fleet/bots/{handle}/remove")
async def remove(visit: Visit, path: BotPath) -> web.Response:
    seen = visit.board.presence.last_seen()
    done = await visit.attempt("removal", path, lambda act: removals.remove(act, path.handle, seen))
    if isinstance(done, Refused):
        return await ask_before_removing(visit, path, done)
    finish(visit.board, done)
    return see_other("/fleet#removed")


class SecretForm(Input, kw_only=True):
    secret_fields: ClassVar[tuple[str, ...]] = ("name", "value", "remove")
    name: str = ""
    value: str = ""
    remove: str = ""


@page("POST /fleet/secrets")
async def change_secret(visit: Visit, form: SecretForm) -> web.Response:
    vault, now = visit.board.vault, visit.board.clock.now()
    try:
        admins.require(visit.person)
        visit.count_write()
        if form.remove:
            await vault.remove(visit.person, form.remove, now)
        else:
            await vault.put(visit.person, form.name, form.value, now)
    except TokenRequired:
        raise
    except Refusal as refusal:
        # The value is never sent back, and neither is a name that may be one.
        name = form.name if form.name.isupper() and len(form.name) < 40 else ""
        return await show(visit, FleetQuery(), Refused("secret", {"name": name, "value": ""}, refusal))
    return see_other("/fleet#secrets")
