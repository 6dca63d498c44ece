import argparse
import json
import os
import signal
import sys
from collections.abc import Sequence

from botboard.cli import arguments
from botboard.cli.agentboard import display, parser, watch
from botboard.cli.agentboard.session import Failure, Session
from botboard.client import BoardError, Json, explained
from botboard.core.errors import Refusal


def main(words: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if words is None else words
    arguments.prepare_output()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A shell starts a background job with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    is_watch = False
    try:
        options = parser.build(words).parse_args(words)
        if hasattr(options, "run"):
            return int(options.run(options))
        is_watch = getattr(options, "watch", False)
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
        return _fail(Failure("unavailable", explained(error)))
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
        return show(options.call(session, options))
    session.require_agent()
    listing = options.listing
    for snapshot in watch.snapshots(session, listing, listing.query(session, options)):
        if hasattr(options, "json"):
            show(snapshot)
        elif snapshot["reason"] != "fallback":
            show({name: snapshot[name] for name in (listing.name, "observed_at")}, end="\n\n")
    return None


def _fail(failure: Failure) -> int:
    print(json.dumps({"error": {"code": failure.code, "message": str(failure)}}), file=sys.stderr)
    return failure.exit_code
