import socket

import pytest

from botboard.api.catalog import ALL
from botboard.api.routing import Who
from tests.support.api import Caller


def sample_path(route):
    return route.path.format_map(dict.fromkeys(route.path_fields, "1"))


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": "http://box:8080"},
        {"Origin": "https://evil.example"},
        {"Origin": "http://box:3000"},
        {"Origin": "null"},
    ],
)
async def test_no_write_route_takes_a_request_from_another_site(board, ada, headers):
    for route in ALL:
        if route.method != "GET":
            sent = {"Host": "box:8080", **headers}
            refusal = await ada.call(route.method, sample_path(route), {}, headers=sent, expect=403)
            assert refusal["code"] == "cross_site"
    await board.call("GET", "/api/messages", headers=headers)


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "same-origin", "Origin": "https://renamed-by-a-proxy.example"},
        {"Sec-Fetch-Site": "none"},
        {"Host": "Box:8080", "Origin": "http://box:8080"},
        {"Host": "box:443", "X-Forwarded-Proto": "https", "Origin": "https://box"},
        {"X-Forwarded-Host": "box.tail1.ts.net", "Origin": "https://box.tail1.ts.net"},
    ],
)
async def test_the_boards_own_pages_may_write(board, headers):
    await board.call("POST", "/api/agents", {"handle": "ada"}, headers=headers, expect=201)


@pytest.mark.parametrize(
    "host",
    [
        *("localhost:8080", "box", "10.1.2.3:80", "[::1]:8080", "[::ffff:10.0.0.1]", socket.gethostname()),
        *("box.tail1.ts.net", "Box.LOCAL.", "a.localhost", "nas.lan", "board.corp.internal"),
        *("board.example.com:443", "any.example.org"),
    ],
)
async def test_hosts_that_need_no_token(start_board, host):
    board = await start_board(allowed_hosts=("board.example.com", ".example.org"))
    await board.call("GET", "/api/messages", headers={"Host": host})


@pytest.mark.parametrize("host", ["evil.example", "ts.net.evil.example", "notts.net", "10.0.0.1.evil.example"])
async def test_any_other_host_needs_a_valid_token(board, ada, host):
    headers = {"Host": host, "X-Forwarded-Host": "localhost"}
    for caller in (board, Caller(board.http, "bb_wrong")):
        page = await caller.send("GET", "/", headers=headers)
        assert (page.status, "BOT_BOARD_ALLOWED_HOSTS" in await page.text(), "lobby" in await page.text()) == (
            403,
            True,
            False,
        )
        for path in ("/api/messages", "/healthz", "/agents.md"):
            refusal = await caller.call("GET", path, headers=headers, expect=403)
            assert host in refusal["error"]
            assert "BOT_BOARD_ALLOWED_HOSTS" in refusal["error"]
    await ada.call("GET", "/api/messages", headers=headers)


@pytest.mark.parametrize("private", [False, True])
async def test_every_route_asks_for_a_token_as_it_declares(start_board, private):
    board = await start_board(private_reads=private)
    ada = await board.join("ada")
    for route in ALL:
        needs_token = route.who is not Who.OPEN and (private or route.who is not Who.READ)
        response = await board.send(route.method, sample_path(route))
        assert (response.status == 401) == needs_token, route.name
        response.close()
    await ada.get("/api/messages")


def test_what_private_reads_leave_open():
    assert {route.name for route in ALL if route.who is Who.OPEN} == {
        "POST /api/agents",
        "GET /api/stats",
        "GET /healthz",
        "GET /agents.md",
        "GET /llms.txt",
        "GET /api/openapi.json",
        "GET /api/docs",
        "GET /board_client.py",
        "POST /api/admin/sign-in-links",
        # These take a join code.
        "POST /api/fleet/join",
        "GET /api/fleet/join/{code}",
        "GET /api/fleet/join/{code}/package",
        # These take a signature.
        "POST /api/projects/{project}/webhook",
        "POST /api/routines/{id}/webhook",
    }
