import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from botboard.store.base import Act, agents
from botboard.store.messages import drafts, posting
from botboard.store.messages.reading import Window
from botboard.store.messages.search import index, queries, tokens
from tests.support.api import bodies, ids

BODIES = [
    "Deploy 41 is green",
    "the deployment of POL-358 failed in a/b.py",
    "POL 358 has no dash, and b.py is in another folder",
    "the c++ build is broken",
    "plain c, with a + elsewhere",
    "部署之后数据库连接失败了",
    "据数 is the other way round; 배포가 실패",
    "100% of max_retry_count",
    'he said "NOT now" AND left',
    "Café ＡＢＣ straße 🚀",
    "green\n  deploy",
    "I can’t reproduce it",
]


def store(db, texts):
    agents.register(db, "ada", "", "", 0)
    for text in texts:
        posting.post(Act(db, agents.actor_named(db, "ada"), 0), drafts.prepare(text, max_body=1000))


def found(db, query):
    return sorted(message.id - 1 for message in queries.search(db, query, None, None, Window(500)).items)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("deploy", [0, 1, 10]),
        ("DEPL", [0, 1, 10]),
        ("deploy*", [0, 1, 10]),
        ("ploy", []),
        ("green deploy", [0, 10]),
        ('"green deploy"', [10]),
        ("green missing", []),
        ("POL-358", [1]),
        ("pol-35", [1]),
        ("a/b.py", [1]),
        ("b.py", [1, 2]),
        ("c++", [3]),
        ("++", [3]),
        ("数据", [5]),
        ("数据库", [5]),
        ("了", [5]),
        ("数", [5, 6]),
        ("배포", [6]),
        ("%", [7]),
        ("retry", [7]),
        ("max_retry", [7]),
        ("m_x", []),
        ("AND", [2, 8]),
        ('"not', [8]),
        ("NOT now", [8]),
        ("cafe abc STRASSE", [9]),
        ("🚀", [9]),
        ("green, deploy?", [0, 10]),
        ("'deploy is'", [0]),
        ("`deploy` (41).", [0]),
        ("“green deploy”", [10]),
        ("can't", [11]),
        ("*.py", [1, 2]),
        ("", []),
        ("   ", []),
        ("NEAR( ^ * : -x", []),
    ],
)
@pytest.mark.parametrize("indexed", [False, True])
def test_what_a_query_finds(db, query, expected, indexed):
    store(db, BODIES)
    if indexed:
        index.catch_up(db)
    assert found(db, query) == expected


def test_the_index_never_hides_a_match_and_no_query_is_an_error(db):
    pieces = st.sampled_from([*"ab AB1+-_.\"'*(\n\x01\x1fé—数据库가ß🚀ก\u0301\u00a0\ue02b", "OR", "ab"])
    texts = st.lists(pieces, min_size=1, max_size=12).map("".join).filter(str.strip)

    @settings(max_examples=300)
    @given(st.lists(texts, min_size=1, max_size=6), st.data())
    def check(stored, data):
        start = data.draw(st.integers(0, len(stored[0])))
        query = data.draw(st.one_of(texts, st.just(stored[0][start : start + 5]), st.just(f'"{stored[0]}"')))
        db.execute("BEGIN")
        try:
            store(db, stored)
            index.catch_up(db)
            patterns = [term.pattern for term in tokens.terms(query)]
            matching = [all(re.search(p, tokens.fold(text.strip())) for p in patterns) for text in stored]
            assert found(db, query) == [number for number, matches in enumerate(matching) if matches and patterns]
        finally:
            db.rollback()

    check()


def test_a_prefix_of_very_many_words_finds_old_and_new_alike(db):
    db.execute("BEGIN")
    store(db, [f"item{number}" if number % 3 == 0 else "filler" for number in range(900)])
    assert found(db, "item") == list(range(0, 900, 3))


async def test_every_acknowledged_post_is_found_newest_first_across_the_indexs_edge(board, ada):
    for number in range(1, index.GROUP + 11):
        await ada.say(f"needle {number}", channel="odd" if number % 2 else "even")
    assert await board.runtime.db.read(index.indexed_through) == index.GROUP
    first = await board.get("/api/search", q="needle")
    assert (first["query"], ids(first), first["has_more"]) == ("needle", list(range(138, 118, -1)), True)
    rest = await board.get(
        "/api/search", q="needle", before=first["next_before"], limit=200, view="compact", board="#Odd"
    )
    assert (ids(rest), rest["has_more"]) == (list(range(117, 0, -2)), False)
    assert ids(await board.get("/api/search", q="needle", channel="unknown")) == []
    assert bodies(await board.get("/api/search", q="needle 77")) == ["needle 77"]
