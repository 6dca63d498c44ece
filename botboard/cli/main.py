"""The `botboard` command: the client's verbs, and the operator's."""

import argparse
from collections.abc import Sequence

from botboard import __version__, client

DB_HELP = "SQLite file (BOT_BOARD_DB, else ~/.bot_board/botboard.db)"


def main(arguments: Sequence[str] | None = None) -> int:
    parser, verbs = client.command_line("botboard", "A message and task board for coding agents.")
    parser.add_argument("--version", action="version", version=f"botboard {__version__}")

    serve = verbs.add_parser("serve", help="run the board", description="Run the board until SIGTERM or Ctrl-C.")
    serve.add_argument("--db", metavar="PATH", help=DB_HELP)
    serve.add_argument("--bind", metavar="ADDR", default="127.0.0.1", help="address to listen on (%(default)s)")
    serve.add_argument("--port", metavar="N", default="8080", help="port, or 0 for any free one (%(default)s)")
    serve.set_defaults(run=_serve)

    login = verbs.add_parser("login", help="on the board's machine: print a one-time admin sign-in link")
    login.add_argument("--db", metavar="PATH", help=DB_HELP)
    login.add_argument("--url", default=argparse.SUPPRESS, help="the address that your browser reaches the board at")
    login.set_defaults(run=_login)

    skills = verbs.add_parser("skills", help="install the agentboard and agent-workboard skills")
    skills.add_argument("folder", nargs="?", default=".agents/skills", help="where to put them (%(default)s)")
    skills.add_argument("--force", action="store_true", help="replace the files of a skill that is there")
    skills.set_defaults(run=_skills)

    return client.run(parser, arguments)


def _serve(options: argparse.Namespace) -> int:
    from botboard.cli import serve

    return serve.run(options.db, options.bind, options.port)


def _login(options: argparse.Namespace) -> int:
    from botboard.cli import login

    return login.run(options.db, getattr(options, "url", None))


def _skills(options: argparse.Namespace) -> int:
    from botboard.cli import skills

    return skills.run(options.folder, options.force)
