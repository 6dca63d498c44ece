"""Message bodies as HTML: no raw HTML, no images, only web and mail links, and no text that is hidden."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.parser_inline import ParserInline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline, backtick, link
from markdown_it.token import Token
from markupsafe import Markup, escape

from botboard.core.text import with_unix_newlines
from botboard.pages import pastes
from botboard.store.messages import mentions as mention_rules
from botboard.store.messages.search import tokens as search_tokens
from botboard.store.messages.search.tokens import Term

MAX_NESTING = 20
# What is longer than this is shown as it was typed.
MAX_PARSED_CHARS = 32_000
# From each `[` the parser looks ahead for a link. A body that takes more such steps than this, and one more for each
# character, is shown as it was typed.
SPARE_STEPS = 1000
# The parser pads short rows, so a few characters can ask for very many cells.
MAX_CELLS = 3000
# Each is looked up whenever its body is shown.
MAX_LOCAL_LINKS = 200

_OUTSIDE = "noopener noreferrer nofollow"
_SAFE_LINK = re.compile(r"https?://|mailto:|/(?![/\\]|%5c)", re.IGNORECASE)
_MESSAGE_LINK = re.compile(r"(?<![\w&/#])(?<!\bPR )(?<!\bissue )#([1-9][0-9]{0,17})(?![\w-])", re.ASCII | re.IGNORECASE)
_LOCAL_LINK = re.compile(r"\]\(\s*<?(/[^\s()<>?#]*)")
_UNSPACED = re.compile(r"\s*\S*")
_RULER = re.compile(r"^[ \t>]*[|:-][ \t|:-]*$", re.MULTILINE)


def render(
    body: str,
    mentions: Iterable[str] = (),
    query: str = "",
    live: Callable[[Collection[str]], frozenset[str]] = frozenset,
) -> Markup:
    """`mentions` are the handles that were really notified, and `live` picks the board's paths that exist.

    The query's terms are marked.
    """
    paths = _local_paths(body)
    return _render(body, tuple(mentions), query, live(paths) if paths else paths)


@lru_cache(maxsize=512)
def _local_paths(body: str) -> frozenset[str]:
    paths = [*_LOCAL_LINK.findall(body), *(f"/t/{number}" for number in _MESSAGE_LINK.findall(body))]
    return frozenset(list(dict.fromkeys(paths))[:MAX_LOCAL_LINKS])


@lru_cache(maxsize=2048)
def plain(text: str) -> str:
    """Markdown as one line of plain text, for a title or a preview."""
    words = " ".join(map(_words, _parse(re.sub(r"^#+ ", "", text[:MAX_PARSED_CHARS])))).split()
    return " ".join(words or text.split())


def _words(token: Token) -> str:
    if token.children:
        return "".join(map(_words, token.children))
    if token.type == "list_item_open" and token.info:
        return token.info + token.markup
    return " " if token.type == "softbreak" else token.content


def marked(text: str, query: str) -> Markup:
    """Plain text, with the query's terms marked."""
    return Markup(_marked(text, search_tokens.terms(query)))


@lru_cache(maxsize=512)
def _render(body: str, mentions: tuple[str, ...], query: str, paths: frozenset[str]) -> Markup:
    terms = search_tokens.terms(query)
    env = {"handles": {handle.lower(): handle for handle in mentions}, "terms": terms, "paths": paths, "in_link": False}
    tokens = _parse(body) if len(body) <= MAX_PARSED_CHARS else []
    # The parser drops what is nested more deeply than it allows.
    if not tokens or any(token.level >= MAX_NESTING - 1 for token in tokens):
        return Markup(f'<p class="as-typed">{_marked(body, terms)}</p>')
    for token in tokens:
        _undo_dead_links(token.children or [], paths)
    return Markup(_parser.renderer.render(tokens, _parser.options, env))


