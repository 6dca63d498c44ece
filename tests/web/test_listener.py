"""A request reads alike on a new connection and a used one, whole or in pieces, alone or among others."""

import signal
import socket
import time
from http.client import parse_headers

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from botboard.web.listener import MAX_LINE_BYTES
from tests.support.process import Server


def request(line, *headers, body=b"", version="HTTP/1.1"):
    """A lone surrogate stands for a byte that is not UTF-8."""
    head = "\r\n".join([f"{line} {version}", "Host: localhost", *headers, "", ""])
    return head.encode(errors="surrogateescape") + body


def sized(line, body, *headers):
    return request(line, f"Content-Length: {len(body)}", *headers, body=body)


def chunked(line, *chunks, end=b"0\r\n\r\n"):
    body = b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks)
    return request(line, "Transfer-Encoding: chunked", body=body + end)


CAFE = "GET /api/search?q=café"
# It changes nothing, and repeats each path that it is given.
CHECK = "POST /api/reservations/check"
FILES = '{"repo":"a/b",\r\n\r\n"paths":["GET /é HTTP/1.1"]}'.encode()
ECHO = '"path":"GET /é HTTP/1.1"'
FOUND = '"body":"部署 café"'
INVALID = "not valid HTTP"
WEBSOCKET = ("Connection: Upgrade", "Upgrade: websocket")
LAST = request("GET /healthz", "Connection: close")

EARLIER = {
    "a page": request("GET /agents.md"),
    "a raw URL": request(CAFE),
    "a body": sized(CHECK, FILES),
    "a chunked body": chunked(CHECK, FILES[:18], FILES[18:]),
    "a body that nothing read": sized("POST /api/messages", request(CAFE)),
    "a declined WebSocket": request("GET /healthz", *WEBSOCKET),
    "a declined HTTP/2": request("GET /healthz", "Connection: Upgrade", "Upgrade: h2c"),
    "HTTP/1.0": request("GET /healthz", "Connection: keep-alive", version="HTTP/1.0"),
}
CASES = {
    "raw UTF-8": (request(f"{CAFE}+部署"), 200, FOUND),
    "escaped UTF-8": (request("GET /api/search?q=caf%C3%a9"), 200, FOUND),
    "half escaped": (request("GET /api/search?q=caf%C3\udca9"), 200, FOUND),
    "a broken escape": (request("GET /api/%é%zz"), 404, "%é%zz"),
    "not UTF-8": (request("GET /api/agents/\udcff"), 404, "not_found"),
    "HEAD": (request("HEAD /api/search?q=café"), 200, ""),
    "a write with a raw URL": (sized(f"{CHECK}?é", FILES), 400, "percent-encode"),
    "absolute form": (request("GET http://localhost/api/search?q=café"), 200, FOUND),
    "a fragment": (request(f"{CAFE}#é"), 200, FOUND),
    "blank lines first": (b"\r\n\r\n" + request(CAFE), 200, FOUND),
    "two spaces": (request("GET  /api/search?q=café"), 200, FOUND),
    "a space in the URL": (request(f"{CAFE} noir"), 400, INVALID),
    "a small method": (request("get /api/search?q=café"), 400, INVALID),
    "bare line feeds": (request(CAFE).replace(b"\r", b""), 400, INVALID),
    "HTTP/1.0": (request(CAFE, version="HTTP/1.0"), 200, FOUND),
    "close": (request(CAFE, "Connection: close"), 200, FOUND),
    "a raw header": (request("GET /api", "X-Forwarded-Host: é"), 400, "bad_request"),
    "a header that is not UTF-8": (request(CAFE, "X-Note: GET /\udcff"), 200, FOUND),
    "a raw header name": (request(CAFE, "é: x"), 400, INVALID),
    "a folded header": (request(CAFE, "X-Note: a", " b"), 400, INVALID),
    "a header twice": (request(CAFE, "X-Note: a", "x-note: b"), 200, FOUND),
    "two lengths": (sized(CHECK, FILES, "Content-Length: 1"), 400, INVALID),
    "an odd length": (request(CHECK, f"cONTENT-lENGTH: \t00{len(FILES)} ", body=FILES), 200, ECHO),
    "a length and chunks": (sized(CHECK, b"0\r\n\r\n", "Transfer-Encoding: chunked"), 400, INVALID),
    "a long URL": (request(f"{CAFE}&x={'é' * (MAX_LINE_BYTES // 6 - 10)}"), 200, FOUND),
    "too long a URL": (request(f"{CAFE}&x={'é' * (MAX_LINE_BYTES // 6)}"), 400, "too long"),
    "too long a header": (request(CAFE, f"X-Note: {'x' * (MAX_LINE_BYTES + 1)}"), 400, "too long"),
    "too many headers": (request(CAFE, *["X-Note: a"] * 128), 400, INVALID),
    "a body": (sized(CHECK, b"\r\n" + FILES + b"\r\n"), 200, ECHO),
    "chunks and a trailer": (chunked(CHECK, FILES[:33], FILES[33:], end=b"0;a=b\r\nX: y\r\n\r\n"), 200, ECHO),
    "a broken chunk": (chunked(CHECK, FILES, end=b"zz\r\n"), 400, "body could not be read"),
    "Expect": (sized(CHECK, FILES, "Expect: 100-Continue"), 200, ECHO),
    "another Expect": (sized(CHECK, FILES, "Expect: é"), 400, "Expect"),
    "Content-Encoding": (sized(CHECK, FILES, "Content-Encoding: gzip"), 200, ECHO),
    "TLS": (b"\x16\x03\x01\xff", 400, INVALID),
}


