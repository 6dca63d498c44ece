"""The `bot` command."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any

from botboard import client
from botboard.cli import arguments, output
from botboard.cli.arguments import Group
from keeper import harnesses, sweeping
from keeper.bots import Bot
from keeper.errors import Problem
from keeper.launcher import control, starting
from keeper.sandbox import bubblewrap, trial
from keeper.settings import Settings
from keeper.skills import commands as skills

_SANDBOX_HELP = (
    "confine the bot's model, setup and check with bubblewrap, from now on; BOT_SANDBOX=on confines every bot"
)


def parser() -> arguments.Parser:
    url, as_json = arguments.url_option(), arguments.json_option()
    bot = arguments.Parser(
        prog="bot", description="Keep a coding CLI on standby for a botboard.", parents=[url, as_json]
    )
    bot.groups = (
        Group("Start a bot", tuple(harnesses.BY_NAME), "bot claude --name ada"),
        Group("Look after this box's bots", ("ps", "logs", "stop", "kill", "reset", "gc"), "bot logs ada --follow"),
        Group("Move a bot to another box", ("pack", "unpack"), "bot pack ada"),
        Group("Set this box up", ("skill", "sandbox", "completion"), "bot skill add ./skills/triage"),
    )

    bot.add_argument("--sandbox", action=argparse.BooleanOptionalAction, help=_SANDBOX_HELP)

    def verb(name: str, help: str, run: Any, among: arguments.Parser = bot) -> arguments.Add:
        return among.verb(name, help, as_json, run=run).add_argument

    for name in harnesses.BY_NAME:
        about = "stand by with the command after --" if name == "exec" else f"stand by with {name}"
        add: arguments.Add = bot.verb(name, about, run=starting.run, harness=name).add_argument
        add(
            "repo",
            nargs="?",
            metavar="DIR",
            help="the one checkout that it works in (default: it serves every project)",
        )
        add("--name", help="start this bot again as it was, or a new one by this name")
        add("--pool", metavar="DIR", help="where a bot for every project keeps its checkouts (default: BOT_POOL)")
        add("--goal", type=_thread, metavar="THREAD", help="a thread whose every post wakes it; 0 for none")
        add(
            "--watch", action="append", metavar="CHANNELS", help="where it takes requests, with commas; all; none or ''"
        )
        add("--default-watch", action="store_true", help="forget an earlier --watch, and watch the default channels")
        add("--skill", action="append", metavar="SOURCE", help="one more skill, beside those in BOT_SKILLS")
        add("--only-from", action="append", metavar="HANDLES", help="prompt it with these authors' messages alone")
        add("--model", help="in the CLI's own words; empty goes back to its default")
        add("--effort", help="how hard the model thinks, such as low or high; Gemini has no such flag")
        add("--sandbox", action=argparse.BooleanOptionalAction, default=argparse.SUPPRESS, help=_SANDBOX_HELP)
        add("--quiet", action="store_true", help="write only to its log")
        where = "the board's address (default: the bot's last board, else BOT_BOARD_URL)"
        add("--url", "--board", default=argparse.SUPPRESS, help=where)

    add = verb("ps", "list the bots that run on this box", control.ps)
    add("-a", "--all", action="store_true", help="stopped and moved ones too")
    add("--tsv", action="store_true", help="print them with tabs, and no heading")
    add("--limit", **client.limit())
    add = verb("logs", "print a bot's log", control.logs)
    add("name", metavar="NAME", help="the bot")
    add("-n", "--lines", "--limit", type=int, default=100, metavar="N", help="the last so many lines (default: 100)")
    add("-f", "--follow", action="store_true", help="go on printing lines as they are written")
    stop = verb("stop", "let a bot finish its run, then exit", lambda o: _each(o, lambda b: control.stop(b, o.wait)))
    stop("--wait", action="store_true", help="return only when it has stopped")
    kill = verb("kill", "end a bot and its run now", lambda o: _each(o, control.kill))
    reset = verb("reset", "have a bot forget its sessions", lambda o: _each(o, lambda b: control.reset(b, o.thread)))
    reset("--thread", type=_thread, metavar="ID", help="only that of the thread that this message begins")
    for add in (stop, kill, reset):
        add("names", nargs="+", metavar="NAME", help="the bots")
    about = "remove what ended sessions left, and workspaces that hold no work"
    add = bot.verb("gc", about, url, as_json, run=_gc).add_argument
    add("names", nargs="*", metavar="NAME", help="stopped bots to take off this box for good")
    unseen = "sessions unseen for this long; a bare number is days (default: BOT_GC_DAYS, else 7d)"
    add("--days", **client.duration("d"), help=unseen)
    add("--dry-run", action="store_true", help="only say what would go, and why")

    add = verb("pack", "put a stopped bot in an archive, to move it", _pack)
    add("name", metavar="NAME", help="the bot")
    add("file", nargs="?", metavar="FILE", help="the archive to write (default: NAME.botpack.tgz)")
    add = verb("unpack", "take a bot from its archive onto this box", _unpack)
    add("file", metavar="FILE", help="the archive")
    add("repo", nargs="?", metavar="DIR", help="the checkout, for a bot that works in one")
    add("--pool", metavar="DIR", help="where a bot for every project keeps its checkouts (default: BOT_POOL)")

    add = verb("sandbox", "say whether this box can confine bots, or try a command in a sandbox", _try_sandbox)
    add("words", nargs="*", metavar="COMMAND", help="after --; it sees what a check would, but for a workspace")
    skill = bot.verb("skill", "manage the skills of every bot on this box", as_json)
    add = verb("add", "fetch, link and list skills", skills.add, skill)
    add("sources", nargs="+", metavar="SOURCE", help="a folder, or one in a git repository")
    add = verb("remove", "take skills out", skills.remove, skill)
    add("names", nargs="+", metavar="NAME", help="a skill's name or its source")
    verb("list", "list each skill, its commit and which copy is loaded", skills.show, skill)(
        "--limit", **client.limit()
    )
    verb("update", "pull those that follow a branch", skills.update, skill)
    bot.add_version_and_completion()
    return bot


def _thread(text: str) -> int:
    if not text.lstrip("#").isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a message id, such as 42")
    return int(text.lstrip("#"))


def _each(options: argparse.Namespace, verb: Any) -> None:
    for bot in list(map(Bot.known, options.names)):
        text = verb(bot)
        output.show(options, control.describe(bot), text)


def _gc(options: argparse.Namespace) -> None:
    with output.result(options) as result:
        result |= sweeping.run(Settings.of(options), options.names, options.days, options.dry_run)


def _try_sandbox(options: argparse.Namespace) -> int:
    given = Settings()
    if obstacle := bubblewrap.obstacle(given):
        raise Problem(f"the sandbox is not available: {obstacle}")
    for complaint in bubblewrap.complaints(given):
        print(f"bot: {complaint}", file=sys.stderr)
    if options.words:
        with output.result(options) as result:
            result["exit_code"] = code = trial.run(given, options.words)
        return code
    output.show(options, {"ok": True}, "This box can confine bots.")
    return 0


def _pack(options: argparse.Namespace) -> None:
    from keeper.botpack import packing

    with output.result(options) as result:
        result |= packing.run(Bot.known(options.name), options.file, Settings())


def _unpack(options: argparse.Namespace) -> None:
    from keeper.botpack import unpacking

    with output.result(options) as result:
        result |= control.describe(unpacking.run(options.file, options.repo, options.pool, Settings()))


def main(typed: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if typed is None else typed)
    split = words.index("--") if "--" in words and "exec" in words[: words.index("--")] else len(words)
    bot = parser()
    bot.set_defaults(command=words[split + 1 :])
    return client.run(bot, words[:split], refusals=(Problem,))
