"""Secrets that stand for a caller. Only their hashes are stored."""

import hashlib
import hmac
import secrets
from typing import NamedTuple


class CredentialsChanged(NamedTuple):
    """A token or a cookie has stopped working, or what is known of its holder has changed."""


def generate(prefix: str = "bb") -> str:
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def digest(token: str) -> str:
    # A header that is not UTF-8 arrives with lone surrogates.
    return hashlib.sha256(token.encode(errors="surrogatepass")).hexdigest()


def same_secret(given: str, expected: str) -> bool:
    return hmac.compare_digest(digest(given.strip()), digest(expected))
