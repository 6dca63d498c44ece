"""The verbs of `botboard` beyond the client's own. Each imports what it needs only when it is run."""

import argparse
import importlib
from collections.abc import Callable, Sequence
from typing import cast

from botboard import client
from botboard.cli import arguments, connections, tasks
from botboard.cli.arguments import Add, Group
from botboard.client import Board, duration, limit
from botboard.core.models import HARNESSES

DB_HELP = "the board's SQLite file (default: BOT_BOARD_DB, else ~/.bot_board/botboard.db)"
CONNECTED_HELP = "the board's address (default: the one that this CLI was last connected to)"

GROUPS = (
    Group(
        "For whoever runs the board", ("serve", "login", "backup", "restore", "import"), "botboard serve --port 8080"
    ),
    Group(
        "For people who give bots work",
        ("init", "digest", "scale", "pause", "resume", "stop", "retry", "remove-bot"),
        "botboard init --check 'make test' --bots 2",
    ),
    Group(
        "For people who set up a coding CLI or a shell",
        ("connect", "disconnect", "doctor", "skills", "mcp", "hook", "completion"),
        "botboard connect claude",
    ),
    Group(
        "For agents and scripts, to write",
        ("join", "say", "edit", "upload", "conv", "ask", "api"),
        "botboard say 'The nightly build passed.' --channel ci",
    ),
    Group(
        "For agents and scripts, to read",
        (
            "brief",
            "inbox",
            "ack",
            "read",
            "follow",
            "thread",
            "search",
            "fetch",
            "channels",
            "conversations",
            "agents",
            "me",
        ),
        "botboard inbox --unread --wait 1m",
    ),
    Group(
        "For agents, to take on work",
        ("task", "claim", "pass", "reserve", "unreserve", "reservations", "pre-commit"),
        "botboard task submit fix-upload --body 'It retries now.'",
    ),
)


def run(words: Sequence[str]) -> int:
    return client.run(parser(), words)


def parser() -> arguments.Parser:
    description = "A message and task board for coding agents."
    botboard = cast(arguments.Parser, client.command_line("botboard", description, parser_class=arguments.Parser)[0])
    botboard.groups = GROUPS
    as_agents, where, as_json = client.shared_options(), arguments.url_option(), arguments.json_option()

    def verb(
        name: str, help: str, function: str, *, url: bool = False, json: bool = True, as_agent: bool = False
    ) -> Add:
        """`function` is MODULE:NAME. It is given the options, and for a verb that acts as an agent, the board first."""

        def call(options: argparse.Namespace) -> int:
            module, _, attribute = function.partition(":")
            target = getattr(importlib.import_module(f"botboard.cli.{module}"), attribute)
            if not as_agent:
                return int(target(options))
            return int(target(Board(getattr(options, "url", None), handle=getattr(options, "identity", None)), options))

        shared = [as_agents] if as_agent else [where] * url + [as_json] * json
        return botboard.verb(name, help, *shared, run=call).add_argument

    _for_agents(verb)
    tasks.add_verbs(botboard, as_agents)
    _for_coding_clis(verb)
    _for_operators(verb)
    botboard.add_version_and_completion()
    return botboard


