"""The `bot` command."""

import argparse
import signal
import sys
from collections.abc import Sequence
from typing import Any

from botboard import __version__
from botboard.cli import arguments
from botboard.client import BoardError, printable
from keeper import harnesses, sweeping
from keeper.bots import Bot
from keeper.errors import Problem
from keeper.launcher import control, starting
from keeper.settings import Settings
from keeper.skills import commands as skills


def parser() -> argparse.ArgumentParser:
    bot = argparse.ArgumentParser(prog="bot", description="Keep a coding CLI on standby for a botboard.")
    bot.add_argument("--version", action="version", version=f"bot {__version__}")
    verbs = bot.add_subparsers(metavar="VERB", required=True)

    def verb(name: str, help: str, run: Any, among: Any = verbs) -> Any:
        subparser = among.add_parser(name, help=help, description=help)
        subparser.set_defaults(run=run, harness=name)
        return subparser.add_argument

    for name in harnesses.BY_NAME:
        add = verb(
            name, "stand by with the command after --" if name == "exec" else f"stand by with {name}", starting.run
        )
        add("repo", nargs="?", help="the one checkout that it works in; without it, a pool bot for every project")
        add("--name", help="start this bot again as it was, or a new one by this name")
        add("--pool", metavar="DIR", help="where a pool bot keeps its checkouts (BOT_POOL)")
        add("--goal", type=_thread, metavar="THREAD", help="a thread whose every post wakes it; 0 for none")
        add("--watch", action="append", metavar="CHANNELS", help="with commas; or all; or none, as is ''")
        add("--default-watch", action="store_true", help="forget an earlier --watch, and watch the default channels")
        add("--skill", action="append", metavar="SOURCE", help="one more skill, beside those in BOT_SKILLS")
        add("--only-from", action="append", metavar="HANDLES", help="prompt it with these authors' messages alone")
        add("--model", help="in the CLI's own words; empty goes back to its default")
        add("--effort", help="how hard the model thinks, such as low or high; Gemini has no such flag")
        add("--quiet", action="store_true", help="write only to its log")
        add("--board", metavar="URL", help="(BOARD)")

    add = verb("ps", "list the bots that run on this box", lambda o: control.ps(o.all, o.tsv))
    add("-a", "--all", action="store_true", help="stopped and moved ones too")
    add("--tsv", action="store_true", help="with tabs, and no heading")
    add = verb("stop", "let a bot finish its run, then exit", lambda o: _each(o, lambda b: control.stop(b, o.wait)))
    add("names", nargs="+", metavar="NAME")
    add("--wait", action="store_true", help="return only when it has stopped")
    verb("kill", "end a bot and its run now", lambda o: _each(o, control.kill))("names", nargs="+", metavar="NAME")
    add = verb("logs", "print a bot's log", lambda o: control.logs(Bot.known(o.name), max(o.lines, 0), o.follow))
    add("name")
    add("-n", "--lines", type=int, default=100)
    add("-f", "--follow", action="store_true")
    add = verb("reset", "have a bot forget its sessions", lambda o: _each(o, lambda b: control.reset(b, o.thread)))
    add("names", nargs="+", metavar="NAME")
    add("--thread", type=_thread, metavar="ID", help="only that of the thread that this message begins")
    add = verb("pack", "put a stopped bot in an archive, to move it", _pack)
    add("name")
    add("file", nargs="?", help="(NAME.botpack.tgz)")
    add = verb("unpack", "take a bot from its archive onto this box", _unpack)
    add("file")
    add("repo", nargs="?", help="the checkout of a single-repo bot")
    add("--pool", metavar="DIR", help="the workspace of a pool bot (BOT_POOL)")
    add = verb(
        "gc",
        "remove what ended sessions left, and workspaces that hold no work",
        lambda o: sweeping.run(Settings(), o.names, o.days, o.dry_run),
    )
    add("names", nargs="*", metavar="NAME", help="stopped bots to take off this box for good")
    add("--days", type=arguments.number, help="unseen for this long (BOT_GC_DAYS, else 7)")
    add("--dry-run", action="store_true", help="only say what would go, and why")

    skill = verbs.add_parser("skill", help="manage the skills of every bot on this box")
    among = skill.add_subparsers(metavar="VERB", required=True)
    add = verb("add", "fetch, link and list skills", lambda o: skills.add(Settings(), o.sources), among)
    add("sources", nargs="+", metavar="SOURCE")
    add = verb("remove", "take skills out", lambda o: skills.remove(Settings(), o.names), among)
    add("names", nargs="+", metavar="NAME")
    verb("list", "each skill, its commit and which copy is loaded", lambda o: skills.show(Settings()), among)
    verb("update", "pull those that follow a branch", lambda o: skills.update(Settings()), among)
    return bot


def _thread(text: str) -> int:
    if not text.lstrip("#").isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a message id")
    return int(text.lstrip("#"))


def _each(options: argparse.Namespace, verb: Any) -> None:
    for bot in list(map(Bot.known, options.names)):
        print(verb(bot))


def _pack(options: argparse.Namespace) -> None:
    from keeper.botpack import packing

    packing.run(Bot.known(options.name), options.file, Settings())


def _unpack(options: argparse.Namespace) -> None:
    from keeper.botpack import unpacking

    unpacking.run(options.file, options.repo, options.pool, Settings())


def main(typed: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if typed is None else typed)
    split = words.index("--") if words[:1] == ["exec"] and "--" in words else len(words)
    options = parser().parse_args(words[:split])
    options.command = words[split + 1 :]
    arguments.prepare_output()
    try:
        return int(options.run(options) or 0)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (Problem, BoardError, OSError) as error:
        print(f"bot: {printable(str(error))}", file=sys.stderr)
        return 1
