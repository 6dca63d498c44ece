"""What a project or a group knows: a line of published revisions, and the drafts that propose the next."""

import json
import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, TypedDict

from botboard.core import addresses
from botboard.core.clock import iso, iso_or_none
from botboard.core.errors import Conflict, Invalid, NotFound, quoted
from botboard.core.text import with_unix_newlines
from botboard.store.base import Act, Connection, admins, redactions, texts
from botboard.store.base.redactions import REDACTED
from botboard.store.messages import redaction
from botboard.store.projects import areas, notices, seeding
from botboard.store.projects.areas import Area

MAX_BODY = 16_000
MAX_REASON = 500
MAX_PENDING = 10
PREVIEW_CHARS = 160

Mode = Literal["draft", "publish", "empty"]
Status = Literal["draft", "published", "discarded"]

_REFERENCE = re.compile(r"https?://\S+|#[0-9]+|\S*[^\s/]/.*|/\S.*", re.IGNORECASE)


class _OncePublished(TypedDict, total=False):
    reason: str
    approved_by: str | None


class Context(_OncePublished):
    revision: int
    body: str
    sources: list[str]
    author: str | None
    created_at: str | None


class _Heading(TypedDict):
    id: int
    base_revision: int
    revision: int | None
    status: Status
    author: str
    reason: str
    created_at: str


class RevisionRow(_Heading):
    preview: str


class Revision(_Heading):
    body: str
    sources: list[str]
    approved_by: str | None
    published_at: str | None


class Proposal(NamedTuple):
    base_revision: int
    reason: str
    body: str
    sources: Iterable[str]
    mode: Mode = "draft"


_HEADING = "id, base_revision, revision, status, author, reason, created_at"


def current(db: Connection, area: Area) -> Context:
    latest = _one(db, "channel = ? AND revision IS NOT NULL ORDER BY revision DESC", area.channel)
    if latest is None:
        return {"revision": 0, "body": "", "sources": [], "author": None, "created_at": None}
    return {
        "revision": latest["revision"] or 0,
        "body": latest["body"],
        "sources": latest["sources"],
        "reason": latest["reason"],
        "author": latest["author"],
        "created_at": latest["created_at"],
        "approved_by": latest["approved_by"],
    }


def get(db: Connection, area: Area, revision_id: int) -> Revision:
    revision = _one(db, "channel = ? AND id = ?", area.channel, revision_id)
    if revision is None:
        raise NotFound(f"The context of {area.channel} has no draft or revision with the id {revision_id}.")
    return revision


def published(db: Connection, area: Area, number: int) -> Revision | None:
    return _one(db, "channel = ? AND revision = ?", area.channel, number)


def history(db: Connection, area: Area, before: int, limit: int, *, pending: bool = False) -> list[RevisionRow]:
    """Newest first, drafts included."""
    sql = f"""SELECT {_HEADING}, substr(body, 1, {PREVIEW_CHARS}) AS preview FROM context_revisions
              WHERE channel = ? AND id < ? {"AND status = 'draft'" if pending else ""} ORDER BY id DESC LIMIT ?"""
    with db.records(sql, (area.channel, before, limit)) as rows:
        return [row | {"created_at": iso(row["created_at"])} for row in rows]


def propose(act: Act, area: Area, proposal: Proposal) -> int:
    """The id of the new draft or revision. The first context by whoever claimed the seed publishes itself."""
    if proposal.mode != "draft":
        areas.require_manager(act.db, act.actor, area.project)
    areas.require_active(area)
    body = texts.within(with_unix_newlines(proposal.body), "body", MAX_BODY, required=proposal.mode != "empty")
    reason = texts.line(proposal.reason, "reason", MAX_REASON, required=True)
    sources = seeding.tidy_sources(proposal.sources)
    is_claimant = area.group is not None and area.group.seed_claimant == act.actor.handle
    is_seed = proposal.mode == "draft" and is_claimant and area.subject.readiness != "ready"
    if proposal.mode == "empty" and (body or sources):
        raise Invalid("An empty context has no `body` and no `sources`; leave them out, or publish them.")
    if (proposal.mode == "publish" or is_seed) and not sources:
        raise Invalid("`sources` is empty; name the threads, pull requests or files that this rests on.")
    if is_seed and (vague := [source for source in sources if not _REFERENCE.fullmatch(source)]):
        raise Invalid(f"`sources` has {quoted(vague[0])}; give each as a URL, as #MESSAGE_ID, or as a path with a /.")
    _require_base(act.db, area, proposal.base_revision)
    stays_a_draft = proposal.mode == "draft" and not is_seed
    if stays_a_draft and _count_pending(act.db, area) >= MAX_PENDING:
        raise Conflict(f"{MAX_PENDING} drafts are pending for {area.channel}; a manager has to approve or discard one.")
    draft_id = act.db.insert(
        "context_revisions",
        channel=area.channel,
        base_revision=proposal.base_revision,
        status="draft",
        author=act.actor.handle,
        created_at=int(act.now),
        reason=reason,
        sources=json.dumps(sources),
        body=body,
    )
    if stays_a_draft:
        text = f"Proposed {notices.revision_link(area, 'a draft', draft_id)} of the context: {reason}"
        notices.announce(act, area, text, draft=draft_id)
    else:
        _publish(act, area, get(act.db, area, draft_id), None if is_seed else act.actor.handle)
    return draft_id


