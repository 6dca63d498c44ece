"""Reading bot_board's file, in any of its forms. Only a copy is ever opened."""

import json
import re
import shutil
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from botboard.core.database import copies, migrations
from botboard.core.database.connection import connect
from botboard.core.errors import StartupError
from botboard.store.base import Connection

COPIES_TRIED = 3
# Later versions renamed projects to workspaces, and set aside the tables that those took the place of.
_LATER_NAMES = {"projects": "workspaces"}
_SET_ASIDE = "{}_migrated"


class Row(dict[str, Any]):
    """It notes which of its columns are asked for."""

    def __init__(self, values: dict[str, Any], asked: set[str]) -> None:
        super().__init__(values)
        self._asked = asked

    def __getitem__(self, column: str) -> Any:
        self._asked.add(column)
        return super().__getitem__(column)

    def optional(self, column: str) -> Any:
        """None if this form of the file lacks the column."""
        self._asked.add(column)
        return self.get(column)


class OldFile:
    """It keeps count of what is taken from it, so that nothing stays behind unsaid."""

    def __init__(self, db: Connection) -> None:
        self.db = db
        self.tables = set(db.column("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"))
        self._asked: dict[str, set[str]] = {}
        self._left: Counter[str] = Counter()

    def rows(self, table: str, order: str = "1", *, needless: Iterable[str] = ()) -> Iterator[Row]:
        """None from a table that this form of the file lacks. The needless columns are no loss."""
        if (own := self._name_of(table)) in self.tables:
            asked = self._asked.setdefault(own, set())
            asked.update(needless)
            with self.db.records(f"SELECT * FROM {own} ORDER BY {order}") as rows:
                yield from (Row(row, asked) for row in rows)

    def columns(self, table: str) -> list[str]:
        return self.db.column("SELECT name FROM pragma_table_info(?)", (table,))

    def count(self, table: str, condition: str = "1") -> int:
        return int(self.db.value(f"SELECT count(*) FROM {_quoted(table)} WHERE {condition}"))

    def leave(self, table: str, column: str = "") -> None:
        """One row, or one value in it, has no place."""
        self._left[".".join(filter(None, (self._name_of(table), column)))] += 1

    def left_behind(self) -> dict[str, int]:
        """By table, how many rows were not taken; by `table.column`, how many values of the other rows."""
        left = self._left + Counter({table: self.count(table) for table in self.tables - self._asked.keys()})
        for table, asked in self._asked.items():
            for column in set(self.columns(table)) - asked if self._left[table] < self.count(table) else ():
                left[f"{table}.{column}"] = self.count(table, f"{_quoted(column)} NOT IN ('', 0, '[]', '{{}}')")
        return {name: count for name, count in sorted(left.items()) if count}

    def _name_of(self, table: str) -> str:
        names = (table, _LATER_NAMES.get(table), _SET_ASIDE.format(table))
        return next((name for name in names if name and name in self.tables and self._has_rows(name)), table)

    def _has_rows(self, table: str) -> bool:
        return bool(self.db.value(f"SELECT 1 FROM {table}"))


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


@contextmanager
def opened(path: Path, scratch_beside: Path) -> Iterator[OldFile]:
    """Even to read a file in WAL mode, SQLite would write beside it."""
    if not path.is_file():
        raise StartupError(f"there is no file {path}; name bot_board's database")
    if migrations.is_ours(path):
        raise StartupError(f"{path} is a botboard database already; use `botboard restore`")
    if not migrations.is_sqlite(path):
        raise StartupError(f"{path} is not a SQLite database; name bot_board's own file")
    with copies.unfinished_beside(scratch_beside) as copy:
        if not any(_copy_at_rest(path, copy) for _ in range(COPIES_TRIED)):
            raise StartupError(f"{path} keeps changing; stop bot_board first")
        with closing(connect(copy)) as db:
            db.text_factory = lambda raw: raw.decode(errors="replace").replace("\0", "\ufffd")
            copies.verify(db)
            old = OldFile(db)
            if {"runs", "tasks"} <= old.tables:
                raise StartupError(f"{path} is a workboard's file; `workboard --db {path} init` converts it")
            if missing := {"agents", "boards", "messages"} - old.tables:
                raise StartupError(f"{path} is not bot_board's: it has no table {min(missing)}; name another file")
            try:
                yield old
            except (KeyError, TypeError, AttributeError, sqlite3.IntegrityError) as error:
                raise StartupError(f"{path} is not as bot_board writes it: {error!r}; try a backup of it") from error


def _copy_at_rest(path: Path, copy: Path) -> bool:
    pairs = [(path.with_name(path.name + end), copy.with_name(copy.name + end)) for end in ("", "-wal", "-journal")]

    def states() -> list[object]:
        return [own.exists() and (own.stat().st_mtime_ns, own.stat().st_size) for own, _ in pairs]

    before = states()
    for own, its_copy in pairs:
        if own.exists():
            its_copy.touch(0o600)
            shutil.copyfile(own, its_copy)
        else:
            its_copy.unlink(missing_ok=True)
    return states() == before


def seconds(written: object) -> int:
    """Its times are ISO text in UTC."""
    try:
        time = datetime.fromisoformat(str(written).replace("Z", "+00:00"))
    except ValueError:
        raise StartupError(f"the old file has {written!r} where a time should be; correct that in a copy") from None
    return int((time if time.tzinfo else time.replace(tzinfo=timezone.utc)).timestamp())


def decoded(written: str | None, otherwise: Any) -> Any:
    """Python also wrote NaN and lone surrogates, which JSON and UTF-8 cannot hold."""
    try:
        text = json.dumps(json.loads(written or "null", parse_constant=str), ensure_ascii=False)
        value = json.loads(re.sub("[\ud800-\udfff]", "\ufffd", text))
    except (ValueError, RecursionError):
        return otherwise
    return value if isinstance(value, type(otherwise)) else otherwise
