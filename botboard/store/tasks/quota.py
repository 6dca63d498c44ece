"""Quota reports: what a tool on some box saw of its providers' usage limits. Nothing is derived from them."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple, TypedDict

import msgspec
from msgspec import Meta

from botboard.core.clock import DAY, with_times
from botboard.core.errors import Invalid, quoted
from botboard.core.paging import Listed
from botboard.store.base import Act, Connection, publish

MAX_PROVIDER_BYTES = 20_000
MAX_DEPTH = 32
KEPT_SECONDS = 30 * DAY
EXPIRED_PER_JOB = 10

Name = Annotated[str, Meta(min_length=1, max_length=200)]
Percent = Annotated[float, Meta(ge=0, le=100)]
Amount = Annotated[float, Meta(ge=0)]
Moment = Annotated[datetime, Meta(tz=True)]


class QuotaReported(NamedTuple):
    report_id: int


class _Part(msgspec.Struct, kw_only=True, rename="camel"):
    """What a report must have. Its other fields are kept as they are."""


class _Window(_Part, kw_only=True):
    id: Name
    label: Name
    kind: Literal["session", "weekly", "monthly", "model", "credits", "unknown"]
    percent_used: Percent | None = None
    percent_remaining: Percent | None = None
    starts_at: Moment | None = None
    resets_at: Moment | None = None
    window_seconds: Amount | None = None
    spent_usd: Amount | None = None
    limit_usd: Amount | None = None


class _Runway(_Part, kw_only=True):
    status: Literal["exhausted_now", "projected_exhaustion", "through_reset", "unknown"]
    usable_runway_seconds: Amount | None = None
    projected_exhausted_at: Moment | None = None


class _Selection(_Part, kw_only=True):
    status: Literal["known", "unknown"]
    spend_priority: Annotated[float, Meta(ge=-100, le=100)] | None = None


class _Scope(_Part, kw_only=True):
    scope: Name
    status: Literal["known", "unknown"]
    bounded_by: list[str]
    effective_percent_remaining: Percent | None = None
    limiting_window_ids: list[str] | None = None
    runway: _Runway | None = None
    selection: _Selection | None = None


class _Semantics(_Part, kw_only=True):
    status: Literal["known", "partial", "unknown"]
    effective_availability: list[_Scope]


class _State(_Part, kw_only=True):
    status: Literal["fresh", "stale", "unavailable", "auth_required", "rate_limited", "error"]
    stale: bool
    untrusted_window_ids: list[str] | None = None
    refreshed_at: Moment | None = None


class _Provider(_Part, kw_only=True):
    provider: Name
    windows: list[_Window]
    state: _State
    account_key: Name | None = None
    account_keys: list[Name] | None = None
    plan: str | None = None
    quota_semantics: _Semantics | None = None


class _Report(_Part, kw_only=True):
    schema_version: Literal[5, 6]
    generated_at: Moment
    providers: Annotated[list[_Provider], Meta(max_length=200)]


class Report(TypedDict):
    id: int
    source_agent_id: str
    model: str | None
    harness: str | None
    schema_version: int
    digest: str
    generated_at: str
    ingested_at: str


class Quota(TypedDict):
    id: int
    report_id: int
    provider: str
    account_key: str
    account_keys: list[str]
    source_agent_id: str
    model: str | None
    harness: str | None
    generated_at: str
    ingested_at: str
    observation_stale: bool
    state: dict[str, Any]
    plan: str | None
    quota_semantics: dict[str, Any] | None
    windows: list[dict[str, Any]]
    scopes: list[dict[str, Any]]


def push(act: Act, raw: dict[str, Any]) -> tuple[Report, bool]:
    """The report, and whether it was there already. For each account, the one that was generated last wins whole."""
    db, canonical = act.db, _canonical(raw)
    report, accounts = _checked(canonical)
    digest = hashlib.sha256(msgspec.json.encode(canonical, order="sorted")).hexdigest()
    if earlier := db.value("SELECT id FROM quota_reports WHERE author = ? AND digest = ?", (act.actor.handle, digest)):
        return _report(db, earlier), True
    generated_at = report.generated_at.timestamp()
    report_id = db.insert(
        "quota_reports",
        author=act.actor.handle,
        digest=digest,
        model=act.actor.model,
        harness=act.actor.harness,
        schema_version=report.schema_version,
        generated_at=generated_at,
        ingested_at=act.now,
        raw=msgspec.json.encode(raw).decode(),
    )
    db.executemany(
        """INSERT INTO quota (provider, account_key, report_id, generated_at, observation) VALUES (?1, ?2, ?3, ?4, ?5)
           ON CONFLICT (provider, account_key) DO UPDATE SET report_id = ?3, generated_at = ?4, observation = ?5
           WHERE generated_at <= ?4""",
        [
            (*account, report_id, generated_at, _observation(given))
            for account, given in zip(accounts, raw["providers"], strict=True)
        ],
    )
    publish(db, QuotaReported(report_id))
    return _report(db, report_id), False


def expire(db: Connection, now: float) -> bool:
    """Some of the old reports that are no account's newest. Says whether there may be more."""
    oldest = "SELECT id FROM quota_reports WHERE id NOT IN (SELECT report_id FROM quota) ORDER BY id LIMIT ?"
    sql = f"DELETE FROM quota_reports WHERE id IN ({oldest}) AND ingested_at < ?"
    return db.execute(sql, (EXPIRED_PER_JOB, now - KEPT_SECONDS)).rowcount > 0


