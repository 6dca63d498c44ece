"""Running one check, and reading what it printed."""

import json
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn

from botboard.core import masking, supervised, text, warden

TIME_LIMIT_SECONDS = 120
MAX_OUTPUT_CHARS = 2_000_000
MAX_FOUND_CHARS = 40_000
# Linux takes no longer variable than 128 KiB.
MAX_WATERMARK_BYTES = 100_000
MAX_ITEMS = 10_000
# EX_TEMPFAIL: what it looks at is away or busy, which is no reason to stop the routine.
TRY_LATER = 75

Json = dict[str, Any]

# All that a check is given of the runner's own environment, which in the board holds its admin key.
_INHERITED = ("HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR", "XDG_CONFIG_HOME")
_FOR_THE_NETWORK = ("GH_TOKEN", "GH_HOST", "GH_CONFIG_DIR", "GITHUB_TOKEN", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY")


def run(
    script: str,
    name: str,
    watermark: str,
    secrets: Mapping[str, str],
    should_stop: Callable[[], bool] = lambda: False,
    time_limit: float = TIME_LIMIT_SECONDS,
) -> Json:
    """{work, found, watermark, items}, or {failed} or {retry} with why. No secret is in any of them."""
    inherited = {key: value for key, value in os.environ.items() if key.upper() in (*_INHERITED, *_FOR_THE_NETWORK)}
    hidden = [*secrets.values(), *(value for key, value in inherited.items() if key.endswith("_TOKEN"))]
    hidden += [password for proxy in inherited.values() for password in re.findall(r"://[^/:@]*:([^/@]+)@", proxy)]
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)])
    output, deadline = _Output(), time.monotonic() + time_limit
    with tempfile.TemporaryDirectory(prefix="routine-", ignore_cleanup_errors=True) as folder:
        own = {"PATH": path, "ROUTINE_NAME": name, "ROUTINE_WATERMARK": watermark, warden.MARK: folder}
        ending = supervised.run(
            _command(script, Path(folder) / "check"),
            Path(folder),
            {**inherited, **secrets, **own},
            lambda: should_stop() or output.size > MAX_OUTPUT_CHARS or time.monotonic() > deadline,
            on_line=output.lines.append,
            on_bytes=output.count,
        )
    complaint = " ".join(masking.in_text(ending.stderr, hidden).replace("\0", "").split())[-500:]
    if output.size > MAX_OUTPUT_CHARS:
        return {"failed": f"it printed more than {MAX_OUTPUT_CHARS} bytes"}
    if ending.was_cut:
        return {"failed": f"it took longer than {time_limit:g} seconds"}
    if ending.exit_code == TRY_LATER:
        return {"retry": complaint or "it asked to be tried later"}
    if ending.exit_code:
        return {"failed": f"it exited with {ending.exit_code}: {complaint}".removesuffix(": ")}
    try:
        return _result("\n".join(output.lines), hidden)
    except (ValueError, RecursionError) as error:
        return {"failed": f"its output {error if isinstance(error, ValueError) else 'is nested too deeply'}"}


class _Output:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.size = 0

    def count(self, size: int) -> None:
        self.size += size


def _command(script: str, path: Path) -> list[str]:
    """The interpreter is started by name, so that it works where temporary folders are mounted noexec."""
    script = text.with_unix_newlines(script).lstrip("\ufeff\n")
    path.write_text(script + "\n", encoding="utf-8")
    first_line = script.partition("\n")[0]
    interpreter = first_line[2:].split(maxsplit=1) if first_line.startswith("#!") else []
    return [*(word.strip() for word in interpreter or ["bash"]), str(path)]


def _result(printed: str, hidden: list[str]) -> Json:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"has {constant}, which is not JSON")

    try:
        value = json.loads(printed.removeprefix("\ufeff"), parse_constant=refuse)
    except json.JSONDecodeError as error:
        start = masking.in_text(printed, hidden).strip()[:80]
        raise ValueError(f"is not one JSON object ({error}); it begins {start!a}" if start else "is empty") from None
    if not isinstance(value, dict) or not isinstance(value.get("work"), bool):
        raise ValueError('must be a JSON object in which "work" is true or false')
    if masking.in_json([value.get("watermark")], hidden) != [value.get("watermark")]:
        raise ValueError('has the value of a secret in its "watermark", which the board may not store')
    value = masking.in_json(value, hidden)
    found, items = value.get("found") or "", value.get("items") or []
    if isinstance(found, list):
        found = "\n".join(f"- {entry if isinstance(entry, str) else json.dumps(entry)}" for entry in found)
    if not isinstance(found, str) or len(found) > MAX_FOUND_CHARS:
        raise ValueError(f'must have text or a list as "found", of at most {MAX_FOUND_CHARS} characters in all')
    watermark = json.dumps(value["watermark"], allow_nan=False) if "watermark" in value else None
    if len(watermark or "") > MAX_WATERMARK_BYTES:
        raise ValueError(f'has a "watermark" of over {MAX_WATERMARK_BYTES} bytes')
    found = found.replace("\0", "").encode(errors="replace").decode()
    return {"work": value["work"], "found": found, "watermark": watermark, "items": _issues(items)}


def _issues(items: object) -> list[Json]:
    """Only a recipe's check lists any. Whatever another check has under that key is its own business."""
    listed = items if isinstance(items, list) else []
    return [
        {"number": item["number"], "title": str(item["title"]), "labels": list(map(str, item["labels"]))}
        for item in listed[:MAX_ITEMS]
        if isinstance(item, dict) and item.keys() == {"number", "title", "labels"} and isinstance(item["labels"], list)
        if type(item["number"]) is int and 0 <= item["number"] < 2**53
    ]
