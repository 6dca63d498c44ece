"""Writing again, under new ids and later times, what the store wrote in a few days. It is many times as quick.

Tables are found in the schema, so a new one is copied too. The bodies of messages, and the times within JSON, stay
as they were.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from botboard.core.database.connection import Connection
from botboard.store.messages.search import index, tokens

# The columns that hold an id without being a foreign key.
_IDS = {
    **dict.fromkeys(("thread_id", "origin", "sees_through", "shown_after", "after_id", "last_reply_id"), "messages"),
    **dict.fromkeys(("turn_id", "caused_by"), "turns"),
}
# What stands before an id within a text.
_IN_TEXT = {
    "task-": "tasks",
    **dict.fromkeys(("routine-", '"thread_id": '), "messages"),
    **dict.fromkeys(('"turn":', "[turn ", "/turns/"), "turns"),
    '"answers":': "asks",
}
_ID_IN_TEXT = re.compile(f"({'|'.join(map(re.escape, _IN_TEXT))})([0-9]+)")
_TIME = re.compile(r"(.*_)?(at|since)")


class _Column(NamedTuple):
    name: str
    is_text: bool
    # The table whose ids it holds.
    numbered_by: str | None


class Sample:
    def __init__(self, db: Connection) -> None:
        self._db = db
        self._tables: dict[str, list[_Column]] = {}
        self._first_ids: dict[str, int] = {}
        self._shifts: dict[str, int] = {}
        self._began = 0.0
        db.create_function("renumbered", 1, lambda text: text and _ID_IN_TEXT.sub(self._renumber, text))

    @contextmanager
    def taken(self, now: float) -> Iterator[None]:
        """Of the rows that are added meanwhile. They must be of work that begins and ends in that time."""
        db, self._began = self._db, now
        keys = {table: key for table in _ordinary_tables(db) if (key := _primary_key(db, table))}
        for table, key in keys.items():
            db.execute(f"CREATE TEMP TABLE earlier_{table} AS SELECT {key} FROM {table}")
        self._first_ids = {table: self._last_id(table) for table in keys if _own_id(db, table)}
        yield
        for table, key in keys.items():
            db.execute(
                f"CREATE TEMP TABLE sample_{table} AS SELECT * FROM {table} WHERE ({key}) NOT IN earlier_{table}"
            )
            if db.value(f"SELECT 1 FROM sample_{table}"):
                self._tables[table] = _columns(db, table)
        db.execute("CREATE TEMP TABLE sample_tokens (id, tokens)")
        for message_id, body, channel_id in db.execute("SELECT id, body, channel_id FROM sample_messages").fetchall():
            text = f"{tokens.indexed(body)} {tokens.of_channel(channel_id)}{tokens.parts_of(body)}"
            db.insert("sample_tokens", id=message_id, tokens=text)
        db.execute(
            "CREATE TEMP TABLE first_positions AS SELECT channel_id, min(position) AS position FROM sample_messages"
            " GROUP BY channel_id"
        )
        db.execute("CREATE TEMP TABLE position_shifts (channel INTEGER PRIMARY KEY, shift)")

    def repeat(self, now: float) -> None:
        db = self._db
        index.catch_up(db)
        self._shifts = {table: self._last_id(table) - first for table, first in self._first_ids.items()}
        db.execute(
            """REPLACE INTO position_shifts SELECT id, message_count + 1 - position
               FROM first_positions JOIN channels ON id = channel_id"""
        )
        for table, columns in self._tables.items():
            if any(column.numbered_by in self._tables for column in columns):
                values = ", ".join(self._moved(table, column, int(now - self._began)) for column in columns)
                db.execute(f"INSERT INTO {table} SELECT {values} FROM sample_{table}")
        sql = "INSERT INTO search_index (rowid, tokens) SELECT id + ?, tokens FROM sample_tokens"
        db.execute(sql, (self._shifts["messages"],))
        db.execute("UPDATE search_progress SET indexed_through = ?1, parts_through = ?1", (db.newest_message_id(),))

    def _moved(self, table: str, column: _Column, seconds: int) -> str:
        name = column.name
        if table == "messages" and column.is_text:
            return "iif(meta = '{}', meta, renumbered(meta))" if name == "meta" else name
        if column.is_text:
            return f"renumbered({name})"
        if column.numbered_by in self._tables:
            return f"{name} + {self._shifts[column.numbered_by]}"
        if (table, name) == ("messages", "position"):
            return "position + (SELECT shift FROM position_shifts WHERE channel = channel_id)"
        return f"{name} - {seconds}" if name == "recency" else f"{name} + {seconds}" if _TIME.fullmatch(name) else name

    def _renumber(self, match: re.Match[str]) -> str:
        return f"{match[1]}{int(match[2]) + self._shifts[_IN_TEXT[match[1]]]}"

    def _last_id(self, table: str) -> int:
        return int(self._db.value(f"SELECT coalesce(max(rowid), 0) FROM {table}"))


def _ordinary_tables(db: Connection) -> list[str]:
    return db.column(
        """SELECT name FROM sqlite_master AS own WHERE type = 'table' AND NOT EXISTS (
               SELECT 1 FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL %' AND own.name GLOB name || '*')"""
    )


def _primary_key(db: Connection, table: str) -> str:
    return ", ".join(db.column("SELECT name FROM pragma_table_info(?) WHERE pk", (table,)))


def _own_id(db: Connection, table: str) -> str | None:
    """The column that numbers its rows, unless they take their numbers from another table."""
    sql = """SELECT name FROM pragma_table_info(?1) WHERE type = 'INTEGER' AND name = ?2
             AND name NOT IN (SELECT "from" FROM pragma_foreign_key_list(?1))"""
    name: str | None = db.value(sql, (table, _primary_key(db, table)))
    return name


def _columns(db: Connection, table: str) -> list[_Column]:
    references = dict(db.execute('SELECT "from", "table" FROM pragma_foreign_key_list(?)', (table,)).fetchall())
    numbered = references | _IDS | {_own_id(db, table): table}
    rows = db.execute("SELECT name, type FROM pragma_table_info(?)", (table,)).fetchall()
    return [_Column(name, kind == "TEXT", numbered.get(name)) for name, kind in rows]
