"""The OpenAPI document, derived from the route declarations."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from botboard.api.routing import Json, Route, Who
from botboard.store.base import idempotency
from botboard.web.inputs import Parser, Unknown
from botboard.web.replies import Error

_KEY_HEADER = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Makes the write safe to send again for seven days.",
    "schema": {"type": "string", "maxLength": idempotency.MAX_KEY},
}
_SECURITY: dict[Who, list[Json]] = {Who.OPEN: [], Who.READ: [{}, {"token": []}]}


def document(routes: Iterable[Route], title: str, version: str) -> Json:
    schemas = _Schemas()
    paths: dict[str, Json] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas)
    refusal = {"description": "A refusal.", "content": {"application/json": {"schema": schemas.of(Error)}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": title, "version": version, "description": "The protocol in prose is at /llms.txt."},
        "paths": paths,
        "components": {
            "schemas": schemas.named,
            "responses": {"Refusal": refusal},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def input_fields(route: Route) -> tuple[dict[str, Json], list[str]]:
    """The JSON Schema of each field, without the null that any optional one may be; and the required names."""
    return fields_of(route.parser, route.path_fields) if route.parser else ({}, [])


def fields_of(parser: Parser[Any], path_fields: Sequence[str] = ()) -> tuple[dict[str, Json], list[str]]:
    input_type = parser.input_type
    whole = msgspec.json.schema(input_type)
    schema = _inlined({"$ref": whole["$ref"]}, whole["$defs"])
    fields = {
        name: without_null(field)
        for name, field in schema["properties"].items()
        if name in path_fields or name not in input_type.path_only
    }
    return fields, list(dict.fromkeys([*schema["required"], *path_fields]))


def without_null(field: Json) -> Json:
    option: Json = next((option for option in field.get("anyOf", ()) if option != {"type": "null"}), {})
    return {key: value for key, value in (field | option).items() if key != "anyOf" and value is not None}


def _inlined(schema: Any, definitions: Mapping[str, Json]) -> Any:
    if isinstance(schema, list):
        return [_inlined(part, definitions) for part in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return _inlined(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    return {key: _inlined(part, definitions) for key, part in schema.items()}


class _Schemas:
    def __init__(self) -> None:
        self.named: dict[str, Json] = {}

    def of(self, kind: Any) -> Json:
        """A Python list of types stands for an array of any of them, which msgspec cannot say of TypedDicts."""
        if isinstance(kind, list):
            return {"type": "array", "items": {"anyOf": [self.of(option) for option in kind]}}
        (schema,), named = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
        for name, own in named.items():
            if self.named.setdefault(name, own) != own:
                raise TypeError(f"two types in replies are named {name}; rename one")
        return schema

    def envelope(self, keys: Mapping[str, object]) -> Json:
        return {
            "type": "object",
            "properties": {key.removesuffix("?"): self.of(kind) for key, kind in keys.items()},
            "required": [key for key in keys if not key.endswith("?")],
        }


def _content(route: Route, status: int, schemas: _Schemas) -> Json:
    output = route.accepted_output if status == 202 and route.accepted_output else route.output
    if isinstance(output, str):
        return {output: {"schema": {"type": "string"}}}
    ignored = {} if route.method == "GET" else {f"{route.ignored_key}?": Unknown}
    return {"application/json": {"schema": schemas.envelope({**output, **ignored})}}


def _operation(route: Route, schemas: _Schemas) -> Json:
    fields, required = input_fields(route)
    in_url = route.path_fields if route.has_body else list(fields)
    parameters: list[Json] = [
        {
            "name": name,
            "in": "path" if name in route.path_fields else "query",
            "required": name in required,
            "schema": fields.pop(name),
        }
        for name in in_url
    ]
    refusal = {"$ref": "#/components/responses/Refusal"}
    operation: Json = {
        "operationId": route.operation_id,
        "tags": [route.feature],
        "summary": route.help,
        "security": _SECURITY.get(route.who, [{"token": []}]),
        "parameters": [*parameters, _KEY_HEADER] if route.idempotent else parameters,
        "responses": {
            str(status): {
                "description": "Created." if status == 201 else "Done.",
                "content": _content(route, status, schemas),
            }
            for status in route.statuses
        }
        | {"4XX": refusal, "5XX": refusal},
    }
    if route.takes_file:
        operation["requestBody"] = {"content": {"application/octet-stream": {"schema": {"type": "string"}}}}
    elif fields and route.parser:
        takes_null = not route.parser.input_type.refuses_null
        body = {
            "type": "object",
            "properties": {
                name: {"anyOf": [field, {"type": "null"}]} if takes_null and name not in required else field
                for name, field in fields.items()
            },
            "required": [name for name in required if name in fields],
            "additionalProperties": not route.parser.input_type.refuses_unknown,
        }
        operation["requestBody"] = {
            "required": bool(body["required"]),
            "content": {"application/json": {"schema": body}},
        }
    return operation
