"""The config file: shell assignments, which are parsed and never run."""

import codecs
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, NoReturn

from botboard.core import private_files, text
from keeper.errors import Problem

MAX_BYTES = 1_000_000
MAX_NESTING = 20

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_BETWEEN = re.compile(r"(?:[\s;]|#.*|\\\r?\n)*")
_START = re.compile(rf"(export[ \t]+)?({_NAME})(=?)")
_VARIABLE = re.compile(rf"\$(?:({_NAME})|\{{({_NAME})(\}}|:?-))")
_TILDE = re.compile(r"~[\w.-]*(?=[/\s;}]|$)")
_END_OF_COMMAND = re.compile(r"[ \t]*(?:[\r\n;#]|$)")


class Assignment(NamedTuple):
    name: str
    value: str
    is_exported: bool
    # Of its value in the text.
    span: tuple[int, int]


def read(path: Path, environment: Mapping[str, str]) -> list[Assignment]:
    return _Parser(path, _text_of(path)[0], environment).assignments()


def assign(path: Path, environment: Mapping[str, str], name: str, value: str) -> None:
    """Set one variable, and leave the rest of the file as it is, its encoding and line ends too."""
    source, encoding = _text_of(path)
    quoted = '"' + re.sub(r'([\\"$`])', r"\\\1", value) + '"'
    spans = [own.span for own in _Parser(path, source, environment).assignments() if own.name == name and own.span[1]]
    if spans:
        source = source[: spans[-1][0]] + quoted + source[spans[-1][1] :]
    else:
        newline = "\r\n" if "\r\n" in source else "\n"
        source += f"{newline if source and not source.endswith(newline) else ''}{name}={quoted}{newline}"
    target = path.resolve()
    private_files.write(target, source.encode(encoding), target.stat().st_mode & 0o777 if target.exists() else 0o600)


def _text_of(path: Path) -> tuple[str, str]:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise Problem(f"{path} is over {MAX_BYTES} bytes; is it the config file?")
        marks = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
        return text.decode(raw), next((name for mark, name in marks.items() if raw.startswith(mark)), "utf-8")
    except FileNotFoundError:
        return "", "utf-8"
    except OSError as error:
        raise Problem(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise Problem(f"{path}, line {line}: this is not UTF-8; save the file as UTF-8") from None


class _Parser:
    """An error never quotes its line, which may hold a secret."""

    def __init__(self, path: Path, source: str, environment: Mapping[str, str]) -> None:
        self._path = path
        # Old Mac line ends, at the same positions.
        self._source = re.sub(r"\r(?!\n)", "\n", source)
        self._environment = environment
        self._values: dict[str, str] = {}
        self._at = 0

    def assignments(self) -> list[Assignment]:
        found, is_exported = [], False
        while self._take(_BETWEEN) and self._at < len(self._source):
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
        raise Problem(f"{self._path}, line {line}: {why}")
