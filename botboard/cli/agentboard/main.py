import argparse
import json
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from botboard.cli import arguments
from botboard.cli.agentboard import display, verbs, watch
from botboard.cli.agentboard.session import Failure, Session
from botboard.client import BoardError, Json
from botboard.core.errors import Refusal

GLOBAL_FLAGS = {
    "url": "AGENTBOARD_URL, else http://127.0.0.1:8080",
    "ca-file": "AGENTBOARD_CA_FILE: the authority to trust for HTTPS",
    "agent": "AGENT_ID",
    "model": "AGENTBOARD_MODEL",
    "harness": "AGENTBOARD_HARNESS",
    "ttl": "AGENTBOARD_CLAIM_TTL, else 2h",
    "stale-after": "AGENTBOARD_STALE_AFTER, else 10m",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Failure("invalid_input", f"{message}; see `{self.prog} --help`")


def main(words: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if words is None else words
    arguments.prepare_output()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A shell starts a background job with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    is_watch = False
    try:
        options = _parser(words).parse_args(words)
        is_watch = getattr(options, "verb_name", "") == "watch" or getattr(options, "watch", False)
        _run(options, is_watch)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 0 if is_watch else _fail(Failure("unavailable", "Interrupted; look before you repeat a write."))
    except BoardError as error:
        return _fail(Failure.of(error))
    except Refusal as refusal:
        return _fail(Failure("invalid_input", str(refusal)))
    except OSError as error:
        return _fail(Failure("unavailable", str(error)))
    except Failure as failure:
        return _fail(failure)
    return 0


def _run(options: argparse.Namespace, is_watch: bool) -> None:
    def show(reply: Json, end: str = "\n") -> None:
        text = (
            json.dumps(reply, separators=(",", ":")) + "\n" if hasattr(options, "json") else display.text(reply) + end
        )
        # A signal in mid-line would leave half a snapshot.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
        try:
            print(text, end="", flush=True)
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT, signal.SIGTERM])

    session = Session(options)
    if not is_watch:
        return show(options.verb.run(session, options))
    session.require_agent()
    listing = verbs.LISTINGS[options.noun]
    for snapshot in watch.snapshots(session, listing, listing.query(session, options)):
        if hasattr(options, "json"):
            show(snapshot)
        elif snapshot["reason"] != "fallback":
            show({name: snapshot[name] for name in (listing.name, "observed_at")}, end="\n\n")
    return None


def _parser(words: Sequence[str]) -> Parser:
    shared = Parser(add_help=False, argument_default=argparse.SUPPRESS, formatter_class=arguments.Formatter)
    for flag, help in GLOBAL_FLAGS.items():
        shared.add_argument(f"--{flag}", help=help)
    shared.add_argument("--json", action="store_true", help="print JSON")
    common: dict[str, Any] = {"parents": [shared], "allow_abbrev": False, "formatter_class": arguments.Formatter}
    parser = Parser(prog="agentboard", description="Tasks with one owner, on a shared botboard.", **common)
    nouns = parser.add_subparsers(dest="noun", metavar="COMMAND", required=True)
    nouns.add_parser("meta", help=verbs.META.help, **common).set_defaults(verb=verbs.META)
    for noun, its_verbs in verbs.NOUNS.items():
        group = nouns.add_parser(noun, help=", ".join(its_verbs), **common)
        # Building every verb's parser would take longer than the call itself.
        if noun in words:
            choices = group.add_subparsers(dest="verb_name", metavar="VERB", required=True)
            for name, verb in its_verbs.items():
                subparser = choices.add_parser(name, help=verb.help, description=verb.help, **common)
                subparser.set_defaults(verb=verb)
                arguments.declare(subparser, verb.arguments if name in words else "")
    return parser


def _fail(failure: Failure) -> int:
    print(json.dumps({"error": {"code": failure.code, "message": str(failure)}}), file=sys.stderr)
    return failure.exit_code
