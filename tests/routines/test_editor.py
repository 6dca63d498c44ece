import pytest

from tests.pages.support import Fields, Visitor, signed_in, words
from tests.routines.support import R, store

NEW, EDIT = "/routines/new", "/routines/1/edit"
TYPED = {"name": "nightly", "check": "echo a\r\necho b", "prompt": "Look.", "channel": "help"}


async def opened(visitor, path):
    return Fields((await visitor.page(path)).partition('<form class="editor"')[2])


@pytest.fixture
async def visitor(pat):
    await pat.post("/api/channels", 201, slug="help")
    visitor = await signed_in(pat)
    visitor.cookie += "; zone=Asia/Tokyo"
    return visitor


async def test_a_new_routine_is_stored_unapproved_with_the_browsers_zone(board, visitor):
    form = await opened(visitor, NEW)
    assert await form.send(visitor, NEW, **TYPED, runs="cron", cron="0 9 * * mon", done_timeout="1 h 5 s") == R[4:]
    made = await board.get(R)
    keys = ("check", "cron", "timezone", "done_timeout", "state", "approver")
    assert [made[key] for key in keys] == ["echo a\necho b", "0 9 * * mon", "Asia/Tokyo", 3605, "paused", None]
    await (await opened(visitor, EDIT)).send(visitor, EDIT, runs="every", every="1.5 hours")
    assert [(await board.get(R))[key] for key in ("cron", "every", "version")] == ["", 5400, 2]


async def test_what_is_wrong_is_refused_and_what_was_typed_is_kept(board, visitor):
    form = await opened(visitor, NEW)
    for typed, why in (
        ({"channel": "hepl"}, "Did you mean help?"),
        ({"every": "5"}, "with a unit"),
        ({"every": "400 d"}, "from 1 second to 366 days"),
        ({"runs": "cron"}, "Cron is empty"),
        ({"runs": "cron", "cron": "61 * * * *"}, "five fields"),
        ({"resends": "21"}, "from 0 to 20"),
    ):
        page = await form.send(visitor, NEW, 422, **TYPED | typed)
        assert why in words(page) and 'value="nightly"' in page
    assert (await board.get("/api/routines"))["routines"] == []
    assert "hepl" not in str(await board.get("/api/channels"))


async def test_only_a_manager_is_offered_the_editor(board, pat):
    await store(pat)
    sam = await Visitor(board.http).sign_up("sam")
    assert NEW not in await sam.page("/routines") and EDIT not in await sam.page("/routines/1")
    for path in (NEW, EDIT):
        await sam.page(path, 403)
        await sam.submit(path, 403, **TYPED)


async def test_two_tabs_keep_each_others_changes_or_show_a_conflict(board, pat, visitor):
    await store(pat, every=86_461, check="if true; then\n\techo '<b>'\nfi")
    before = await pat.post(f"{R}/enable")
    first, second = await opened(visitor, EDIT), await opened(visitor, EDIT)
    await first.send(visitor, EDIT)
    assert await board.get(R) == before
    await first.send(visitor, EDIT, prompt="The first's.")
    assert "The first's." in words(await second.send(visitor, EDIT, 409, prompt="The second's."))
    await second.send(visitor, EDIT, resends="5")
    after = await board.get(R)
    assert [after[key] for key in ("prompt", "resends", "state", "approver")] == ["The first's.", 5, "paused", None]
    assert all(after[key] == before[key] for key in ("every", "check", "channel", "timezone"))


async def test_the_issues_recipe(board, game, visitor):
    form = await opened(visitor, f"{NEW}?kind=issues")
    typed = {"name": "issues", "repo": "https://github.com/o/r", "project": "game", "after": "2027-01-01T09:00"}
    assert "bug = backend" in await form.send(visitor, NEW, 422, **typed, rules="art")
    await form.send(visitor, NEW, **typed, rules="a=b = art", unassigned=None)
    made = (await board.get(R))["recipe"]
    expected = ["o/r", "2027-01-01T00:00:00Z", [{"label": "a=b", "group": "art"}], False, True]
    assert [made[key] for key in ("repo", "after", "rules", "unassigned", "no_linked_pr")] == expected
    again = await opened(visitor, EDIT)
    assert again.values["after"] == [typed["after"]]
    await again.send(visitor, EDIT, batch="9")
    assert (await board.get(R))["recipe"] == made | {"batch": 9}
