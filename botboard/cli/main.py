"""The `botboard` command. A hook runs after every tool call, so it gets by without the other verbs' parser."""

import os
import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words[:1] == ["hook"] and not {"-h", "--help"}.intersection(words):
        from botboard.cli import hook

        hook.run(words[1:])
        # Python would spend a tenth of the hook's time taking itself apart.
        sys.stderr.flush()
        os._exit(0)
    from botboard.cli import commands

    return commands.run(words)
