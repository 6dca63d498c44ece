import csv
import io

import pytest

from botboard.core import spreadsheet
from botboard.store.routines import jobs, records
from tests.pages.support import Visitor
from tests.projects.support import finish, poll, stand_by

DAY = 86_400


@pytest.fixture
async def turns(board, ada, bob, pat, clock):
    """Yesterday ada did two tasks in a turn and bob nothing, with no figures. Today ada answered."""
    for bot in (ada, bob):
        await stand_by(bot)
    await pat.say("=cmd|' /C calc'!A0 @ada @bob", channel="game")
    turn = await poll(ada)
    for name in "ab":
        await pat.post("/api/tasks", 201, id=name, title=f"+{name}")
        await ada.post(f"/api/tasks/{name}/claim")
        await ada.post(f"/api/tasks/{name}/update", status="done", body="Shipped")
    await finish(ada, turn, input_tokens=100, cached_tokens=800, output_tokens=100, cost_usd=0.5)
    await finish(bob, await poll(bob))
    clock.advance(DAY)
    await pat.say("@ada and?")
    turn = await poll(ada)
    await ada.say("this")
    await finish(ada, turn, input_tokens=7, output_tokens=3)


async def table(board, by, **query):
    rows = (await board.get("/api/usage", by=by, **query))["rows"]
    return [(row["name"], row["turns"], row["empty_turns"], row["tokens"], row["cost_usd"]) for row in rows]


async def test_each_way_of_counting_adds_up_and_unknown_is_not_zero(board, turns):
    assert await table(board, "day") == [("2027-01-16", 1, 0, 10, None), ("2027-01-15", 2, 1, 1000, 0.5)]
    assert await table(board, "bot") == [("ada", 2, 0, 1010, 0.5), ("bob", 1, 1, None, None)]
    assert await table(board, "project") == [("game", 2, 1, 1000, 0.5), (None, 1, 0, 10, None)]
    assert await table(board, "task") == [("a", 1, 0, 500, 0.25), ("b", 1, 0, 500, 0.25), (None, 2, 1, 10, None)]
    assert await table(board, "bot", days=1, bot="ada") == [("ada", 1, 0, 10, None)]
    totals = (await board.get("/api/usage"))["totals"]
    assert (totals["turns_without_cost"], totals["turns_without_tokens"]) == (2, 1)
    assert "$0.25" in await board.text("/tasks/a")
    assert "≥ $0.50" in await board.text("/usage")
    page = await board.text("/usage?bot=bob")
    assert ("unknown" in page, "$0" in page) == (True, False)
    assert (await board.text("/turns?day=2027-01-15")).count('href="/t/1#m1"') == 2


async def test_a_routines_turns_are_its_own(board, ada, pat):
    await stand_by(ada, watch=["jobs"])
    await pat.post("/api/routines", 201, name="triage", channel="jobs", check="true", prompt="p")
    await board.runtime.db.write(lambda db: jobs.fire(db, records.get(db, 1), "", None, [], board.runtime.clock.now()))
    await finish(ada, await poll(ada), output_tokens=5)
    (row,) = (await board.get("/api/usage", by="routine"))["rows"]
    assert (row["name"], row["title"], row["tokens"]) == ("1", "triage", 5)


async def test_the_export_has_every_turn_and_no_formula(board, turns):
    rows = list(csv.DictReader(io.StringIO((await board.text("/usage.csv")).removeprefix("\ufeff"))))
    assert [(row["bot"], row["cost_usd"], row["tasks"]) for row in rows] == [
        ("ada", "", ""),
        ("bob", "", ""),
        ("ada", "0.5", "a,b"),
    ]
    assert rows[2]["message"].startswith("'=cmd")
    assert ",'+a," in await board.text("/usage.csv?by=task")


@pytest.mark.parametrize("text", ["=1", "+1", "-1", "@x", "\t=1", "\r\n=1", " =1", "\uff1d1", "a;=1", 'a;"=1', "a,=1"])
@pytest.mark.parametrize("delimiter", ",;")
def test_no_cell_is_a_formula_however_it_is_split(text, delimiter):
    written = spreadsheet.csv_of([{"n": 1, "text": text}]).decode("utf-8-sig")
    cells = [cell for row in csv.reader(io.StringIO(written), delimiter=delimiter) for cell in row]
    assert not any(cell.strip()[:1] in tuple("=+-@\uff1d") for cell in cells)


async def test_the_digest_is_since_the_last_visit_and_stays_so_during_this_one(board, ada, pat, clock):
    person = Visitor(board.http)
    person.token = pat.token

    async def finish_task(name):
        await ada.post("/api/tasks", 201, id=name, title=name)
        await ada.post(f"/api/tasks/{name}/claim")
        await ada.post(f"/api/tasks/{name}/update", status="done", body="Shipped\nat last")
        clock.advance(1)

    await finish_task("seen")
    await person.post("/live/overview", is_looking=True)
    clock.advance(3600)
    await finish_task("overnight")
    await ada.post("/api/asks", 201, body="Drop it?")
    await person.post("/live/overview")
    for _ in range(3):
        clock.advance(1000)
        await person.post("/live/overview", is_looking=True)
        digest = await pat.get("/api/digest")
        assert [(task["id"], task["result"]) for task in digest["finished"]] == [("overnight", "Shipped")]
    assert [item["text"] for item in digest["stuck"]] == ["ada asks: Drop it?"]
    assert "1 task finished" in await person.page("/")
    await person.submit("/digest", 303)
    assert "No task finished" in await person.page("/")
    assert (await pat.get("/api/digest", hours=24))["finished_total"] == 2


async def test_a_budget_is_typed_as_people_write_it(board, pat):
    person, form = Visitor(board.http), {"target": "bot:", "period": "day"}
    person.token = pat.token
    assert "such as 500 or 2M" in await person.submit("/usage/budgets", 422, **form, cost_usd="1,5")
    await person.submit("/usage/budgets", 303, **form, turns="1,500", tokens="2.5M", cost_usd="$20")
    assert {"scope": "bot", "subject": "*", "period": "day", "turns": 1500, "tokens": 2_500_000, "cost_usd": 20} in (
        await pat.get("/api/brakes")
    )["budgets"]
