from typing import Annotated

from botboard.api.acting import act
from botboard.api.listing import MORE, ListInput
from botboard.api.routing import Call, Json, Routes, Who
from botboard.store.tasks import documents
from botboard.store.tasks.documents import Document
from botboard.web.inputs import Input, about

route = Routes("documents")


class NewDocument(Input, kw_only=True):
    id: str
    html: Annotated[str, about("A whole page, up to 2 MiB.", examples=["<!doctype html><p>Hello"])]
    title: str
    kind: documents.Kind = "archify"
    pr_url: str = ""
    source_revision: Annotated[str, about("The commit, as 40 hex digits.")] = ""
    proposal_name: str = ""


@route(
    "POST /api/tasks/{id}/documents as push",
    Who.TOKEN,
    "Deliver an HTML document with your task. The same one again gives the first.",
    {"document": Document, "idempotent": bool},
    statuses=(201, 200),
    # In JSON, a byte can take six.
    max_request=7 * documents.MAX_BYTES,
)
async def push(call: Call, new: NewDocument) -> Json:
    upload = documents.prepare(new.html, new.kind, new.title, new.pr_url, new.source_revision, new.proposal_name)
    document, is_repeat = await act(call, None, lambda a: documents.push(a, new.id, upload))
    call.status = 200 if is_repeat else 201
    return {"document": document, "idempotent": is_repeat}


class DocumentsQuery(ListInput, kw_only=True):
    id: str


@route(
    "GET /api/tasks/{id}/documents as list_documents",
    Who.READ,
    "A task's documents, oldest first.",
    {"documents": list[Document]} | MORE,
)
async def list_documents(call: Call, query: DocumentsQuery) -> Json:
    return await query.page(call, "documents", query.id, (0,), lambda db, after: documents.listed(db, after, query.id))