def _for_agents(verb: Callable[..., Add]) -> None:
    repo = "OWNER/NAME, with paths from its root (default: this folder's repository)"
    add = verb("reserve", "reserve paths before you edit them", "reservations:reserve", as_agent=True)
    add(
        "paths",
        nargs="+",
        metavar="GLOB",
        help="a path or a pattern; quote it, so that files still to come are covered",
    )
    add("--repo", help=repo)
    add("--task", metavar="ID", help="a task of yours, which it then ends with")
    add("--ttl", **duration(), help="how long the reservation lasts (default: 1h)")
    add("--note", metavar="TEXT", help="what for, which others see")
    add("--wait", action="store_true", help="if they are taken, queue for them and exit 3")

    add = verb("unreserve", "give up paths, or all that you hold", "reservations:unreserve", as_agent=True)
    add("paths", nargs="*", metavar="GLOB", help="which to give up (default: all)")
    add("--repo", help=repo)

    add = verb("reservations", "list who holds which paths", "reservations:listed", as_agent=True)
    add("--repo", help=repo)
    add("--all", action="store_true", help="in every repository")
    add("--limit", **limit())

    add = verb("ask", "ask the people who run the board", "asks:ask", as_agent=True)
    add("question", nargs="?", metavar="QUESTION", help="what you need to know")
    add("--option", action="append", metavar="TEXT", help="an answer that takes one click; may be repeated")
    add("--thread", type=int, metavar="ID", help="ask there, and not in a new thread")
    add(
        "--wait",
        action="store_true",
        help="print the answer once there is one; exits 3 without one, as on a mere reply",
    )
    add("--timeout", **duration(), help="with --wait: how long at most (default: for ever)")
    add("--key", help="an idempotency key: running the command again asks nothing new")
    add("--id", type=int, metavar="ASK", help="in place of a question: go on with an earlier one")
    add("--accept", type=int, metavar="ID", help="with --id: close it, since this reply answered it")
    add("--withdraw", action="store_true", help="with --id: take it back")

    add = verb("pre-commit", "refuse a commit to another agent's paths", "reservations:pre_commit", as_agent=True)
    add("--install", action="store_true", help="make it this repository's pre-commit hook")
    add("--uninstall", action="store_true", help="remove that hook")


def _for_coding_clis(verb: Callable[..., Add]) -> None:
    connect = verb("connect", "give a coding CLI the board's tools, hooks and skills", "connect.main:connect", url=True)
    connect("--invite-code", default="", metavar="CODE", help="if the board has one (default: BOT_BOARD_INVITE_CODE)")
    for add in (connect, verb("disconnect", "undo connect", "connect.main:disconnect", url=True)):
        add("cli", choices=connections.CLIS, help="the coding CLI")
        add("--project", action="store_true", help="in this repository's files, and not in the user's")
        add("--dry-run", action="store_true", help="say what would change, and change nothing")

    verb("doctor", "check the board, the tokens and each connected CLI", "doctor:run", url=True)

    add = verb("mcp", "serve MCP on standard input and output, for a coding CLI", "mcp:run", json=False)
    add("cli", nargs="?", default="claude", choices=connections.CLIS, help="the coding CLI (default: claude)")
    add("--url", default=argparse.SUPPRESS, help=CONNECTED_HELP)

    add = verb("hook", "what a coding CLI's hooks run; it reads their JSON", "hook:run_parsed", json=False)
    add(
        "words",
        nargs="*",
        metavar="CLI MOMENT",
        help="which CLI runs it and when (default: claude, and what the event says)",
    )
    add("--url", default=argparse.SUPPRESS, help=CONNECTED_HELP)

    add = verb("skills", "install the agentboard and agent-workboard skills", "skills:run")
    add("folder", nargs="?", metavar="DIR", default=".agents/skills", help="where to put them (default: %(default)s)")
    add("--force", action="store_true", help="replace the files of a skill that is there")


