"""workboard's verbs and their flags."""

import argparse
from collections.abc import Callable, Sequence
from typing import NoReturn

from botboard import client
from botboard.cli import arguments
from botboard.cli.arguments import Add
from botboard.core.errors import Invalid


class Parser(arguments.Parser):
    def refuse(self, message: str) -> NoReturn:
        raise Invalid(message)


def build(words: Sequence[str] | None = None) -> Parser:
    """Given what was typed, it leaves out the verbs of `task` unless they are needed, since hooks run it often."""
    shared = Parser(add_help=False, argument_default=argparse.SUPPRESS)
    add: Add = shared.add_argument_group("options of every verb").add_argument
    add("--db", metavar="PATH", help="a file, or a board's URL (default: WORKBOARD_DB, else the project's own file)")
    add("--shared", action="store_true", help="use the board that BOT_BOARD_URL names, in place of a file")
    add("--url", help="use the board at this address, in place of a file")
    add("--cwd", metavar="DIR", help="the project's folder (default: the current one)")
    add("--json", action="store_true", help="print only JSON")
    description = "Bounded tasks for subagents, each with one owner."
    parser = Parser(prog="workboard", description=description, parents=[shared], allow_abbrev=False)

    def verb(name: str, help: str, noun: arguments.Parser = parser) -> Add:
        command = f"{noun.prog} {name}".removeprefix("workboard ")
        return noun.verb(name, help, shared, command=command).add_argument

    verb("init", "create the workboard, and say where it is")

    add = verb("start", "start a run", parser.verb("run", "start a run, which holds one request's tasks", shared))
    add("--title", required=True, metavar="TEXT", help="what the run is for")
    add("--session-id", metavar="ID", help="the parent's session, whose end closes the run")
    add("--run-id", metavar="ID", help="an id of your own (default: a random one)")

    task = parser.verb("task", "add, claim and finish tasks", shared)
    if words is None or {"task", "completion"}.intersection(words):
        _contract(verb("add", "add a task with its contract", task))
        _task_verbs(lambda name, help: verb(name, help, task))

    add = verb("status", "list tasks, oldest first")
    add("--run-id", metavar="ID", help="only this run's")
    add("--task-id", metavar="ID", help="only this one")
    add("--active", action="store_true", help="leave out the completed and the cancelled")
    add("--limit", **client.limit())

    verb("reconcile", "mark tasks whose lease ran out as stale, and write any missing handoff")

    add = verb("export", "copy a task's handoff into the repository")
    add("--task-id", required=True, metavar="ID", help="the task")
    add("--to", required=True, metavar="PATH", help="a file or a folder")
    add("--force", action="store_true", help="replace a file that is there")

    add = verb("gc", "delete old finished tasks")
    add("--older-than", required=True, **client.duration("d"), help="unchanged for this long; a bare number is days")

    verb("hook", "answer a coding CLI's hook, from JSON on standard input")
    parser.add_version_and_completion()
    return parser


def _contract(add: Add) -> None:
    add("--run-id", required=True, metavar="ID", help="the run that it belongs to")
    add("--task-id", metavar="ID", help="an id of your own (default: a random one)")
    add("--contract-file", metavar="FILE", help="a JSON object with any of the fields below; flags win over it")
    add("--title", metavar="TEXT", help="the task in a line (needed)")
    add("--goal", metavar="TEXT", help="what the child is to achieve (needed)")
    add("--scope", metavar="TEXT", help="what it may touch (needed)")
    add("--expected-output", metavar="TEXT", help="what it hands back (needed)")
    add("--model", help="the model to run it with (needed)")
    add("--effort", help="how hard that model is to think (needed)")
    add("--inputs-json", metavar="JSON", help="an array of what it should read first")
    add("--acceptance-json", metavar="JSON", help="an array of the checks that its work must pass")
    add("--depends-on", action="append", metavar="ID", help="a task to be completed first; may be repeated")
    add("--worktree", metavar="DIR", help="the folder that it works in")
    add("--branch", help="the branch that it works on")
    add("--parent-task-id", metavar="ID", help="the task that it is a part of")


def _task_verbs(any_verb: Callable[[str, str], Add]) -> None:
    def verb(name: str, help: str) -> Add:
        add = any_verb(name, help)
        add("--task-id", required=True, metavar="ID", help="the task")
        return add

    verb("show", "print a task's whole contract, and what was reported on it")
    bind = verb("bind", "name the child that was launched for a task")
    claim = verb("claim", "become a task's one owner")
    heartbeat = verb("heartbeat", "renew the lease")
    for add in (bind, claim, heartbeat):
        add("--agent-id", required=True, metavar="ID", help="the child")
    for add in (bind, claim):
        add("--agent-type", metavar="TYPE", help="what kind of subagent it is")
    for add in (claim, heartbeat):
        lasts = "how long the claim lasts; a bare number is minutes (default: 30m)"
        add("--lease-minutes", **client.duration("m"), help=lasts)
    heartbeat("--progress", metavar="TEXT", help="a note on how far it has got")

    complete = verb("complete", "finish a task")
    complete("--summary", required=True, metavar="TEXT", help="what was done")
    complete("--validation", action="append", metavar="TEXT", help="a check and its result; may be repeated")
    complete("--validation-json", metavar="JSON", help="an array of those, in place of --validation")
    block = verb("block", "end a task that cannot go on")
    block("--reason", required=True, metavar="TEXT", help="what is in the way")
    block("--next-action", required=True, metavar="TEXT", help="what the parent should do about it")
    block("--summary", metavar="TEXT", help="what was done until then")
    for add in (complete, block):
        add("--agent-id", metavar="ID", help="the child; it is refused if the task is another's")
        add("--changed-file", action="append", metavar="FILE", help="a file that it changed; may be repeated")
        add("--validation-file", action="append", metavar="FILE", help="a check's output; may be repeated")

    verb("cancel", "cancel a task")("--reason", required=True, metavar="TEXT", help="why it is not needed")
    verb("retry", "make a blocked or stale task ready again")("--reason", metavar="TEXT", help="what has changed")
