from tests.pages.open_form import Form
from tests.projects.support import P
from tests.scaling.support import set_target


async def test_a_manager_sets_a_target_and_a_limit_and_sees_what_came_of_them(farm, pat, board):
    await farm.add_box("one", max_bots=None, resources={"labels": ["gpu"]})
    form = {"project": "game", "min_bots": "3", "max_bots": "2", "idle_seconds": "2 min"}
    refused = await pat.send("POST", "/scaling/targets", data=form)
    assert (refused.status, "which is more than" in await refused.text()) == (422, True)
    await pat.send("POST", "/scaling/targets", data=form | {"min_bots": "1"})
    assert "No box takes bots from the board" in await board.text("/scaling")
    await (await Form.on(pat, "/scaling", "/scaling/limits")).save(max_bots=1)
    await farm.add_tasks(3)
    await farm.step()
    page = " ".join((await board.text("/scaling")).split())
    for words in ("wants 1 to 2", "is running on one", "as many bots as it allows", "3 pieces of work wait", "gpu"):
        assert words in page
    assert "/scaling/" not in page


async def test_an_edit_keeps_what_another_changed_meanwhile(farm, pat):
    await set_target(pat, max_bots=2, harness="claude")
    form = await Form.on(pat, "/scaling", "/scaling/targets", having="was")
    await set_target(pat, min_bots=1, max_bots=2, harness="claude")
    await form.save(verb="edit", max_bots=5)
    target = (await pat.get(f"{P}/target"))["target"]
    assert (target["min_bots"], target["max_bots"], target["harness"], target["idle_seconds"]) == (1, 5, "claude", 300)
    await form.save(verb="remove")
    assert (await pat.get(f"{P}/target"))["target"] is None
