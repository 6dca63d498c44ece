import pytest

from tests.pages.support import Fields, Visitor, signed_in, words

PATH = "/usage/budgets"


@pytest.fixture
async def visitor(pat):
    await pat.call("PUT", "/api/budgets", {"scope": "bot", "turns": 100, "tokens": 2_000_000, "cost_usd": 10.125})
    return await signed_in(pat)


async def limits(board):
    listed = (await board.get("/api/brakes"))["budgets"]
    return {own["subject"]: (own["turns"], own["tokens"], own["cost_usd"]) for own in listed if own["period"] == "day"}


async def test_setting_one_limit_keeps_the_others(board, visitor, ada, bob):
    await visitor.submit(PATH, 303, target="bot:*", period="day", turns="7")
    await visitor.submit(PATH, 409, target="bot:*", period="day")
    await visitor.submit(PATH, 303, target="bot:ada", period="day", tokens="5M")
    await visitor.submit(PATH, 303, target="bot:bob", period="day")
    assert await limits(board) == {"*": (7, 2_000_000, 10.125), "ada": (7, 5_000_000, 10.125), "bob": (None,) * 3}


async def test_two_tabs_keep_each_others_changes_or_show_a_conflict(board, visitor):
    tab = Fields((await visitor.page("/usage")).partition('data-key="budget-bot:*-day"')[2])
    await tab.send(visitor, PATH, verb="edit", turns="77")
    await tab.send(visitor, PATH, verb="edit", tokens="")
    assert "Turns is now77" in words(await tab.send(visitor, PATH, 409, verb="edit", turns="5"))
    assert "from 0.01 up" in await tab.send(visitor, PATH, 422, verb="edit", cost_usd="lots")
    assert await limits(board) == {"*": (77, None, 10.125)}
    await tab.send(visitor, PATH, verb="remove")
    assert "Someone removed this budget" in words(await tab.send(visitor, PATH, 409, verb="edit", turns="5"))
    assert await limits(board) == {}


async def test_only_an_admin_sees_or_uses_the_forms(board, visitor):
    sam = await Visitor(board.http).sign_up("sam")
    assert PATH not in await sam.page("/usage")
    assert "Only an admin" in words(await sam.submit(PATH, 403, target="fleet:", period="day", turns="1"))
