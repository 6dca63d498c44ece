import pytest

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


@pytest.mark.parametrize("most", [1, 2])
async def test_a_task_that_no_box_can_take_is_named_and_blames_no_other_limit(farm, pat, board, most):
    await farm.add_box("one")
    await set_target(pat, max_bots=most)
    await farm.add_tasks()
    await farm.step()
    await pat.post("/api/tasks", 201, id="train", title="Train", channel="game", needs=["gpu"])
    await farm.step()
    wait = await farm.wait_of("train")
    assert (wait["kind"], wait["remedy"], wait["subjects"]) == ("no_box", "edit", ["train"])
    assert wait["advice"].startswith("Add such a box")
    page = await board.text("/scaling")
    assert "The task “Train” waits. It needs a box with the label gpu" in page
    assert "reached its most" not in page + wait["text"]

    await farm.add_tasks(2)
    await farm.step()
    page = await board.text("/scaling")
    assert "The task “Train” waits." in page and f"reached its most, {most}" in page


async def test_a_boxs_card_shows_its_labels_and_limits_and_starts_nothing_once_it_has_shut_down(farm, pat, board):
    await farm.add_box("one", resources={"labels": ["cuda-12"], "max_runs": 2}, is_ephemeral=True)
    await (await Form.on(pat, "/scaling", "/scaling/limits")).save(max_bots=3)
    await set_target(pat, min_bots=1, max_bots=1)
    await farm.step()
    await pat.send("DELETE", f"{P}/target")
    await farm.step(6)
    await farm.step()
    page = await (await pat.send("GET", "/fleet")).text()
    for words in (">cuda-12<", "at most 3 bots", "at most 2 runs", 'value="start"', 'value="confine"'):
        assert words in page
    farm.reports["one"]["phase"] = "left"
    await farm.step()
    page = await (await pat.send("GET", "/fleet")).text()
    assert "shut down" in page and 'value="start"' not in page and 'value="confine"' not in page
