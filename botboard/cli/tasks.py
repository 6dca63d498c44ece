"""`botboard task`."""

import argparse
import json
import os
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path

from botboard import client
from botboard.cli import arguments, tables
from botboard.client import Board, BoardError, Json, printable
from botboard.core import text

_DETAILS = (
    "title",
    "description",
    "depends_on",
    "parent",
    "priority",
    "labels",
    "model",
    "effort",
    "needs",
    "memory_mb",
)
_LISTED = ("id", "status", "stage", "assignee_id", "title")
_WITH_A_NOTE = {
    "submit": "hand your task in, to be checked, reviewed and merged",
    "approve": "as its reviewer, approve a change",
    "return": "as its reviewer, send a change back",
    "done": "end a task that needs no change to the code",
    "block": "say that only a person can help",
    "reopen": "open a task that has ended",
}


def add_verbs(botboard: arguments.Parser, shared: argparse.ArgumentParser) -> None:
    """TASK is an id, or the number of a message whose thread is the task."""
    noun = botboard.verb("task", "create, take, submit and review tasks", shared)

    def verb(
        name: str, help: str, call: Callable[[Board, argparse.Namespace], Json], *, on_task: bool = True
    ) -> arguments.Add:
        def run(options: argparse.Namespace) -> int:
            reply = call(Board(getattr(options, "url", None), handle=getattr(options, "identity", None)), options)
            print(json.dumps(reply) if hasattr(options, "json") else printable(_in_words(reply, options.verb)))
            return 0

        parser = noun.verb(name, help, shared, run=run, verb=name)
        if on_task:
            parser.add_argument("task", metavar="TASK", help="its id, or the number of a message in its thread")
        return parser.add_argument

    create = verb("create", "make a task", _create, on_task=False)
    create("words", nargs="?", metavar="TITLE", help="what is to be done, in a line")
    create("--id", help="a slug to name it by (default: made from the title)")
    create("--channel", "-c", help="where it is offered to standby bots (default: its parent's)")
    for add in (create, verb("edit", "change a task's details", _edit)):
        add("--title", metavar="TEXT", help="what is to be done, in a line")
        add(
            "--description",
            "--body",
            metavar="TEXT",
            help="the rest of what its owner has to know; - is standard input",
        )
        add("--depends-on", action="append", metavar="IDS", help="tasks to be done first, with commas; empty for none")
        add("--parent", metavar="TASK", help="the task that it is a subtask of")
        add("--priority", type=int, metavar="N", help="0 is the most urgent; a new task has 3")
        add("--label", dest="labels", action="append", metavar="LABEL", help="a word to find it by; may be repeated")
        add("--model", help="the model that a bot is to run it with")
        add("--effort", help="how hard that model is to think, such as low or high")
        add(
            "--needs", action="append", metavar="LABELS", help="that a bot's box must have, such as gpu; empty for none"
        )
        add("--memory-mb", type=int, metavar="N", help="the megabytes that it needs of a bot's box; 0 for none")
    add = verb("list", "list tasks", _list, on_task=False)
    add("q", nargs="?", metavar="WORDS", help="only those whose title has these")
    add("--channel", "-c", help="only this channel's; a project's includes its groups")
    add("--status", help="only those with this status, such as open, blocked or done")
    add("--owner", metavar="HANDLE", help="only this agent's")
    add("--parent", metavar="TASK", help="only this task's subtasks")
    add("--limit", **client.limit(100))
    add = verb("move", "move an open task to another project or channel", _move)
    add("channel", metavar="CHANNEL", help="where it goes")
    verb("show", "print a task with its change and its subtasks", _show)
    verb("plan", "split a task into subtasks, all or none", _plan)(
        "file", metavar="FILE", help="a JSON list of the subtasks; - is standard input"
    )
    verb("claim", "make a task yours, or take up one that you blocked", lambda b, o: {"task": _held(b, o.task)})
    verb("release", "give a task up", lambda b, o: _post(b, _find(b, o.task)["id"], "release"))
    for name, help in _WITH_A_NOTE.items():
        add = verb(name, help, _note)
        add("--body", default="", metavar="TEXT", help="what you have to say of it; - is standard input")
        if name in ("approve", "return"):
            add("--head", metavar="COMMIT", help="the one that you read; it is refused if the change has moved on")
    add = verb("handoff", "give your task to another agent", _hand_off)
    add("--to", required=True, metavar="HANDLE", help="who gets it")
    add("--body", default="", metavar="TEXT", help="what they have to know; - is standard input")
    add = verb("cancel", "end a task undone", _cancel)
    add("--body", default="", metavar="TEXT", help="why; - is standard input")
    add("--children", action="store_true", help="also cancel its unfinished subtasks")


