"""Findings: what agents learned about a repository, kept for the next. agentboard calls them shared context."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple, TypedDict, get_args

from botboard.core.clock import with_times
from botboard.core.errors import Conflict, Invalid, NotFound
from botboard.core.paging import Listed, first
from botboard.store.base import Act, Connection, admins, links, names, publish, redactions, texts
from botboard.store.base.redactions import REDACTED
from botboard.store.messages.search import tokens
from botboard.store.tasks import records

MAX_SUMMARY_BYTES = 600
MAX_DETAIL_BYTES = 16_384
MAX_QUERY_BYTES = 512
MAX_REFERENCES = 20
LINKS_SHOWN = 100
SUMMARY_WEIGHT = 3

Kind = Literal["OBSERVED", "FACT", "FAIL", "CLAIM", "PATCH_SUMMARY"]
KINDS = get_args(Kind)
Relation = Literal["supports", "contradicts", "supersedes", "depends_on"]


class FindingPublished(NamedTuple):
    finding_id: int


class _Sometimes(TypedDict, total=False):
    detail: str
    score: float


class Finding(_Sometimes):
    id: int
    entry_key: str
    repo: str
    task_id: str | None
    pr_url: str | None
    source_revision: str | None
    kind: Kind
    summary: str
    evidence_urls: list[str]
    source_agent_id: str
    model: str | None
    harness: str | None
    created_at: str
    # Later findings that supersede or contradict it, so that nobody relies on it unwarned.
    corrected_by: list[int]


class Link(TypedDict):
    entry_id: int
    target_id: int
    relation: Relation


class Content(NamedTuple):
    repo: str
    kind: Kind
    summary: str
    detail: str
    task_id: str | None
    pr_url: str | None
    source_revision: str | None
    evidence_urls: list[str]
    links: list[tuple[Relation, int]]


class Scope(NamedTuple):
    repo: str = ""
    task: str = ""
    kind: Kind | None = None


_COLUMNS = f"""
    f.id, key AS entry_key, repo, task_id, pr_url, source_revision, kind, f.summary, evidence_urls,
    author AS source_agent_id, model, harness, created_at,
    (SELECT json_group_array(finding_id) FROM (
        SELECT DISTINCT finding_id FROM finding_links
        WHERE target_id = f.id AND relation IN ('supersedes', 'contradicts')
        ORDER BY finding_id DESC LIMIT {MAX_REFERENCES})) AS corrected_by"""


def add(act: Act, key: str, content: Content) -> tuple[Finding, bool]:
    """The finding, and whether it was there already."""
    db, key, content = act.db, names.valid_id(key, "key"), _tidy(content)
    fingerprint = hashlib.sha256(json.dumps(content).encode()).hexdigest()
    if earlier := db.record(
        "SELECT id, fingerprint FROM findings WHERE author = ? AND key = ?", (act.actor.handle, key)
    ):
        if earlier["fingerprint"] != fingerprint:
            raise Conflict(
                f"Your `key` {key} is finding {earlier['id']}, which says something else; publish this under a new key,"
                f" with the link supersedes:{earlier['id']}."
            )
        return get(db, earlier["id"]), True
    if content.task_id:
        records.get(db, content.task_id)
    for _, target_id in content.links:
        if get(db, target_id)["repo"].lower() != content.repo.lower():
            raise Invalid(f"`links` names finding {target_id}, which is about another repository.")
    row = content._asdict() | {"evidence_urls": json.dumps(content.evidence_urls)}
    del row["links"]
    stamp = {"author": act.actor.handle, "model": act.actor.model, "harness": act.actor.harness, "created_at": act.now}
    finding_id = db.insert("findings", **row, **stamp, key=key, fingerprint=fingerprint)
    _index(db, None, finding_id, content.summary, content.detail)
    for relation, target_id in content.links:
        db.insert("finding_links", finding_id=finding_id, target_id=target_id, relation=relation)
    publish(db, FindingPublished(finding_id))
    return get(db, finding_id), False


def get(db: Connection, finding_id: int) -> Finding:
    found: list[Finding] = first(
        _select(db, f"SELECT {_COLUMNS}, detail FROM findings AS f WHERE id = ?", (finding_id,)), 1
    )
    if not found:
        raise NotFound(f"There is no finding {finding_id}; search for it by its words.")
    return found[0]


def links_of(db: Connection, finding_id: int) -> tuple[list[Link], bool]:
    """In both directions, and whether there are more."""
    sql = """SELECT finding_id AS entry_id, target_id, relation FROM finding_links
             WHERE finding_id = ?1 OR target_id = ?1 ORDER BY 1, 2, 3 LIMIT ?2"""
    with db.records(sql, (finding_id, LINKS_SHOWN + 1)) as rows:
        found = rows.fetchall()
    return found[:LINKS_SHOWN], len(found) > LINKS_SHOWN


def search(db: Connection, after: tuple[Any, ...], query: str, scope: Scope) -> Listed:
    """Those with every term, best first by BM25. The position is how many came before."""
    terms = tokens.terms(texts.within(query, "q", MAX_QUERY_BYTES, required=True, in_bytes=True))
    if not terms:
        return
    position = 0
    for finding in _candidates(db, terms, scope):
        text = f"{finding['summary']}\n{finding.pop('detail')}"
        if tokens.has_all(terms, text) and (position := position + 1) > after[0]:
            yield finding, (position,)


def _candidates(db: Connection, terms: list[tokens.Term], scope: Scope) -> Iterator[Any]:
    """Findings are few, so the index has their whole words alone, and the rest are read for terms inside words."""
    expression = " AND ".join(part for term in terms for part in term.tokens().queries())
    parameters = scope._asdict() | {"match": expression}
    ranked = f"""
        SELECT {_COLUMNS}, f.detail, -bm25(findings_index, {SUMMARY_WEIGHT}, 1) AS score
        FROM findings_index CROSS JOIN findings AS f ON f.id = findings_index.rowid
        WHERE findings_index MATCH :match AND {_within(scope)} ORDER BY score DESC, f.id DESC"""
    others = f"""
        SELECT {_COLUMNS}, detail, 0.0 AS score FROM findings AS f WHERE {_within(scope)}
        AND id NOT IN (SELECT rowid FROM findings_index WHERE findings_index MATCH :match) ORDER BY id DESC"""
    for sql in (ranked, others) if any(term.inside() for term in terms) else (ranked,):
        yield from (finding for finding, _ in _select(db, sql, parameters))


def feed(db: Connection, after: tuple[Any, ...], agent_id: int, scope: Scope) -> Listed:
    """What the agent has not acknowledged, its own included, oldest first."""
    unread = "NOT EXISTS (SELECT 1 FROM finding_receipts WHERE agent_id = :agent AND finding_id = f.id)"
    sql = f"SELECT {_COLUMNS} FROM findings AS f WHERE id > :after AND {_within(scope)} AND {unread} ORDER BY id"
    return _select(db, sql, scope._asdict() | {"agent": agent_id, "after": after[0]})


def newest(db: Connection, scope: Scope) -> Listed:
    return _select(db, f"SELECT {_COLUMNS} FROM findings AS f WHERE {_within(scope)} ORDER BY id DESC", scope._asdict())


def acknowledge(act: Act, finding_id: int) -> None:
    sql = "INSERT OR IGNORE INTO finding_receipts (agent_id, finding_id) VALUES (?, ?)"
    act.db.execute(sql, (act.actor.id, get(act.db, finding_id)["id"]))


def redact(act: Act, finding_id: int) -> None:
    admins.require(act.actor)
    db, finding = act.db, get(act.db, finding_id)
    _index(db, "delete", finding_id, finding["summary"], finding["detail"])
    db.update("findings", "id = ?", (finding_id,), summary=REDACTED, detail="", evidence_urls="[]")
    _index(db, None, finding_id, REDACTED, "")
    redactions.owe_rewrite(db, "findings_index")
    redactions.record(act, "finding", finding_id, [finding["summary"], finding["detail"], *finding["evidence_urls"]])


def _index(db: Connection, command: str | None, finding_id: int, summary: str, detail: str) -> None:
    texts = {"summary": tokens.indexed(summary), "detail": tokens.indexed(detail)}
    db.insert("findings_index", findings_index=command, rowid=finding_id, **texts)


def _tidy(content: Content) -> Content:
    return content._replace(
        repo=links.repository(content.repo),
        summary=texts.within(content.summary, "summary", MAX_SUMMARY_BYTES, required=True, in_bytes=True),
        detail=texts.within(content.detail, "detail", MAX_DETAIL_BYTES, in_bytes=True),
        task_id=content.task_id or None,
        pr_url=links.on_a_forge(content.pr_url, "pull", "pr_url"),
        source_revision=links.commit(content.source_revision, "source_revision"),
        evidence_urls=list(dict.fromkeys(links.https(url, "evidence_urls") for url in content.evidence_urls)),
        links=sorted(set(content.links)),
    )


def _within(scope: Scope) -> str:
    conditions: Iterable[str] = ("repo = :repo", "task_id = :task", "kind = :kind")
    return " AND ".join(condition for condition, value in zip(conditions, scope, strict=True) if value) or "1"


def _select(db: Connection, sql: str, parameters: Any) -> Listed:
    with db.records(sql, parameters) as rows:
        for row in rows:
            lists = {name: json.loads(row[name]) for name in ("evidence_urls", "corrected_by")}
            yield with_times(row, "created_at") | lists, (row["id"],)
