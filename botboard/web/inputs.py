"""From a request's path, query and body to a typed input, or to a sentence that says what is wrong with them."""

import difflib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from inspect import signature
from typing import Annotated, Any, ClassVar, Generic, TypeVar, get_type_hints
from urllib.parse import parse_qsl

import msgspec
from msgspec import Meta, inspect

from botboard.core import text
from botboard.core.errors import BadJson, Invalid, TooLarge, quoted
from botboard.core.paging import MAX_ID
from botboard.web import json_size

Id = Annotated[int, Meta(ge=0, le=MAX_ID)]


class Input(msgspec.Struct, kw_only=True):
    """Unknown fields are ignored, and named in a write's reply. Null is the same as leaving a field out."""

    # Fields that only a path can set, where one input serves a route that has them and one that has not.
    path_only: ClassVar[tuple[str, ...]] = ()
    # These are neither masked nor repeated in a refusal.
    secret_fields: ClassVar[tuple[str, ...]] = ()
    refuses_unknown: ClassVar[bool] = False
    refuses_null: ClassVar[bool] = False
    # Left out, each of these means everything. So a field that looks like one of them is refused, and not ignored.
    filters: ClassVar[tuple[str, ...]] = ()
    # Those that came after its route was first released.
    added_fields: ClassVar[tuple[str, ...]] = ()

    def content(self) -> dict[str, object]:
        """What an idempotency key is tied to. Added fields count only if set, so that a key outlives an upgrade."""
        return {
            field.encode_name: value
            for field in msgspec.structs.fields(self)
            if (value := getattr(self, field.name)) is not msgspec.UNSET
            and (field.name not in self.added_fields or value != field.default)
        }


T = TypeVar("T", bound=Input)

MAX_FORM_FIELDS = 10_000
MAX_IGNORED = 20
MAX_IGNORED_NAME = 60

_YES_OR_NO = dict.fromkeys(("yes", "y", "t", "on"), "true") | dict.fromkeys(("no", "n", "f", "off"), "false")
_FIELD_AT_FAULT = re.compile(r".*`\$\.(\w+)|.*required field `(\w+)`", re.DOTALL)
_IN_AN_OBJECT = re.compile(r"(unknown|required) field|`\$\.\w+(\[\d+])?\.")
_UNUSABLE = re.compile("[\0\ud800-\udfff]")


def about(description: str, **constraints: Any) -> Meta:
    return Meta(description=description, **constraints)


# Each field that was sent and is not known, and the one that was likely meant.
Unknown = dict[str, str | None]