class Wire:
    def __init__(self, server):
        self._socket = socket.create_connection(("127.0.0.1", server.port), timeout=10)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.replies = self._socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.replies.close()
        self._socket.close()

    def send(self, sent, cuts=()):
        edges = sorted({0, *cuts})
        try:
            for start, end in zip(edges, [*edges[1:], None], strict=True):
                time.sleep(0.001 if start else 0)
                self._socket.sendall(sent[start:end])
        except ConnectionError:
            # The server refused it before its end, and the reply is there to read.
            pass

    def reply(self, to=b""):
        status = int(self.replies.readline().split()[1])
        headers = {name.lower(): value for name, value in parse_headers(self.replies).items() if name != "Date"}
        if status == 100:
            return self.reply(to)
        body = b"" if to.startswith(b"HEAD") else self.replies.read(int(headers.get("content-length", 0)))
        return status, headers, body.decode()


def answer(server, sent, *, after=b"", behind=b"", before=b"", cuts=()):
    """`after` has had its reply when this is sent. `behind` and `before` go in the same write."""
    with Wire(server) as wire:
        if after:
            wire.send(after)
            wire.reply()
        wire.send(behind + sent + before, cuts)
        if behind:
            wire.reply()
        return wire.reply(sent)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("listener")).start()
    try:
        ada = server.client("ada")
        ada.say("部署 café")
        ada.request("POST", "/api/reservations", body={"repo": "a/b", "paths": ["**"]})
        yield server
    finally:
        server.stop(signal.SIGKILL)
    assert "Traceback" not in server.log


@pytest.mark.parametrize(("sent", "status", "words"), CASES.values(), ids=CASES)
def test_a_request_reads_alike_however_it_arrives(server, sent, status, words):
    alone = answer(server, sent)
    assert (alone[0], words in alone[2]) == (status, True), alone
    for name, earlier in EARLIER.items():
        assert answer(server, sent, after=earlier) == alone, name
        assert answer(server, sent, behind=earlier) == alone, name
    for later in (request(CAFE), b"not HTTP\r\n\r\n"):
        assert answer(server, sent, before=later) == alone
    assert answer(server, sent, cuts=[2, 9, 22, len(sent) - 3, len(sent) - 1]) == alone


@pytest.mark.parametrize("earlier", ["a raw URL", "a body", "a chunked body"])
@pytest.mark.slow
def test_a_packet_may_end_at_any_byte(server, earlier):
    sent, alone = request(CAFE), answer(server, request(CAFE))
    for cut in range(1, len(EARLIER[earlier] + sent)):
        assert answer(server, sent, behind=EARLIER[earlier], cuts=[cut]) == alone, cut


