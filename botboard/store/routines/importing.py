"""bot_board's routines. None is approved: the old board never asked."""

from collections.abc import Iterator, Mapping

from botboard.core.errors import Refusal
from botboard.store.base import HUMAN, Connection
from botboard.store.base.old_file import OldFile, decoded, seconds
from botboard.store.messages import channels
from botboard.store.routines import definitions, editing, recipes, records
from botboard.store.tasks import records as tasks
from botboard.store.tasks.model import ENDED

_BEGUN_ANEW = ("defined_at", "approved_by", "failure", "test_asked", "last_test")


def import_routines(old: OldFile, db: Connection, watermarks: Mapping[int, str], now: float) -> Iterator[str]:
    """After the threads' workers. The watermarks are JSON, by routine."""
    brought, without_watermark = {}, []
    for row in old.rows("routines", needless=_BEGUN_ANEW):
        if row["state"] == "deleted":
            old.leave("routines")
            continue
        given = decoded(row["definition"], {})
        if given.get("recipe"):
            given |= {"recipe": recipes.DEFAULTS | given["recipe"], "check": None, "prompt": None}
        try:
            definition = definitions.tidy(db, definitions.DEFAULTS, given, now)
        except (Refusal, KeyError) as error:
            old.leave("routines")
            yield f"The routine {row['id']} was not brought over: {error}"
            continue
        times = {name: seconds(row[name]) for name in ("created_at", "updated_at")}
        watermark = watermarks.get(row["id"], "")
        db.insert("routines", id=row["id"], state="paused", version=row["version"], watermark=watermark, **times)
        is_open = (
            "SELECT m.id FROM messages AS m JOIN channels AS c ON c.id = channel_id WHERE m.id = ? AND NOT archived"
        )
        act, thread_id = records.as_routines(db, now), db.value(is_open, (row["thread_id"],))
        thread_id = editing.add_version(act, row["id"], row["version"], definition, thread_id, channels.LOBBY)
        db.execute("UPDATE routines SET thread_id = ? WHERE id = ?", (thread_id, row["id"]))
        brought[row["id"]] = definition["name"]
        if definition["recipe"]:
            _remember_taken_issues(db, row["id"], definition["recipe"]["repo"], now)
        elif not watermark:
            without_watermark.append(definition["name"])
    if brought:
        yield f"Approve and enable these on /routines: {', '.join(brought.values())}."
    if without_watermark:
        yield (
            f"These have no watermark, and may find old work again: {', '.join(without_watermark)}."
            " If their runner kept one, import again with --replace and --routines-state."
        )
    if strays := sorted(watermarks.keys() - brought.keys()):
        yield f"The watermarks of these routines were left, as none of them came over: {', '.join(map(str, strays))}."


def _remember_taken_issues(db: Connection, routine_id: int, repo: str, now: float) -> None:
    """There a bot's reply was a claim. An issue that none took is left out, so that it is announced as a task."""
    announcements = """SELECT DISTINCT json_extract(meta, '$.routine_item.number'), thread_id
                       FROM agents CROSS JOIN messages ON author_id = agents.id
                       WHERE kind = 'cron' AND json_type(meta, '$.routine_item.number') = 'integer'
                       AND json_extract(meta, '$.routine_item.repo') = ? COLLATE NOCASE ORDER BY thread_id DESC"""
    bot_replied = """SELECT 1 FROM messages JOIN agents ON agents.id = author_id
                     WHERE thread_id = ? AND kind NOT IN ('cron', ?) AND notice IS NULL"""
    for number, thread_id in db.execute(announcements, (repo,)).fetchall():
        task = tasks.of_thread(db, thread_id)
        if task or db.value(bot_replied, (thread_id, HUMAN)):
            db.execute(
                """INSERT OR IGNORE INTO routine_items (repo, number, routine_id, thread_id, sent_at, is_over)
                   VALUES (?, ?, ?, ?, ?, ?)""",
                (repo, number, routine_id, thread_id, now, task is None or task.status in ENDED),
            )
