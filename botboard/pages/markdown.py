"""Message bodies as HTML: no raw HTML, no images, only web and mail links, and no text that is hidden."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from botboard.store import mentions as mention_rules
from botboard.store.search import tokens as search_tokens

MAX_NESTING = 20
# Some inputs take the parser quadratic time, so what is longer than this is shown as it was typed.
MAX_PARSED_CHARS = 32_000

_SAFE_LINK = re.compile(r"https?://|mailto:|/(?![/\\]|%5c)", re.IGNORECASE)
_MESSAGE_LINK = re.compile(r"(?<![\w&/#])#([1-9][0-9]{0,17})(?![\w-])", re.ASCII)


def render(body: str, mentions: Iterable[str] = (), query: str = "") -> Markup:
    """`mentions` are the handles that were really notified. The query's terms are marked."""
    return _render(body, tuple(mentions), query)


@lru_cache(maxsize=1024)
def _render(body: str, mentions: tuple[str, ...], query: str) -> Markup:
    terms = "|".join(term.pattern for term in search_tokens.terms(query))
    env = {"handles": {handle.lower(): handle for handle in mentions}, "terms": terms, "in_link": False}
    tokens = _parser.parse(body) if len(body) <= MAX_PARSED_CHARS else []
    # The parser drops what is nested more deeply than it allows.
    if not tokens or any(token.level >= MAX_NESTING - 1 for token in tokens):
        return Markup(f'<p class="as-typed">{_marked(body, terms)}</p>')
    return Markup(_parser.renderer.render(tokens, _parser.options, env))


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
    return str(renderer.renderToken(tokens, index, options, env))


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


_parser = _Parser("commonmark", {"html": False, "breaks": True, "linkify": True, "maxNesting": MAX_NESTING})
_parser.enable(["table", "strikethrough", "linkify"])
# Indented text is no code, as for mentions. A link definition would vanish, and `---` under a line would enlarge it.
_parser.disable(["image", "code", "reference", "lheading"])
assert _parser.linkify
# Otherwise deploy.sh and main.py would be links to other hosts.
_parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})
for _names, _rule in (
    (["text"], _text),
    (["code_inline", "fence"], _code),
    (["link_open", "link_close"], _link),
    (["heading_open", "heading_close"], _heading),
    (["table_open", "table_close"], _table),
    (["th_open", "td_open"], _cell),
):
    for _name in _names:
        _parser.add_render_rule(_name, _rule)
