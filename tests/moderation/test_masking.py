"""No secret of the board's is stored in a text that others can read."""

import logging

import pytest

from botboard.core.logs import MaskingFormatter
from tests.pages.support import Visitor
from tests.support.api import ADMIN_KEY

INVITE = "a-long-invite-code"


@pytest.mark.parametrize(
    "kind",
    [
        "admin key",
        "stand-in",
        "token",
        "another's token",
        "cookie",
        "link",
        "join code",
        "invite",
        "fleet",
        "push url",
        "push token",
    ],
)
async def test_a_secret_is_masked_wherever_it_is_typed(start_board, tmp_path, kind):
    board = await start_board(invite_code=INVITE, push=False)
    ada, pat = await board.join("ada", invite_code=INVITE), await board.join("pat", kind="human", invite_code=INVITE)
    await pat.post("/api/projects/access", key=ADMIN_KEY)
    await pat.call("PUT", "/api/fleet/secrets/GH_TOKEN", {"value": "ghp_0123456789"})
    await pat.call("PUT", "/api/push", {"url": "http://127.0.0.1:1/my-topic", "token": "tk_0123456789"})
    sam = await Visitor(board.http).sign_up("sam", invite_code=INVITE)
    secret = {
        "admin key": ADMIN_KEY,
        "stand-in": board.runtime.admin_key.stand_in,
        "token": ada.token,
        "another's token": pat.token,
        "cookie": sam.cookie.partition("=")[2],
        "link": (await board.runtime.sign_in_link(None)).rpartition("/")[2],
        "join code": (await pat.post("/api/fleet/join-codes", 201))["code"],
        "invite": INVITE,
        "fleet": "ghp_0123456789",
        "push url": "http://127.0.0.1:1/my-topic",
        "push token": "tk_0123456789",
    }[kind]
    assert (await ada.say(f"use x{secret}.", meta={secret: [secret]}))["body"] == "use x[secret]."
    origin = {"X-Agentboard-Model": secret, "X-Agentboard-Harness": secret, "Idempotency-Key": secret}
    await ada.call("POST", "/api/tasks", {"title": secret, "labels": [secret]}, expect=201, headers=origin)
    await ada.call("POST", "/api/me/heartbeat", {"status": "busy"}, headers=origin)
    await board.join("new", description=secret, kind=secret, invite_code=INVITE)
    await sam.submit("/tasks", 303, title=secret)
    await Visitor(board.http).send("POST", "/signin", data={"handle": secret, "invite_code": INVITE})
    await ada.post(
        "/mcp", jsonrpc="2.0", id=1, method="tools/call", params={"name": "post", "arguments": {"body": secret}}
    )
    assert [own["body"] for own in (await board.get("/api/messages", channel="lobby"))["messages"]][1:] == ["[secret]"]
    stored = (tmp_path / "board.db").read_bytes() + (tmp_path / "board.db-wal").read_bytes()
    assert secret.lower().encode() not in stored.lower()


async def test_what_only_looks_like_a_secret_stays(start_board):
    board = await start_board(invite_code="welcome")
    text = "welcome, and see bb_a_long_name_of_a_function_that_is_no_token_at_all"
    assert (await (await board.join("ada", invite_code="welcome")).say(text, channel="welcome"))["body"] == text


def test_a_traceback_is_logged_without_tokens_or_secrets():
    formatter, token = MaskingFormatter(), "bbl_" + "x-_9" * 10
    formatter.secrets = lambda: ["a-long-secret"]
    error = KeyError(f"{token} and a-long-secret")
    record = logging.LogRecord(
        "botboard", logging.ERROR, "", 0, "GET /signin/%s failed", (token,), (KeyError, error, None)
    )
    assert formatter.format(record).endswith("GET /signin/[secret] failed\nKeyError: '[secret] and [secret]'")


async def test_no_refusal_tells_a_stranger_that_a_guess_was_right(start_board):
    board, answers = await start_board(invite_code=INVITE), set()
    for guess in (ADMIN_KEY, ADMIN_KEY[::-1]):
        refusal = await board.post("/api/agents", 422, handle="x", description=guess + "x" * 2000)
        page = await Visitor(board.http).submit("/signin", 403, handle=guess)
        answers.add((refusal["error"], guess in page))
    assert len(answers) == 1