ODD_TEXT = st.lists(st.sampled_from([*"aé部%+&#/ \t\r\n\udcff", "%C3", "\r\n\r\n"]), max_size=4).map("".join)
HEADERS = st.lists(
    st.sampled_from([*WEBSOCKET, "Connection: close", "expect: 100-continue", "Host: b", "Content-Encoding: br"])
    | ODD_TEXT.map("X-Note: {}".format),
    max_size=2,
)
PATHS = ODD_TEXT.map(lambda text: FILES.replace(b"GET", text.encode(errors="surrogateescape")))
REQUESTS = st.one_of(
    st.builds(
        lambda line, text, headers, version: request(line + text, *headers, version=version),
        st.sampled_from([CAFE, "GET /api/", "HEAD /api/agents/", "DELETE /api/"]),
        ODD_TEXT,
        HEADERS,
        st.sampled_from(["HTTP/1.1", "HTTP/1.0"]),
    ),
    st.builds(lambda body, headers: sized(CHECK, body, *headers), PATHS, HEADERS),
    st.builds(lambda body, cut: chunked(CHECK, body[:cut], body[cut:]), PATHS, st.integers(1, 30)),
)
EARLIER_REQUESTS = st.sampled_from([b"", *EARLIER.values()])


@settings(max_examples=150)
@given(REQUESTS, EARLIER_REQUESTS, EARLIER_REQUESTS, st.lists(st.integers(1, 250), max_size=4))
def test_any_request_reads_alike_however_it_arrives(server, sent, after, behind, cuts):
    assert answer(server, sent, after=after, behind=behind, before=LAST, cuts=cuts) == answer(server, sent, before=LAST)


def test_more_at_once_than_aiohttp_takes_in_is_all_answered_in_order(server):
    large = FILES + b" " * 600_000
    bodies = [sized(CHECK, large), chunked(CHECK, large), chunked(CHECK, FILES, *[b" "] * 20_000)]
    sent = [*[request(CAFE), sized(CHECK, FILES)] * 40, *(each for body in bodies for each in (body, request(CAFE)))]
    expected = {each: answer(server, each) for each in set(sent)}
    assert {status for status, _, _ in expected.values()} == {200}
    with Wire(server) as wire:
        wire.send(b"".join(sent))
        assert [wire.reply() for _ in sent] == [expected[each] for each in sent]


def test_a_chunk_that_breaks_after_the_reply_ends_the_connection(server):
    with Wire(server) as wire:
        wire.send(chunked("POST /api/messages", b"{", end=b""))
        assert wire.reply()[0] == 401
        wire.send(b"zz\r\n")
        assert (wire.reply()[0], wire.replies.read()) == (400, b"")


def test_a_slow_request_is_refused_whatever_came_before_it(start_server):
    server = start_server(BOT_BOARD_SEND_TIMEOUT="0.3")
    page, refused = request("GET /healthz"), sized("POST /api/messages", b"{}")
    with Wire(server) as idle:
        idle.send(page + b"\r\n", cuts=[len(page)])
        assert idle.reply()[0] == 200
        for half in (b"GET /healthz HT", sized(CHECK, FILES)[:-1]):
            with Wire(server) as used, Wire(server) as pipelined, Wire(server) as refused_early:
                steps = [(used, page, half), (pipelined, page + half, b""), (refused_early, refused[:-1], b"}" + half)]
                for wire, first, rest in steps:
                    wire.send(first)
                    wire.reply()
                    wire.send(rest)
                assert [wire.reply()[0] for wire, _, _ in steps] == [408] * 3
        idle.send(page)
        assert idle.reply()[0] == 200


@pytest.mark.parametrize("version", ["HTTP/1.1", "HTTP/1.0"])
@pytest.mark.parametrize("connection", ["keep-alive", "close"])
def test_a_reader_that_was_parked_gets_the_same_reply_as_one_that_was_not(start_server, version, connection):
    server = start_server()
    sent = request("GET /api/messages?since=0&wait=9#é", f"Connection: {connection}", version=version)
    with Wire(server) as parked:
        parked.send(sent + request(CAFE))
        server.client("ada").say("部署 café")
        woken, direct = parked.reply(), answer(server, sent)
        for _, headers, _ in (woken, direct):
            # The early reply saves these bytes.
            headers.pop("server", None)
        assert woken == direct
        assert FOUND in woken[2]
        assert FOUND in parked.reply()[2] if connection == "keep-alive" else parked.replies.read() == b""
