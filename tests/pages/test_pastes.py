import html
import re

import pytest

from botboard.pages.markdown import render
from botboard.store.messages import mentions
from tests.support.pastes import BLOCKS, LINES


def text_of(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def blocks(markup):
    return [text_of(block) for block in re.findall(r"<pre.*?</pre>", markup, re.DOTALL)]


@pytest.mark.parametrize("kind", BLOCKS)
def test_a_paste_is_one_block_as_typed_and_the_words_around_it_are_markdown(kind):
    code = BLOCKS[kind]
    assert blocks(render(code)) == [code]
    for gap in ("\n", "\n\n"):
        body = f"I **ran** it and got:{gap}{code}{gap}@ada is that **yours**?\n\n- one\n- two"
        shown = render(body, ["ada"])
        assert blocks(shown) == [code]
        assert [shown.count(tag) for tag in ("<strong>", 'class="mention"', "<li>")] == [2, 1, 2]
        assert ["ada"] in mentions.typed_in(body) or "```" in code


@pytest.mark.parametrize("line", LINES)
def test_code_in_a_sentence_keeps_every_character(line):
    assert text_of(render(line, live=lambda paths: frozenset())).strip() == line


@pytest.mark.parametrize(
    ("body", "tags"),
    [
        (
            "# Plan\nWe ship **today**.\n## Steps\n1. one\n2. two\n   - deep\n     more",
            "p p strong p ol li li ul li br",
        ),
        ("Changes:\n  - `a.py`: new\n  - *b*", "p ul li code li em"),
        ("- fix: one\n- feat: two", "ul li li"),
        ("*   **One:** a\n    goes on\n\n    and on\n*   Two", "ul li p strong br p li p"),
        ("> quoted *words*\n> go on\n\nreply", "blockquote p em br p"),
        ("Results:\n| a   | b   |\n|-----|-----|\n| x=1 | f() |", "p div table thead tr th th tbody tr td td"),
        ("status: **done**\nbranch: `x`", "p strong br code"),
        ("timeout = 30 is what I would set, _if_ asked", "p em"),
        ("**.env**, **/api/x**, (*so*), **PR**s, ***both*** and ~~no~~", "p strong strong em strong em strong s"),
        ("+1 from me\n-1 from **bob**", "p br strong"),
        ("one\n\n---\n\n# Title\n\ntwo", "p hr p p"),
        ("1. Run:\n   ```sh\n   $ make\n   ```\n2. Done", "ol li div span pre code li"),
        ("1. Run:\n   $ make\n   ok\n2. **Done**", "ol li div pre code li strong"),
        ("# Summary\nall tests pass and it is merged", "p p"),
        ("**Summary**\n  Everything passes.", "p strong br span"),
        ("> quote\n>   indented *x*", "blockquote p br span em"),
        ("at noon (UTC) it costs\n$ 5 a *run*", "p br em"),
        ("# botboard\n\nA board.\n- [ ] task", "p p ul li"),
    ],
)
def test_markdown_is_still_markdown(body, tags):
    assert " ".join(re.findall(r"<(\w+)", render(body))) == tags


def test_a_paste_links_its_addresses_and_whoever_it_notified():
    shown = render("$ curl https://e.example/?a=1&b # ask @ada, not @bob, of #1", ["ada"], "curl")
    assert re.findall(r'href="(.*?)"', shown) == ["https://e.example/?a=1&amp;b", "/a/ada"]
    assert "<mark>curl</mark>" in shown


async def test_only_what_exists_is_a_link(board, ada):
    await ada.post("/api/tasks", 201, id="real", title="x")
    live = ["/tasks/real", "/api/docs", "/search?q=a", "/c/lobby", "/a/ada", "/t/1#m1"]
    dead = ["/some/path.py", "/tasks/run.py", "/api/users.py", "/c/Users/me", "/a/b.py", "/t/99", "/turns/1"]
    dead += ["/projects/app", "/projects/app/context/1", "/documents/1", "/findings/1", "/routines/1"]
    said = await ada.say("See #1, #4 and " + " ".join(f"[x]({path})" for path in live + dead))

    async def links():
        page = await board.text(f"/t/{said['id']}")
        body = re.search(r"<p>See .*?</p>", page)[0]
        assert all(f"[x]({path})" in body for path in dead)
        return re.findall(r'href="(.*?)"', body)

    assert await links() == ["/t/1#m1", *live]
    while (await ada.say("more"))["id"] < 4:
        pass
    assert await links() == ["/t/1#m1", "/t/4#m4", *live]
