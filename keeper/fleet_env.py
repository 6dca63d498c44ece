"""fleet.env: the secrets that every run on a box is given. They are read literally, and never by a shell."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from botboard.core import env_file, private_files
from botboard.core.errors import StartupError
from keeper import settings
from keeper.errors import Problem

NAME = re.compile(r"[A-Z][A-Z0-9_]*_(?:TOKEN|KEY|SECRET)")

_HEADER = "# Written by the keeper from the board's secrets, version "


def path() -> Path:
    return settings.home() / "fleet.env"


def read() -> dict[str, str]:
    """One bad line must not keep the other secrets from every run on the box."""
    try:
        source = env_file.text_of(path(), is_optional=True, is_lenient=True)
    except StartupError as error:
        raise Problem(str(error)) from None
    # A keeper adds no quotes, since launchers of every release read what it writes.
    values = env_file.Values.VERBATIM if source.lstrip().startswith(_HEADER) else env_file.Values.LITERAL
    found = env_file.parse(path(), source, values, is_lenient=True)
    return {own.name: own.value for own in found if NAME.fullmatch(own.name) and own.value and "\0" not in own.value}


def complaints() -> Iterator[str]:
    """About a file that is kept by hand: what `read` passes over, or keeps against the writer's likely wish."""
    if version() is not None:
        return
    try:
        source = env_file.text_of(path(), is_optional=True, is_lenient=True)
        found = env_file.parse(path(), source, env_file.Values.LITERAL)
    except StartupError as error:
        yield f"{error}. Each secret has to be on one line; the other lines are used"
        return
    for own in found:
        if not NAME.fullmatch(own.name):
            yield f"{path()}: {own.name} is ignored; a name is in capitals, and ends in _TOKEN, _KEY or _SECRET"
        elif own.value.startswith(("“", "‘")):
            yield f"{path()}: the curly quotes around {own.name} are part of its value; type plain ones"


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
