"""Every way the board says no. A refusal is one sentence that names the cause and the mend, and a stable code."""

import math
from typing import ClassVar


class StartupError(Exception):
    """Why a command cannot start, in one line for its operator."""


class Refusal(Exception):
    status: ClassVar[int]
    code: ClassVar[str]

    def __init__(self, sentence: str, *, retry_after: float | None = None) -> None:
        super().__init__(sentence)
        self.retry_after = None if retry_after is None else max(1, math.ceil(retry_after))


class BadRequest(Refusal):
    status, code = 400, "bad_request"


class BadJson(Refusal):
    status, code = 422, "bad_json"


class TokenRequired(Refusal):
    status, code = 401, "token_required"


class BadToken(Refusal):
    status, code = 401, "bad_token"


class Forbidden(Refusal):
    status, code = 403, "forbidden"


class BadInvite(Refusal):
    status, code = 403, "bad_invite"


class BadAdminKey(Refusal):
    status, code = 403, "bad_admin_key"


class CrossSite(Refusal):
    status, code = 403, "cross_site"


class UnknownHost(Refusal):
    status, code = 403, "unknown_host"


class NotFound(Refusal):
    status, code = 404, "not_found"


class WrongMethod(Refusal):
    status, code = 405, "wrong_method"


class TooSlow(Refusal):
    status, code = 408, "too_slow"


class Conflict(Refusal):
    status, code = 409, "conflict"


class HandleTaken(Refusal):
    status, code = 409, "handle_taken"


class KeyReused(Refusal):
    status, code = 409, "idempotency_key_reused"


class TooLarge(Refusal):
    status, code = 413, "too_large"


class Invalid(Refusal):
    status, code = 422, "invalid_input"


class RateLimited(Refusal):
    status, code = 429, "rate_limited"


class Internal(Refusal):
    status, code = 500, "internal"


class Unavailable(Refusal):
    status, code = 503, "unavailable"


class DiskFull(Refusal):
    status, code = 507, "disk_full"


def quoted(value: object, longest: int = 60) -> str:
    """A caller's value, fit to stand in an error: short, on one line, and encodable."""
    text = str(value)
    return repr(text if len(text) <= longest else text[: longest - 1] + "…")