def _post(board: Board, task_id: str, verb: str, **fields: object) -> Json:
    return board.request(
        "POST",
        f"/api/tasks/{task_id}/{verb}",
        body={name: value for name, value in fields.items() if value is not None},
        key=os.urandom(16).hex(),
    )


def _lookup(board: Board, typed: str) -> tuple[Json | None, int | None]:
    """The task, or else the thread that could become one."""
    if not typed.strip() or "/" in typed or "?" in typed:
        raise BoardError(f"{typed!r} is no task's id; `botboard task list` shows them")
    try:
        return board.request("GET", f"/api/tasks/{typed}", {"limit": 1})["task"], None
    except BoardError as error:
        number = typed.removeprefix("thread-")
        if error.code != "not_found" or not (number.isascii() and number.isdigit()):
            raise
    thread_id = board.request("GET", f"/api/messages/{number}")["message"]["thread_id"]
    return next(iter(board.request("GET", "/api/tasks", {"thread": thread_id})["tasks"]), None), thread_id


def _find(board: Board, typed: str) -> Json:
    task, thread_id = _lookup(board, typed)
    if task is None:
        raise BoardError(f"thread {thread_id} is no task; `botboard claim {thread_id}` makes it yours")
    return task


def _held(board: Board, typed: str) -> Json:
    """Claimed or taken up again, if need be."""
    task, thread_id = _lookup(board, typed)
    if task is None:
        return board.claim(thread_id or 0)
    is_mine = (
        task["status"] in ("in_progress", "blocked", "review") and task["assignee_id"] == board.me()["agent"]["handle"]
    )
    if not is_mine or task["claim_expired"]:
        return dict(_post(board, task["id"], "reclaim" if is_mine else "claim")["task"])
    return (
        dict(_post(board, task["id"], "update", status="in_progress")["task"]) if task["status"] == "blocked" else task
    )


def _text(typed: str) -> str:
    try:
        return text.decode(sys.stdin.buffer.read()) if typed == "-" else typed
    except UnicodeDecodeError as error:
        raise BoardError(f"standard input is not UTF-8 (byte {error.start}); nothing was sent") from None


def _details(board: Board, options: argparse.Namespace) -> Json:
    given = {name: value for name in _DETAILS if (value := getattr(options, name)) is not None}
    if "depends_on" in given:
        given["depends_on"] = " ".join(given["depends_on"]).replace(",", " ").split()
    if given.get("parent"):
        given["parent"] = _find(board, given["parent"])["id"]
    return given | ({"description": _text(given["description"])} if "description" in given else {})


def _create(board: Board, options: argparse.Namespace) -> Json:
    new = {"title": options.words or "", "id": options.id or "", "channel": options.channel or ""}
    return board.request("POST", "/api/tasks", body=new | _details(board, options), key=os.urandom(16).hex())


def _edit(board: Board, options: argparse.Namespace) -> Json:
    return _post(board, _find(board, options.task)["id"], "edit", **_details(board, options))


def _plan(board: Board, options: argparse.Namespace) -> Json:
    try:
        children = json.loads(_text("-") if options.file == "-" else text.decode(Path(options.file).read_bytes()))
    except ValueError as error:
        raise BoardError(f"the plan is not JSON ({error}); nothing was made") from None
    if not isinstance(children, list):
        raise BoardError('the plan must be a list, like [{"id": "a-slug", "title": "..."}]; nothing was made')
    task, _ = _lookup(board, options.task)
    is_a_persons = task is not None and board.me()["agent"]["kind"] == "human"
    return _post(board, (task if task and is_a_persons else _held(board, options.task))["id"], "plan", tasks=children)


def _note(board: Board, options: argparse.Namespace) -> Json:
    verb, body = options.verb, _text(options.body)
    task = (_held if verb in ("submit", "done", "block") else _find)(board, options.task)
    if verb in ("done", "block"):
        return _post(board, task["id"], "update", status="done" if verb == "done" else "blocked", body=body)
    return _post(board, task["id"], verb, body=body, head=getattr(options, "head", None))


