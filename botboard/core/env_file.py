"""A file of NAME=value lines, as for Docker Compose. Nothing in it is expanded or run."""

import re
from pathlib import Path

from botboard.core import text
from botboard.core.errors import StartupError

MAX_BYTES = 256 * 1024

_LINE = re.compile(r"""(?:export\s+)?([A-Za-z_]\w*)\s*=(?:\s*(["'])(.*?)\2(?:\s+#.*)?|(?!\s*["'])(.*?)(?:\s+#.*)?)""")


def read(path: Path) -> dict[str, str]:
    """Of a name that is there twice, the last counts. No error repeats a line, which may hold a secret."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise StartupError(f"{path} is larger than {MAX_BYTES // 1024} KiB")
        lines = text.with_unix_newlines(text.decode(raw)).split("\n")
    except OSError as error:
        raise StartupError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise StartupError(f"line {line} of {path} is not UTF-8; save it as UTF-8") from None
    values = {}
    for number, line_text in enumerate(map(str.strip, lines), start=1):
        if match := _LINE.fullmatch(line_text):
            values[match[1]] = match[3] if match[2] else match[4].strip()
        elif line_text and not line_text.startswith("#"):
            raise StartupError(f"line {number} of {path} is not NAME=value, with any quotes closed")
    return values
