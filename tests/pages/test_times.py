import re

from markupsafe import Markup

from botboard.core.clock import HOUR
from botboard.pages.times import local_times
from tests.projects.support import finish, poll, stand_by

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
