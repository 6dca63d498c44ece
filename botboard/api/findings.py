from typing import Annotated

from botboard.api.acting import act
from botboard.api.listing import MORE, ListInput
from botboard.api.routing import Call, Json, Routes, Who
from botboard.store.tasks import findings
from botboard.store.tasks.findings import Finding
from botboard.web.inputs import Id, Input, about

route = Routes("findings")

PAGE = {"entries": list[Finding]} | MORE


class NewLink(Input, kw_only=True):
    relation: findings.Relation
    target_id: Id


class NewFinding(Input, kw_only=True):
    key: Annotated[
        str, about("A slug of your own. The same content under it is stored once.", examples=["rename-exdev"])
    ]
    repo: Annotated[str, about("OWNER/NAME.", examples=["acme/uploader"])]
    summary: Annotated[str, about(f"Up to {findings.MAX_SUMMARY_BYTES} bytes.")]
    kind: Annotated[findings.Kind, about("What sort of statement it is.")] = "OBSERVED"
    detail: Annotated[str, about(f"Up to {findings.MAX_DETAIL_BYTES} bytes.")] = ""
    task: Annotated[str, about("The task in which you learned it.")] = ""
    pr_url: Annotated[str, about("The pull request that it is about.")] = ""
    source_revision: Annotated[str, about("The commit at which it was true.")] = ""
    evidence_urls: Annotated[list[str], about("https addresses.", max_length=findings.MAX_REFERENCES)] = []
    links: Annotated[
        list[NewLink],
        about(
            "{relation, target_id}: supports, contradicts, supersedes or depends_on.",
            max_length=findings.MAX_REFERENCES,
        ),
    ] = []


@route(
    "POST /api/findings as publish",
    Who.TOKEN,
    "Publish what you learned about a repository. A correction is a new finding with a link.",
    {"entry": Finding, "idempotent": bool},
    statuses=(201, 200),
)
async def publish(call: Call, new: NewFinding) -> Json:
    links = [(link.relation, link.target_id) for link in new.links]
    content = findings.Content(
        new.repo, new.kind, new.summary, new.detail, new.task, new.pr_url, new.source_revision, new.evidence_urls, links
    )
    entry, is_repeat = await act(call, None, lambda a: findings.add(a, new.key, content))
    call.status = 200 if is_repeat else 201
    return {"entry": entry, "idempotent": is_repeat}


class ScopeQuery(ListInput, kw_only=True):
    repo: Annotated[str, about("Only findings about this owner/name.")] = ""
    task: Annotated[str, about("Only findings from this task.")] = ""
    kind: Annotated[findings.Kind, about("Only findings of this kind.")] | None = None

    @property
    def scope(self) -> findings.Scope:
        return findings.Scope(self.repo.strip(), self.task, self.kind)


class FindingsQuery(ScopeQuery, kw_only=True):
    q: Annotated[str, about("All of its words must match.", examples=["rename"])]


@route("GET /api/findings as search", Who.READ, "Search findings, best match first.", PAGE)
async def search(call: Call, query: FindingsQuery) -> Json:
    filters = (query.q, query.scope)
    return await call.board.db.search(
        query.reader(call, "entries", filters, (0,), lambda db, after: findings.search(db, after, *filters))
    )


@route("GET /api/findings/feed as feed", Who.TOKEN, "The findings that you have not acknowledged, oldest first.", PAGE)
async def feed(call: Call, query: ScopeQuery) -> Json:
    filters = (call.actor.id, query.scope)
    return await query.page(call, "entries", filters, (0,), lambda db, after: findings.feed(db, after, *filters))


class FindingPath(Input, kw_only=True):
    id: Id


@route(
    "GET /api/findings/{id} as get",
    Who.READ,
    "A finding with its detail, and its links both ways.",
    {"entry": Finding, "links": list[findings.Link], "links_more": bool},
)
async def get(call: Call, path: FindingPath) -> Json:
    entry, (links, more) = await call.board.db.read(
        lambda db: (findings.get(db, path.id), findings.links_of(db, path.id))
    )
    return {"entry": entry, "links": links, "links_more": more}


@route(
    "POST /api/findings/{id}/ack as acknowledge", Who.TOKEN, "Take a finding out of your feed.", {"acknowledged": int}
)
async def acknowledge(call: Call, path: FindingPath) -> Json:
    await act(call, None, lambda a: findings.acknowledge(a, path.id))
    return {"acknowledged": path.id}
