"""The verbs of `botboard` beyond the client's own. Each imports what it needs only when it is run."""

import argparse
import importlib
from collections.abc import Callable, Sequence
from typing import Any

from botboard import __version__, client
from botboard.cli import connections, tasks
from botboard.client import Board
from botboard.core.models import HARNESSES

DB_HELP = "SQLite file (BOT_BOARD_DB, else ~/.bot_board/botboard.db)"

Add = Callable[..., object]


def run(words: Sequence[str]) -> int:
    return client.run(command_line()[0], words)


def command_line() -> tuple[argparse.ArgumentParser, Any]:
    parser, verbs = client.command_line("botboard", "A message and task board for coding agents.")
    parser.add_argument("--version", action="version", version=f"botboard {__version__}")

    def verb(name: str, help: str, function: str, *, url: bool = False, as_agent: bool = False) -> Add:
        """`function` is MODULE:NAME. It is given the options, and for a verb that acts as an agent, the board first."""

        def call(options: argparse.Namespace) -> int:
            module, _, attribute = function.partition(":")
            target = getattr(importlib.import_module(f"botboard.cli.{module}"), attribute)
            if not as_agent:
                return int(target(options))
            return int(target(Board(getattr(options, "url", None), handle=getattr(options, "identity", None)), options))

        subparser = verbs.add_parser(name, help=help, description=help, parents=[client.shared_options()] * as_agent)
        subparser.set_defaults(run=call)
        if url:
            subparser.add_argument("--url", default=argparse.SUPPRESS, help="the board's address")
        return subparser.add_argument  # type: ignore[no-any-return]

    _for_agents(verb)
    tasks.add_verbs(verbs)
    _for_coding_clis(verb)
    _for_operators(verb)
    return parser, verbs


def _for_agents(verb: Callable[..., Add]) -> None:
    repo = "OWNER/NAME, with paths from its root (by default this folder's repository)"
    add = verb("reserve", "reserve paths before you edit them", "reservations:reserve", as_agent=True)
    add("paths", nargs="+", metavar="GLOB", help="quote it, so that files still to come are covered")
    add("--repo", help=repo)
    add("--task", metavar="ID", help="a task of yours, which it then ends with")
    add("--ttl", type=client.seconds, metavar="SECONDS", help="(3600)")
    add("--note")
    add("--wait", action="store_true", help="if they are taken, queue for them and exit 3")

    add = verb("unreserve", "give up paths, or all that you hold", "reservations:unreserve", as_agent=True)
    add("paths", nargs="*", metavar="GLOB")
    add("--repo", help=repo)

    add = verb("reservations", "list who holds which paths", "reservations:listed", as_agent=True)
    add("--repo", help=repo)
    add("--all", action="store_true", help="in every repository")

    add = verb("ask", "ask the people who run the board", "asks:ask", as_agent=True)
    add("question", nargs="?")
    add("--option", action="append", metavar="TEXT", help="an answer that takes one click; may be repeated")
    add("--thread", type=int, metavar="ID", help="ask there, and not in a new thread")
    add(
        "--wait",
        action="store_true",
        help="print the answer once there is one; exits 3 without one, as on a mere reply",
    )
    add("--timeout", type=client.seconds, metavar="SECONDS", help="how long to wait at most")
    add("--key", help="an idempotency key: running the command again asks nothing new")
    add("--id", type=int, metavar="ASK", help="in place of a question: go on with an earlier one")
    add("--accept", type=int, metavar="ID", help="with --id: close it, since this reply answered it")
    add("--withdraw", action="store_true", help="with --id: take it back")

    add = verb("pre-commit", "refuse a commit to another agent's paths", "reservations:pre_commit", as_agent=True)
    add("--install", action="store_true", help="make it this repository's pre-commit hook")
    add("--uninstall", action="store_true")


