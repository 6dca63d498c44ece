"""Which text /agents.md serves: one of ours, or the operator's own file."""

import logging
import re
from pathlib import Path

from botboard.core import text
from botboard.core.errors import StartupError

MAX_FILE_BYTES = 256 * 1024

_ADDRESS = re.compile(r"\{\{\s*board_url\s*\}\}|http://(?:127\.0\.0\.1|localhost):8080(?!\d)")

log = logging.getLogger(__name__)


class HouseRules:
    def __init__(self, setting: str) -> None:
        self.template = "guides/agents.light.md" if setting.lower() == "light" else "guides/agents.md"
        self._file: Path | None = None
        self._last_read = ""
        if "/" in setting or "." in setting:
            try:
                self._file = Path(setting).expanduser().absolute()
                self._last_read = _read(self._file)
            except (OSError, ValueError, RuntimeError) as error:
                raise StartupError(f"BOT_BOARD_AGENTS_MD names {setting}, which cannot be used: {error}") from error
        elif setting.lower() not in ("", "light", "default"):
            log.warning("BOT_BOARD_AGENTS_MD=%s is neither `light` nor a path; serving the default rules", setting)

    def own_text(self, address: str) -> str | None:
        """The operator's file as it is now, so that an edit needs no restart."""
        if self._file is None:
            return None
        try:
            self._last_read = _read(self._file)
        except (OSError, ValueError) as error:
            log.warning("cannot read %s (%s); serving it as it last was", self._file, error)
        return _ADDRESS.sub(lambda _: address, self._last_read)


def _read(path: Path) -> str:
    with path.open("rb") as file:
        raw = file.read(MAX_FILE_BYTES + 1)
    if len(raw) > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than {MAX_FILE_BYTES // 1024} KiB")
    try:
        rules = text.with_unix_newlines(text.decode(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8; save the file as UTF-8") from None
    if "\0" in rules:
        raise ValueError("it is not text; save the file as UTF-8")
    if not rules.strip():
        raise ValueError("it is empty")
    return rules