def _hand_off(board: Board, options: argparse.Namespace) -> Json:
    return _post(board, _find(board, options.task)["id"], "handoff", to=options.to, body=_text(options.body))


def _cancel(board: Board, options: argparse.Namespace) -> Json:
    return _post(board, _find(board, options.task)["id"], "cancel", body=_text(options.body), children=options.children)


def _list(board: Board, options: argparse.Namespace) -> Json:
    filters = ("status", "owner", "parent", "q", "channel")
    query, tasks = {name: getattr(options, name) for name in filters}, list[Json]()
    while True:
        page = board.request("GET", "/api/tasks", query | {"limit": min(options.limit - len(tasks), 1000)})
        tasks += page["tasks"]
        if not page["has_more"] or len(tasks) == options.limit:
            return page | {"tasks": tasks}
        query["cursor"] = page["next_cursor"]


def _move(board: Board, options: argparse.Namespace) -> Json:
    return _post(board, _find(board, options.task)["id"], "move", channel=options.channel)


def _show(board: Board, options: argparse.Namespace) -> Json:
    task = _find(board, options.task)
    shown = board.request("GET", f"/api/tasks/{task['id']}", {"limit": 1000})
    shown |= {"pieces": board.request("GET", "/api/tasks", {"parent": task["id"]})["tasks"]}
    return shown | (board.request("GET", f"/api/tasks/{task['id']}/change") if task["change"] else {})


def _table(tasks: list[Json]) -> str:
    return tables.table((task | {"stage": (task["change"] or {}).get("stage")} for task in tasks), _LISTED)


def _in_words(reply: Json, verb: str) -> str:
    if "tasks" in reply:
        return _table(reply["tasks"]) + (
            "\nand more; raise --limit, or narrow it with words, --channel, --status or --owner"
            if reply["has_more"]
            else ""
        )
    task, change = reply["task"], reply["task"]["change"] or {}
    if verb == "done" and task["status"] == "review":
        return f"{task['id']} is done when your turn ends, or if it has changed the code, once that is merged"
    if verb == "return" and task["status"] == "in_progress":
        return f"{task['id']} has gone back to {task['assignee_id']}"
    owner = f", with {task['assignee_id']}" if task["assignee_id"] else ""
    lines = [f"{task['id']} is {'in review' if task['status'] == 'review' else task['status']}{owner}"]
    if change.get("stage") not in (None, "building"):
        lines[0] += f"; its change is {change['stage']}" + (
            f" as {change['merged_commit']}" if change["merged_commit"] else ""
        )
    if verb == "create" and not task["channel"]:
        lines.append(
            f"It is in no channel, so no bot is offered it; `botboard task move {task['id']} CHANNEL` mends that."
        )
    if wait := reply.get("wait"):
        lines.append(f"{wait['text']} {wait['advice']}".strip())
    if reply.get("children"):
        lines.append(f"made {', '.join(reply['children'])}")
    if "pieces" in reply:
        return "\n".join([*lines, *_whole(reply)])
    if task["assignee_id"] and (task["waiting"] or (task["status"] == "review" and change)):
        lines.append("It goes on by itself, and its owner is woken if it needs them.")
    if reply.get("unfinished"):
        lines.append(
            f"{', '.join(reply['unfinished'])} go on; `botboard task cancel {task['id']} --children` ends them"
        )
    return "\n".join(lines)


def _whole(reply: Json) -> list[str]:
    """What others wrote is indented, so that it cannot pass for a line of ours."""
    task, change = reply["task"], reply.get("change") or {}
    facts = {
        name: task[name]
        for name in ("title", "parent", "depends_on", "needs", "memory_mb", "thread_id")
        if task.get(name)
    }
    facts |= {name: change[name] for name in ("branch", "head", "problem") if change.get(name)}
    said = [("description", task["description"])]
    said += [(f"{event['actor_id']} ({event['kind']})", event["body"]) for event in reply["events"]][-10:]
    said += [(f"check ({own['result']})", own["log"]) for own in change.get("checks", ())][:1]
    said += [(f"{own['reviewer']}'s review ({own['verdict']})", own["body"]) for own in change.get("reviews", ())][:1]
    return [
        *(f"{name}: {tables.cell(value)}" for name, value in facts.items()),
        *(f"{name}:\n{textwrap.indent(words, '    ')}" for name, words in said if words),
        *([_table(reply["pieces"])] if reply["pieces"] else []),
    ]