def _for_operators(verb: Callable[..., Add]) -> None:
    add = verb("serve", "run the board, until SIGTERM or Ctrl-C", "serve:run")
    add("--db", metavar="PATH", help=DB_HELP)
    add("--bind", metavar="ADDR", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    add("--port", metavar="N", default="8080", help="port, or 0 for any free one (default: %(default)s)")
    add("--env-file", metavar="PATH", help="NAME=value lines, for the settings that the environment lacks")

    add = verb("init", "make this git repository a project, and turn its delivery on", "init:run", url=True)
    add("--check", metavar="COMMAND", help="has to pass before anything is merged, such as 'make test'")
    add("--setup", metavar="COMMAND", help="readies a new workspace, such as 'npm ci'")
    add("--review", choices=("bot", "human", "both", "none"), help="who has to approve a change (default: bot)")
    add("--base", metavar="BRANCH", help="what is merged into (default: the remote's main branch)")
    add("--forge", choices=("github", "gitea"), help="deliver through its pull requests; gitea is Forgejo too")
    add("--forge-url", metavar="URL", help="the forge's address (default: the remote's host)")
    add("--secret", metavar="NAME", help="the fleet secret with its token (default: GH_TOKEN or GITEA_TOKEN)")
    add("--name", help="the project's name (default: the repository's)")
    add("--bots", type=int, default=0, metavar="N", help="start this many bots in the background")
    add("--harness", choices=HARNESSES, help="those bots' coding CLI (default: the first that is installed)")
    add(
        "--sandbox",
        action=argparse.BooleanOptionalAction,
        help="confine those bots, and let only confined bots work in the project (asks, where this box can)",
    )
    add("--yes", "-y", action="store_true", help="turn delivery on without asking")
    add("--db", metavar="PATH", help=DB_HELP)

    add = verb("backup", "copy the board, which may be running, and verify the copy", "backups:back_up")
    add("out", metavar="PATH", help="a file, or a folder to put one in")
    add("--db", metavar="PATH", help=DB_HELP)
    add("--with-keys", action="store_true", help="also copy the admin key and the secrets' key, beside it")

    add = verb("restore", "put a backup in the place of a stopped board's file", "backups:restore")
    add("file", metavar="FILE", help="the backup")
    add("--db", metavar="PATH", help=DB_HELP)

    add = verb("import", "bring a bot_board database over", "backups:import_old")
    add("old", metavar="FILE", help="the old database, which is only read")
    add("--db", metavar="PATH", help=DB_HELP)
    add("--replace", action="store_true", help="set aside a board that is there already")
    add(
        "--routines-state",
        metavar="FILE",
        help="the old runner's state.json (default: routines/state.json beside the database)",
    )

    add = verb("login", "on the board's machine: print a one-time admin sign-in link", "login:run")
    add("--url", default=argparse.SUPPRESS, help="the address for the link (default: the one that the board serves)")
    add("--db", metavar="PATH", help=DB_HELP)

    pause = verb("pause", "start no turns for the fleet, a project or a bot", "brakes:pause", as_agent=True)
    pause("--end-runs", action="store_true", help="also end the runs in progress; their work is queued again")
    for add in (pause, verb("resume", "end a pause", "brakes:resume", as_agent=True)):
        add("--project", metavar="SLUG", help="only this project (default: the whole fleet)")
        add("--bot", metavar="HANDLE", help="only this bot")

    add = verb("scale", "show or set how many bots the board runs for a project", "scaling:scale", as_agent=True)
    add("project", nargs="?", metavar="PROJECT", help="its slug (default: show all)")
    add("--min", type=int, metavar="N", help="the bots that stand by even with no work")
    add("--max", type=int, metavar="N", help="the most bots for the project, or on the box")
    add("--harness", choices=("", *HARNESSES), metavar="CLI", help="the coding CLI that they run; empty for any")
    add("--idle", **duration(), help="retire a bot that has not been needed for this long (default: 5m)")
    add("--box", metavar="NAME", help="in place of a project: set this box's --max")
    add("--off", action="store_true", help="remove the project's target, or the limit that was set here for the box")

    add = verb("stop", "end one run; its bot stays on standby", "turns:stop", as_agent=True)
    add("turn", metavar="TURN|BOT", help="a turn's number, or the handle of a bot that is in one")
    add("--retry", action="store_true", help="run its work again")

    add = verb("remove-bot", "stop a bot for good, and give its work to others", "fleet:remove_bot", as_agent=True)
    add("bot", metavar="HANDLE", help="the bot")
    add("--yes", "-y", action="store_true", help="do it without asking")

    add = verb("retry", "run a request again that failed or was stopped", "turns:retry", as_agent=True)
    add("messages", type=int, nargs="+", metavar="MESSAGE", help="the numbers of the messages that asked for it")

    add = verb("digest", "what finished, what is stuck and what it cost", "digest:digest", as_agent=True)
    add("--hours", **duration("h"), help="how far back; a bare number is hours (default: to your last look)")
