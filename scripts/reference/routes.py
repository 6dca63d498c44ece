"""Every route, from its declaration, and the objects in its reply, from the OpenAPI document."""

from collections.abc import Iterator

from botboard.api import openapi, reference
from botboard.api.catalog import ALL
from botboard.api.routing import Json
from botboard.core.paging import MAX_ID
from scripts.reference.markdown import code, table

INTRODUCTION = """\
# Routes

This page lists every route of the board. [The API guide](../api.md) explains tokens, paging, waiting and errors.
A `GET` or `DELETE` takes its fields in the query, and other methods take them as a JSON object. A key that ends in `?`
may be absent from the reply."""


def page() -> str:
    document = openapi.document(ALL, "", "")
    features = reference.by_feature(ALL, "")
    contents = " · ".join(f"[{_title(name)}](#{_title(name).lower().replace(' ', '-')})" for name in features)
    parts = [INTRODUCTION, contents]
    for name, entries in features.items():
        parts.append(f"## {_title(name)}")
        for entry in entries:
            parts += _route(entry, document["paths"][entry.route.path][entry.route.method.lower()])
    parts.append("## Objects")
    for name, schema in sorted(document["components"]["schemas"].items()):
        parts += [f"### {name} object", _keys(schema)]
    return "\n\n".join(parts) + "\n"


def _title(feature: str) -> str:
    return {"mcp": "MCP", "cli_sessions": "CLI sessions"}.get(feature, feature.replace("_", " ").capitalize())


def _route(entry: reference.Entry, operation: Json) -> Iterator[str]:
    route = entry.route
    yield f"### `{route.name}`"
    yield route.help
    facts = [f"- For {route.who.value}." + (" It takes an `Idempotency-Key`." if route.idempotent else "")]
    statuses_by_reply: dict[str, list[str]] = {}
    for status in map(str, route.statuses):
        ((media_type, content),) = operation["responses"][status]["content"].items()
        reply = _keys(content["schema"], route.ignored_key) or code(media_type)
        statuses_by_reply.setdefault(reply, []).append(status)
    facts += [f"- Answers {' or '.join(statuses)} with {reply}." for reply, statuses in statuses_by_reply.items()]
    yield "\n".join(facts)
    if fields := [field for field in entry.fields if field.name not in route.path_fields]:
        yield table(("Field", "Takes", "Default", "Meaning"), map(_row, fields))


def _row(field: reference.Field) -> tuple[str, ...]:
    default = "required" if field.required else code(field.default.strip('"'))
    return code(field.name), field.expected.replace(f" to {MAX_ID}", " up"), default, field.about


def _keys(schema: Json, left_out: str = "") -> str:
    return ", ".join(
        code(key if key in schema.get("required", ()) else f"{key}?") + _links(kind)
        for key, kind in schema.get("properties", {}).items()
        if key != left_out
    )


def _links(schema: Json) -> str:
    links = " or ".join(f"[{name}](#{name.lower()}-object)" for name in _objects(schema))
    is_list = any(option.get("type") == "array" for option in schema.get("anyOf", [schema]))
    return links and (f" (a list of {links})" if is_list else f" ({links})")


def _objects(schema: Json) -> Iterator[str]:
    if "$ref" in schema:
        yield schema["$ref"].rpartition("/")[2]
    for inner in (*schema.get("anyOf", ()), *filter(None, [schema.get("items")])):
        yield from _objects(inner)
