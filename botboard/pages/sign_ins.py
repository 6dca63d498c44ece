"""Signing in and out, and a person's own page."""

import re
from typing import ClassVar

from aiohttp import web

from botboard.core.errors import Refusal
from botboard.pages.visits import Pages, Visit, see_other
from botboard.store.base import admins, sign_ins
from botboard.store.base.sign_ins import SignedIn
from botboard.web import callers
from botboard.web.inputs import Input

page = Pages()


class Detour(Input, kw_only=True):
    secret_fields: ClassVar[tuple[str, ...]] = ("next", "handle", "invite_code", "token", "key")
    next: str = "/"

    @property
    def way_back(self) -> str:
        """Only ever a path on this board."""
        return self.next if re.fullmatch(r"/(?![/\\])[!-~]*", self.next) else "/"


class SignIn(Detour, kw_only=True):
    handle: str = ""
    invite_code: str = ""
    token: str | None = None


@page("GET /signin", is_open=True)
async def form(visit: Visit, given: SignIn) -> web.Response:
    return await visit.bare_page("sign_ins/sign_in.html", next=given.way_back, handle="")


@page("POST /signin", is_open=True)
async def sign_in(visit: Visit, given: SignIn) -> web.Response:
    board = visit.board
    try:
        visit.count_write()
        if given.token is None:
            board.check_invite(given.invite_code)
            signed_in = await board.db.write(sign_ins.sign_up, board.vault.mask(given.handle), board.clock.now())
        else:
            signed_in = await board.db.write(sign_ins.sign_in, given.token, board.clock.now())
    except Refusal as refusal:
        return await visit.bare_page("sign_ins/sign_in.html", refusal, next=given.way_back, handle=given.handle)
    return await _welcome(visit, signed_in, given.way_back)


class Link(Input, kw_only=True):
    secret_fields: ClassVar[tuple[str, ...]] = ("code",)
    code: str
    handle: str = ""


@page("GET /signin/{code}", is_open=True)
async def link(visit: Visit, given: Link, refusal: Refusal | None = None) -> web.Response:
    """Only asks, since a chat app that previews a link would otherwise use it up."""
    holder = await visit.board.db.read(sign_ins.link_holder, given.code, visit.board.clock.now())
    return await visit.bare_page("sign_ins/link.html", refusal, holder=holder, handle=given.handle)


@page("POST /signin/{code}", is_open=True)
async def use_link(visit: Visit, given: Link) -> web.Response:
    board, now = visit.board, visit.board.clock.now()
    try:
        if await board.db.read(sign_ins.link_holder, given.code, now) is None:
            board.admin_key.require_grants()
        signed_in = await board.db.write(sign_ins.use_link, given.code, visit.viewer, given.handle, now)
    except Refusal as refusal:
        return await link(visit, given, refusal)
    await board.open_admin_project()
    return await _welcome(visit, signed_in, "/")


@page("POST /signout", is_open=True)
async def sign_out(visit: Visit) -> web.Response:
    await _end_session(visit)
    response = see_other("/")
    callers.set_cookie(visit.request, response, None)
    return response


@page("GET /account")
async def account(visit: Visit) -> web.Response:
    return await _account(visit)


class Unlock(Detour, kw_only=True):
    next: str = "/account"
    key: str = ""


@page("POST /account/unlock")
async def unlock(visit: Visit, given: Unlock) -> web.Response:
    board, person = visit.board, visit.person
    try:
        board.admin_key.check(given.key, visit.request.remote)
    except Refusal as refusal:
        return await _account(visit, refusal, back=given.way_back)
    await board.db.write(admins.grant, person, board.clock.now())
    await board.open_admin_project()
    return see_other(given.way_back)


class Admin(Input, kw_only=True):
    handle: str


@page("POST /account/revoke")
async def revoke(visit: Visit, given: Admin) -> web.Response:
    done = await visit.attempt("revoke", given, lambda act: admins.revoke(act.db, act.actor, given.handle))
    return await _account(visit, done.refusal) if done else see_other("/account")


@page("POST /account/link")
async def make_link(visit: Visit) -> web.Response:
    visit.count_write()
    return await _account(visit, link=await visit.board.sign_in_link(visit.person))


@page("POST /account/token")
async def replace_token(visit: Visit) -> web.Response:
    visit.count_write()
    signed_in = await visit.board.db.write(sign_ins.replace_token, visit.person, visit.board.clock.now())
    return await _welcome(visit, signed_in, "/account")


async def _account(
    visit: Visit, refusal: Refusal | None = None, link: str | None = None, back: str = "/account"
) -> web.Response:
    minutes = sign_ins.LINK_SECONDS // 60
    return await visit.page(
        "sign_ins/account.html",
        refusal,
        person=visit.person,
        link=link,
        back=back,
        admins=await visit.board.db.read(admins.grants),
        minutes=minutes,
        here="/account",
        address="/account",
    )


async def _welcome(visit: Visit, signed_in: SignedIn, way_back: str) -> web.Response:
    await _end_session(visit)
    if signed_in.token:
        response = await visit.bare_page("sign_ins/token.html", signed_in=signed_in, next=way_back, address=way_back)
    else:
        response = see_other(way_back)
    callers.set_cookie(visit.request, response, signed_in.cookie)
    return response


async def _end_session(visit: Visit) -> None:
    if visit.viewer and (cookie := callers.cookie_of(visit.request)):
        await visit.board.db.write(sign_ins.sign_out, cookie)
