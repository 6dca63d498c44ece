"""Whether a JSON Schema of today's still takes every input, or still promises every output, that a release's did."""

from dataclasses import dataclass, field

_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")


@dataclass
class Field:
    parent: str | None
    is_required: bool
    types: set = field(default_factory=set)
    choices: set = field(default_factory=set)
    keywords: dict = field(default_factory=dict)


def fields_of(schema, named=None):
    """By path, such as `.messages[].id`. `named` has what each $ref leads to."""
    found = {}

    def visit(schema, path, parent, is_required, open_references):
        own = found.setdefault(path, Field(parent, is_required))
        own.is_required &= is_required
        own.keywords |= schema
        if (reference := schema.get("$ref")) and reference not in open_references:
            visit(named[reference.rpartition("/")[2]], path, parent, is_required, {*open_references, reference})
        for option in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
            visit(option, path, parent, is_required, open_references)
        own.choices |= set(schema.get("enum", ()))
        own.types |= {schema["type"]} if "type" in schema else {"string"} if "enum" in schema else set()
        for name, member in schema.get("properties", {}).items():
            visit(member, f"{path}.{name}", path, name in schema.get("required", ()), open_references)
        for keyword, mark in (("items", "[]"), ("additionalProperties", ".*")):
            if isinstance(schema.get(keyword), dict):
                visit(schema[keyword], path + mark, path, False, open_references)

    visit(schema, "", None, False, set())
    return found


def narrowed_inputs(old, new):
    for path, now in new.items():
        if now.is_required and now.parent in old and not (path in old and old[path].is_required):
            yield f"{path} is now required"
    for path, was in old.items():
        if path not in new:
            yield f"{path} is no longer taken"
        else:
            yield from (f"{path} {how}" for how in _narrowings(was, new[path]))


def lost_outputs(old, new):
    for path, was in old.items():
        if path not in new:
            yield f"{path} is gone"
        elif was.is_required and not new[path].is_required:
            yield f"{path} may now be missing"
        elif was.types and (others := new[path].types - _with_subtypes(was.types)):
            yield f"{path} may now be {sorted(others)}"
        elif new[path].choices and (gone := was.choices - new[path].choices):
            yield f"{path} is never {sorted(gone)} now"


def _narrowings(was, now):
    if now.types and (refused := was.types - _with_subtypes(now.types)):
        yield f"no longer takes {sorted(refused)}"
    if now.choices and not (was.choices and was.choices <= now.choices):
        yield f"now takes only {sorted(now.choices)}"
    if "default" in was.keywords and was.keywords["default"] != now.keywords.get("default"):
        yield f"no longer defaults to {was.keywords['default']!r}"
    if now.keywords.get("additionalProperties") is False and was.keywords.get("additionalProperties") is not False:
        yield "now refuses unknown fields"
    for bounds, sign in ((_UPPER_BOUNDS, 1), (_LOWER_BOUNDS, -1)):
        for bound in bounds:
            if bound == "maxLength" and was.choices and _fit(was.choices, now.keywords.get(bound, 0)):
                continue
            if bound in now.keywords and (
                bound not in was.keywords or sign * now.keywords[bound] < sign * was.keywords[bound]
            ):
                yield f"has a tighter {bound}"


def _fit(choices, length):
    """A length in place of a list of words narrows nothing, if each of them is that short."""
    return all(len(str(choice)) <= length for choice in choices)


def _with_subtypes(types):
    return types | {"integer"} if "number" in types else types
