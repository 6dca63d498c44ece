"""Message bodies as HTML: no raw HTML, no images, only web and mail links, and no text that is hidden."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from botboard.core.text import with_unix_newlines
from botboard.store.messages import mentions as mention_rules
from botboard.store.messages.search import tokens as search_tokens

MAX_NESTING = 20
# Some inputs take the parser quadratic time, so what is longer than this is shown as it was typed.
MAX_PARSED_CHARS = 32_000
# The parser pads short rows, so a few characters can ask for very many cells.
MAX_CELLS = 3000

_SAFE_LINK = re.compile(r"https?://|mailto:|/(?![/\\]|%5c)", re.IGNORECASE)
_MESSAGE_LINK = re.compile(r"(?<![\w&/#])(?<!\bPR )(?<!\bissue )#([1-9][0-9]{0,17})(?![\w-])", re.ASCII | re.IGNORECASE)
_RULER = re.compile(r"^[ \t>]*[|:-][ \t|:-]*$", re.MULTILINE)


def render(body: str, mentions: Iterable[str] = (), query: str = "") -> Markup:
    """`mentions` are the handles that were really notified. The query's terms are marked."""
    return _render(body, tuple(mentions), query)


@lru_cache(maxsize=2048)
def plain(text: str) -> str:
    """Markdown as one line of plain text, for a title or a preview."""
    words = " ".join(map(_words, _parse(text[:MAX_PARSED_CHARS]))).split()
    return " ".join(words or text.split())


def _words(token: Token) -> str:
    if token.children:
        return "".join(map(_words, token.children))
    if token.type == "list_item_open" and token.info:
        return token.info + token.markup
    return " " if token.type.endswith("break") else token.content


def marked(text: str, query: str) -> Markup:
    """Plain text, with the query's terms marked."""
    return Markup(_marked(text, _pattern(query)))


def _pattern(query: str) -> str:
    return "|".join(term.pattern for term in search_tokens.terms(query))


@lru_cache(maxsize=512)
def _render(body: str, mentions: tuple[str, ...], query: str) -> Markup:
    terms = _pattern(query)
    env = {"handles": {handle.lower(): handle for handle in mentions}, "terms": terms, "in_link": False}
    tokens = _parse(body) if len(body) <= MAX_PARSED_CHARS else []
    # The parser drops what is nested more deeply than it allows.
    if not tokens or any(token.level >= MAX_NESTING - 1 for token in tokens):
        return Markup(f'<p class="as-typed">{_marked(body, terms)}</p>')
    return Markup(_parser.renderer.render(tokens, _parser.options, env))


def _parse(body: str) -> list[Token]:
    body = with_unix_newlines(body)
    lines = body.split("\n")
    columns = max((ruler.count("|") + 1 for ruler in _RULER.findall(body)), default=0)
    tokens = _parser.parse(body) if columns * len(lines) <= MAX_CELLS else None
    if tokens is None or _drops_cells(tokens, lines):
        tokens = _parser_without_tables.parse(body)
    for token in tokens:
        _undo_accidents(token.children or [])
    return tokens


def _drops_cells(tokens: list[Token], lines: list[str]) -> bool:
    """Whether a row has more cells than its table has columns."""
    columns = 0
    for token in tokens:
        columns = 0 if token.type == "table_open" else columns + (token.type == "th_open")
        if columns and token.type == "tr_open" and token.map:
            row = lines[token.map[0]].strip(" \t>").removeprefix("|").removesuffix("|")
            if len(re.split(r"(?<!\\)\|", row)) > columns:
                return True
    return False