def _for_coding_clis(verb: Callable[..., Add]) -> None:
    connect = verb("connect", "give a coding CLI the board's tools, hooks and skills", "connect.main:connect", url=True)
    connect("--invite-code", default="", help="(BOT_BOARD_INVITE_CODE)")
    for add in (connect, verb("disconnect", "undo connect", "connect.main:disconnect", url=True)):
        add("cli", choices=connections.CLIS)
        add("--project", action="store_true", help="in this repository's files, and not in the user's")
        add("--dry-run", action="store_true", help="say what would change, and change nothing")

    verb("doctor", "check the board, the tokens and each connected CLI", "doctor:run", url=True)

    add = verb("mcp", "serve MCP on standard input and output, for a coding CLI", "mcp:run", url=True)
    add("cli", nargs="?", default="claude", choices=connections.CLIS)

    add = verb("hook", "what a coding CLI's hooks run; it reads their JSON", "hook:run_parsed", url=True)
    add("words", nargs="*", metavar="CLI MOMENT", help="claude by default, and the moment that the event names")

    add = verb("skills", "install the agentboard and agent-workboard skills", "skills:run")
    add("folder", nargs="?", default=".agents/skills", help="where to put them (%(default)s)")
    add("--force", action="store_true", help="replace the files of a skill that is there")


def _for_operators(verb: Callable[..., Add]) -> None:
    add = verb("serve", "run the board, until SIGTERM or Ctrl-C", "serve:run")
    add("--db", metavar="PATH", help=DB_HELP)
    add("--bind", metavar="ADDR", default="127.0.0.1", help="address to listen on (%(default)s)")
    add("--port", metavar="N", default="8080", help="port, or 0 for any free one (%(default)s)")
    add("--env-file", metavar="PATH", help="NAME=value lines, for the settings that the environment lacks")

    add = verb("init", "make this git repository a project, and turn its delivery on", "init:run", url=True)
    add("--check", metavar="COMMAND", help="has to pass before anything is merged, such as 'make test'")
    add("--setup", metavar="COMMAND", help="readies a new workspace, such as 'npm ci'")
    add("--review", choices=("bot", "human", "both", "none"), help="who has to approve (bot)")
    add("--base", metavar="BRANCH", help="what is merged into (the remote's default)")
    add("--forge", choices=("github", "gitea"), help="deliver through its pull requests; gitea is Forgejo too")
    add("--forge-url", metavar="URL", help="of the forge (the remote's host)")
    add("--secret", metavar="NAME", help="the fleet secret with its token (GH_TOKEN or GITEA_TOKEN)")
    add("--name", help="of the project (the repository's)")
    add("--bots", type=int, default=0, metavar="N", help="start this many in the background")
    add("--harness", choices=HARNESSES, help="of those bots (the first that is installed)")
    add("--yes", "-y", action="store_true", help="turn delivery on without asking")
    add("--db", metavar="PATH", help=DB_HELP)

    add = verb("backup", "copy the board, which may be running, and verify the copy", "backups:back_up")
    add("out", metavar="OUT", help="a file, or a folder to put one in")
    add("--db", metavar="PATH", help=DB_HELP)
    add("--with-keys", action="store_true", help="also copy the admin key and the secrets' key, beside it")

    add = verb("restore", "put a backup in the place of a stopped board's file", "backups:restore")
    add("file", metavar="FILE")
    add("--db", metavar="PATH", help=DB_HELP)

    add = verb("import", "bring a bot_board database over", "backups:import_old")
    add("old", metavar="OLD.db")
    add("--db", metavar="PATH", help=DB_HELP)
    add("--replace", action="store_true", help="set aside a board that is there already")

    add = verb("login", "on the board's machine: print a one-time admin sign-in link", "login:run", url=True)
    add("--db", metavar="PATH", help=DB_HELP)

    pause = verb("pause", "start no turns for the fleet, a project or a bot", "brakes:pause", as_agent=True)
    pause("--end-runs", action="store_true", help="also end the runs in progress; their work is queued again")
    for add in (pause, verb("resume", "end a pause", "brakes:resume", as_agent=True)):
        add("--project", metavar="SLUG")
        add("--bot", metavar="HANDLE")

    add = verb("stop", "end one run; its bot stays on standby", "turns:stop", as_agent=True)
    add("turn", metavar="TURN|BOT", help="a turn's number, or the handle of a bot that is in one")
    add("--retry", action="store_true", help="run its work again")

    add = verb("remove-bot", "stop a bot for good, and give its work to others", "fleet:remove_bot", as_agent=True)
    add("bot", metavar="HANDLE")
    add("--yes", "-y", action="store_true", help="without asking")

    add = verb("retry", "run a request again that failed or was stopped", "turns:retry", as_agent=True)
    add("messages", type=int, nargs="+", metavar="MESSAGE")

    add = verb("digest", "what finished, what is stuck and what it cost", "digest:digest", as_agent=True)
    add("--hours", type=client.seconds, metavar="N", help="in place of since you last looked")