def listed(db: Connection, after: tuple[Any, ...], provider: str, account: str, stale_before: float) -> Listed:
    sql = """
        SELECT q.id, report_id, provider, account_key, author AS source_agent_id, model, harness, q.generated_at,
               ingested_at, observation
        FROM quota AS q JOIN quota_reports AS r ON r.id = report_id
        WHERE (provider, account_key) > (?, ?) AND ? IN ('', provider) AND ? IN ('', account_key)
        ORDER BY provider, account_key"""
    with db.records(sql, (*after, provider, account)) as rows:
        for row in rows:
            seen = msgspec.json.decode(row.pop("observation"))
            row |= {
                "account_keys": seen.get("account_keys") or [row["account_key"]],
                "observation_stale": row["generated_at"] < stale_before,
                **{key: seen.get(key) for key in ("state", "plan", "quota_semantics", "windows")},
                "scopes": (seen.get("quota_semantics") or {}).get("effective_availability", []),
            }
            yield with_times(row, "generated_at", "ingested_at"), (row["provider"], row["account_key"])


def _checked(raw: dict[str, Any]) -> tuple[_Report, list[tuple[str, str]]]:
    try:
        report = msgspec.convert(raw, _Report)
    except msgspec.ValidationError as error:
        raise Invalid(f"`report` is not a quota report: {str(error)[:300].replace('`$.', '`')}.") from None
    if not 1970 <= report.generated_at.year < 9999:
        raise Invalid("`report` has a `generatedAt` that is no real time.")
    for number, provider in enumerate(report.providers):
        if report.schema_version == 6 and provider.account_key is None:
            raise Invalid(f"`report` has schemaVersion 6, so `providers[{number}]` needs an `accountKey`.")
        _refuse_repeats("window", (window.id for window in provider.windows))
        scopes = provider.quota_semantics.effective_availability if provider.quota_semantics else ()
        _refuse_repeats("scope", (scope.scope for scope in scopes))
    accounts = [(provider.provider, provider.account_key or "default") for provider in report.providers]
    _refuse_repeats("account", accounts)
    return report, accounts


def _refuse_repeats(what: str, identities: Iterable[object]) -> None:
    for identity, count in Counter(identities).items():
        if count > 1:
            raise Invalid(f"`report` has the {what} {quoted(identity)} twice; list each once.")


def _canonical(value: Any, depth: int = 0) -> Any:
    """With 1.0 as 1, since tools differ in which they write."""
    if depth > MAX_DEPTH:
        raise Invalid(f"`report` is nested too deeply; keep it to {MAX_DEPTH} levels.")
    if isinstance(value, dict):
        return {key: _canonical(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_canonical(item, depth + 1) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _observation(provider: dict[str, Any]) -> str:
    encoded = msgspec.json.encode(_in_snake_case(provider))
    if len(encoded) > MAX_PROVIDER_BYTES:
        raise Invalid(
            f"`report` has {len(encoded)} bytes on {provider['provider']}; keep each to {MAX_PROVIDER_BYTES}."
        )
    return encoded.decode()


def _in_snake_case(value: Any) -> Any:
    if isinstance(value, dict):
        # Only camel-case keys are shown, so that no stray one can stand in for a field that was checked.
        camel = filter(re.compile(r"[a-z][A-Za-z0-9]*").fullmatch, value)
        return {re.sub(r"[A-Z]", r"_\g<0>", key).lower(): _in_snake_case(value[key]) for key in camel}
    if isinstance(value, list):
        return list(map(_in_snake_case, value))
    # The reply's encoder stops at 64 bits.
    return str(value) if isinstance(value, int) and abs(value) >= 2**63 else value


def _report(db: Connection, report_id: int) -> Report:
    sql = """SELECT id, author AS source_agent_id, model, harness, schema_version, digest, generated_at, ingested_at
             FROM quota_reports WHERE id = ?"""
    return msgspec.convert(with_times(db.record(sql, (report_id,)), "generated_at", "ingested_at"), Report)
