"""The one reader of files of NAME=value: a board's settings, a box's config and fleet.env. Nothing is ever run."""

import os
import re
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple, NoReturn

from botboard.core import text
from botboard.core.errors import StartupError

# The most secrets that a board keeps, at their longest, fit in this.
MAX_BYTES = 2_000_000
MAX_NESTING = 20

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_BETWEEN_COMMANDS = re.compile(r"(?:[\s;]|#.*|\\\r?\n)*")
_START = re.compile(rf"(export[ \t]+)?({_NAME})(=?)")
_VARIABLE = re.compile(rf"\$(?:({_NAME})|\{{({_NAME})(\}}|:?-))")
_TILDE = re.compile(r"~[\w.-]*(?=[/\s;}]|$)")
_END_OF_COMMAND = re.compile(r"[ \t]*(?:[\r\n;#]|$)")
_BETWEEN_LINES = re.compile(r"(?:\s|#.*)*")
_LINE = re.compile(r"(?:export[^\S\n]+)?([A-Za-z_]\w*)[^\S\n]*=(.*)|.*")
_QUOTED = re.compile(r"""(["'])(?:(.*?)\1(?:\s+#.*)?|(.*?)\1#.*)""")


class Values(Enum):
    """How a file's values are written. Other programs read these files too, so each has to keep to its own rule."""

    # As a shell reads them, with escapes and variables: a box's config.
    SHELL = auto()
    # The rest of the line, without the quotes around it or a comment after it, as for Docker Compose.
    LITERAL = auto()
    # The rest of the line, whatever it holds: what a keeper writes.
    VERBATIM = auto()


class Assignment(NamedTuple):
    name: str
    value: str
    is_exported: bool = False
    # Of a shell's value in the text.
    span: tuple[int, int] = (0, 0)


def read(path: Path) -> dict[str, str]:
    """A file of literal values. Of a name that is there twice, the last counts."""
    return {own.name: own.value for own in parse(path, text_of(path), Values.LITERAL)}


