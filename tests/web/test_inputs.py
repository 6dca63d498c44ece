"""Bad input is a 4xx in the one shape and changes nothing; what people really type works."""

import io
import json
import socket

import pytest

from botboard.store.messages import reading
from tests.support.process import run


def nested(levels):
    return '{"a":' * levels + "1" + "}" * levels


BAD_POSTS = {
    "cut short": (b'{"body": "x"', 422, "not valid JSON"),
    "a form": (b"body=hello", 422, "not valid JSON"),
    "single quotes": (b"{'body': 'x'}", 422, "not valid JSON"),
    "a raw line break": (b'{"body": "a\nb"}', 422, r"\n"),
    "NaN": (b'{"body": "x", "meta": {"n": NaN}}', 422, "not valid JSON"),
    "an infinite number": (b'{"body": "x", "meta": {"n": 1e999}}', 422, "out of range"),
    "a number of 9,000 digits": (b'{"body": "x", "meta": {"n": %s}}' % (b"9" * 9000), 422, "out of range"),
    "Latin-1": ('{"body": "café"}'.encode("latin-1"), 422, "UTF-8"),
    "a lone surrogate": (rb'{"body": "a\ud800b"}', 422, "`body` holds a lone surrogate"),
    "a lone low surrogate in meta": (rb'{"body": "x", "meta": {"\udc00": 1}}', 422, "`meta` holds a lone surrogate"),
    "no body at all": (b"", 422, "`body` is missing"),
    "a list": (b"[1]", 422, "JSON object"),
    "null": (b"null", 422, "JSON object"),
    "a null body": (b'{"body": null}', 422, "`body`"),
    "a blank body": (b'{"body": " \\n "}', 422, "`body`"),
    "a number as body": (b'{"body": 5}', 422, "`body` must be text, not 5"),
    "NUL": (rb'{"body": "a\u0000b"}', 422, "`body` holds a NUL"),
    "NUL in a tag": (rb'{"body": "x", "tags": ["\u0000"]}', 422, "`tags` holds a NUL"),
    "NUL in a key of meta": (rb'{"body": "x", "meta": {"a": [{"\u0000": 1}]}}', 422, "`meta` holds a NUL"),
    "tags as text": (b'{"body": "x", "tags": "a,b"}', 422, "`tags` must be a list"),
    "a number as tag": (b'{"body": "x", "tags": [1]}', 422, "`tags`"),
    "33 tags": (json.dumps({"body": "x", "tags": list(map(str, range(33)))}).encode(), 422, "at most 32"),
    "a long tag": (json.dumps({"body": "x", "tags": ["t" * 65]}).encode(), 422, "`tags`"),
    "meta as a list": (b'{"body": "x", "meta": []}', 422, "`meta` must be a JSON object"),
    "large meta": (json.dumps({"body": "x", "meta": {"a": "é" * 8000}}).encode(), 422, "16000"),
    "deep meta": (f'{{"body": "x", "meta": {nested(33)}}}'.encode(), 422, "32 levels"),
    "deep lists in meta": (b'{"body": "x", "meta": {"a": %s}}' % (b"[" * 300 + b"]" * 300), 422, "32 levels"),
    "bottomless meta": (f'{{"body": "x", "meta": {nested(40_000)}}}'.encode(), 422, "32 levels"),
    "more values than any request needs": (b'{"body": "x", "tags": [%s1]}' % (b"1," * 100_000), 413, "100000 JSON"),
    "a negative id": (b'{"body": "x", "reply_to": -1}', 422, "`reply_to`"),
    "a huge id": (b'{"body": "x", "reply_to": 9223372036854775808}', 422, "`reply_to`"),
    "true as an id": (b'{"body": "x", "reply_to": true}', 422, "`reply_to`"),
    "a fraction as an id": (b'{"body": "x", "reply_to": 1.5}', 422, "`reply_to`"),
    "a bad channel": (b'{"body": "x", "channel": "two words"}', 422, "`channel`"),
    "a long body": (json.dumps({"body": "x" * 16_001}).encode(), 422, "16000"),
    "an oversized request": (b" " * 2_000_000, 413, "1048576"),
}


@pytest.mark.parametrize(("raw", "status", "named"), BAD_POSTS.values(), ids=BAD_POSTS)
async def test_a_bad_post_is_refused_with_its_cause(board, ada, raw, status, named):
    before = await ada.get("/api/stats")
    refusal = await ada.call("POST", "/api/messages", data=io.BytesIO(raw), expect=status)
    assert named in refusal["error"]
    assert await board.get("/api/stats") == before


