"""Times that stand inside a sentence, which the page's script then shows in the reader's zone."""

import re

from markupsafe import Markup, escape

# Code and tags come first, so that a time inside one is left as it is.
_STAMP = re.compile(
    r"<code\b.*?</code>|<time\b.*?</time>|<[^>]*>|\b(\d{4}-\d\d-\d\d)T(\d\d:\d\d):\d\d(?:\.\d+)?(?:Z|\+00:00)",
    re.ASCII | re.DOTALL,
)


def local_times(text: object) -> Markup:
    """Takes text, or HTML that another filter has made."""
    return Markup(_STAMP.sub(_element, str(escape(text))))


def _element(match: re.Match[str]) -> str:
    if not match[1]:
        return match[0]
    return f'<time datetime="{match[0]}" data-style="stamp">{match[1]} {match[2]} UTC</time>'
