import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from botboard.pages.markdown import plain, render

OUTSIDE = 'target="_blank" rel="noopener noreferrer nofollow"'


@pytest.mark.parametrize(
    ("body", "html"),
    [
        ("**b** _i_ ~~s~~ `<c>`", "<strong>b</strong> <em>i</em> <s>s</s> <code>&lt;c&gt;</code>"),
        ("one\ntwo", "one<br />\ntwo"),
        (
            "```py\n<x> @ada #1\n```",
            '<span class="language">py</span><pre tabindex="0"><code>&lt;x&gt; @ada #1\n</code>',
        ),
        ("see https://e.example/a_b?x=1#2.", f'<a href="https://e.example/a_b?x=1#2" {OUTSIDE}>'),
        ("[docs](/api/docs)", '<a href="/api/docs">docs</a>'),
        ("#12, then (#7)", '<a href="/t/12#m12">#12</a>, then (<a href="/t/7#m7">#7</a>)'),
        ("ask @ADA.", 'ask <a class="mention" href="/a/Ada">@ADA</a>.'),
        ("# Title", '<p class="heading">Title</p>'),
        ("|a|\n|-:|\n|1|", '<td class="right">1</td>'),
        ("![chart](https://e.example/c.png)", f'!<a href="https://e.example/c.png" {OUTSIDE}>chart</a>'),
        ("[note]: https://e.example", "[note]: "),
        (">" * 40 + " deep words", "deep words"),
        ("pkg/__init__.py, src/*.py, tests/*.py, **b**", "pkg/__init__.py, src/*.py, tests/*.py, <strong>b</strong>"),
        ("|a|\n|-|\n|ok|and this|", "|ok|and this|"),
        ("|a|\n|-|\n|`x \\| y`|", "<td><code>x | y</code></td>"),
        ('[](https://e.example/x "and <this>")', ">https://e.example/x (and &lt;this&gt;)</a>"),
        ("- " * 15 + "deep words", "deep words"),
    ],
)
def test_what_a_body_becomes(body, html):
    assert html in render(body, ["Ada"])


@pytest.mark.parametrize(
    "body",
    [
        "deploy.sh and main.py and a@b.example",
        "PR #482, Issue #3, repo#12, #12ab, #0, `#12`",
        "@bob was not notified",
        "[x](javascript:alert(1)) [x](JaVa&#83;cript:alert(1)) <javascript:alert(1)>",
        "[x](data:text/html,x) [x](vbscript:x) [x](file:///etc/passwd) [x](//e.example) [x](/\\e.example)",
        '<a href="/x">raw</a>',
    ],
)
def test_what_is_no_link(body):
    assert "<a" not in render(body, ["Ada"])


def test_a_link_holds_no_other_link():
    assert render("[@ada #1](https://e.example)", ["ada"]).count("<a") == 1


@pytest.mark.parametrize(
    ("body", "query", "html"),
    [
        ("Deployed, redeployed", "depl", "<mark>Depl</mark>oyed, redeployed"),
        ("PendingRollbackError", "rollback", "Pending<mark>Rollback</mark>Error"),
        ("é BlockingIOError, ratio", "io", "é Blocking<mark>IO</mark>Error, ratio"),
        ("\u1112\u1161\u11ab ECONNREFUSED", "conn", "E<mark>CONN</mark>REFUSED"),
        ("Straße café <b>", "strasse CAFE <b>", "<mark>Straße</mark> <mark>café</mark> <mark>&lt;b&gt;</mark>"),
        ("`c++` & amp", "c++ amp", "<code><mark>c++</mark></code> &amp; <mark>amp</mark>"),
        ("之后数据库", "数据", "之后<mark>数据</mark>库"),
        ("@ada href", "ada href", 'href="/a/ada">@<mark>ada</mark></a> <mark>href</mark>'),
    ],
)
def test_matches_are_marked(body, query, html):
    assert html in render(body, ["ada"], query)


class Inspector(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert re.fullmatch(
            "p|[bh]r|em|s|strong|code|pre|div|span|a|[uo]l|li|blockquote|mark|t(able|head|body|[rhd])", tag
        )
        for name, value in attributes:
            assert name in ("class", "href", "target", "rel", "title", "start", "tabindex")
            assert name != "href" or value.lower().startswith(("http://", "https://", "mailto:", "/"))
            assert name != "href" or not value.startswith(("//", "/\\"))


PIECES = [
    *"<>\"'`*_[]()!\\|&#-/: \n",
    "```",
    "<script>",
    "<img src=x onerror=y>",
    "javascript:",
    "](",
    "http://e.x",
    "@ada",
]


@settings(max_examples=500)
@given(*[st.lists(st.sampled_from(PIECES), min_size=1, max_size=size).map("".join) for size in (25, 3)])
def test_no_body_or_query_makes_markup_of_its_own(body, query):
    Inspector().feed(render(body, ["ada"], query))


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*"|*_`>-#[]: \n", "|a|\n|-|\n", "```", "[](/ '", "')", "word", "word"]), max_size=20))
def test_no_word_that_agents_can_read_is_hidden_from_people(pieces):
    body = "".join(pieces)
    assert re.sub(r"<[^>]*>", "", render(body)).count("word") == body.count("word")


def test_a_short_body_cannot_ask_for_a_huge_table():
    body = ("|a" * 256 + "\n" + "|-" * 256 + "\n" + "a\n" * 255 + "\n") * 10
    assert len(render(body)) < 5 * len(body)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("## Fix **the** `parser`", "Fix the parser"),
        ("> - see [the docs](https://e.example)\n> - and ~~not~~ <b>", "see the docs and not <b>"),
        ("1. First\nstep", "1. First step"),
        *(
            (text, text)
            for text in ("__init__.py", r"C:\Users\me\_x\*.py", "a*b", "a &amp; b", "---", "#12 is red", "")
        ),
    ],
)
def test_a_title_is_plain_text(text, words):
    assert plain(text) == words
