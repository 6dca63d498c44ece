"""The server's log, in which no token or secret may stand, whatever a traceback happens to hold."""

import logging
import re
from collections.abc import Callable, Collection

from botboard.core import masking

# Also the start of one, where a traceback has cut it short.
_OURS = re.compile(r"\bbb[a-z]?_[\w-]{16,}")


class MaskingFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self.secrets: Callable[[], Collection[str]] = tuple

    def format(self, record: logging.LogRecord) -> str:
        return _OURS.sub(masking.MASK, masking.in_text(super().format(record), self.secrets()))
