"""The labels that a box has and a task needs, such as gpu. Both are written the same way, so that they can match."""

import re
from collections.abc import Iterable

MAX_LABELS = 32
MAX_MEMORY_MB = 100_000_000

_LABEL = re.compile(r"[a-z0-9][a-z0-9._:/=+-]{0,63}")


def tidy(typed: Iterable[str]) -> list[str]:
    """Each entry may have several, with commas or spaces between. A ValueError says what was expected."""
    labels = sorted(set(" ".join(typed).lower().replace(",", " ").split()))
    if len(labels) > MAX_LABELS:
        raise ValueError(f"at most {MAX_LABELS} labels, and has {len(labels)}")
    if bad := [label for label in labels if not _LABEL.fullmatch(label)]:
        raise ValueError(f"labels of up to 64 letters, digits and . _ : / = + -, such as gpu, and has {bad[0][:70]!r}")
    return labels
