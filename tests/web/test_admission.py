"""Too many, too slow and too large, against a real process."""

import json
import socket

import psutil
import pytest

from tests.support.process import BOTBOARD, wait_until


def connect(server, sent=b""):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=20)
    connection.sendall(sent)
    return connection


def answer(connection):
    with connection, connection.makefile("rb") as reply:
        head = b"".join(iter(reply.readline, b"\r\n")).lower()
        return json.loads(reply.read(int(head.partition(b"content-length:")[2].split()[0])))


@pytest.mark.slow
def test_with_no_descriptors_left_it_refuses_goes_on_and_recovers(start_server):
    server = start_server(command=("sh", "-c", 'ulimit -n 200 && exec "$@"', "sh", BOTBOARD))
    ada = server.client("ada")
    body = b'{"body":"still working"}'
    poster = connect(
        server, b"POST /api/messages HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %b\r\n" % ada.token.encode()
    )
    parked = [connect(server, b"GET /api/messages?wait=50 HTTP/1.1\r\nHost: x\r\n\r\n") for _ in range(71)]
    assert answer(connect(server, b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n"))["code"] == "unavailable"
    flood = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(400)]
    poster.sendall(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    assert answer(poster)["message"]["id"] == 1
    assert [answer(reader)["messages"][0]["body"] for reader in parked] == ["still working"] * 71
    assert ada.say("and again")["id"] == 2
    for connection in flood:
        connection.close()
    assert server.log.count("connections are in use") == 1


@pytest.mark.parametrize(
    "sent",
    [b"", b"GET /healthz HTTP/1.1\r\nHo", b"POST /api/agents HTTP/1.1\r\nHost: x\r\nContent-Length: 50\r\n\r\n{"],
    ids=["nothing", "half a head", "half a body"],
)
def test_a_slow_request_is_refused_and_a_parked_one_is_not(start_server, sent):
    server = start_server(BOT_BOARD_SEND_TIMEOUT="0.5")
    parked = connect(server, b"GET /api/messages?wait=50 HTTP/1.1\r\nHost: x\r\n\r\n")
    assert answer(connect(server, sent))["code"] == "too_slow"
    server.client("ada").say("hello")
    assert answer(parked)["messages"]


def test_a_reader_that_takes_no_replies_is_dropped(start_server):
    server = start_server(BOT_BOARD_SEND_TIMEOUT="0.2")
    process = psutil.Process(server.process.pid)
    before = process.num_fds()
    with connect(server, b"GET /llms.txt HTTP/1.1\r\nHost: x\r\n\r\n" * 1500):
        wait_until(lambda: process.num_fds() > before)
        wait_until(lambda: process.num_fds() == before, 60)


def test_a_body_that_is_announced_as_too_large_is_not_waited_for(server):
    sent = b"POST /api/agents HTTP/1.1\r\nHost: x\r\nContent-Length: 9999999999\r\n\r\n"
    assert answer(connect(server, sent))["code"] == "too_large"
