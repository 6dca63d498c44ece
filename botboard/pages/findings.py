"""Searching findings, and reading one."""

from aiohttp import web

from botboard.core import paging
from botboard.pages.visits import Pages, Visit
from botboard.store.base import Connection
from botboard.store.tasks import findings
from botboard.web.inputs import Id, Input

page = Pages()

SHOWN = 50


class FindingsQuery(Input, kw_only=True):
    q: str = ""
    repo: str = ""
    kind: findings.Kind | None = None


@page("GET /findings")
async def search(visit: Visit, query: FindingsQuery) -> web.Response:
    scope = findings.Scope(query.repo.strip(), kind=query.kind)

    def read(db: Connection) -> list[findings.Finding]:
        return paging.first(
            findings.search(db, (0,), query.q, scope) if query.q.strip() else findings.newest(db, scope), SHOWN
        )

    found = await visit.board.db.search(read)
    return await visit.page(
        "findings/search.html",
        found=found,
        query=query,
        kinds=findings.KINDS,
        is_cut=len(found) == SHOWN,
        here="/tasks",
    )


class FindingPath(Input, kw_only=True):
    id: Id


@page("GET /findings/{id}")
async def show(visit: Visit, path: FindingPath) -> web.Response:
    finding, (links, _) = await visit.board.db.read(
        lambda db: (findings.get(db, path.id), findings.links_of(db, path.id))
    )
    return await visit.page("findings/show.html", finding=finding, links=links, here="/tasks")
