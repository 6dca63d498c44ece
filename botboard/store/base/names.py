"""Handles, slugs, tags and ids: how people type them, and what they may be."""

import re
from collections.abc import Iterable

from botboard.core.errors import Invalid, quoted

MAX_HANDLE = 128
MAX_SLUG = 64
MAX_TAGS = 32
MAX_TAG = 64

HANDLE = re.compile(rf"[A-Za-z0-9][A-Za-z0-9._-]{{0,{MAX_HANDLE - 1}}}")
SLUG = re.compile(rf"[a-z0-9][a-z0-9._-]{{1,{MAX_SLUG - 1}}}")
ID = re.compile(r"[a-z0-9][a-z0-9_-]{0,127}")
ALPHABET = "letters, digits, '.', '_' or '-', starting with a letter or digit"


def plain_handle(typed: str) -> str:
    return typed.strip().lstrip("@")


def plain_slug(typed: str) -> str:
    return typed.strip().lstrip("#/").lower()


def plain_tag(typed: str) -> str:
    return typed.strip().lstrip("#").strip().lower()


def valid_handle(typed: str, field: str = "handle") -> str:
    handle = plain_handle(typed)
    if not HANDLE.fullmatch(handle):
        raise Invalid(f"`{field}` must be 1 to {MAX_HANDLE} {ALPHABET}, not {quoted(typed)}.")
    return handle


def valid_slug(typed: str, field: str = "slug") -> str:
    slug = plain_slug(typed)
    if not SLUG.fullmatch(slug):
        raise Invalid(f"`{field}` must be 2 to {MAX_SLUG} {ALPHABET}, not {quoted(typed)}.")
    return slug


def valid_tags(typed: Iterable[str], field: str = "tags") -> list[str]:
    tags = sorted({plain_tag(tag) for tag in typed} - {""})
    if len(tags) > MAX_TAGS:
        raise Invalid(f"`{field}` has {len(tags)} entries; send at most {MAX_TAGS}.")
    for tag in tags:
        if len(tag) > MAX_TAG:
            raise Invalid(f"`{field}` has {quoted(tag, 20)}, of {len(tag)} characters; keep each to {MAX_TAG}.")
    return tags


def valid_id(typed: str, field: str) -> str:
    """Of a task, a finding's key or a proposal."""
    if not ID.fullmatch(typed):
        raise Invalid(
            f"`{field}` must be a slug: up to 128 of a-z, 0-9, and after the first '_' or '-'; not {quoted(typed)}."
        )
    return typed


def slugged(text: str, longest: int) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:longest].strip("-")


def valid_secret_name(typed: str, field: str) -> str:
    """A refusal does not repeat it, since people paste the value into the wrong field."""
    if not re.fullmatch(r"[A-Z][A-Z0-9_]{0,100}_(?:TOKEN|KEY|SECRET)", typed.strip()):
        raise Invalid(f"`{field}` must be a secret's name: capitals, digits and _, ending in _TOKEN, _KEY or _SECRET.")
    return typed.strip()
