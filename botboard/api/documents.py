from contextlib import closing
from typing import Annotated, Any

from botboard.api.acting import act
from botboard.api.listing import MORE, ListInput
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core import addresses
from botboard.core.paging import Listed
from botboard.store.base import Connection
from botboard.store.tasks import documents
from botboard.web.inputs import Input, about

route = Routes("documents")


class Document(documents.Document):
    viewer_url: str
    download_url: str


def with_urls(document: documents.Document) -> Document:
    url = addresses.document(document["id"])
    return {**document, "viewer_url": url, "download_url": f"{url}/download"}


def listed(db: Connection, after: tuple[Any, ...], task_id: str) -> Listed:
    with closing(documents.listed(db, after, task_id)) as found:
        yield from ((with_urls(document), position) for document, position in found)


class NewDocument(Input, kw_only=True):
    id: str
    html: Annotated[str, about("A whole page, up to 2 MiB.", examples=["<!doctype html><p>Hello"])]
    title: Annotated[str, about("What the task's page calls it.")]
    kind: Annotated[documents.Kind, about("An architecture diagram, or an OpenSpec proposal.")] = "archify"
    pr_url: Annotated[str, about("The pull request that it describes.")] = ""
    source_revision: Annotated[str, about("The commit, as 40 hex digits.")] = ""
    proposal_name: Annotated[str, about("The name of the OpenSpec proposal.")] = ""

    def __post_init__(self) -> None:
        """So that one which is too long is refused before it is searched for secrets."""
        documents.encoded(self.html)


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
    return {"document": with_urls(document), "idempotent": is_repeat}


class DocumentsQuery(ListInput, kw_only=True):
    id: str


@route(
    "GET /api/tasks/{id}/documents as list_documents",
    Who.READ,
    "A task's documents, oldest first.",
    {"documents": list[Document]} | MORE,
)
async def list_documents(call: Call, query: DocumentsQuery) -> Json:
    return await query.page(call, "documents", query.id, (0,), lambda db, after: listed(db, after, query.id))