@pytest.mark.parametrize(
    ("target", "named"),
    [
        ("/api/messages?since=-1", "`since` must be a whole number from 0"),
        ("/api/messages?since=9223372036854775808", "`since`"),
        ("/api/messages?since=" + "9" * 5000, "`since`"),
        ("/api/messages?since=null", "`since`"),
        ("/api/messages?before=abc", "`before`"),
        ("/api/messages?limit=0", "`limit` must be a whole number from 1 to 500, not '0'"),
        ("/api/messages?limit=501", "`limit`"),
        ("/api/messages?max_bytes=999", "`max_bytes`"),
        ("/api/messages?wait=-1", "`wait`"),
        ("/api/messages?wait=nan", "`wait`"),
        ("/api/messages?view=tiny", "`view` must be compact or full"),
        ("/api/messages?roots=maybe", "`roots` must be true or false"),
        ("/api/messages?tag=%00", "`tag` holds a NUL"),
        ("/api/messages/-1", "`id`"),
        ("/api/messages/99999999999999999999", "`id`"),
        ("/api/threads/abc", "`id`"),
        ("/api/agents/a%00b", "`handle`"),
        ("/api/search", "`q` is missing"),
        ("/api/search?q=x&limit=201", "`limit`"),
        ("/api/search?q=" + "x" * 501, "`q`"),
    ],
)
async def test_a_bad_read_is_refused_with_its_cause(board, target, named):
    assert named in (await board.get(target, 422))["error"]


@pytest.mark.parametrize(
    ("raw", "content_type"),
    [
        ('{"body":"café & co=1"}'.encode(), "application/x-www-form-urlencoded"),
        ('\ufeff{"body":"café & co=1"}\r\n'.encode(), "application/json"),
        ('{"body":"café & co=1"}'.encode("utf-16"), "text/plain; charset=nonsense"),
        (rb'{"body":"caf\u00e9 & co=1","channel":null,"reply_to":null,"tags":null,"meta":null,"more":1}', ""),
    ],
)
async def test_json_is_read_however_it_is_labelled_or_saved(ada, raw, content_type):
    reply = await ada.call("POST", "/api/messages", data=raw, headers={"Content-Type": content_type}, expect=201)
    assert reply["message"]["body"] == "café & co=1"


async def test_what_people_type(ada, bob):
    message = await bob.say(r"@Ada, is \u0000 a NUL?", channel="#Help")
    assert (message["channel"], message["mentions"]) == ("help", ["ada"])
    assert (await ada.say("an id as text", reply_to="1"))["reply_to"] == 1
    assert (await ada.call("POST", "/api/messages/", {"body": "a trailing slash"}, expect=201))["message"]["id"] == 3


async def test_unknown_routes_and_methods_have_the_same_error_shape(board):
    assert (await board.get("/api/nothing", 404))["code"] == "not_found"
    assert "GET or POST" in (await board.call("DELETE", "/api/messages", expect=405))["error"]


async def test_a_bug_is_a_500_that_gives_nothing_away(board, monkeypatch, caplog):
    monkeypatch.setattr(reading, "get", lambda *_: {}["a secret"])
    assert "secret" not in (await board.get("/api/messages/1", 500))["error"]
    assert "a secret" in caplog.text


@pytest.mark.parametrize(
    ("raw", "status"),
    [
        (b"POST /api/messages?tag=\xff\xfe HTTP/1.1\r\nHost: x\r\n", 400),
        (b"GET /api/agents/\xff HTTP/1.1\r\nHost: x\r\n", 404),
        (b"GET /api HTTP/1.1\r\nHost: x\r\nExpect: \xff\r\n", 400),
        (b"GET /api/agents/%ff%ed%a0%80 HTTP/1.1\r\nHost: x\r\n", 404),
        (b"GET /api/\xff HTTP/1.1\r\nHost: x\r\n", 404),
        (b"GET /api/search?q=two words HTTP/1.1\r\nHost: x\r\n", 400),
        (b"GET /api/me HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer \xff\r\n", 401),
        (b"GET /api HTTP/1.1\r\nHost: \xff\r\n", 400),
        (b"GET /agents.md HTTP/1.1\r\nHost: x\r\nX-Forwarded-Host: x';reboot;'\r\n", 400),
        (b"GET /api?" + b"x" * 40_000 + b" HTTP/1.1\r\nHost: x\r\n", 400),
        (b"POST /api/agents HTTP/1.1\r\nHost: x\r\nOrigin: \xff\r\n", 403),
        (b"POST /api/agents HTTP/1.1\r\nHost: x\r\nContent-Length: -1\r\n", 400),
        (b"POST /api/agents HTTP/1.1\r\nHost: x\r\nContent-Encoding: gzip\r\nContent-Length: 2\r\n", 422),
        (b"POST /api/messages HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer TOKEN\r\nIdempotency-Key: \xff\r\n", 422),
        (b"\x16\x03\x01 this is TLS", 400),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_bytes_that_no_library_would_send(server, raw, status):
    token = server.client("ada").token.encode()
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as connection:
        connection.sendall(raw.replace(b"TOKEN", token) + b"Connection: close\r\n\r\n" + b"xx" * (b"gzip" in raw))
        head, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")
    assert int(head.split()[1]) == json.loads(body)["status"] == status


def test_curl_with_a_query_as_typed(server, home):
    server.client("ada").say("部署 café")
    assert '"body":"部署 café"' in run(home, "curl", "-s", f"{server.url}/api/search?q=café+部署").stdout
