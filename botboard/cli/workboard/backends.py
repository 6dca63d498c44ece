"""The two places that a workboard can be. Each imports only what it needs, since these commands run very often."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from botboard.cli.workboard import locations

Json = dict[str, Any]

# With many children on one file, a turn can be a while in coming.
BUSY_SECONDS = 60
PARENT = "workboard-parent"


class Backend(Protocol):
    name: str
    folder: Path

    def schema_version(self) -> int: ...

    def status(self, run_id: str | None, task_id: str | None, active: bool) -> list[Json]: ...

    def handoff(self, task_id: str) -> str: ...

    def write(self, verb: str, **fields: Any) -> Json: ...


def backend(db: str | None, project: locations.Project) -> Backend:
    if db and db.lower().startswith(("http://", "https://")):
        return Shared(db)
    return File(Path(db).expanduser().resolve() if db else project.database)


class File:
    def __init__(self, path: Path) -> None:
        self.name, self.folder, self._path = str(path), path.parent, path

    def schema_version(self) -> int:
        from botboard.core.database import migrations

        with self._transaction("BEGIN") as db:
            return migrations.version(db)

    def status(self, run_id: str | None, task_id: str | None, active: bool) -> list[Json]:
        from botboard.store.tasks.workboard import states

        with self._transaction("BEGIN") as db:
            return [task for task, _ in states.listed(db, (0,), run_id, task_id, active)]

    def handoff(self, task_id: str) -> str:
        from botboard.store.tasks.workboard import handoffs

        with self._transaction("BEGIN") as db:
            return str(handoffs.get(db, task_id)["markdown"])

    def write(self, verb: str, **fields: Any) -> Json:
        from botboard.store.base import Act, agents
        from botboard.store.tasks.workboard import lifecycle, screening
        from botboard.store.tasks.workboard.verbs import VERBS

        screening.check(agent_id=fields.get("agent_id"))
        is_child = fields.get("agent_id") and verb not in ("bind", "stopping")
        with self._transaction("BEGIN IMMEDIATE") as db:
            now, db.subscribers = time.time(), _subscribers(db)
            actor = agents.named_or_placeholder(
                db, lifecycle.handle_for(fields["agent_id"]) if is_child else PARENT, now
            )
            # Whoever can write the file has every right in it.
            return VERBS[verb](Act(db, actor._replace(is_admin=True), now), **fields)

    def _convert_the_originals(self) -> None:
        from botboard.core.database import migrations
        from botboard.core.database.connection import connect

        # A conversion that was cut short leaves our header on the original's file, until a read undoes it.
        if self._path.with_name(f"{self._path.name}-journal").exists() and migrations.is_ours(self._path):
            with closing(connect(self._path, busy_seconds=BUSY_SECONDS)) as db:
                migrations.version(db)
        if not migrations.is_ours(self._path) and migrations.is_sqlite(self._path):
            from botboard.cli.workboard import converting

            converting.convert(self._path, PARENT)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Any]:
        from botboard.core.database import lock, migrations
        from botboard.core.database.connection import connect

        self._convert_the_originals()
        with (
            lock.without_server(self._path),
            closing(connect(migrations.prepare_file(self._path), busy_seconds=BUSY_SECONDS)) as db,
        ):
            # Several writers in WAL mode can corrupt a file in SQLite before 3.51.3. A server that had it left it so.
            if db.value("PRAGMA journal_mode") == "wal":
                db.execute("PRAGMA journal_mode = DELETE")
            migrations.migrate(db)
            db.execute(begin)
            yield db
            db.execute("COMMIT")


def _subscribers(db: Any) -> Mapping[object, object]:
    """They would double the time of a command, and have nothing to do in a file that was never served."""
    if not db.value("SELECT 1 FROM agents WHERE token_hash IS NOT NULL UNION ALL SELECT 1 FROM messages"):
        return {}
    from botboard.store.subscribers import SUBSCRIBERS

    return SUBSCRIBERS


class Shared:
    def __init__(self, url: str) -> None:
        from botboard.client import Board

        self._handle = self._own_handle()
        self._board = Board(
            url,
            os.environ.get("BOT_BOARD_TOKEN"),
            handle=self._handle,
            ca_file=os.environ.get("AGENTBOARD_CA_FILE") or None,
        )
        self.name = self._board.url
        self.folder = locations.private_folder("boards", self.name)

    def schema_version(self) -> int:
        return int(self._request("GET", "/api/meta")["schema_version"])

    def status(self, run_id: str | None, task_id: str | None, active: bool) -> list[Json]:
        tasks: list[Json] = []
        query: Json = {"run_id": run_id, "task_id": task_id, "active": active, "limit": 1000}
        while True:
            page = self._request("GET", "/api/workboard/status", query=query)
            tasks += page["tasks"]
            if not page["has_more"]:
                return tasks
            query["cursor"] = page["next_cursor"]

    def handoff(self, task_id: str) -> str:
        return str(self._request("GET", "/api/workboard/handoff", query={"task_id": task_id})["markdown"])

    def write(self, verb: str, **fields: Any) -> Json:
        from botboard.store.tasks.workboard import screening

        # Here too, so that a credential is not even sent.
        screening.check(**{name: value for name, value in fields.items() if isinstance(value, str | list)})
        return self._request("POST", f"/api/workboard/{verb}", body=fields, key=os.urandom(16).hex())

    def _request(self, method: str, path: str, **options: Any) -> Json:
        from botboard.client import BoardError

        try:
            return self._board.request(method, path, **options)
        except BoardError as error:
            if error.status != 401 or os.environ.get("BOT_BOARD_TOKEN"):
                raise
        self._join()
        return self._board.request(method, path, **options)

    def _join(self) -> None:
        import fcntl

        from botboard.core.private_files import make_folder

        # Children that start together would each register, and all but one be refused.
        make_folder(self.folder)
        with (self.folder / "joining").open("w") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            self._board.join(self._handle, "workboard-cli", "The workboard command on this machine.", as_default=False)

    @staticmethod
    def _own_handle() -> str:
        """Made up once for each account, as two machines can have one name."""
        from botboard.core.private_files import make_folder
        from botboard.store.base.names import slugged

        link = Path(locations.OUTSIDE_GIT).expanduser() / "handle"
        if not link.is_symlink():
            make_folder(link.parent)
            # Making a link is one step that fails if it exists, so racing processes all read the same name.
            with suppress(FileExistsError):
                link.symlink_to(f"workboard-{slugged(os.uname().nodename, 40)}-{os.urandom(3).hex()}")
        return str(link.readlink())
