"""A project's forms: making one, two tabs on one setting, archiving and unarchiving."""

import asyncio

import pytest

from botboard.runtime import signals
from tests.pages.open_form import Form
from tests.pages.support import Visitor
from tests.projects.support import G, P, approve_empty, archive, create_group, run, stand_by


async def project(caller):
    return (await caller.get(P))["project"]


async def test_a_name_is_enough_for_a_project_or_a_group(pat):
    for name, slug in (
        ("Café Über 2!", "cafe-uber-2"),
        ("Help", "project-help"),
        ("星", "project-1"),
        ("船", "project-2"),
    ):
        assert await (await Form.on(pat, "/projects", having="slug")).save(name=name) == f"/projects/{slug}"
    form = await Form.on(pat, "/projects/cafe-uber-2", "/projects/cafe-uber-2/groups")
    assert await form.save(name="Fine Art") == "/projects/cafe-uber-2/groups/fine-art"
    assert "already has" in await (await Form.on(pat, "/projects", having="slug")).save(409, name="Café Über 2")
    await (await Form.on(pat, "/projects/cafe-uber-2")).save(name="Renamed")


@pytest.mark.parametrize(
    ("page", "action", "field", "other", "stored"),
    [
        ("/projects/game", "", "purpose", "name", lambda own: own["project"]),
        ("/projects/game/groups/art", "", "scope", "purpose", lambda own: own["group"]),
        ("/projects/game", "/delivery", "check", "base", lambda own: own["project"]["delivery"]),
    ],
)
async def test_two_tabs(pat, game, page, action, field, other, stored):
    async def both():
        own = stored(await pat.get(f"/api{page}"))
        return own[field], own[other]

    one, two, three = [await Form.on(pat, page, page + action) for _ in range(3)]
    await one.save(**{field: "first"})
    await two.save(**{other: "second"})
    assert ">first</pre>" in await three.save(409, **{field: "third"})
    assert await both() == ("first", "second")
    await three.save()
    assert await both() == ("third", "second")


async def test_a_stale_form_for_delivery_keeps_the_forge_and_the_switches(board, pat, game):
    form = await Form.on(pat, "/projects/game", "/projects/game/delivery")
    changes = {"auto_merge": False, "max_rounds": 7, "review": "human"}
    forge = {"kind": "gitea", "url": board.url, "secret": "GITEA_TOKEN"}
    repositories = [{"url": f"{board.url}/o/ship"}]
    await pat.call("PATCH", P, {"repositories": repositories, "delivery": changes | {"forge": forge}})
    assert "That is saved" in await form.save(409, setup="npm ci")
    assert "That is saved" in await form.save(409, setup="make")
    saved = (await project(pat))["delivery"]
    assert saved | changes | {"setup": "make", "forge": saved["forge"] | forge} == saved


async def test_two_tabs_on_the_pool(pat, game, ada, bob):
    for bot in (ada, bob):
        await stand_by(bot, pool=True)
    one, untouched, two = [await Form.on(pat, "/projects/game", "/projects/game/bots") for _ in range(3)]
    await one.save(configured="1", bots=["ada"])
    await untouched.save()
    assert "Dedicated: ada" in await two.save(409, configured="1", bots=["bob"])
    assert (await project(pat))["bot_pool"]["bots"] == ["ada"]
    await two.save(bots=["ada", "bob"])
    assert (await project(pat))["bot_pool"]["bots"] == ["ada", "bob"]
    await (await Form.on(pat, "/projects/game", "/projects/game/bots")).save(configured=[])
    assert (await project(pat))["bot_pool"] == {"configured": False, "revision": 3, "bots": []}


async def test_the_archive_page_accounts_for_every_unfinished_task(pat, game, ada):
    await pat.call("PATCH", P, {"repositories": [{"url": "https://github.com/o/ship"}]})
    for task_id, fields in (
        ("held", {"channel": "game.art"}),
        ("open", {"channel": "game"}),
        ("tied", {"repo": "o/ship"}),
    ):
        await ada.post("/api/tasks", 201, id=task_id, title=task_id, **fields)
    for task_id in ("held", "tied"):
        await ada.post(f"/api/tasks/{task_id}/claim")
    sections = (await pat.text("/projects/game/archive")).split('<section class="part"')[1:]
    expected = (("still held", "held"), ("open there", "open"), ("only by repository", "tied"))
    for section, (heading, task_id) in zip(sections, expected, strict=True):
        assert heading in section
        assert f'href="/tasks/{task_id}"' in section
    assert "and go on: 1" in (await pat.call("PATCH", P, {"archived": True}, expect=422))["error"]


async def test_unarchiving_brings_the_work_back(board, pat, game, ada, bob):
    await create_group(pat, "old")
    await archive(pat, f"{P}/groups/old")
    await approve_empty(pat)
    await stand_by(ada, watch=["game"])
    for task_id, channel in (("offered", "game.art"), ("assigned", "game"), ("taken", "game")):
        await pat.post("/api/tasks", 201, id=task_id, title=task_id, channel=channel)
    await pat.post("/api/tasks/assigned/assign", to="ada")
    await archive(pat)
    assert (await run(ada), (await board.get("/api/tasks/offered"))["wait"]["subjects"]) == ([], ["/projects/game"])
    await pat.call("PATCH", G, {"archived": False}, expect=409)
    stranger = await Visitor(board.http).sign_up("sam")
    assert "Unarchive this" not in await stranger.page("/projects/game")
    await stranger.submit("/projects/game/unarchive", 403)

    changes = board.runtime.db.changes
    told = asyncio.create_task(changes.wait([signals.READY], changes.head, 20))
    await (await Form.on(pat, "/projects/game", "/projects/game/unarchive")).save()
    await asyncio.wait_for(told, 10)
    assert [group["archived"] for group in (await project(pat))["groups"]] == [False, True]
    assert (await bob.post("/api/tasks/next", channel="game"))["task"]["id"] == "taken"
    assert [why for _ in range(2) for why, _ in await run(ada)] == ["assignment", "offer"]
    group = (await pat.call("PATCH", f"{P}/groups/old", {"archived": False, "name": "Back"}))["group"]
    assert (group["archived"], group["name"]) == (False, "Back")
    await bob.say("open again", channel="game.old")


@pytest.mark.parametrize(("name", "slug"), [("X", "x-1"), ("Help", "project-help"), ("Café", "cafe")])
async def test_the_first_project_takes_any_name(pat, name, slug):
    assert (await pat.send("POST", "/first-project", data={"name": name}, allow_redirects=False)).status == 303
    assert (await pat.get(f"/api/projects/{slug}"))["project"]["name"] == name
