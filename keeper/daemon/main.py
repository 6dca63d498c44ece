"""The `keeper` command."""

import argparse
import json
import sys
from collections.abc import Sequence

from botboard import __version__
from botboard.client import BoardError, printable
from keeper import box, harnesses
from keeper.daemon import identity, logins, report, service
from keeper.daemon.loop import Keeper
from keeper.errors import Problem
from keeper.settings import Settings


def main(typed: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="keeper", description="Report this box to a botboard, and run its bots.")
    parser.add_argument("--version", action="version", version=f"keeper {__version__}")
    verbs = parser.add_subparsers(dest="verb", metavar="VERB", required=True)
    add = verbs.add_parser("run", help="run in the foreground").add_argument
    add("--quiet", action="store_true", help="write only to the log file")
    verbs.add_parser("once", help="report, do what is asked for, and exit")
    verbs.add_parser("show", help="print what it would report; sends nothing")
    verbs.add_parser("install", help="run as a service of this user, now and after a reboot")
    verbs.add_parser("uninstall", help="remove the service; running bots stay up")
    add = verbs.add_parser("join", help="use a join code from /fleet, which approves this box").add_argument
    add("url")
    add("code")
    try:
        _do(parser.parse_args(typed), Settings())
    except KeyboardInterrupt:
        return 130
    except (Problem, BoardError, OSError) as error:
        print(f"keeper: {printable(str(error))}", file=sys.stderr)
        return 1
    return 0


def _do(options: argparse.Namespace, settings: Settings) -> None:
    match options.verb:
        case "run":
            Keeper(settings, is_quiet=options.quiet).run()
        case "once":
            Keeper(settings).once()
        case "show":
            bots = report.bots()
            in_use = {bot["harness"] for bot in bots} & set(harnesses.BY_NAME)
            credentials = report.logins({name: logins.check(name, settings) for name in in_use}, [])
            shown = {"name": box.name(settings), **report.machine(settings), "bots": bots, "credentials": credentials}
            print(json.dumps(shown, indent=2))
        case "install":
            service.install(settings)
        case "uninstall":
            service.uninstall()
        case "join":
            identity.join(settings, options.url, options.code)
