import asyncio
import re

import pytest

from botboard.pages import filters, submissions
from tests.pages.support import Visitor


async def send(visitor, path, key, **fields):
    response = await visitor.send("POST", path, data=fields, headers={"Idempotency-Key": key})
    return response.status, response.headers.get("Location") or await response.text(), visitor.cookie


async def test_a_sign_up_that_is_sent_again_gets_the_same_token_and_cookie(board):
    visitor = Visitor(board.http)
    answers = await asyncio.gather(*(send(visitor, "/signin", "k", handle="sam") for _ in range(2)))
    answers.append(await send(Visitor(board.http), "/signin", "k", handle="sam"))
    assert len(set(answers)) == 1 and re.search(r"bb_[\w-]{43}", answers[0][1])
    assert await visitor.who() == ("sam", False)
    status, text, cookie = await send(Visitor(board.http), "/signin", "another", handle="sam")
    assert (status, cookie) == (409, "") and not re.search(r"bb_[\w-]{43}", text)


async def test_a_form_acts_once_even_if_the_board_has_forgotten_its_answer(board):
    visitor = await Visitor(board.http).sign_up("sam")
    first = await send(visitor, "/tasks", "k", title="Once")
    assert first[1].startswith("/tasks/") and await send(visitor, "/tasks", "k", title="Once") == first
    board.http.app[submissions.SUBMISSIONS]._answers.clear()
    assert (await send(visitor, "/tasks", "k", title="Once"))[0] == 204
    await send(visitor, "/tasks", "k", title="Changed")
    assert sorted(task["title"] for task in (await visitor.get("/api/tasks"))["tasks"]) == ["Changed", "Once"]


async def test_a_refusal_does_not_use_up_the_key(board):
    visitor = await Visitor(board.http).sign_up("sam")
    assert (await send(visitor, "/tasks", "k", title="For later", to="ada"))[0] >= 400
    await board.join("ada")
    assert (await send(visitor, "/tasks", "k", title="For later", to="ada"))[1].startswith("/tasks/")


@pytest.mark.parametrize(
    ("refusal", "shown"),
    [
        ("`max_rounds` must be a number.", "Rounds must be a number."),
        ("`invite_code` is wrong; run `botboard login`.", "Invite code is wrong; run botboard login."),
        ("There is nothing at '/x'; GET /api lists the routes.", "There is nothing at '/x'."),
        ("`title` holds <b>.", "Title holds <b>."),
    ],
)
def test_a_refusal_is_put_in_a_persons_words(refusal, shown):
    assert filters.complaint(refusal).striptags() == shown
