import argparse
import json
import os
import sqlite3
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from botboard.cli import arguments, files, tables
from botboard.cli.workboard import backends, contracts, handoffs, hook, locations
from botboard.cli.workboard.backends import Backend, Json
from botboard.core.errors import Invalid, NotFound, Refusal, StartupError, quoted

_FILES = "changed-file+ validation-file+"
COMMANDS = {
    "init": ("create the workboard, and say where it is", ""),
    "run start": ("start a run", "title* session-id run-id"),
    "task add": (
        "add a task with its contract",
        "run-id* task-id contract-file title goal scope expected-output model effort inputs-json acceptance-json"
        " depends-on+ worktree branch parent-task-id",
    ),
    "task show": ("print a task's whole contract, and what was reported on it", "task-id*"),
    "task bind": ("name the child that was launched for a task", "task-id* agent-id* agent-type"),
    "task claim": ("become a task's one owner", "task-id* agent-id* agent-type lease-minutes%"),
    "task heartbeat": ("renew the lease", "task-id* agent-id* lease-minutes% progress"),
    "task complete": ("finish a task", f"task-id* summary* agent-id validation+ validation-json {_FILES}"),
    "task block": ("end a task that cannot go on", f"task-id* reason* next-action* agent-id summary {_FILES}"),
    "task cancel": ("cancel a task", "task-id* reason*"),
    "task retry": ("make a blocked or stale task ready again", "task-id* reason"),
    "status": ("list tasks, oldest first", "run-id task-id active?"),
    "reconcile": ("mark tasks whose lease ran out as stale, and write any missing handoff", ""),
    "export": ("copy a task's handoff into the repository", "task-id* to* force?"),
    "gc": ("delete finished tasks older than so many days", "older-than*%"),
    "hook": ("answer a coding CLI's hook, from JSON on standard input", ""),
}
GROUPS = {"run": "start", "task": "add, show, bind, claim, heartbeat, complete, block, cancel, retry"}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Invalid(f"{message}; see `{self.prog} --help`")


def main(words: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if words is None else words
    arguments.prepare_output()
    try:
        options = _parser(words).parse_args(words)
        db, cwd = (
            getattr(options, "db", None) or os.environ.get("WORKBOARD_DB", "").strip(),
            getattr(options, "cwd", None),
        )
        if options.command == "hook":
            hook.run(lambda hook_cwd: backends.backend(db, locations.project(cwd or hook_cwd)))
            return 0
        project = locations.project(cwd)
        reply = _run(options, backends.backend(db, project), project, Path(cwd or ".").expanduser())
        print(json.dumps(reply) if hasattr(options, "json") else _text(reply), flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    # A board's refusal is a RuntimeError; its class is not imported unless there is a board.
    except (Refusal, StartupError, OSError, sqlite3.Error, RuntimeError, UnicodeError) as error:
        print(f"agent-workboard: {tables.cell(getattr(error, 'message', error))}", file=sys.stderr)
        return 2
    return 0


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
            tasks = board.status(options.run_id, options.task_id, options.active)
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


def _parser(words: Sequence[str]) -> Parser:
    shared = Parser(add_help=False, argument_default=argparse.SUPPRESS, formatter_class=arguments.Formatter)
    shared.add_argument("--db", help="a file, or a board's URL (WORKBOARD_DB, else the project's own file)")
    shared.add_argument("--cwd", help="the project's folder")
    shared.add_argument("--json", action="store_true", help="print JSON")
    common: dict[str, Any] = {"parents": [shared], "allow_abbrev": False, "formatter_class": arguments.Formatter}
    parser = Parser(prog="workboard", description="Bounded tasks for subagents, each with one owner.", **common)
    choices = {"": parser.add_subparsers(metavar="COMMAND", required=True)}
    for group, help in GROUPS.items():
        choices[group] = (
            choices[""].add_parser(group, help=help, **common).add_subparsers(metavar="VERB", required=True)
        )
    is_unsure = not any(set(command.split()) <= set(words) for command in COMMANDS) or {"-h", "--help"} & set(words)
    for command, (help, flags) in COMMANDS.items():
        group, _, name = command.rpartition(" ")
        # Building every command's parser would take longer than most of them do.
        if is_unsure or name in words:
            subparser = choices[group].add_parser(name, help=help, description=help, **common)
            subparser.set_defaults(command=command)
            arguments.declare(subparser, flags)
    return parser
