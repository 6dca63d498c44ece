"""No parser's work grows faster than its input. Work inside a regular expression is left to the benchmark."""

import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from botboard.core.errors import TooLarge
from botboard.pages import diffs, markdown, patches
from botboard.store.messages.search import tokens
from botboard.store.tasks import documents
from botboard.web import inputs, json_size
from scripts.bench.slow_texts import PARSERS, Text, texts
from tests.pages.support import Visitor
from tests.support.costs import calls, memory

# Pygments' lexers and difflib are bounded by the size of what they are given instead.
COUNTED = [name for name in PARSERS if not name.startswith(("a patch", "a diff"))]
JSON = st.recursive(
    st.integers(0, 9) | st.text('a"\\,:[{', max_size=4),
    lambda inner: st.lists(inner, min_size=1) | st.dictionaries(st.text('a"\\,:', max_size=3), inner, min_size=1),
    max_leaves=12,
)


def assert_linear(parser, text, size):
    """Four times the text may take five times the calls. What costs under five calls a character is let be."""
    parser.read_or_refuse(text.of(size))
    if (larger := calls(parser.read_or_refuse, text.of(4 * size))) > 20 * size:
        assert larger < 5 * calls(parser.read_or_refuse, text.of(size)), text


@pytest.mark.slow
@pytest.mark.parametrize("name", COUNTED)
def test_a_parser_takes_no_more_calls_than_its_text_grows_by(name):
    parser = PARSERS[name]
    for text in texts(parser.pieces, tries=30):
        assert_linear(parser, text, min(parser.limit // 4, 400))


@pytest.mark.parametrize(
    "text",
    [Text("", "![", ""), Text("", "[", "]"), Text("", "![", "](/)"), Text("", "[a](", ""), Text("", "[a](<", ")")],
    ids=repr,
)
def test_brackets_take_no_more_calls_than_they_grow_by(text):
    assert_linear(PARSERS["Markdown"], text, 300)
    assert calls(markdown.render, text.of(1200)) < 60 * 1200


def test_a_body_of_many_links_is_not_given_up_on():
    items = [f"- [ ] [case {n} [a] of `b[0]`](https://e.example/{n}) fails in [main]" for n in range(200)]
    assert markdown.render("\n".join(items)).count('<a href="https://e.example/') == 200


def test_a_body_that_is_given_up_on_is_shown_whole():
    body = "[" * 500 + "<b>](/api)"
    assert markdown.render(body) == f'<p class="as-typed">{"[" * 500}&lt;b&gt;](/api)</p>'


def test_a_link_to_nothing_is_text():
    assert markdown.render("[a]()") == "<p>[a]()</p>\n"


def test_only_the_start_of_a_large_diff_is_coloured(monkeypatch):
    monkeypatch.setattr(patches, "HIGHLIGHTED_IN_ALL", 50)
    files = [{"path": f"{name}.py", "patch": "@@ -1 +1 @@\n+return '<a>'"} for name in "abc"]
    shown = [lines[-1].html for lines in patches.of_files(files)]
    assert ["<span" in html for html in shown] == [True, True, False]
    assert {html.striptags() for html in shown} == {"return '<a>'"}


@pytest.mark.parametrize("lines", [198, diffs.MAX_LINES, 2 * diffs.MAX_LINES])
def test_a_diff_of_repeated_lines_takes_few_calls_for_each(lines):
    assert calls(diffs.diff, "a\n" * lines, "b\na\n" * (lines // 2)) < 100 * lines


def test_a_frequent_line_between_unchanged_ones_is_unchanged():
    old = "\n\n".join(f"Rule {number}." for number in range(30))
    new = old.replace("Rule 0.", "First.").replace("Rule 15.", "Middle.").replace("Rule 29.", "Last.")
    assert [line.html for line in diffs.diff(old, new) if line.kind == "added"] == ["First.", "Middle.", "Last."]


def test_a_long_run_of_marks_is_still_folded():
    assert tokens.fold("É" + "\u0316\u0301" * 500 + " Café") == "e cafe"


def values_in(value):
    inner = [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else []
    return 1 + sum(map(values_in, inner))


@settings(max_examples=80)
@given(JSON)
def test_the_values_of_json_are_counted_whatever_its_strings_hold(value):
    document, held = json.dumps([value]).encode(), values_in(value)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_size, "MAX_VALUES", held)
        json_size.check(document)
        patch.setattr(json_size, "MAX_VALUES", held - 1)
        with pytest.raises(TooLarge):
            json_size.check(document)


@pytest.mark.parametrize("path", ["/api/messages", "/mcp"])
async def test_too_many_values_are_refused(ada, path):
    refusal = await ada.post(path, 413, channel="help", body="Hello", more=[0] * json_size.MAX_VALUES)
    assert f"{json_size.MAX_VALUES} JSON values" in refusal["error"]


async def test_too_many_fields_of_a_form_are_refused(board):
    fields = {f"f{number}": "" for number in range(inputs.MAX_FORM_FIELDS)}
    assert "over 10000 fields" in await Visitor(board.http).submit("/signin", 413, handle="pat", **fields)


@pytest.mark.parametrize(
    ("unit", "closing", "status"),
    [(b"\\u0001", b'"}', 201), (b"{},", b"{}]}", 413), (b'"ab",', b"0]}", 413), (b"[],", b"0]}", 413)],
)
async def test_an_upload_takes_a_few_times_its_size_in_memory(ada, unit, closing, status):
    await ada.post("/api/tasks", 201, id="t", title="Work")
    await ada.post("/api/tasks/t/claim")
    opening = b'{"title":"A page","html":"<!doctype html>' + (b"" if status == 201 else b'","more":[')
    body = opening + unit * (documents.MAX_BYTES // len(unit)) + closing
    with memory() as peak:
        await ada.call("POST", "/api/tasks/t/documents", data=io.BytesIO(body), expect=status)
        assert peak() < 6 * len(body)
