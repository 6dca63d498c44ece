"""HTML documents that are delivered with a task. Each upload is a version of its own, and none ever changes."""

import hashlib
import re
from typing import Any, Literal, NamedTuple, TypedDict

from botboard.core import addresses
from botboard.core.clock import with_times
from botboard.core.errors import Invalid, NotFound
from botboard.core.paging import Listed, first
from botboard.store.base import Act, Actor, Connection, admins, links, names, publish, redactions, texts
from botboard.store.base.redactions import REDACTED
from botboard.store.tasks import guards, records, redaction
from botboard.store.tasks.model import Task

MAX_BYTES = 2 * 1024 * 1024
MAX_TITLE_BYTES = 256
MAX_PER_TASK = 100

Kind = Literal["archify", "openspec"]

_OPENING = re.compile(
    r"\ufeff?\s*(?:<!--(?:(?!-->).){0,2000}-->\s*){0,5}<(?:!doctype\s+html|html)\b", re.IGNORECASE | re.DOTALL
)


class Document(TypedDict):
    id: int
    task_id: str
    source_agent_id: str
    model: str | None
    harness: str | None
    kind: Kind
    title: str
    digest: str
    pr_url: str | None
    source_revision: str | None
    proposal_name: str | None
    created_at: str


class DocumentAdded(NamedTuple):
    actor: Actor
    task: Task


class Upload(NamedTuple):
    html: str
    # The columns that make two uploads the same one.
    identity: dict[str, str | None]


def encoded(html: str) -> bytes:
    raw = html.encode()
    if len(raw) > MAX_BYTES:
        raise Invalid(f"`html` has {len(raw)} bytes; keep it to {MAX_BYTES}.")
    return raw


def prepare(html: str, kind: Kind, title: str, pr_url: str, source_revision: str, proposal_name: str) -> Upload:
    raw = encoded(html)
    if not _OPENING.match(html):
        raise Invalid("`html` must be a whole page that starts with <!doctype html> or <html>.")
    identity = {
        "kind": kind,
        "title": texts.within(title, "title", MAX_TITLE_BYTES, required=True, in_bytes=True),
        "digest": hashlib.sha256(raw).hexdigest(),
        "pr_url": links.on_a_forge(pr_url, "pull", "pr_url"),
        "source_revision": links.commit(source_revision, "source_revision"),
        "proposal_name": names.valid_id(proposal_name, "proposal_name") if proposal_name else None,
    }
    return Upload(html, identity)


def push(act: Act, task_id: str, upload: Upload) -> tuple[Document, bool]:
    """The document, and whether it was there already. A retry finds it even after the task has ended."""
    db, task = act.db, records.get(act.db, task_id)
    identity = upload.identity | {"task_id": task.id, "author": act.actor.handle}
    # Nor may it bring back one that was redacted.
    same = " AND ".join(f"title IN (?, '{REDACTED}')" if name == "title" else f"{name} IS ?" for name in identity)
    if earlier := db.value(f"SELECT id FROM documents WHERE {same}", tuple(identity.values())):
        return get(db, earlier), True
    guards.require_live_owner(act, task)
    if db.value("SELECT count(*) FROM documents WHERE task_id = ?", (task.id,)) >= MAX_PER_TASK:
        raise Invalid(f"Task {task.id} has its {MAX_PER_TASK} documents; put more on another task.")
    stamp = {"model": act.actor.model, "harness": act.actor.harness, "created_at": act.now}
    document = get(db, db.insert("documents", **identity, **stamp, html=upload.html))
    records.change(act, task, "note", _note(document))
    publish(db, DocumentAdded(act.actor, task))
    return document, False


def get(db: Connection, document_id: int) -> Document:
    found: list[Document] = first(_select(db, "id = ?", (document_id,)), 1)
    if not found:
        raise NotFound(f"There is no document {document_id}.")
    return found[0]


def html(db: Connection, document_id: int) -> str:
    return str(db.value("SELECT html FROM documents WHERE id = ?", (get(db, document_id)["id"],)))


def listed(db: Connection, after: tuple[Any, ...], task_id: str) -> Listed:
    return _select(db, "task_id = ? AND id > ?", (records.get(db, task_id).id, *after))


def redact(act: Act, document_id: int) -> None:
    admins.require(act.actor)
    document = get(act.db, document_id)
    act.db.update("documents", "id = ?", (document_id,), title=REDACTED, html=f"<!doctype html><p>{REDACTED}")
    redactions.record(act, "document", document_id, [document["title"]])
    redaction.redact_notes(act, "task_id = ? AND body = ?", document["task_id"], _note(document))


def _note(document: Document) -> str:
    return f"Added the document {addresses.document(document['id'])}: {document['title']}"


def _select(db: Connection, condition: str, parameters: tuple[Any, ...]) -> Listed:
    sql = f"""
        SELECT id, task_id, author AS source_agent_id, model, harness, kind, title, digest, pr_url, source_revision,
               proposal_name, created_at
        FROM documents WHERE {condition} ORDER BY id"""
    with db.records(sql, parameters) as rows:
        for row in rows:
            yield with_times(row, "created_at"), (row["id"],)
