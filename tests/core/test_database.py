import asyncio
import re
import shutil
import sqlite3
import stat
import threading
from contextlib import closing

import pytest

from botboard.core import assets
from botboard.core.database import migrations, writer
from botboard.core.database.connection import connect
from botboard.core.database.served import open_database
from botboard.core.errors import Conflict, DiskFull, StartupError, Unavailable
from botboard.runtime import signals
from botboard.store.base import Act, agents
from botboard.store.messages import drafts, posting
from botboard.store.subscribers import SUBSCRIBERS
from tests.core.gate import Gate


@pytest.fixture
async def served(tmp_path):
    async with open_database(tmp_path / "new" / "board.db", SUBSCRIBERS, signals.announce) as database:
        await database.write(agents.register, "ada", "", "", 0)
        yield database


def say(db, body):
    return posting.post(Act(db, agents.actor_named(db, "ada"), 0), drafts.prepare(body, max_body=10**6)).id


def stored(db):
    return db.column("SELECT body FROM messages")


async def test_the_writer_syncs_every_commit_and_readers_cannot_write(served):
    settings = await served.write(lambda db: (db.value("PRAGMA journal_mode"), db.value("PRAGMA synchronous")))
    assert settings == ("wal", 2)
    with pytest.raises(Unavailable, match="readonly"):
        await served.read(say, "through a reader")


async def test_the_file_and_its_folder_are_the_owners_alone(served):
    assert stat.S_IMODE(served.path.parent.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in served.path.parent.iterdir()} == {0o600}


async def test_waiting_jobs_share_one_commit_and_a_refused_one_takes_no_other_down(served):
    statements = []
    await served.write(lambda db: db.set_trace_callback(statements.append))
    statements.clear()

    def refuse(db):
        say(db, "undone")
        raise Conflict("no")

    waiter = asyncio.create_task(served.messages.wait(["board"], 0, 60))
    jobs = [served.write(say, "first"), served.write(refuse), served.write(lambda db: 1 / 0), served.write(say, "last")]
    first, refused, buggy, last = await asyncio.gather(*jobs, return_exceptions=True)
    assert (first, type(refused), type(buggy), last) == (1, Conflict, ZeroDivisionError, 2)
    assert statements.count("COMMIT") == 1
    assert await served.read(stored) == [message.body for message in await waiter] == ["first", "last"]


async def test_nothing_is_answered_announced_or_readable_before_the_commit(served):
    with Gate() as gate:
        post = served.write(say, "in flight")
        served.write(gate.hold)
        await gate.reached()
        assert (await served.read(stored), served.messages.head, post.done()) == ([], 0, False)
    assert await post == served.messages.head == 1


async def test_a_cancelled_write_is_still_announced(served):
    waiter = asyncio.create_task(served.messages.wait(["board"], 0, 60))
    served.write(say, "abandoned").cancel()
    assert [message.body for message in await waiter] == await served.read(stored) == ["abandoned"]


async def test_a_lost_transaction_fails_every_job_in_it_and_announces_none(served):
    await served.write(lambda db: db.value(f"PRAGMA max_page_count = {db.value('PRAGMA page_count')}"))
    results = await asyncio.gather(served.write(say, "fits"), served.write(say, "x" * 500_000), return_exceptions=True)
    assert [type(result) for result in results] == [DiskFull, DiskFull]
    assert (await served.read(stored), served.messages.head) == ([], 0)
    assert await served.write(say, "fits") == 1


def count_for_ever(db):
    return db.value("WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i FROM n) SELECT count(*) FROM n")


async def test_searches_hold_up_no_other_read_and_abandoned_ones_stop(served):
    endless = [asyncio.create_task(served.search(count_for_ever)) for _ in range(8)]
    await asyncio.sleep(0.05)
    assert await served.read(stored) == []
    for search in endless:
        search.cancel()
    assert await asyncio.gather(served.search(stored), served.search(stored)) == [[], []]


async def test_the_queue_is_bounded(served, monkeypatch):
    monkeypatch.setattr(writer, "MAX_QUEUE", 3)
    queued = [served.write(say, "x") for _ in range(3)]
    with pytest.raises(Unavailable):
        served.write(say, "one too many")
    assert await asyncio.gather(*queued) == [1, 2, 3]