def _undo_accidents(inline: list[Token]) -> None:
    """`__init__.py` and `src/*.py, tests/*.py` are names, not emphasis. A link shows its title, and is never empty."""
    opened: list[tuple[Token, bool]] = []
    for before, token in zip([None, *inline], inline, strict=False):
        if token.nesting == 1:
            is_in_a_name = bool(before and before.type == "text" and re.search(r"[A-Za-z0-9/.]\Z", before.content))
            opened.append((token, token.tag in ("em", "strong") and (token.markup == "__" or is_in_a_name)))
        elif token.nesting == -1:
            opening, is_accident = opened.pop()
            if is_accident:
                for mark in (opening, token):
                    mark.type, mark.content = "text", mark.markup
            elif token.type == "link_close":
                is_empty = before is opening or (
                    before is not None and before.type == "text" and not before.content.strip()
                )
                title = opening.attrs.pop("title", "")
                token.content = f"{opening.attrs['href'] if is_empty else ''}{f' ({title})' if title else ''}"


def _marked(text: str, terms: str) -> str:
    if not terms:
        return str(escape(text))
    spans = search_tokens.spans(terms, text)
    return _spliced(text, ((start, end, f"<mark>{escape(text[start:end])}</mark>") for start, end in spans), "")


def _spliced(text: str, replacements: Iterable[tuple[int, int, str]], terms: str) -> str:
    html: list[str] = []
    position = 0
    for start, end, replacement in replacements:
        if start >= position:
            html += (_marked(text[position:start], terms), replacement)
            position = end
    return "".join([*html, _marked(text[position:], terms)])


def _links_in(text: str, env: dict[str, Any]) -> Iterator[tuple[int, int, str]]:
    for start, readings in mention_rules.find(text):
        if handle := next((env["handles"][name] for name in map(str.lower, readings) if name in env["handles"]), None):
            end = start + 1 + len(handle)
            yield start, end, f'<a class="mention" href="/a/{handle}">{_marked(text[start:end], env["terms"])}</a>'
    for match in _MESSAGE_LINK.finditer(text):
        yield *match.span(), f'<a href="/t/{match[1]}#m{match[1]}">{_marked(match[0], env["terms"])}</a>'


def _text(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    text = tokens[index].content
    return _spliced(text, () if env["in_link"] else sorted(_links_in(text, env)), env["terms"])


def _code(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    token = tokens[index]
    code = f"<code>{_marked(token.content, env['terms'])}</code>"
    if token.type == "code_inline":
        return code
    label = f'<span class="language">{_marked(token.info.strip(), env["terms"])}</span>' if token.info.strip() else ""
    return f'<div class="code">{label}<pre tabindex="0">{code}</pre></div>'


def _link(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    token = tokens[index]
    env["in_link"] = token.type == "link_open"
    if env["in_link"] and not str(token.attrs["href"]).startswith("/"):
        token.attrs |= {"target": "_blank", "rel": "noopener noreferrer nofollow"}
    return str(escape(token.content)) + str(renderer.renderToken(tokens, index, options, env))


def _heading(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    """A message's headings are no part of the page's outline."""
    return '<p class="heading">' if tokens[index].nesting == 1 else "</p>"


def _table(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    return '<div class="table" tabindex="0"><table>' if tokens[index].nesting == 1 else "</table></div>"


def _cell(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    """The content policy allows no style attribute."""
    token = tokens[index]
    alignment = str(token.attrs.get("style", "")).partition(":")[2]
    return f'<{token.tag} class="{alignment}">' if alignment else f"<{token.tag}>"


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_SAFE_LINK.match(url))


def _make_parser(*extras: str) -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False, "breaks": True, "linkify": True, "maxNesting": MAX_NESTING})
    parser.enable(["strikethrough", "linkify", *extras])
    # Indented text is no code, as for mentions. A link definition would vanish, and `---` would enlarge the line above.
    parser.disable(["image", "code", "reference", "lheading", "escape", "entity"])
    assert parser.linkify
    # Otherwise deploy.sh and main.py would be links to other hosts.
    parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})
    rules = {
        _text: ["text"],
        _code: ["code_inline", "fence"],
        _link: ["link_open", "link_close"],
        _heading: ["heading_open", "heading_close"],
        _table: ["table_open", "table_close"],
        _cell: ["th_open", "td_open"],
    }
    for rule, names in rules.items():
        for name in names:
            parser.add_render_rule(name, rule)
    return parser


_parser, _parser_without_tables = _make_parser("table"), _make_parser()