def approve(act: Act, area: Area, draft_id: int, base_revision: int) -> None:
    draft = _pending(act.db, area, draft_id)
    _require_base(act.db, area, base_revision)
    if draft["base_revision"] != base_revision:
        raise Conflict(
            f"Draft {draft_id} was written against revision {draft['base_revision']}, and would undo what came since;"
            f" merge it into revision {base_revision} and publish that, or discard it."
        )
    if not draft["sources"]:
        raise Invalid(f"Draft {draft_id} has no `sources`; publish it with some, or discard it.")
    _publish(act, area, draft, act.actor.handle)


def discard(act: Act, area: Area, draft_id: int) -> None:
    _pending(act.db, area, draft_id)
    act.db.execute("UPDATE context_revisions SET status = 'discarded' WHERE id = ?", (draft_id,))
    notices.announce(
        act, area, f"Discarded {notices.revision_link(area, 'a draft', draft_id)} of the context.", draft=draft_id
    )


def redact(act: Act, area: Area, revision_id: int) -> None:
    """A draft is discarded with it. Other revisions that repeat its words are left as they are."""
    admins.require(act.actor)
    db, revision = act.db, get(act.db, area, revision_id)
    status = "discarded" if revision["status"] == "draft" else revision["status"]
    db.update(
        "context_revisions", "id = ?", (revision_id,), body=REDACTED, reason=REDACTED, sources="[]", status=status
    )
    redactions.record(
        act,
        "context",
        revision_id,
        [revision["body"], revision["reason"], *revision["sources"]],
        author=revision["author"],
    )
    quoting = """SELECT m.id FROM channels AS c CROSS JOIN messages AS m INDEXED BY context_notices
                 ON c.id = channel_id
                 WHERE slug = ? AND notice = 'record' AND instr(body, '/context/') AND instr(body, ?)"""
    for message_id in db.column(quoting, (area.channel, f"({addresses.context_revision(area.path, revision_id)})")):
        redaction.redact(act, message_id)


def _publish(act: Act, area: Area, draft: Revision, approver: str | None) -> None:
    number = draft["base_revision"] + 1
    act.db.execute(
        """UPDATE context_revisions SET status = 'published', revision = ?, approved_by = ?, published_at = ?
           WHERE id = ?""",
        (number, approver, int(act.now), draft["id"]),
    )
    link = notices.revision_link(area, f"revision {number}", draft["id"])
    notices.announce(act, area, f"Published {link} of the context: {draft['reason']}", revision=number)
    if area.group and number == 1:
        seeding.end(act, area, "done", f"The group {notices.link(area)} has its context, so this request is closed.")
        notices.announce(act, area, f"The group {notices.link(area)} is ready for work.", "group_ready")


def _require_base(db: Connection, area: Area, base_revision: int) -> None:
    now = current(db, area)
    if base_revision != now["revision"]:
        whose = f", by {now['author']}," if now["author"] else ""
        raise Conflict(
            f"The context of {area.channel} is at revision {now['revision']}{whose} and not {base_revision};"
            " merge your change into it, and send its number as `base_revision`."
        )


def _pending(db: Connection, area: Area, draft_id: int) -> Revision:
    draft = get(db, area, draft_id)
    if draft["status"] != "draft":
        raise Conflict(f"Draft {draft_id} was {draft['status']} already.")
    return draft


def _count_pending(db: Connection, area: Area) -> int:
    sql = "SELECT count(*) FROM context_revisions WHERE channel = ? AND status = 'draft'"
    return int(db.value(sql, (area.channel,)))


def _one(db: Connection, condition: str, *parameters: object) -> Revision | None:
    sql = (
        f"SELECT {_HEADING}, body, sources, approved_by, published_at FROM context_revisions WHERE {condition} LIMIT 1"
    )
    row: Any = db.record(sql, parameters)
    if row is None:
        return None
    times = {name: iso_or_none(row[name]) for name in ("created_at", "published_at")}
    revision: Revision = row | times | {"sources": json.loads(row["sources"])}
    return revision