async def test_closing_finishes_what_is_queued(tmp_path):
    async with open_database(tmp_path / "board.db", SUBSCRIBERS, signals.announce) as database:
        database.write(agents.register, "ada", "", "", 0)
        database.write(say, "queued")
    async with open_database(tmp_path / "board.db", SUBSCRIBERS, signals.announce) as database:
        assert (await database.read(stored), database.messages.head) == (["queued"], 1)


def definitions(db):
    rows = db.execute("SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL")
    return {name: re.sub(r"--.*|\s", "", sql) for name, sql in rows}


def test_schema_sql_equals_the_migrations(db):
    with closing(sqlite3.connect(":memory:")) as documented:
        documented.executescript((assets.ROOT / "schema.sql").read_text())
        assert definitions(documented) == definitions(db)


def test_migrations_are_numbered_without_gaps():
    numbers = [int(script.name[:4]) for script in migrations.scripts()]
    assert numbers == list(range(1, len(list(assets.MIGRATIONS.iterdir())) + 1))


@pytest.fixture
def later_release(tmp_path):
    """The migrations of a release that has one more than this."""

    def with_script(sql):
        folder = shutil.copytree(assets.MIGRATIONS, tmp_path / "later")
        (folder / f"{len(migrations.scripts()) + 1:04}_later.sql").write_text(sql)
        return folder

    return with_script


def test_a_release_can_be_rolled_back_across_an_additive_migration(db, later_release):
    migrations.migrate(db, later_release("ALTER TABLE agents ADD COLUMN mood TEXT; -- no newline after this"))
    migrations.migrate(db)
    assert db.value("PRAGMA user_version") == len(migrations.scripts()) + 1
    assert agents.register(db, "ada", "", "", 0)[0]["handle"] == "ada"


def test_a_file_that_needs_a_newer_program_is_refused(db, later_release):
    migrations.migrate(db, later_release(f"UPDATE compatibility SET oldest_schema = {len(migrations.scripts()) + 1};"))
    with pytest.raises(StartupError, match="upgrade"):
        migrations.migrate(db)


def test_a_failed_migration_leaves_nothing(db, later_release):
    before = definitions(db)
    with pytest.raises(StartupError, match=r"later\.sql failed"):
        migrations.migrate(db, later_release("CREATE TABLE half (x); SELECT * FROM missing;"))
    assert (definitions(db), db.value("PRAGMA user_version")) == (before, len(migrations.scripts()))


async def test_a_brief_write_waits_for_another_process_without_holding_up_the_loop(served):
    with closing(connect(served.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        post = served.write_briefly(say, "patient")
        await asyncio.sleep(0.05)
        assert not post.done()
    assert await post == served.messages.head == 1


async def test_a_brief_write_keeps_off_a_connection_that_is_at_work(served):
    threads = []
    with Gate() as gate:
        checkpoint = asyncio.create_task(served.writing.run(gate.hold))
        await gate.reached()
        checkpoint.cancel()
        post = served.write_briefly(lambda db: threads.append(threading.current_thread()))
        await asyncio.sleep(0.05)
        assert threads == []
    await post


async def test_brief_writes_are_all_or_nothing(served):
    jobs = served.write_briefly(say, "kept"), served.write_briefly(lambda db: (say(db, "refused"), 1 / 0))
    await asyncio.gather(*jobs, return_exceptions=True)
    assert await served.read(stored) == ["kept"]
    await served.write(lambda db: db.value(f"PRAGMA max_page_count = {db.value('PRAGMA page_count')}"))
    jobs = served.write_briefly(say, "fits"), served.write_briefly(say, "x" * 500_000)
    assert [type(result) for result in await asyncio.gather(*jobs, return_exceptions=True)] == [DiskFull, DiskFull]
    with pytest.raises(DiskFull):
        await served.write_briefly(say, "x" * 500_000)
    assert await served.write_briefly(say, "fits") == served.messages.head == 2


@pytest.mark.parametrize(("quick", "jobs", "is_on_loop"), [(60, 1, True), (60, 2, False), (0, 1, False)])
async def test_the_event_loop_waits_only_for_the_quick_sync_of_a_lone_post(
    served, monkeypatch, quick, jobs, is_on_loop
):
    monkeypatch.setattr(writer, "QUICK_SYNC_SECONDS", quick)
    threads = {}
    await served.write(lambda db: db.set_trace_callback(lambda sql: threads.update({sql: threading.current_thread()})))
    await asyncio.gather(*(served.write_briefly(say, "hello") for _ in range(jobs)))
    assert (threads["COMMIT"] is threading.main_thread()) == is_on_loop
