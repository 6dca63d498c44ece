import argparse
import json
import os
import sqlite3
import sys
from collections.abc import Sequence
from pathlib import Path

from botboard import client
from botboard.cli import arguments, files, tables
from botboard.cli.workboard import backends, contracts, handoffs, hook, locations, parser
from botboard.cli.workboard.backends import Backend, Json
from botboard.core.errors import Invalid, NotFound, Refusal, StartupError, quoted


def main(words: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if words is None else words
    arguments.prepare_output()
    try:
        options = parser.build(words).parse_args(words)
        if hasattr(options, "run"):
            return int(options.run(options))
        db, cwd = _database(options), getattr(options, "cwd", None)
        if options.command == "hook":
            hook.run(lambda hook_cwd: backends.backend(db, locations.project(cwd or hook_cwd)))
            return 0
        project = locations.project(cwd)
        reply = _run(options, backends.backend(db, project), project, Path(cwd or ".").expanduser())
        print(json.dumps(reply) if hasattr(options, "json") else _text(reply), flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    except (Refusal, StartupError, OSError, sqlite3.Error, RuntimeError, UnicodeError) as error:
        print(f"agent-workboard: {tables.cell(_explained(error))}", file=sys.stderr)
        return 2
    return 0


def _database(options: argparse.Namespace) -> str:
    """Every bot's run has a board in its variables, so those alone must not take a workboard off its file."""
    if hasattr(options, "url") or hasattr(options, "shared"):
        if hasattr(options, "db"):
            raise Invalid("--db names one workboard, and --url or --shared another; leave one out.")
        url = getattr(options, "url", "") or client.url_from(os.environ) or client.DEFAULT_URL
        return client.Board(url, token_file=None).url
    return getattr(options, "db", None) or os.environ.get("WORKBOARD_DB", "").strip()


def _explained(error: Exception) -> str:
    return error.message if isinstance(error, client.BoardError) and error.status else client.explained(error)


def _run(options: argparse.Namespace, board: Backend, project: locations.Project, base: Path) -> Json:
    def given(*names: str) -> Json:
        return {name: getattr(options, name) for name in names if getattr(options, name, None) is not None}

    verb, where = options.command.split()[-1], {"database": board.name}
    match verb:
        case "init":
            kind = "url" if isinstance(board, backends.Shared) else project.storage_kind
            return where | {
                "project_root": str(project.root),
                "storage_kind": kind,
                "schema_version": board.schema_version(),
            }
        case "start":
            return where | board.write(verb, **given("title", "session_id", "run_id"))
        case "add":
            return where | board.write(verb, run_id=options.run_id, **contracts.read(options))
        case "status":
            tasks = client.first(board.status(options.run_id, options.task_id, options.active), options.limit)
            return where | {"count": len(tasks), "tasks": tasks}
        case "show":
            if not (options.task_id and (found := board.status(None, options.task_id, False))):
                raise NotFound(f"There is no task {quoted(options.task_id)}; `status` lists them.")
            return where | {"task": found[0]}
        case "reconcile":
            reply = board.write(verb)
            handoffs.restore(board)
            return reply
        case "export":
            return {
                "task_id": options.task_id,
                "exported": handoffs.export(board, options.task_id, options.to, base, options.force),
            }
        case "gc":
            reply = board.write(verb, older_than=options.older_than)
            return reply | {
                "deleted_handoffs": [path for name in reply["deleted_tasks"] for path in handoffs.remove(board, name)]
            }

    fields = given(
        "task_id",
        "agent_id",
        "agent_type",
        "lease_minutes",
        "progress",
        "summary",
        "reason",
        "next_action",
        "validation",
    )
    if getattr(options, "validation_json", None) is not None:
        fields["validation"] = files.parse_json(options.validation_json, "--validation-json", list)
    if verb in ("complete", "block"):
        fields["artifacts"] = handoffs.artifacts(base, options.changed_file, options.validation_file)
    reply = board.write(verb, **fields)
    if verb == "retry":
        handoffs.remove(board, options.task_id)
    if "markdown" in reply:
        reply["handoff"] = handoffs.save(board, options.task_id, reply.pop("markdown"))
    return reply


def _text(reply: Json) -> str:
    if "task" in reply:
        return handoffs.contract(reply["task"])
    if "tasks" in reply:
        rows = (
            (task["task_id"], task["status"], f"{task['model']}/{task['effort']}", task["title"])
            for task in reply["tasks"]
        )
        return "\n".join("\t".join(map(tables.cell, row)) for row in rows) or "No tasks."
    return "\n".join(f"{name}={value if name in _PATHS else tables.cell(value)}" for name, value in reply.items())


_PATHS = ("database", "project_root", "handoff", "exported")
