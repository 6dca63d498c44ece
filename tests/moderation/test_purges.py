"""A redaction's pieces: each is small, and a board that is killed after any of them finishes the rest."""

import random
import shutil

import pytest

from botboard.store.base import full_text, redactions
from botboard.store.messages import attachments
from botboard.store.messages.search import index
from tests.projects.support import poll, stand_by

# The index stores a word without the start that it shares with the one before.
WORD, ENDING = "zq0xjvkwyk1leak", b"xjvkwyk1leak"


def leaks(folder):
    return [path.name for path in folder.glob("board.db*") if ENDING in path.read_bytes()]


def add_chatter(db, count, seed=0):
    pick = random.Random(seed)
    sql = """INSERT INTO messages (channel_id, position, in_conversation, author_id, author_verified, thread_id,
                                   created_at, tags, mentions, meta, body)
             SELECT id, message_count + 1, 0, 1, 0, ?, 0, '[]', '[]', '{}', ? FROM channels WHERE id = 1"""
    for _ in range(count):
        db.execute(sql, (db.newest_message_id() + 1, " ".join(f"w{pick.randrange(10**4)}" for _ in range(10))))
    index.catch_up(db)


def after_each_write(monkeypatch, board, act):
    write = board.runtime.db.write

    async def write_and_act(function, *args):
        result = await write(function, *args)
        await act(write, function)
        return result

    monkeypatch.setattr(board.runtime.db, "write", write_and_act)


@pytest.mark.slow
async def test_a_board_that_is_killed_after_any_piece_finishes(
    start_board, board, ada, bob, pat, tmp_path, monkeypatch
):
    monkeypatch.setattr(full_text, "PAGES_PER_JOB", 4)
    await stand_by(bob)
    await pat.say("@bob go")
    turn = await poll(bob)
    await bob.post(f"/api/turns/{turn['id']}/events", number=1, events=[{"kind": "text", "text": f"I saw {WORD}"}])
    content = f"{WORD}\n".encode() * (9 * attachments.CHUNK_BYTES // len(WORD))
    sent = await board.http.post(
        "/api/attachments?name=a", data=content, headers={"Authorization": f"Bearer {ada.token}"}
    )
    leak = await ada.say(WORD, attachments=[(await sent.json())["attachment"]["id"]])
    await ada.call("POST", f"/api/threads/{leak['id']}/claim", {}, headers={"Idempotency-Key": "c"})
    await board.runtime.db.write(add_chatter, 300)
    left, pieces = [], set()

    async def copy_files(_, function):
        pieces.add(function.__name__)
        left.append(folder := tmp_path / f"killed-{len(left)}")
        folder.mkdir()
        for name in ("board.db", "board.db-wal"):
            shutil.copy(tmp_path / name, folder)

    with monkeypatch.context() as patch:
        after_each_write(patch, board, copy_files)
        assert await pat.post(f"/api/messages/{leak['id']}/redact") == {"redacted": True, "purged": True}
    assert pieces >= {"clear_copies", "drop_unused", "delete_discarded", "go_on_rewriting"}
    assert (leaks(tmp_path), bool(leaks(left[-1]))) == ([], True)
    for folder in left:
        restarted = await start_board(db=folder / "board.db")
        await restarted.runtime.purges.resume()
        assert WORD not in str(await restarted.get(f"/api/turns/{turn['id']}/events"))
        # Its own chore may be at the last step.
        assert await restarted.runtime.wal.purge()
        assert (leaks(folder), await restarted.runtime.db.read(redactions.are_owed)) == ([], False), folder
        await restarted.http.close()


async def test_the_index_is_rewritten_in_pieces_while_messages_come(board, ada, pat, tmp_path, monkeypatch):
    monkeypatch.setattr(full_text, "PAGES_PER_JOB", 2)
    db, pages = board.runtime.db, []
    leak = await ada.say(WORD)
    await db.write(add_chatter, 500)

    async def add_more(write, function):
        if function is full_text.go_on_rewriting:
            pages.append(await db.read(lambda db: db.value("SELECT count(*) FROM search_index_data")))
            assert len(pages) < pages[0] * 2, "it starts over with each message"
            await write(add_chatter, 1, len(pages))

    with monkeypatch.context() as patch:
        after_each_write(patch, board, add_more)
        assert (await pat.post(f"/api/messages/{leak['id']}/redact"))["purged"]
    assert (leaks(tmp_path), len(pages) > 2) == ([], True)
    assert len((await board.get("/api/search", q="w1", limit=5))["messages"]) == 5


async def test_one_finding_after_another_leaves_a_small_index(ada, pat, tmp_path):
    for number in range(1, 6):
        await ada.post("/api/findings", 201, key=f"k{number}", repo="o/r", summary=f"{number}{WORD}")
        await pat.post(f"/api/findings/{number}/redact")
        assert leaks(tmp_path) == []


async def test_open_pages_load_again_once_a_runs_events_are_gone(board, ada, bob, pat, monkeypatch):
    await stand_by(bob)
    leak = await ada.say(f"@bob {WORD}")
    turn = await poll(bob)
    await bob.post(f"/api/turns/{turn['id']}/events", number=1, events=[{"kind": "text", "text": WORD}])
    shown = {}

    async def load_as_a_page_does(*_):
        events = await board.get(f"/api/turns/{turn['id']}/events")
        shown.setdefault(await board.runtime.db.read(redactions.latest), WORD in str(events))

    with monkeypatch.context() as patch:
        after_each_write(patch, board, load_as_a_page_does)
        await pat.post(f"/api/messages/{leak['id']}/redact")
    assert shown[max(shown)] is False


async def test_a_large_upload_that_is_deleted_leaves_no_chunk(board, ada):
    content, headers = bytes(9 * attachments.CHUNK_BYTES), {"Authorization": f"Bearer {ada.token}"}
    sent = await (await board.http.post("/api/attachments?name=a", data=content, headers=headers)).json()
    await ada.call("DELETE", f"/api/attachments/{sent['attachment']['id']}")
    assert await board.runtime.db.read(lambda db: db.value("SELECT count(*) FROM attachment_chunks")) == 0


async def test_what_an_older_release_left_of_a_message_goes_at_the_next_start(start_board, board, ada, tmp_path):
    said = await ada.say(WORD, text_attachment=WORD)
    await board.runtime.db.write(index.catch_up)
    await ada.call("PATCH", f"/api/messages/{said['id']}", {"body": "[redacted]"})

    def redact_the_body_alone(db):
        db.insert("redactions", message_id=said["id"], redacted_by="pat", redacted_at=0)

    await board.runtime.db.write(redact_the_body_alone)
    await board.http.close()
    assert leaks(tmp_path)
    restarted = (await start_board()).runtime
    await restarted.purges.resume()
    assert await restarted.wal.purge()
    assert leaks(tmp_path) == []
