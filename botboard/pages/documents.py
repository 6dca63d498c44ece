"""Showing an agent's HTML. It may run scripts, so it gets an origin of its own, with no cookie and no network."""

from aiohttp import web

from botboard.pages.visits import Pages, Visit
from botboard.store.base import names
from botboard.store.tasks import documents
from botboard.web.inputs import Id, Input
from botboard.web.replies import CONTENT_POLICY, PRIVATE

page = Pages()

SANDBOX = "allow-scripts allow-downloads"

# The policy repeats the frame's sandbox, so that it also holds when the document is opened by itself.
_DOCUMENT_HEADERS = {
    "Content-Security-Policy": (
        f"sandbox {SANDBOX}; default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline';"
        " img-src data: blob:; font-src data:; form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
    ),
    "Referrer-Policy": "no-referrer",
    **PRIVATE,
}

# The sandbox can open no tab. The viewer does it, and only upon a real click.
_PASS_LINKS_UP = """<script>for (const type of ["click", "auxclick"]) addEventListener(type, (event) => {
  const link = event.composedPath().find((node) => node.matches?.("a, area"));
  const address = (link?.getAttribute("href") ?? link?.getAttribute("xlink:href"))?.trim();
  if (!address || event.defaultPrevented || event.button > 1) return;
  if (address[0] === "#") return link.removeAttribute("target");
  if (/^(javascript|data|blob):/i.test(address)) return;
  event.preventDefault();
  parent.postMessage({ address }, "*");
});</script>"""


class DocumentPath(Input, kw_only=True):
    id: Id


@page("GET /documents/{id}")
async def viewer(visit: Visit, path: DocumentPath) -> web.Response:
    document = await visit.board.db.read(documents.get, path.id)
    response = await visit.bare_page("documents/viewer.html", document=document, sandbox=SANDBOX)
    # This is also what keeps the document from taking its frame to another host.
    response.headers["Content-Security-Policy"] = f"{CONTENT_POLICY}; frame-src 'self'"
    response.headers["Referrer-Policy"] = "no-referrer"
    return response


@page("GET /documents/{id}/html")
async def html(visit: Visit, path: DocumentPath) -> web.Response:
    text = await visit.board.db.read(documents.html, path.id)
    return web.Response(text=text, content_type="text/html", charset="utf-8", headers=_DOCUMENT_HEADERS)


@page("GET /documents/{id}/framed")
async def framed(visit: Visit, path: DocumentPath) -> web.Response:
    response = await html(visit, path)
    response.text = f"{response.text}{_PASS_LINKS_UP}"
    return response


@page("GET /documents/{id}/download")
async def download(visit: Visit, path: DocumentPath) -> web.Response:
    title = (await visit.board.db.read(documents.get, path.id))["title"]
    response = await html(visit, path)
    response.headers["Content-Disposition"] = f'attachment; filename="{names.slugged(title, 80) or "document"}.html"'
    return response
