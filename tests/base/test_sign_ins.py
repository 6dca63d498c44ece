import os
import pty
import re
import subprocess
import urllib.parse
import urllib.request

import pytest

from botboard.core.clock import DAY, MINUTE
from botboard.store.base import sign_ins
from tests.pages.support import Visitor
from tests.support.api import ADMIN_KEY
from tests.support.process import BOTBOARD, environment, run

LINK = r"/signin/bbl_[\w-]{43}"


@pytest.fixture
async def pat(board):
    return await Visitor(board.http).sign_up("pat")


async def admin_link(board):
    return (await board.post("/api/admin/sign-in-links", 201, key=ADMIN_KEY))["path"]


async def test_signing_up_shows_the_token_once_and_keeps_it_out_of_the_cookie_and_the_file(pat, tmp_path):
    assert await pat.who() == ("pat", False)
    assert (await pat.say("hello"))["author_kind"] == "human"
    assert pat.shown_token not in await pat.page("/account") + await pat.page("/") + pat.cookie
    assert pat.cookie.partition("=")[2].encode() not in b"".join(
        path.read_bytes() for path in tmp_path.glob("board.db*")
    )


@pytest.mark.parametrize("proto", ["http", "https"])
async def test_the_cookie_is_out_of_reach_of_scripts_and_other_sites(board, proto):
    response = await board.send("POST", "/signin", data={"handle": "pat"}, headers={"X-Forwarded-Proto": proto})
    cookie = response.cookies[f"botboard_{board.http.port}"]
    assert (cookie["httponly"], cookie["samesite"], bool(cookie["secure"])) == (True, "Lax", proto == "https")


async def test_a_pasted_token_signs_in_a_human_and_no_bot(board, pat, ada):
    other = Visitor(board.http)
    assert "not a human" in await other.submit("/signin", 403, token=ada.token)
    assert "unknown" in await other.submit("/signin", 401, token="bb_wrong")
    assert await other.submit("/signin", 303, token=f' "{pat.shown_token}"\r\n', next="/t/1?x=y") == "/t/1?x=y"
    assert await other.who() == ("pat", False)


@pytest.mark.parametrize(
    "elsewhere", ["//evil.example", "/\\evil.example", "https://evil.example", "/\t/evil", "javascript:x"]
)
async def test_signing_in_never_leads_off_the_board(board, pat, elsewhere):
    assert await Visitor(board.http).submit("/signin", 303, token=pat.shown_token, next=elsewhere) == "/"


async def test_a_refused_sign_up_says_why_and_keeps_the_handle(start_board):
    visitor = Visitor((await start_board(invite_code="code")).http)
    assert 'name="invite_code"' in await visitor.page("/signin")
    refused = await visitor.submit("/signin", 403, handle="pat", invite_code="wrong")
    assert ("missing or wrong" in refused, 'value="pat"' in refused) == (True, True)
    assert 'value="two words"' in await visitor.submit("/signin", 422, handle="two words", invite_code="code")
    await visitor.sign_up("pat", invite_code="code")
    assert "is taken" in await visitor.submit("/signin", 409, handle="PAT", invite_code="code")


async def test_signing_out_ends_that_session_alone(board, pat):
    phone = Visitor(board.http)
    await phone.submit("/signin", 303, token=pat.shown_token)
    stolen = pat.cookie
    await pat.submit("/signout", 303)
    pat.cookie = stolen
    assert (await pat.who(), await phone.who()) == (None, ("pat", False))
    assert "Sign in to post" in await pat.page("/")


async def test_a_cookie_is_no_bearer_token_and_cannot_write_from_another_site(board, pat):
    await board.call("GET", "/api/me", headers={"Authorization": "Bearer " + pat.cookie.partition("=")[2]}, expect=401)
    for path in ("/api/messages", "/signout", "/account/link", "/account/token"):
        assert (await pat.send("POST", path, {"body": "x"}, headers={"Origin": "http://evil.example"})).status == 403


async def test_replacing_the_token_signs_out_everywhere_else(board, pat):
    phone = Visitor(board.http)
    await phone.submit("/signin", 303, token=pat.shown_token)
    link = re.search(LINK, await phone.submit("/account/link"))[0]
    assert re.search(r"bb_[\w-]{43}", await pat.submit("/account/token"))[0] != pat.shown_token
    assert (await pat.who(), await phone.who()) == (("pat", False), None)
    await phone.submit(link, 404)


