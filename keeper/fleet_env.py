"""fleet.env: the secrets that every run on a box is given. They are read literally, and never by a shell."""

import re
from collections.abc import Mapping
from pathlib import Path

from botboard.core import private_files
from keeper import settings

NAME = re.compile(r"[A-Z][A-Z0-9_]*_(?:TOKEN|KEY|SECRET)")

_HEADER = "# Written by the keeper from the board's secrets, version "


def path() -> Path:
    return settings.home() / "fleet.env"


def read() -> dict[str, str]:
    content = private_files.read(path())
    is_by_hand, secrets = not content.startswith(_HEADER), {}
    for line in re.split(r"\r\n?|\n", content):
        name, _, value = line.strip().removeprefix("export ").partition("=")
        value = value.strip()
        if is_by_hand and len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
            value = value[1:-1]
        if NAME.fullmatch(name.strip()) and value and "\0" not in value:
            secrets[name.strip()] = value
    return secrets


def version() -> str | None:
    """Of the board's secrets that the file holds; None if there is no file, or it is kept by hand."""
    first_line = private_files.read(path()).partition("\n")[0]
    return first_line.removeprefix(_HEADER) if first_line.startswith(_HEADER) else None


def write(secrets: Mapping[str, str], new_version: str) -> None:
    lines = [f"{name}={value}" for name, value in secrets.items() if NAME.fullmatch(name) and value.isprintable()]
    private_files.write(path(), "\n".join([_HEADER + new_version, *lines]))


def secrets_in(environment: Mapping[str, str]) -> list[str]:
    """What is masked in logs and events."""
    named = [value for name, value in environment.items() if NAME.fullmatch(name) or re.search("PASSW(OR)?D", name)]
    return [*named, *(found for value in environment.values() for found in re.findall(r"://[^/:@]*:([^/@]+)@", value))]
