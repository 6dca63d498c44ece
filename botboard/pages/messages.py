"""Who has had a message."""

from aiohttp import web

from botboard.core.paging import MAX_LIMIT
from botboard.pages.visits import Pages, Visit
from botboard.store.messages import inbox, reading
from botboard.web.inputs import Id, Input

page = Pages()


class MessagePath(Input, kw_only=True):
    id: Id


@page("GET /t/{id}/recipients")
async def recipients(visit: Visit, path: MessagePath) -> web.Response:
    message = await visit.board.db.read(reading.get, path.id)
    found = await visit.board.db.read(inbox.of_message, message.id, MAX_LIMIT + 1)
    return await visit.page("messages/recipients.html", item=message, found=found, most=MAX_LIMIT)