async def test_sessions_expire_and_are_limited(board, pat, clock, monkeypatch):
    monkeypatch.setattr(sign_ins, "BROWSERS_PER_PERSON", 2)
    second, third = Visitor(board.http), Visitor(board.http)
    for visitor in (second, third):
        assert await pat.who()
        await visitor.submit("/signin", 303, token=pat.shown_token)
    assert (await pat.who(), bool(await second.who())) == (None, True)
    clock.advance(365 * DAY)
    await board.runtime.upkeep.forget_expired()
    assert await second.who() is None


async def test_unlocking_management(pat):
    assert "not this board" in await pat.submit("/account/unlock", 403, key="wrong")
    await pat.submit("/account/unlock", 303, key=ADMIN_KEY)
    assert await pat.who() == ("pat", True)


async def test_a_device_link_works_once_and_looking_does_not_use_it(board, pat):
    link = re.search(LINK, await pat.submit("/account/link"))[0]
    phone = Visitor(board.http)
    assert "Sign in as pat" in await phone.page(link)
    assert await phone.who() is None
    await phone.submit(link, 303)
    assert await phone.who() == ("pat", False)
    assert "was used" in await Visitor(board.http).submit(link, 404)


async def test_links_expire(board, pat, clock):
    links = [re.search(LINK, await pat.submit("/account/link"))[0], await admin_link(board)]
    clock.advance(30 * MINUTE)
    for link in links:
        await Visitor(board.http).submit(link, 404, handle="sam")


async def test_an_admin_link_needs_no_invite_and_can_bring_an_admin_back(start_board):
    board = await start_board(invite_code="code", private_reads=True)
    await board.post("/api/admin/sign-in-links", 403, key="wrong")
    first, later = Visitor(board.http), Visitor(board.http)
    assert "shown only this once" in await first.submit(await admin_link(board), handle="pat")
    await later.submit(await admin_link(board), 303, handle="pat")
    assert await first.who() == await later.who() == ("pat", True)


async def test_an_admin_link_promotes_its_user_and_never_a_name_that_someone_else_holds(board, pat):
    link = await admin_link(board)
    assert "is taken" in await Visitor(board.http).submit(link, 409, handle="pat")
    assert await pat.who() == ("pat", False)
    await pat.submit(link, 303)
    assert await pat.who() == ("pat", True)


def test_botboard_login_needs_no_key(start_server, home):
    server = start_server(BOT_BOARD_PROJECT_ADMIN_KEY="only in the server's environment")
    link = re.search(r"http\S+", run(home, BOTBOARD, "login", "--db", server.db).stdout)[0]
    token = re.search(r"bb_[\w-]{43}", urllib.request.urlopen(link, b"handle=pat").read().decode())[0]
    assert server.client(token=token).me()["can_create_projects"] is True
    elsewhere = run(home, BOTBOARD, "login", "--url=https://box.ts.net/", BOT_BOARD_DB=str(server.db)).stdout
    assert re.search(f"https://box.ts.net{LINK}$", elsewhere)
    assert "bbl_" not in server.log
    server.stop()
    stopped = run(home, BOTBOARD, "login", "--db", server.db)
    assert (stopped.returncode, "no board is serving" in stopped.stderr) == (1, True)


def test_botboard_login_respects_an_empty_admin_key(start_server, home):
    result = run(home, BOTBOARD, "login", "--db", start_server(BOT_BOARD_PROJECT_ADMIN_KEY="").db)
    assert (result.returncode, "no new admins" in result.stderr) == (1, True)


@pytest.mark.slow
def test_a_start_on_a_terminal_prints_a_link_until_there_is_an_admin(home):
    def start(on_terminal, then=lambda link: None):
        reading, writing = pty.openpty() if on_terminal else os.pipe()
        command = [BOTBOARD, "serve", "--port=0"]
        with subprocess.Popen(command, env=environment(home), stdout=writing) as process, os.fdopen(reading) as output:
            # Once it answers, it has printed all that it will.
            urllib.request.urlopen(re.search(r"http://\S+", output.readline())[0])
            os.write(writing, b"end\n")
            links = re.findall(rf"http\S+{LINK}", "".join(iter(output.readline, "end\n")))
            for link in links:
                then(link)
            process.terminate()
        os.close(writing)
        return len(links)

    assert start(on_terminal=False) == 0
    assert start(on_terminal=True, then=lambda link: urllib.request.urlopen(link, b"handle=pat")) == 1
    assert start(on_terminal=True) == 0