def text_of(path: Path, *, is_optional: bool = False, is_lenient: bool = False) -> str:
    """Leniently, bytes that are not UTF-8 reach a program's environment as they are."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise StartupError(f"{path} is over {MAX_BYTES:,} bytes; is it the right file?")
        return text.decode(raw, "surrogateescape" if is_lenient else "strict")
    except OSError as error:
        if is_optional and isinstance(error, FileNotFoundError):
            return ""
        raise StartupError(f"{path} cannot be read: {error.strerror}; check that path and who may read it") from None
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise StartupError(f"{path}, line {line}: this is not UTF-8; save the file as UTF-8") from None


def parse(
    path: Path, source: str, values: Values, environment: Mapping[str, str] | None = None, *, is_lenient: bool = False
) -> list[Assignment]:
    """Leniently, a line that is no assignment is passed over, and a quote that is not closed is part of its value."""
    parser = _Parser(path, source, environment or {})
    return parser.commands() if values is Values.SHELL else list(parser.lines(values, is_lenient))


class _Parser:
    """An error never quotes its line, which may hold a secret."""

    def __init__(self, path: Path, source: str, environment: Mapping[str, str]) -> None:
        self._path = path
        # Old Mac line ends, at the same positions.
        self._source = re.sub(r"\r(?!\n)", "\n", source)
        self._environment = environment
        self._values: dict[str, str] = {}
        self._at = 0

    def lines(self, values: Values, is_lenient: bool) -> Iterator[Assignment]:
        while self._take(_BETWEEN_LINES) and self._at < len(self._source):
            line = self._take(_LINE)
            if line and line[1]:
                yield Assignment(
                    line[1], self._literal(line[2], is_lenient) if values is Values.LITERAL else line[2].strip()
                )
            elif not is_lenient:
                self._refuse("only NAME=value may stand here")

    def _literal(self, rest_of_line: str, is_lenient: bool) -> str:
        value = rest_of_line.strip()
        if quoted := _QUOTED.fullmatch(value):
            return quoted[2] or quoted[3] or ""
        if not value.startswith(("'", '"')):
            return re.split(r"\s#", rest_of_line, maxsplit=1)[0].strip()
        return value if is_lenient else self._refuse(f"the {value[0]} that would close this is missing")

    def commands(self) -> list[Assignment]:
        found, is_exported = [], False
        while self._take(_BETWEEN_COMMANDS) and self._at < len(self._source):
            start = self._take(_START)
            is_exported |= bool(start and start[1])
            if not start or not (start[3] or is_exported):
                self._refuse("only NAME=value may stand here, with no space around the = and quotes around spaces")
            name, value_at = start[2], self._at
            if start[3]:
                self._values[name] = self._word("", 0)
                found.append(Assignment(name, self._values[name], is_exported, (value_at, self._at)))
            elif name in self._values:
                found.append(Assignment(name, self._values[name], True, (0, 0)))
            if _END_OF_COMMAND.match(self._source, self._at):
                is_exported = False
            elif not re.compile(rf"\s+{_NAME}=" if start[3] else rf"\s+{_NAME}").match(self._source, self._at):
                self._refuse(f"something follows {name}; put quotes around a value with spaces, and no space around =")
        return found

    def _word(self, closer: str, depth: int, *, is_quoted: bool = False) -> str:
        """Up to the closer, or without one to the first space."""
        opened_at, parts = self._at, []
        if depth > MAX_NESTING:
            self._refuse("this is nested too deeply")
        if not is_quoted and (tilde := self._take(_TILDE)):
            parts.append(self._environment.get("HOME", "~") if tilde[0] == "~" else os.path.expanduser(tilde[0]))  # noqa: PTH111
        while True:
            character = self._source[self._at : self._at + 1]
            if not closer and (not character or character in " \t\r\n;"):
                return "".join(parts)
            if not character:
                self._at = opened_at
                self._refuse(f"the {closer} that would close this is missing")
            if character == "$":
                parts.append(self._expansion(depth, is_quoted))
                continue
            self._at += 1
            if character == closer:
                return "".join(parts).replace("\r\n", "\n")
            parts.append(self._piece(character, depth, is_quoted))

    def _piece(self, character: str, depth: int, is_quoted: bool) -> str:
        if character == "`" or (character in "|&<>()" and not is_quoted):
            self._refuse(
                f"{character} belongs to a command, and this file is never run; write the value out, in quotes"
            )
        if character == "\0" or (character in "“”‘’\xa0" and not is_quoted):
            self._refuse(f"{character!a} is from a word processor; type plain quotes and spaces")
        if character == '"':
            return self._word('"', depth + 1, is_quoted=True)
        if character == "'" and not is_quoted:
            literal = self._take(re.compile(r"([^'\0]*)'")) or self._refuse("the ' that would close this is missing")
            return literal[1].replace("\r\n", "\n")
        if character == "\\" and (escaped := self._take(re.compile(r'\r?\n|[\\"$`]' if is_quoted else r"\r?\n|."))):
            return escaped[0].strip("\r\n")
        return character

    def _expansion(self, depth: int, is_quoted: bool) -> str:
        variable = self._take(_VARIABLE)
        if variable is None:
            if self._take(re.compile(r'\$(?=[\s"/]|$)' if is_quoted else r"\$(?=[\s/]|$)")):
                return "$"
            self._refuse("only $NAME, ${NAME} and ${NAME:-default} are expanded, and no command is run")
        name = variable[1] or variable[2]
        value = self._environment.get(name) or self._values.get(name, self._environment.get(name))
        if variable[3] in (":-", "-"):
            default = self._word("}", depth + 1, is_quoted=is_quoted)
            return default if value is None or (not value and variable[3] == ":-") else value
        return value or ""

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._source, self._at):
            self._at = match.end()
        return match

    def _refuse(self, why: str) -> NoReturn:
        line = self._source.count("\n", 0, self._at) + 1
        raise StartupError(f"{self._path}, line {line}: {why}")
