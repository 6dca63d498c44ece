"""The `keeper` command."""

import argparse
import json
from collections.abc import Sequence

from botboard import client
from botboard.cli import arguments, output
from keeper import box, harnesses
from keeper.daemon import identity, logins, report, service, service_environment
from keeper.daemon.loop import Keeper
from keeper.errors import Problem
from keeper.settings import Settings


def parser() -> arguments.Parser:
    url, as_json = arguments.url_option(), arguments.json_option()
    description = "Report this box to a botboard, and run its bots."
    keeper = arguments.Parser(prog="keeper", description=description, parents=[url, as_json])

    def verb(name: str, help: str, *shared: arguments.Parser) -> arguments.Add:
        return keeper.verb(name, help, *shared, verb=name, run=_run).add_argument

    add = verb("join", "use a join code from /fleet, which approves this box", as_json)
    add("url", metavar="URL", help="the board's address")
    add("code", metavar="CODE", help="the join code")
    verb("install", "run as a service of this user, now and after a reboot", url, as_json)
    verb("uninstall", "remove the service; running bots stay up", as_json)
    add = verb("run", "run in the foreground", url)
    add("--quiet", action="store_true", help="write only to the log file")
    verb("once", "report, do what is asked for, and exit", url)
    verb("show", "print what it would report; sends nothing", as_json)
    keeper.verb(
        "doctor",
        "check that the keeper runs, is approved, and has its keys, logins and git access",
        as_json,
        run=_doctor,
    )
    keeper.add_version_and_completion()
    return keeper


def main(typed: Sequence[str] | None = None) -> int:
    return client.run(parser(), typed, refusals=(Problem,))


def _doctor(options: argparse.Namespace) -> int:
    # It brings in all of `botboard connect`, which a running keeper does without.
    from keeper.daemon import doctor

    return doctor.run(options)


def _run(options: argparse.Namespace) -> None:
    if options.verb == "run":
        service_environment.load()
    settings = Settings.of(options)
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
            output.show(options, shown, json.dumps(shown, indent=2))
        case "install":
            with output.result(options) as result:
                service.install(settings)
                result["installed"] = True
        case "uninstall":
            with output.result(options) as result:
                service.uninstall()
                result["installed"] = False
        case "join":
            with output.result(options) as result:
                identity.join(settings, options.url, options.code)
                result |= {"url": options.url, "host": box.name(settings)}
