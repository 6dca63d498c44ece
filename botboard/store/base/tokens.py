"""Secrets that stand for a caller. Only their hashes are stored."""

import hashlib
import hmac
import secrets

# Signalled whenever a token stops working or its holder's rights change.
CHANGED = "credentials"


def generate(prefix: str = "bb") -> str:
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def digest(token: str) -> str:
    # A header that is not UTF-8 arrives with lone surrogates.
    return hashlib.sha256(token.encode(errors="surrogatepass")).hexdigest()


def same_secret(given: str, expected: str) -> bool:
    return hmac.compare_digest(digest(given.strip()), digest(expected))
