"""The config file: shell assignments, which are parsed and never run."""

import codecs
import re
from collections.abc import Mapping
from pathlib import Path

from botboard.core import env_file, private_files
from botboard.core.errors import StartupError
from keeper.errors import Problem

_ENCODINGS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


def read(path: Path, environment: Mapping[str, str]) -> list[env_file.Assignment]:
    return _parsed(path, environment)[1]


def assign(path: Path, environment: Mapping[str, str], name: str, value: str) -> None:
    """Set one variable, and leave the rest of the file as it is, its encoding and line ends too."""
    source, assignments = _parsed(path, environment)
    saved = path.read_bytes() if path.exists() else b""
    encoding = next((name for mark, name in _ENCODINGS.items() if saved.startswith(mark)), "utf-8")
    quoted = '"' + re.sub(r'([\\"$`])', r"\\\1", value) + '"'
    spans = [own.span for own in assignments if own.name == name and own.span[1]]
    if spans:
        source = source[: spans[-1][0]] + quoted + source[spans[-1][1] :]
    else:
        newline = "\r\n" if "\r\n" in source else "\n"
        source += f"{newline if source and not source.endswith(newline) else ''}{name}={quoted}{newline}"
    target = path.resolve()
    private_files.write(target, source.encode(encoding), target.stat().st_mode & 0o777 if target.exists() else 0o600)


def _parsed(path: Path, environment: Mapping[str, str]) -> tuple[str, list[env_file.Assignment]]:
    try:
        source = env_file.text_of(path, is_optional=True)
        return source, env_file.parse(path, source, env_file.Values.SHELL, environment)
    except StartupError as error:
        raise Problem(str(error)) from None
