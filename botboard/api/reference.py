"""The routes as a person reads them at /api/docs."""

import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

import orjson
from msgspec import inspect

from botboard.api import openapi
from botboard.api.routing import Json, Route, Who
from botboard.web import inputs

_SAMPLE_PATH = {"id": "1", "handle": "HANDLE", "slug": "SLUG"}


@dataclass(frozen=True)
class Field:
    name: str
    expected: str
    about: str
    required: bool
    default: str


@dataclass(frozen=True)
class Entry:
    route: Route
    anchor: str
    fields: list[Field]
    reply: str
    example: str


def by_feature(routes: Iterable[Route], board_url: str) -> dict[str, list[Entry]]:
    features: dict[str, list[Entry]] = {}
    for route in routes:
        features.setdefault(route.feature, []).append(_entry(route, board_url))
    return features


def _entry(route: Route, board_url: str) -> Entry:
    schemas, required = openapi.input_fields(route)
    fields = list(_fields(schemas, required, route.parser.types if route.parser else {}))
    reply = route.output if isinstance(route.output, str) else "{" + ", ".join(route.output) + "}"
    sample = {name: schemas[name].get("examples", ["…"])[0] for name in required if name not in route.path_fields}
    return Entry(route, route.operation_id, fields, reply, _curl(route, board_url, sample))


def _fields(
    schemas: Mapping[str, Json], required: Collection[str], types: Mapping[str, inspect.Type], prefix: str = ""
) -> Iterator[Field]:
    """The fields of an object within follow it, as `delivery.mode`; those of a list's objects as `tasks[].id`."""
    for name, schema in schemas.items():
        within, is_list = inputs.fields_within(types[name]), schema.get("type") == "array"
        expected = inputs.expectation(types[name])
        yield Field(
            prefix + name,
            expected.partition(" with ")[0] if within else expected,
            schema.get("description", ""),
            name in required,
            orjson.dumps(schema["default"]).decode() if schema.get("default") not in (None, "") else "",
        )
        if within:
            inner = schema["items"] if is_list else schema
            properties = {key: openapi.without_null(own) for key, own in inner["properties"].items()}
            yield from _fields(properties, inner["required"], within, f"{prefix}{name}{'[]' if is_list else ''}.")


def _curl(route: Route, board_url: str, sample: dict[str, object]) -> str:
    url = board_url + route.path.format_map({name: _SAMPLE_PATH.get(name, name.upper()) for name in route.path_fields})
    words = ["curl -s --noproxy '*'"]
    if route.method != "GET":
        words.append(f"-X {route.method}")
    words.append(shlex.quote(f"{url}?{urlencode(sample)}" if sample and not route.has_body else url))
    if route.who not in (Who.OPEN, Who.READ):
        words.append('-H "Authorization: Bearer $TOKEN"')
    if route.takes_file:
        words.append("--data-binary @build.log")
    if route.has_body and route.parser:
        words.append("-d " + shlex.quote(orjson.dumps(sample).decode()))
    return " ".join(words)
