"""A seeded search for the text that each parser is slowest on. Work inside a regular expression cannot be counted."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from botboard.core import git_urls, masking, spreadsheet
from botboard.core.errors import Refusal
from botboard.pages import diffs, filters, markdown, patches
from botboard.store.base import links
from botboard.store.delivery import descriptions
from botboard.store.messages import mentions
from botboard.store.messages.search import tokens
from botboard.store.routines import schedule
from botboard.store.tasks import globs
from botboard.store.tasks.workboard import screening
from botboard.web import inputs

MESSAGE, PATCH, REQUEST = 16_000, 60_000, 1_000_000
# A new one for each call, so that no cache answers.
_serial = count()

MARKDOWN = (
    *("![", "[", "]", "](", "[a](", ")", "(", "<", '"', " '", "*", "**a", "_a ", "~~", "~", "`", "``a", "\\", "a", " "),
    *("\n", "\n\n", "> ", ">", "- ", "1. ", "|", "|-", "-", "#", "#1 ", "@a", "@", ".", "\t", "  a\n", "```\n", "+a\n"),
    *("http://", "http://a.b/", "a.", "a@", "mailto:", "//", ":", "k:\n", "é", "\u0301"),
)
CODE = ('"', "'", "/*", "<", "(", "{", "\\", "a", " ", "`", "#", "\n+", "<a ", "[", "$", "a.", "/", "*", '"""', "<!--")
ADDRESSES = ("https://", "git@", "github.com/", "a", "/", ":", "@", ".", "-", ".git", " ", "a/", "pull/1", "#", "%")
SECRETS = ("bb_", "bba_", "A", "a", "_", "-", "eyJ", "token=", "token", "\\", '"', "bearer ", "://", ":", "/", ".", " ")
WORDS = ("a", "aA", "A", "1", " ", '"', "é", "\u0301", "\u0316\u0301", "가", "\u1100\u1161", "漢", "ﷺ", "-", "\n")


class Parser(NamedTuple):
    read: Callable[[str], object]
    # The most characters that reach it.
    limit: int
    pieces: tuple[str, ...]

    def read_or_refuse(self, text: str) -> None:
        with suppress(Refusal, ValueError):
            self.read(text)


class Text(NamedTuple):
    opening: str
    unit: str
    closing: str

    def of(self, size: int) -> str:
        """Half of it is the closing, where that is repeated too."""
        units = self.unit * (size // len(self.unit) // (2 if self.closing else 1))
        closings = self.closing * (size // 2 // len(self.closing)) if self.closing else ""
        return f"{self.opening}{units}{closings}"[: size - 10] + f"`{next(_serial):08}"


def _patch(path: str) -> Callable[[str], object]:
    def read(text: str) -> object:
        rows = (text[start : start + patches.LONGEST_HIGHLIGHTED] for start in range(0, len(text), 400))
        return patches.lines("@@ -1 +1 @@\n+" + "\n+".join(rows), path)

    return read


class _Note(inputs.Input, kw_only=True):
    body: str = ""


PARSERS = {
    "Markdown": Parser(lambda text: markdown.render(text, ["a"]), MESSAGE, MARKDOWN),
    "mentions": Parser(mentions.typed_in, MESSAGE, MARKDOWN),
    "a pull request's text": Parser(descriptions._as_text, MESSAGE, MARKDOWN),
    "a sentence on a page": Parser(filters.sentence, MESSAGE, ("`", "<", "a", " ", "2027-01-15T08:00:00Z", "`a`")),
    "masking": Parser(lambda text: masking.in_text(text, ["a" * 39 + "b"]), REQUEST, SECRETS),
    "masking a file": Parser(lambda text: masking.Stream(["a" * 39 + "b"]).feed(text.encode()), 256_000, SECRETS),
    "indexing": Parser(lambda text: (tokens.indexed(text), tokens.parts_of(text)), MESSAGE, WORDS),
    "a query": Parser(lambda text: [term.tokens() for term in tokens.terms(text)], 500, WORDS),
    "matching a query": Parser(lambda text: tokens.has_all(tokens.terms('aa "a b"'), text), MESSAGE, WORDS),
    "marking a query": Parser(lambda text: markdown.marked(text, 'a aa "a a"'), MESSAGE, WORDS),
    "cron": Parser(
        lambda text: schedule.after({"cron": f"{text[:-9].strip(',')} * * * *", "timezone": "UTC"}, 1.8e9),
        200,
        ("*", ",", "0-59,", "1,", "-", "/", " "),
    ),
    "a diff": Parser(lambda text: diffs.diff(text, text[::-1]), MESSAGE, ("a\n", "b\n", "a", " ", "\n", "a b")),
    "a patch of Python": Parser(_patch("a.py"), PATCH, CODE),
    "a patch of C": Parser(_patch("a.c"), PATCH, CODE),
    "a patch of HTML": Parser(_patch("a.html"), PATCH, CODE),
    "a git address": Parser(git_urls.tidy, REQUEST, ADDRESSES),
    "a repository": Parser(links.repository_key, REQUEST, ADDRESSES),
    "a link to a forge": Parser(lambda text: links.on_a_forge(text, "pull", "pr_url"), REQUEST, ADDRESSES),
    "a glob": Parser(lambda text: globs.tidy([text]), globs.MAX_LENGTH, ("{", "}", ",", "{a,b}", "*", "/", "a")),
    "workboard's screening": Parser(lambda text: screening.check(inputs=[text]), 7900, SECRETS),
    "a spreadsheet's cell": Parser(
        lambda text: spreadsheet.csv_of([{"a": text}]), 2000, (";", " ", '"', "=", "a", "\n")
    ),
    "JSON": Parser(
        lambda text: inputs.Parser(_Note).from_body(f'{{"a":[{text[:-9].rpartition(",")[0]}]}}'.encode(), {}),
        REQUEST,
        ("[", "]", "[],", "{},", '"",', '"\\\\",', "1", "1,", '{"a":', " "),
    ),
}


def slowest(parser: Parser, tries: int) -> Text:
    """It searches at a tenth of the limit, and lets the whole limit decide among the three slowest."""
    tried = dict.fromkeys(texts(parser.pieces, tries))
    found = sorted(tried, key=lambda text: milliseconds(parser, text.of(parser.limit // 10)))
    return max(found[-3:], key=lambda text: milliseconds(parser, text.of(parser.limit)))


def texts(pieces: tuple[str, ...], tries: int) -> Iterator[Text]:
    chance = random.Random(20)
    yield from (Text("", piece, "") for piece in pieces)
    for _ in range(tries):
        yield Text(
            *("".join(chance.choices(pieces, k=chance.choice(sizes))) for sizes in ((0, 1), (1, 2, 3), (0, 0, 1)))
        )


def milliseconds(parser: Parser, text: str) -> float:
    started = time.thread_time()
    parser.read_or_refuse(text)
    return (time.thread_time() - started) * 1000
