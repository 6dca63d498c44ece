import asyncio
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from botboard.core.database.connection import connect
from botboard.core.database.served import open_database
from botboard.runtime import search, signals
from botboard.store.base import Act, agents
from botboard.store.messages import drafts, posting
from botboard.store.messages.reading import Window
from botboard.store.messages.search import index, parts, queries, tokens
from botboard.store.subscribers import SUBSCRIBERS
from tests.support.api import bodies, eventually, ids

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
    "sqlalchemy.exc.PendingRollbackError: This Session is over",
    "connect ECONNREFUSED in lib/getaddrinfo.c, after autoretry_count tries",
    "naïve BlockingIOError from sha256sum, E404",
    "an important ratio at 9f86d081884c7d659a2feaa0",
]


def store(db, texts):
    agents.register(db, "ada", "", "", 0)
    for text in texts:
        say(db, text)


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
        ("retry", [7, 13]),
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
        *((query, [12]) for query in ("RollbackError", "rollback", "ROLL", "lbackerr", '"RollbackError: this sess"')),
        *((query, [13]) for query in ("CONNREFUSED", "connrefused", "ref", "addrinfo.c", "refused connect")),
        *((query, [14]) for query in ("IOError", "io", "256", "256sum", "sum", "404")),
        ("error", [12, 14]),
        ("retry_count", [7, 13]),
        ("rollback ioerror", []),
        ("PendingIOError", []),
        ("port", []),
        ("9f86d0", [15]),
        ("884c7d", []),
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
    pieces = st.sampled_from([*"ab AB1+-_.\"'*(\n\x01\x1fé—数据库가ß🚀ก\u0301\u00a0\ue02b", "OR", "ab", "abc", "Éa"])
    texts = st.lists(pieces, min_size=1, max_size=12).map("".join).filter(str.strip)

    @settings(max_examples=300)
    @given(st.lists(texts, min_size=1, max_size=6), st.data())
    def check(stored, data):
        start = data.draw(st.integers(0, len(stored[0])))
        query = data.draw(
            st.one_of(
                texts, st.just(stored[0][start : start + data.draw(st.integers(2, 7))]), st.just(f'"{stored[0]}"')
            )
        )
        db.execute("BEGIN")
        try:
            store(db, stored)
            index.catch_up(db)
            terms = tokens.terms(query)
            matching = [tokens.has_all(terms, text.strip()) for text in stored]
            assert found(db, query) == [number for number, matches in enumerate(matching) if matches and terms]
            assert bool(tokens.spans(terms[:1], stored[0])) == bool(terms and tokens.has_all(terms[:1], stored[0]))
        finally:
            db.rollback()

    check()


def test_a_prefix_of_very_many_words_finds_old_and_new_alike(db):
    db.execute("BEGIN")
    store(db, [f"item{number}" if number % 3 == 0 else "filler" for number in range(900)])
    assert found(db, "item") == list(range(0, 900, 3))


async def test_every_acknowledged_post_is_found_newest_first_across_the_indexs_edge(start_board, monkeypatch):
    monkeypatch.setattr(search, "LOOK_EVERY_SECONDS", 3600)
    board = await start_board()
    ada = await board.join("ada")
    for number in range(1, index.GROUP + 11):
        await ada.say(f"needle {number}", channel="odd" if number % 2 else "even")
        if number == index.GROUP:
            await board.runtime.db.write(index.catch_up)
    assert await board.runtime.db.read(index.indexed_through) == index.GROUP
    first = await board.get("/api/search", q="needle")
    assert (first["query"], ids(first), first["has_more"]) == ("needle", list(range(138, 118, -1)), True)
    rest = await board.get(
        "/api/search", q="needle", before=first["next_before"], limit=200, view="compact", board="#Odd"
    )
    assert (ids(rest), rest["has_more"]) == (list(range(117, 0, -2)), False)
    assert ids(await board.get("/api/search", q="needle", channel="unknown")) == []
    assert bodies(await board.get("/api/search", q="needle 77")) == ["needle 77"]


async def test_a_running_board_indexes_by_itself(board, ada):
    await asyncio.gather(*(ada.say("needle") for _ in range(index.GROUP)))
    with closing(connect(board.runtime.db.path, read_only=True)) as db:
        await eventually(lambda: index.indexed_through(db) == index.GROUP)
        assert found(db, "needle") == list(range(index.GROUP))


