"""The rows of a SQLite file, read with no code of the board's."""

import sqlite3
from collections import Counter
from contextlib import closing


def query(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchall()


def empty_tables(path):
    with closing(sqlite3.connect(path)) as connection:
        readable = {table: table for table in _ordinary_tables(path)}
        for index in _full_text_indexes(path):
            connection.execute(f"CREATE VIRTUAL TABLE temp.terms_of_{index} USING fts5vocab(main, {index}, row)")
            readable[index] = f"terms_of_{index}"
        return [
            table for table, source in readable.items() if not connection.execute(f"SELECT 1 FROM {source}").fetchone()
        ]


def lost_rows(old, new, may_change=()):
    """Each row of the old file that the new one lacks, in the old columns. `may_change` names TABLE.COLUMN."""
    for table in _ordinary_tables(old):
        columns = [name for name in _columns(old, table) if f"{table}.{name}" not in may_change]
        if gone := set(columns) - set(_columns(new, table)):
            yield f"{table} has lost the columns {sorted(gone)}"
        elif columns:
            select = f"SELECT {', '.join(f'[{name}]' for name in columns)} FROM {table}"
            for row in Counter(query(old, select)) - Counter(query(new, select)):
                yield f"{table} has lost {dict(zip(columns, row, strict=True))}"
    was, now = (dict(query(path, "SELECT name, seq FROM sqlite_sequence")) for path in (old, new))
    yield from (f"{table} would give an id again" for table, last in was.items() if now.get(table, 0) < last)


def rules_out_rollback(upgraded, released):
    return query(upgraded, "SELECT oldest_schema FROM compatibility") > query(released, "PRAGMA user_version")


def _columns(path, table):
    return [name for (name,) in query(path, f"SELECT name FROM pragma_table_info('{table}')")]


def _full_text_indexes(path):
    return [name for (name,) in query(path, "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE%'")]


def _ordinary_tables(path):
    """A full-text index may be built anew, so it is judged by what searches find, and not by its own tables."""
    parts = ("", "_data", "_idx", "_docsize", "_config", "_content")
    of_indexes = {index + part for index in _full_text_indexes(path) for part in parts}
    tables = query(path, "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'")
    return [name for (name,) in tables if name not in of_indexes]