class Parser(Generic[T]):
    def __init__(self, input_type: type[T]) -> None:
        self.input_type = input_type
        info = inspect.type_info(input_type)
        assert isinstance(info, inspect.StructType)
        self.types = {field.name: _bare(field.type) for field in info.fields}
        self._plain = {name for name, kind in self.types.items() if not fields_within(kind)}

    def from_url(self, pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
        """An empty value counts as absent, as `since=$CURSOR` is before the first message."""
        values: dict[str, Any] = {}
        for name, value in pairs:
            kind = self.types.get(name)
            if kind is None:
                continue
            _refuse_unusable(name, value)
            if not isinstance(kind, inspect.StrType):
                value = value.strip()
            if isinstance(kind, inspect.LiteralType):
                value = next((known for known in map(str, kind.values) if known.lower() == value.lower()), value)
            elif isinstance(kind, inspect.BoolType):
                value = _YES_OR_NO.get(value.lower(), value)
            elif isinstance(kind, inspect.FloatType) and value.startswith("."):
                value = f"0{value}"
            if isinstance(kind, inspect.ListType):
                values.setdefault(name, []).append(value)
            elif value or isinstance(kind, inspect.StrType):
                values[name] = value
        return values

    def from_form(self, raw: bytes) -> dict[str, Any]:
        if raw.count(b"&") >= MAX_FORM_FIELDS:
            raise TooLarge(f"The form has over {MAX_FORM_FIELDS} fields; send fewer at a time.")
        return self.from_url(parse_qsl(raw.decode(errors="replace"), keep_blank_values=True))

    def from_body(self, raw: bytes, unknown: Unknown | None = None) -> dict[str, Any]:
        """JSON, whatever the content type says: `curl -d` calls everything a form."""
        sent = _json_object(raw)
        if unknown is not None:
            self.note_unknown(sent, unknown)
        if self.input_type.refuses_unknown:
            self._refuse_strays(sent)
        values = {name: value for name, value in sent.items() if name in self.types and value is not None}
        if b"\\u0000" in raw or b"\0" in raw:
            for name, value in values.items():
                _refuse_unusable(name, value)
        return values

    def note_unknown(self, sent: Mapping[str, Any], unknown: Unknown) -> None:
        if not sent.keys() <= self._plain:
            _note_unknown(sent, self.types, "", unknown)

    def convert_masked(self, values: dict[str, Any], mask: Callable[[Any], Any]) -> T:
        masked = mask(values) | {name: values[name] for name in self.input_type.secret_fields if name in values}
        if masked != values:
            # A refusal that gave a masked text's length would tell anyone, with no token, that it held a secret.
            self.convert(values)
        return self.convert(masked)

    def _refuse_strays(self, sent: Mapping[str, Any]) -> None:
        known = [name for name in self.types if name not in self.input_type.path_only]
        for name, value in sent.items():
            if name not in known:
                expected = ", ".join(f"`{field}`" for field in known) or "none"
                guess = f" Did you mean `{likely}`?" if (likely := _likely(name, known)) else ""
                raise Invalid(f"{quoted(name)} is not a field here; there are {expected}.{guess}")
            if value is None and self.input_type.refuses_null:
                raise Invalid(f"`{name}` is null; leave it out to keep it as it is.")

    def convert(self, values: Mapping[str, Any]) -> T:
        try:
            return msgspec.convert(values, self.input_type, strict=False)
        except msgspec.ValidationError as error:
            match = _FIELD_AT_FAULT.search(str(error))
            assert match, error
            name = match[1] or match[2]
            expected = expectation(self.types[name])
            if name not in values:
                raise Invalid(f"`{name}` is missing; send {expected}.") from None
            if fields_within(self.types[name]) and _IN_AN_OBJECT.search(str(error)):
                raise Invalid(f"`{name}` is not as it should be: {str(error).replace('$.', '')[:200]}.") from None
            found = "" if name in self.input_type.secret_fields else f", not {_summary(values[name])}"
            raise Invalid(f"`{name}` must be {expected}{found}.") from None


def parser_of(handler: Callable[..., object]) -> Parser[Any] | None:
    """For the annotation of a handler's second parameter, if it has one."""
    _, *rest = signature(handler).parameters
    return Parser(get_type_hints(handler)[rest[0]]) if rest else None


def expectation(kind: inspect.Type) -> str:
    match kind:
        case inspect.IntType(ge=low, le=high):
            return f"a whole number from {low}" + (f" to {high}" if high else " up")
        case inspect.FloatType(ge=low, le=high):
            return "a number" if low is None else f"a number from {low}" + (f" to {high}" if high else " up")
        case inspect.StructType(fields=fields) | inspect.TypedDictType(fields=fields):
            return "an object with " + " and ".join(
                f"{field.name} ({expectation(_bare(field.type))})" for field in fields
            )
        case inspect.AnyType():
            return "any JSON"
        case inspect.BoolType():
            return "true or false"
        case inspect.LiteralType(values=values):
            return " or ".join(map(str, values))
        case inspect.StrType(max_length=longest):
            return f"text of at most {longest} characters" if longest else "text"
        case inspect.ListType(item_type=item, min_length=fewest, max_length=most):
            size = f" of {fewest or 0} to {most} items" if most else ""
            return f"a list{size}, each item {expectation(_bare(item))}"
    return "a JSON object"


def _note_unknown(sent: Mapping[str, Any], types: Mapping[str, inspect.Type], prefix: str, unknown: Unknown) -> None:
    for name, value in sent.items():
        kind = types.get(name)
        if kind is None:
            shown = prefix + (name if len(name) <= MAX_IGNORED_NAME else "…")
            if len(unknown) < MAX_IGNORED and shown not in unknown:
                likely = _likely(name, types)
                unknown[shown] = likely and prefix + likely
        elif isinstance(value, list | dict) and (fields := fields_within(kind)):
            for part in value if isinstance(value, list) else [value]:
                _note_unknown(part if isinstance(part, dict) else {}, fields, f"{prefix}{name}.", unknown)


def fields_within(kind: inspect.Type | None) -> dict[str, inspect.Type]:
    inner = _bare(kind.item_type) if isinstance(kind, inspect.ListType) else kind
    return {field.encode_name: _bare(field.type) for field in getattr(inner, "fields", ())}


def _likely(name: str, known: Iterable[str]) -> str | None:
    typed, fields = name[:MAX_IGNORED_NAME].lower(), list(known)
    longer = (field for field in fields if len(field) > 2 and typed.startswith(field))
    return next(iter(difflib.get_close_matches(typed, fields, 1, 0.7)), None) or next(longer, None)


def _bare(kind: inspect.Type) -> inspect.Type:
    """Without its description, and without None."""
    if isinstance(kind, inspect.Metadata):
        return _bare(kind.type)
    if isinstance(kind, inspect.UnionType):
        return _bare(next(option for option in kind.types if not isinstance(option, inspect.NoneType)))
    return kind


def _summary(value: object) -> str:
    if isinstance(value, str):
        return quoted(value) if len(value) <= 60 else f"text of {len(value)} characters"
    if isinstance(value, dict):
        return "an object"
    if isinstance(value, list):
        return f"this list of {len(value)}"
    return msgspec.json.encode(value).decode()[:60]


def _json_object(raw: bytes) -> dict[str, Any]:
    try:
        document = _in_utf8(raw)
        json_size.check(document)
        value = msgspec.json.decode(document) if document and not document.isspace() else {}
    except UnicodeDecodeError as error:
        raise BadJson(f"The request body is not UTF-8 (byte {error.start}); send it as UTF-8.") from None
    except RecursionError:
        raise Invalid("The request body is nested too deeply; keep `meta` to 32 levels.") from None
    except msgspec.MsgspecError as error:
        _refuse_lone_surrogates(document)
        raise BadJson(
            f"The request body is not valid JSON ({str(error).removeprefix('JSON is malformed: ')});"
            r" send one object with nothing around it, no comments, and line breaks in text written as \n."
        ) from None
    if not isinstance(value, dict):
        raise Invalid(f"The request body must be a JSON object, not {_summary(value)}.")
    return value


def _in_utf8(raw: bytes) -> bytes:
    """ASCII is not made into text first, which would be one more copy."""
    return raw if raw.isascii() else text.decode(raw).encode()


def _refuse_lone_surrogates(document: bytes) -> None:
    """msgspec reports one as JSON that was cut short. The standard library parses it, so the field can be named."""
    with suppress(ValueError, RecursionError, AttributeError):
        for name, value in json.loads(document.decode()).items():
            _refuse_unusable(name if name.isidentifier() else "a field", value)


def _refuse_unusable(name: str, value: object) -> None:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += (*item, *item.values())
        elif isinstance(item, list):
            pending += item
        elif isinstance(item, str) and _UNUSABLE.search(item):
            what = "a NUL" if "\0" in item else "a lone surrogate, which is not valid Unicode"
            raise Invalid(f"`{name[:60]}` holds {what}; take it out.")