def _parse(body: str) -> list[Token]:
    body = with_unix_newlines(body)
    lines = body.split("\n")
    columns = max((ruler.count("|") + 1 for ruler in _RULER.findall(body)), default=0)
    env = {"lines": lines, "pastes": pastes.find(lines), "steps": SPARE_STEPS + len(body)}
    try:
        tokens = _parser.parse(body, dict(env)) if columns * len(lines) <= MAX_CELLS else None
        if tokens is None or _drops_cells(tokens, lines):
            tokens = _parser_without_tables.parse(body, env)
    except _OutOfSteps:
        return []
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
    inline[:] = [token for token in inline if token.type != "text" or token.content]
    texts = ["", *(token.content if token.type == "text" else "" for token in inline), ""]
    opened: list[int] = []
    for number, (before, token) in enumerate(zip([None, *inline], inline, strict=False)):
        if token.nesting == 1:
            opened.append(number)
        elif token.nesting == -1:
            opening = inline[start := opened.pop()]
            around = texts[start][-1:], texts[start + 2][:1], texts[number][-1:], texts[number + 2][:2]
            if token.tag != "a" and _is_accident(token.markup, *around):
                for mark in (opening, token):
                    mark.type, mark.content = "text", mark.markup
            elif token.type == "link_close":
                is_empty = before is opening or (
                    before is not None and before.type == "text" and not before.content.strip()
                )
                title = opening.attrs.pop("title", "")
                token.content = f"{opening.attrs['href'] if is_empty else ''}{f' ({title})' if title else ''}"


def _is_accident(mark: str, before: str, first: str, last: str, after: str) -> bool:
    """Whether a pair of marks is part of a name, a glob or a formula, by the characters at either side of each."""
    is_in_a_name = re.fullmatch(r"[A-Za-z0-9/.\\\]}=$+^%*_-]", before) or re.match(r"\.?[A-Za-z0-9]|\\", after)
    if len(mark) == 2:
        return bool(mark == "__" or (first == last == "/") or (is_in_a_name and not re.fullmatch("s\\W?", after)))
    is_quoted = before in ("'", '"') and after[:1] == before
    return bool(is_in_a_name or is_quoted or re.fullmatch(r"[./\\)\],;:=_-]", first) or re.fullmatch(r"[/(\[_-]", last))


def _undo_dead_links(inline: list[Token], paths: frozenset[str]) -> None:
    dead: str | None = None
    for token in inline:
        if token.type == "link_open":
            address = str(token.attrs["href"])
            is_dead = not address or (address[0] == "/" and re.split("[?#]", address)[0] not in paths)
            dead = address if is_dead else None
            if is_dead:
                token.type, token.content = "text", "["
        elif token.type == "link_close" and dead is not None:
            token.type, token.content = "text", f"{token.content.removeprefix(dead)}]({unquote(dead)})"


def _marked(text: str, terms: Sequence[Term]) -> str:
    if not terms:
        return str(escape(text))
    spans = search_tokens.spans(terms, text)
    return _spliced(text, ((start, end, f"<mark>{escape(text[start:end])}</mark>") for start, end in spans), ())


def _spliced(text: str, replacements: Iterable[tuple[int, int, str]], terms: Sequence[Term]) -> str:
    html: list[str] = []
    position = 0
    for start, end, replacement in replacements:
        if start >= position:
            html += (_marked(text[position:start], terms), replacement)
            position = end
    return "".join([*html, _marked(text[position:], terms)])


def _mentions_in(text: str, env: dict[str, Any]) -> Iterator[tuple[int, int, str]]:
    for start, readings in mention_rules.find(text):
        if handle := next((env["handles"][name] for name in map(str.lower, readings) if name in env["handles"]), None):
            end = start + 1 + len(handle)
            yield start, end, f'<a class="mention" href="/a/{handle}">{_marked(text[start:end], env["terms"])}</a>'


def _links_in(text: str, env: dict[str, Any]) -> Iterator[tuple[int, int, str]]:
    yield from _mentions_in(text, env)
    for match in _MESSAGE_LINK.finditer(text):
        if f"/t/{match[1]}" in env["paths"]:
            yield *match.span(), f'<a href="/t/{match[1]}#m{match[1]}">{_marked(match[0], env["terms"])}</a>'


def _addresses_in(text: str, env: dict[str, Any]) -> Iterator[tuple[int, int, str]]:
    assert _parser.linkify
    for match in (_parser.linkify.match(text) or ()) if "://" in text else ():
        if match.schema.startswith("http"):
            address, shown = escape(_parser.normalizeLink(match.url)), _marked(match.raw, env["terms"])
            yield match.index, match.last_index, f'<a href="{address}" target="_blank" rel="{_OUTSIDE}">{shown}</a>'


