"""`botboard backup`, `restore` and `import`, which work on the board's file and not through its API."""

import argparse
import functools
import json
import os
import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from botboard.cli import files, output, progress
from botboard.client import Json
from botboard.core.database import backups, copies, migrations
from botboard.core.database.connection import connect
from botboard.core.errors import Invalid, Refusal, StartupError
from botboard.core.settings import Settings
from botboard.routines.checks import MAX_WATERMARK_BYTES
from botboard.runtime import vault
from botboard.store import importing
from botboard.store.base import old_file
from botboard.store.fleet import secrets
from botboard.store.subscribers import SUBSCRIBERS

MAX_ROUTINES_STATE_BYTES = 20_000_000

Command = Callable[[argparse.Namespace, Path], Json]


def _on_the_file(command: Command) -> Callable[[argparse.Namespace], int]:
    @functools.wraps(command)
    def run(options: argparse.Namespace) -> int:
        try:
            with output.result(options) as result:
                result |= command(options, _resolved(options.db or Settings.from_environment(os.environ).db))
        except (StartupError, Refusal, sqlite3.Error) as error:
            print(f"botboard: {str(error).removesuffix('.')}; nothing was changed", file=sys.stderr)
            return 1
        return 0

    return run


def _resolved(path: str | Path) -> Path:
    return Path(path).expanduser().resolve()


@_on_the_file
def back_up(options: argparse.Namespace, database: Path) -> Json:
    out = _resolved(options.out)
    if out.is_dir() or options.out.endswith("/"):
        out /= f"botboard-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}.db"
    with progress.bar("copying", "pages") as on_progress:
        written = backups.back_up(database, out, options.with_keys, on_progress)
    print(f"{out} is a verified backup of {out.stat().st_size / 1e6:,.1f} MB.")
    for key in written[1:]:
        print(f"{key} is one of its keys; keep it as you would a password.")
    if not options.with_keys and (names := _secrets_in(out)[0]):
        print(f"Without --with-keys, a restore on another machine will not have these secrets: {', '.join(names)}.")
    return {"backup": out, "bytes": out.stat().st_size, "keys": written[1:]}


@_on_the_file
def restore(options: argparse.Namespace, database: Path) -> Json:
    with progress.bar("copying", "pages") as on_progress:
        kept = backups.restore(_resolved(options.file), database, on_progress)
    print(f"{database} is restored." + (f" The file that it replaced is kept as {kept}." if kept else ""))
    if unreadable := _secrets_in(database)[1]:
        print(f"No key here opens these secrets, so enter them again on /fleet: {', '.join(unreadable)}.")
    return {"db": database, "replaced": kept, "unreadable_secrets": unreadable}


def _secrets_in(database: Path) -> tuple[list[str], list[str]]:
    """The names of all, and of those that the key beside the file does not open."""
    with closing(connect(database, read_only=True)) as db:
        sealed = secrets.sealed(db) if db.value("SELECT 1 FROM sqlite_master WHERE name = 'secrets'") else {}
    key = vault.KeyFile(database)
    return list(sealed), [name for name, box in sealed.items() if key.unseal(name, box) is None]


@_on_the_file
def import_old(options: argparse.Namespace, database: Path) -> Json:
    source = _resolved(options.old)
    if source == database:
        raise StartupError(f"{source} is never written; name a new file with --db")
    watermarks = _watermarks(options.routines_state, source)
    with backups.replacing(database) as unfinished, old_file.opened(source, database) as old:
        if not options.replace and _is_in_use(database):
            raise StartupError(f"{database} has agents already; add --replace to set it aside, or name another --db")
        with closing(connect(unfinished)) as db, progress.bar("importing", "messages") as on_progress:
            migrations.migrate(db)
            db.subscribers = SUBSCRIBERS
            seal = vault.KeyFile(database).seal
            report = importing.import_board(old, watermarks, db, seal, on_progress, time.time())
            copies.verify(db)
        kept = backups.put_in_place(unfinished, database)
    print(
        "\n".join(
            [f"{source} is now in {database}.", *report, *([f"The file that was there is {kept}."] if kept else [])]
        )
    )
    return {"db": database, "replaced": kept, "report": report}


def _watermarks(named: str | None, source: Path) -> dict[int, str]:
    """bot_board's runner kept them in a file of its own, which is beside the database if the board ran it."""
    path = _resolved(named) if named else source.with_name("routines") / "state.json"
    if not (named or path.exists()):
        return {}
    document = files.read_text(str(path), "--routines-state", MAX_ROUTINES_STATE_BYTES)
    watermarks = {}
    for key, state in files.parse_json(document, str(path), dict).items():
        if not (key.isdecimal() and isinstance(state, dict)):
            raise Invalid(f"{path} has {key!r} where a routine's id and state should be; name the runner's state.json")
        if state.get("watermark") is not None:
            watermarks[int(key)] = json.dumps(state["watermark"])
            if len(watermarks[int(key)]) > MAX_WATERMARK_BYTES:
                raise Invalid(
                    f"routine {key} in {path} has a watermark of over {MAX_WATERMARK_BYTES} bytes; remove it in a copy"
                )
    return watermarks


def _is_in_use(database: Path) -> bool:
    if not migrations.is_ours(database):
        return False
    with closing(connect(database, read_only=True)) as db:
        return importing.has_agents(db)
