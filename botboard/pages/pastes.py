"""Finding code that was pasted without a fence. When in doubt it is code: Markdown shown as typed loses nothing."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from botboard.store.messages import mentions

# A line is judged by this much of its start, and of its end.
_JUDGED = 200

_KEY = r"[a-z_][\w./-]*:(?: |$)"
_DIFF = re.compile(r"diff -\S+ |@@+ -\d|@@( |$)|Index: \S+$|\*\*\* (Begin Patch|\w+ File: )")
_IN_DIFF = re.compile(r"[-+ \\]|diff |index |(new|deleted|old) (file )?mode |(rename|copy|similarity|Binary) |\*\*\* ")
# No sentence starts like these.
_OUTPUT = re.compile(
    r"""
    # Python
    Traceback\ \(most | During\ handling\ of | The\ above\ exception | File\ ".*",\ line\ \d | E\ {3,}[a-zA-Z]
    | >\ {7,}\S | >>>(\ |$) | In\ \[\d+\]: | [=_-]{3,}\ .*\ [=_-]{3,}$
    # Java and Node
    | at\ .*(\.\w+:\d+\)|:\d+:\d+\))$ | Exception\ in\ thread | Caused\ by:\ \w+\.\w
    | ([a-z]\w*\.)+\w*(Error|Exception)(:|$) | npm\ ERR! | >\ \S+@\d\S*\ \S+$
    # Rust and Go
    | thread\ '.*\ panicked | stack\ backtrace: | error\[E\d+\]: | -->\ \S+:\d | \d*\ +\|(\ |$)[^|]*$
    | panic:\  | goroutine\ \d+\ \[ | ---\ (FAIL|PASS):
    # Other compilers, Ruby, gdb and C
    | (from\ )?[\w./\\-]+\.\w+(:\d+:(\d+:|in\ |\ error|\ in\ |$)|\(\d+,\d+\):) | [~ ]*\^[~^ ]*$ | \#\d+\ +0x
    | \#(include|define|ifn?def|if|pragma)\s | /\*([* !]|$)
    # Logs
    | \[(TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\] | \[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d
    # Shells, git log, tree and cron
    | \$\ [^\d\s] | (\(\S+\)\ )?\[?[\w.-]+@[\w.-]+[: ]\S*\ ?[$\#%]\  | (PS\ )?[A-Z]:\\[^>]*> | \#!/
    | commit\ [0-9a-f]{40} | [├└│┌] | ([\d*][\d*/,-]*\ ){4}\*\s
    """,
    re.VERBOSE,
)
# A sentence may start like these.
_STATEMENT = re.compile(
    r"""
    (async\ )?(def|fn|func|function)\ \w+[(<] | class\ \w+[(:] | import\ [\w.]+(\ as\ \w+)?$ | from\ [\w.]+\ import\ \S
    | (export\ |const\ |let\ |var\ )?[A-Za-z_$][\w.\[\]"']*(\ [-+*:|]?=\ |=)\S+ | [A-Za-z_][\w.:!]*\(.*\)[;,]?$
    | [\[{]$ | [\[{]+\ ?"[^"]*": | [\]})]+[;,]?$ | [^-*>\#].*(\ \{|\);)$ | </?[a-z?!][^>]*>.*</\w+>$
    | [.\#]?\w.*\ \{.*;\ ?\}$ | (FROM|RUN|COPY|WORKDIR|WHERE|INSERT\ INTO|CREATE\ TABLE)\ \S
    """,
    re.VERBOSE,
)
_ITEM = re.compile(r"[ \t]*([-*]|\d{1,9}[.)])[ \t]+\S")
_HEADING = re.compile(r"#{2,6} +[^a-z ]")
_COMMENT = re.compile(r"[ \t]*#( |$)")
_COMMAND = re.compile(r"[ \t]*([a-z./$~_]|[A-Z_]{2,}[ =]|\[[\w.-]+\]$)")
_MARKUP = re.compile(r"(?<![\w*])\*\*\w[^*]*[^*\s,(]\*\*(?!\w)|\]\(https?:")
_SENTENCE = re.compile(r"(?:(?:^| )[A-Za-z][a-z']*,?(?= |[.?!:]?$)){4}")
_SMALL_WORDS = re.compile(r"^[^\"'#]* (the|and|is|are|was|I|we|it|you|of|that) |[a-z][?!]$")
_OPENS_PROSE = re.compile(
    r"@[\w.-]+[,:]? +[^\W\d]|\*\*\w|`[^`]|(I|A|[A-Z][a-z']+),? [^=]|[^\x00-\x7f]"
    r"|(?!(if|elif|for|while|with|class|case|match|except|async) )[a-z']+( [a-z',]+)+:$"
)
_COLUMNS = re.compile(r"\S( {3,}|\t+)\S")


def find(typed: Sequence[str]) -> dict[int, int]:
    """For each paste's first line, the line after its last."""
    lines = [line if len(line) <= 2 * _JUDGED else line[:_JUDGED] + line[-_JUDGED:] for line in map(str.rstrip, typed)]
    pastes: dict[int, int] = {}
    # The first line of the paste that may go on here.
    current: int | None = None
    list_indent = previous_end = 0
    for start, end, in_diff in _stanzas(lines, typed):
        stanza = lines[start:end]
        if any(lines[previous_end:start]):
            current = None
        previous_end = end
        if current in pastes and (in_diff or _goes_on(stanza[0], _indent(lines[current]))):
            found: tuple[int, int] | None = (0, _without_closing_words(stanza, 0))
        else:
            found = _code_in(stanza, list_indent)
        if found:
            current = start + found[0] if current is None or found[0] else current
            previous_end = pastes[current] = start + found[1]
        elif len(stanza) == 1 and _COMMENT.match(stanza[0]):
            # A comment if code follows, and else a heading.
            current = start if current is None else current
        else:
            current = None
        for line in stanza[: found[0] if found else None]:
            list_indent = _list_indent(line, list_indent)
    return pastes


def _stanzas(lines: Sequence[str], typed: Sequence[str]) -> Iterator[tuple[int, int, bool]]:
    """Runs of lines between blank lines, fences and headings, and whether each starts in a diff."""
    start, fence, in_diff, starts_in_diff = 0, "", False, False
    for number, line in enumerate([*lines, ""]):
        # A diff's own blank lines have a space, unless an editor trimmed it.
        starts_a_list = line.startswith("- ") and number > 0 and not typed[number - 1]
        goes_on = in_diff and (not line or bool(_IN_DIFF.match(line) or _DIFF.match(line))) and not starts_a_list
        in_diff = goes_on or (not fence and bool(_DIFF.match(line)))
        starts_in_diff = goes_on if number == start else starts_in_diff
        was_fenced, fence = fence, "" if in_diff else mentions.fence_after(line, fence)
        if not line or fence or was_fenced or _HEADING.match(line):
            if start < number:
                yield start, number, starts_in_diff
            start = number + 1


def _goes_on(line: str, indent: int) -> bool:
    """After code and a blank line, it takes less to be code."""
    is_words = _OPENS_PROSE.match(line) or _ITEM.match(line) or _MARKUP.search(line) or _SENTENCE.search(line)
    return _indent(line) > indent or (not is_words and bool(re.match(r"#[a-z]|--\s|//|[^>|#`].*[;{}=]", line)))


def _code_in(stanza: Sequence[str], list_indent: int) -> tuple[int, int] | None:
    """The part of a stanza that is code: what is left without the words that lead to it and that follow."""
    start = 0
    for number, line in enumerate(stanza):
        if _is_hunk(stanza, number) or _is_code(stanza, number, list_indent):
            if list_indent and _indent(line) >= list_indent and not _is_yaml(stanza, number):
                # It ends with its list item.
                ends = (n for n in range(number, len(stanza)) if _indent(stanza[n]) < list_indent)
                return number, next(ends, len(stanza))
            if _is_yaml(stanza, number) or line[0] in "+-":
                while start and re.match(r"- |  ", stanza[start - 1]):
                    start -= 1
            elif start == number > 0 and _indent(line) and not stanza[number - 1].endswith(":"):
                start -= not _MARKUP.search(stanza[number - 1])
            return start, _without_closing_words(stanza, number)
        list_indent = _list_indent(line, list_indent)
        if list_indent or line[0] in ">|" or (_OPENS_PROSE.match(line) and (start == number or line[-1] == ":")):
            start = number + 1
    is_a_table = sum(bool(_COLUMNS.search(line)) and "|" not in line for line in stanza[start:]) > 1
    return (start, _without_closing_words(stanza, start)) if is_a_table else None


def _without_closing_words(stanza: Sequence[str], code: int) -> int:
    end = len(stanza)
    while end - 1 > code and _OPENS_PROSE.match(line := stanza[end - 1]) and (line[-1] == "?" or _MARKUP.search(line)):
        end -= 1
    return end


def _is_hunk(stanza: Sequence[str], number: int) -> bool:
    """No list starts with a plus, or has so much room after its dash."""
    line = stanza[number]
    if _DIFF.match(line) or re.match(r"-( {4}|\t)|\+(\s|\+\+ )", line):
        return True
    beside = stanza[max(number - 1, 0) : number + 5]
    return bool(re.match(r"(?!.1 )(\+|-[^- ])", line)) and sum(own[0] in "+-" for own in beside) > 1


def _is_code(stanza: Sequence[str], number: int, list_indent: int) -> bool:
    line = stanza[number]
    text = line.lstrip()
    if _OUTPUT.match(text) or _is_yaml(stanza, number):
        return True
    following = stanza[number + 1] if number + 1 < len(stanza) else ""
    if line == "---":
        return bool(re.match(_KEY, following))
    if _COMMENT.match(line):
        is_a_command = _COMMAND.match(following) and not (_MARKUP.search(following) or _SMALL_WORDS.search(following))
        return bool(is_a_command or _COMMENT.match(following) or re.match(r"# [a-z]\S* ", text))
    if _STATEMENT.match(text) and not _MARKUP.search(text) and not _SENTENCE.search(re.split("[\"'#]|//", text)[0]):
        return True
    is_under_a_label = number and _MARKUP.match(stanza[0]) and _OPENS_PROSE.match(text)
    is_markdown = _ITEM.match(line) or text[0] in ">|" or _MARKUP.search(text) or is_under_a_label
    return not list_indent and _indent(line) >= 2 and not is_markdown


def _is_yaml(stanza: Sequence[str], number: int) -> bool:
    """Whether this line is nested under a key."""
    for above, line in pairwise(stanza[max(number - 1, 0) : number + 1]):
        if re.match(rf" *- {_KEY}", above):
            return bool(re.match(rf" +{_KEY}", line))
        if re.match(rf" *{_KEY}$", above):
            is_among_keys = any(re.match(rf"{_KEY}|---$", own) for own in stanza[max(number - 2, 0) : number - 1])
            return bool(re.match(rf" +\S|- {_KEY}", line) or (is_among_keys and line.startswith("- ")))
    return False


def _list_indent(line: str, before: int) -> int:
    """Where the text of the list item that holds this line starts, or 0 outside a list."""
    if item := _ITEM.match(line):
        return item.end() - 1
    return min(before, _indent(line))


def _indent(line: str) -> int:
    expanded = line.expandtabs(4)
    return len(expanded) - len(expanded.lstrip(" "))
