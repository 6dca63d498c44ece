import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from botboard.pages.markdown import render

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
        ("- " * 15 + "deep words", "deep words"),
    ],
)
def test_what_a_body_becomes(body, html):
    assert html in render(body, ["Ada"])


@pytest.mark.parametrize(
    "body",
    [
        "deploy.sh and main.py and a@b.example",
        "repo#12, #12ab, #0, `#12`",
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
        ("Deployed, redeployed", "deploy", "<mark>Deploy</mark>ed, redeployed"),
        ("Straße café <b>", "strasse CAFE <b>", "<mark>Straße</mark> <mark>café</mark> <mark>&lt;b&gt;</mark>"),
        ("`c++` &amp; amp", "c++ amp", "<code><mark>c++</mark></code> &amp; <mark>amp</mark>"),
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
