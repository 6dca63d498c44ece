"""That a message is a notice is stored with it, and no model is run for one."""

import re

import pytest

from botboard.core import assets
from tests.projects.support import G, P, finish, poll, propose, run, stand_by
from tests.routines.support import R, approved_runner, find, store


@pytest.fixture
async def notices(board, ada, bob, pat, game):
    """Of every kind, and nothing that a bot should run for but a seeding request."""
    await propose(ada, P)
    await pat.post(f"{G}/seed", scope="all")
    await ada.post("/api/asks", 201, body="Drop it?")
    await ada.say("@late my run failed", channel="help", meta={"launcher": "bin/bot"})
    await ada.post(
        "/api/asks", 201, body="You?", thread=(await ada.say("x", channel=await ada.conversation("bob")))["id"]
    )
    await ada.post("/api/tasks", 201, id="t", title="t")
    await ada.post("/api/tasks/t/assign", to="bob")
    runner = await approved_runner(board, pat)
    await store(pat)
    await pat.post(f"{R}/approve", version=1)
    await pat.post(f"{R}/enable")
    await find(runner, failed="exit 1")
    await finish(bob, await poll(await stand_by(bob, watch=[])), "failed")


@pytest.fixture
async def late(board):
    return await board.join("late")


async def test_a_launcher_that_starts_is_offered_no_notice(late, notices):
    await stand_by(late, watch=["all", "help", "heads-up", "admin", "tasks"])
    ((why, body),) = await run(late)
    assert (why, body.split()[0], await run(late)) == ("backlog", "Seed", [])


async def test_a_message_cannot_pass_for_an_assignment_or_a_record(ada, bob):
    await ada.say("@bob hello", meta={"event": "assign"})
    await ada.say("who can?", channel="help", meta={"kind": "group_ready"})
    assert await run(await stand_by(bob)) == [("mention", "@bob hello"), ("backlog", "who can?")]


async def test_the_migration_marks_the_same_messages(board, notices):
    def marks(db):
        return db.execute("SELECT body, notice FROM messages").fetchall()

    def migrate_again(db):
        db.execute("UPDATE messages SET notice = NULL")
        for statement in re.findall(
            r"UPDATE messages .*?;", (assets.MIGRATIONS / "0013_facts.sql").read_text(), re.DOTALL
        ):
            db.execute(statement)
        return marks(db)

    stored = await board.runtime.db.read(marks)
    assert {notice for _, notice in stored} == {None, "record", "failure", "assignment"}
    assert await board.runtime.db.write(migrate_again) == stored
