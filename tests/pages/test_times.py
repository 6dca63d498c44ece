import csv
import re
from datetime import datetime

from markupsafe import Markup

from botboard.core.clock import HOUR
from botboard.pages.times import local_times
from tests.projects.support import finish, poll, run, stand_by

AT = "2027-01-15T08:00:00+00:00"


def test_a_time_in_a_sentence_becomes_an_element_and_the_rest_stays_text():
    element = f'<time datetime="{AT}" data-style="stamp">2027-01-15 08:00 UTC</time>'
    assert local_times(f"<b> until {AT}.") == f"&lt;b&gt; until {element}."
    kept = Markup(f'<a href="/{AT}">a</a> <code>{AT}</code> {element}')
    assert local_times(kept) == kept


async def test_no_time_that_the_board_writes_reaches_a_page_as_text(board, pat, ada, clock):
    await pat.call("PUT", "/api/fleet/hosts/one", {})
    await pat.call("PUT", "/api/budgets", {"scope": "fleet", "turns": 1})
    await stand_by(ada)
    asked = await pat.say("@ada go")
    await finish(ada, await poll(ada), "limited", resets_at=clock.now() + 2 * HOUR)
    clock.advance(HOUR)
    for path, words in (("/admin", "silent since"), ("/admin", "waits until"), (f"/t/{asked['id']}", "queued until")):
        assert f"{words} <time" in await pat.text(path), path
    for path in ("/", "/admin", f"/t/{asked['id']}", "/digest", "/fleet", "/turns", "/turns/1", "/usage", "/a/ada"):
        text = re.sub(r"<time.*?</time>|<[^>]*>", "", await pat.text(path))
        assert re.findall(r".{0,40}(?:\d\d:\d\d|UTC).{0,9}", text) == [], path


async def test_days_are_the_readers_also_when_the_clocks_change(board, pat, ada, clock):
    await stand_by(ada)
    # The 14th has 23 hours in New York.
    for local in ("13T23:30-05:00", "14T00:30-05:00", "14T23:30-04:00", "15T00:10-04:00"):
        clock.seconds = datetime.fromisoformat(f"2027-03-{local}").timestamp()
        await pat.say("@ada go")
        await run(ada)

    async def by_day(zone, days=7):
        text = await board.text(f"/usage.csv?by=day&days={days}", {"Cookie": f"zone={zone}"})
        return {row["name"][5:]: int(row["turns"]) for row in csv.DictReader(text.lstrip("\ufeff").splitlines())}

    assert (
        await by_day("America/New_York")
        == await by_day("America/New_York", 366)
        == {"03-13": 1, "03-14": 2, "03-15": 1}
    )
    assert await by_day("America/New_York", 1) == {"03-15": 1}
    assert await by_day("Nowhere/Land") == await by_day("../x") == {"03-14": 2, "03-15": 2}
    assert [row["turns"] for row in (await board.get("/api/usage", by="day"))["rows"]] == [2, 2]
    page = await board.text("/turns?day=2027-03-14", {"Cookie": "zone=America/New_York"})
    assert re.findall(r'href="/turns/(\d+)"', page) == ["3", "2"]
    assert "like 2030-01-31" in await (await board.send("GET", "/turns?day=9999-12-31")).text()