async def test_the_index_gives_way_to_a_burst_up_to_a_limit_and_catches_up_after_it(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "GROUP", 5)
    monkeypatch.setattr(search, "BURST", 20)
    monkeypatch.setattr(search, "MOST_BEHIND", 50)
    async with open_database(tmp_path / "board.db", SUBSCRIBERS, signals.announce) as db:
        await db.write(agents.register, "ada", "", "", 0)
        indexer, behind = search.Indexer(db), []
        for posts in (4, 8, 30, 30, 0):
            for _ in range(posts):
                await db.write(say, "hello")
            await indexer.keep_up()
            behind.append(db.messages.head - await db.read(index.indexed_through))
    assert behind == [4, 2, 32, 47, 2]


def test_long_messages_are_indexed_a_few_at_a_time(db):
    db.execute("BEGIN")
    store(db, ["word " * (index.GROUP_CHARACTERS // 9)] * 5)
    assert [index.add_group(db) for _ in range(3)] == [2, 4, 5]


def say(db, body):
    posting.post(Act(db, agents.actor_named(db, "ada"), 0), drafts.prepare(body, max_body=10**6))


def index_words_alone(db):
    """As a release before schema 18 does."""
    rows = db.execute("SELECT id, body, channel_id FROM messages WHERE id > ?", (index.indexed_through(db),)).fetchall()
    index._add(db, rows, with_parts=False)
    db.execute("UPDATE search_progress SET indexed_through = ?", (rows[-1][0],))


def test_search_is_right_at_every_step_of_indexing_an_older_releases_messages(db, monkeypatch):
    db.execute("BEGIN")
    store(db, ["PendingRollbackError", "filler", "rollback"] * 4)
    index_words_alone(db)
    monkeypatch.setattr(index, "GROUP", 5)
    expected, steps = [number for number in range(12) if number % 3 != 1], 0
    while index.lacks_parts(db):
        assert found(db, "rollback") == expected
        say(db, "AutoRollback")
        expected.append(db.newest_message_id() - 1)
        if db.newest_message_id() % index.GROUP == 0:
            index.catch_up(db)
        index.add_missing_parts(db)
        steps += 1
    assert (found(db, "rollback"), steps, index.parts_through(db)) == (expected, 3, 15)
    db.execute("INSERT INTO search_index (search_index) VALUES ('integrity-check')")


def parts_in(folder):
    stored = b"".join(path.read_bytes() for path in folder.glob("*.db*"))
    return [part for part in (b"zqxj", b"qxjv", b"jvkw", b"kwyk") if part in stored.lower()]


@pytest.mark.parametrize("by_an_older_release", [False, True])
async def test_redaction_takes_the_parts_of_words_from_the_file(board, ada, pat, tmp_path, by_an_older_release):
    db = board.runtime.db
    secret, kept = await ada.say("PendingZqxjvKwyk"), await ada.say("PendingRollback")
    await db.write(index.catch_up)

    def redact_words_alone(db):
        text = index._words(secret["body"], db.value("SELECT channel_id FROM messages WHERE id = ?", (secret["id"],)))
        db.execute(
            "INSERT INTO search_index (search_index, rowid, tokens) VALUES ('delete', ?, ?)", (secret["id"], text)
        )
        db.execute("DELETE FROM search_words WHERE word LIKE '%zqxj%'")
        db.execute("UPDATE messages SET body = '[redacted]' WHERE id = ?", (secret["id"],))
        db.insert("redactions", message_id=secret["id"], redacted_by="pat", redacted_at=0)

    assert parts_in(tmp_path)
    if by_an_older_release:
        await db.write(redact_words_alone)
        await search.complete_index(db, board.runtime.purges)
    else:
        await pat.post(f"/api/messages/{secret['id']}/redact")
    held = await db.read(lambda db: db.column("SELECT rowid FROM search_index(?)", (f"{parts.MARK}endin",)))
    assert (parts_in(tmp_path), held, await db.read(index.leftovers)) == ([], [kept["id"]], {})
    assert ids(await board.get("/api/search", q="ndingr")) == [kept["id"]]


@pytest.mark.parametrize("indexed", ["not yet", "its words", "with their parts"])
async def test_search_follows_an_edit_and_a_redaction_takes_both_wordings(board, ada, pat, tmp_path, indexed):
    db = board.runtime.db
    said = await ada.say("old PendingZqxjvKwyk")
    if indexed != "not yet":
        await db.write(index_words_alone if indexed == "its words" else index.catch_up)
    await ada.call("PATCH", f"/api/messages/{said['id']}", {"body": "new PendingRollbackError"})
    for _ in range(2):
        pages = [await board.get("/api/search", q=query) for query in ("old", "zqxjv", "new", "rollback")]
        assert [ids(page) for page in pages] == [[], [], [said["id"]], [said["id"]]]
        await db.write(index.catch_up)
        await search.complete_index(db, board.runtime.purges)
    await pat.post(f"/api/messages/{said['id']}/redact")
    assert (parts_in(tmp_path), ids(await board.get("/api/search", q="rollback"))) == ([], [])