def _text(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    text = tokens[index].content
    html = _spliced(text, () if env["in_link"] else sorted(_links_in(text, env)), env["terms"])
    collapsing = r"^[ \t]+|[ \t]{2,}|\t" if tokens[index - 1].type == "softbreak" else r"[ \t]{2,}|\t"
    return re.sub(collapsing, r'<span class="as-typed">\g<0></span>', html)


def _paste(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    """Without a fence around it, a mention does notify."""
    text = tokens[index].content
    html = _spliced(text, sorted([*_mentions_in(text, env), *_addresses_in(text, env)]), env["terms"])
    return f'<div class="code"><pre tabindex="0"><code>{html}</code></pre></div>\n'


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
        token.attrs |= {"target": "_blank", "rel": _OUTSIDE}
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


def _read_paste(state: StateBlock, start: int, limit: int, silent: bool) -> bool:
    if start not in state.env["pastes"]:
        return False
    if not silent:
        state.line = min(state.env["pastes"][start], limit)
        lines, margin = state.env["lines"][start : state.line], " " * state.blkIndent
        if all(line.startswith(margin) for line in lines if line):
            lines = [line.removeprefix(margin) for line in lines]
        state.push("paste", "pre", 0).content = "\n".join(lines)
    return True


def _read_newline(state: StateInline, silent: bool) -> bool:
    """Markdown's own rule drops the next line's indentation."""
    if state.src[state.pos] != "\n":
        return False
    if not silent:
        state.push("softbreak", "br", 0)
    state.pos += 1
    return True


def _read_backslash(state: StateInline, silent: bool) -> bool:
    """It takes the meaning from a mark, but is shown, since it far more often belongs to a path or a regex."""
    pair = state.src[state.pos : min(state.pos + 2, state.posMax)]
    if not re.fullmatch(r"\\[*_`~\[\]]", pair):
        return False
    if not silent:
        state.pending += pair
    state.pos += 2
    return True


def _read_code_span(state: StateInline, silent: bool) -> bool:
    """One that spans lines keeps them. A stray backtick is text, as it is for mentions."""
    start, count = state.pos, len(state.tokens)
    is_single = state.src[start] == "`" and not state.src.startswith("``", start)
    if (is_single and mention_rules.is_stray(state.src, start)) or not backtick(state, silent):
        return False
    if len(state.tokens) > count and "\n" in (typed := state.src[start : state.pos]):
        state.tokens[-1].content = typed.strip("`")
    return True


class _OutOfSteps(Exception):
    pass


def _spend(state: StateInline, steps: int) -> None:
    state.env["steps"] -= steps
    if state.env["steps"] < 0:
        raise _OutOfSteps


def _read_link(state: StateInline, silent: bool) -> bool:
    start = state.pos
    if state.src[start] != "[" or start > _last_address(state.src):
        return False
    if link(state, silent):
        return True
    label_end = state.md.helpers.parseLinkLabel(state, start, True)
    if label_end > 0 and state.src.startswith("(", label_end + 1):
        # It has read what might have been an address.
        address = _UNSPACED.match(state.src, label_end + 2)
        _spend(state, len(address[0]) // 8 if address else 0)
    return False


@lru_cache(maxsize=1)
def _last_address(text: str) -> int:
    return text.rfind("](")


class _Inline(ParserInline):
    def skipToken(self, state: StateInline) -> None:
        _spend(state, 1)
        super().skipToken(state)


class _Parser(MarkdownIt):
    def __init__(self, preset: str, options: dict[str, Any]) -> None:
        super().__init__()
        self.inline = _Inline()
        self.configure(preset, options)

    def normalizeLinkText(self, link: str) -> str:
        return link

    def validateLink(self, url: str) -> bool:
        return bool(_SAFE_LINK.match(url))


def _make_parser(*extras: str) -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False, "breaks": True, "linkify": True, "maxNesting": MAX_NESTING})
    parser.enable(["strikethrough", "linkify", *extras])
    # Indented text is no code, as for mentions. A link definition would vanish, and `---` would enlarge the line above.
    parser.disable(["image", "code", "reference", "lheading", "entity", "autolink"])
    parser.block.ruler.before("table", "paste", _read_paste, {"alt": ["paragraph", "blockquote", "list"]})
    readers = {"newline": _read_newline, "escape": _read_backslash, "backticks": _read_code_span, "link": _read_link}
    for name, reader in readers.items():
        parser.inline.ruler.at(name, reader)
    assert parser.linkify
    # Otherwise deploy.sh and main.py would be links to other hosts.
    parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})
    rules = {
        _text: ["text"],
        _paste: ["paste"],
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
