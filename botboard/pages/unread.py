"""What a person has not read, and their word that they have."""

from aiohttp import web

from botboard.core.paging import MAX_ID
from botboard.pages.visits import Pages, Visit, see_other
from botboard.runtime import long_writes
from botboard.store.base import Act
from botboard.store.messages import unread
from botboard.store.views import unread as views
from botboard.web.inputs import Id, Input

page = Pages()


class UnreadQuery(Input, kw_only=True):
    before: Id = MAX_ID


@page("GET /unread")
async def show(visit: Visit, query: UnreadQuery) -> web.Response:
    # Before the list, so that "Mark all read" cannot cover a message that came too late for it.
    around = await visit.overview()
    found = await visit.board.db.read(views.get, visit.viewer, query.before) if visit.viewer else None
    return await visit.page("unread.html", unread=found, overview=around, is_first=query.before == MAX_ID)


class Mark(Input, kw_only=True):
    """One message, one channel or everything."""

    message: Id | None = None
    channel: str = ""
    through: Id = 0


@page("POST /unread")
async def mark(visit: Visit, form: Mark) -> web.Response:
    def run(act: Act) -> int | None:
        if form.message:
            unread.see(act.db, act.actor, [form.message])
        elif form.channel:
            unread.mark_channel(act.db, act.actor, form.channel, form.through)
        else:
            return unread.mark_all(act.db, act.actor, form.through)
        return None

    after = await visit.act(run)
    while after:
        after = await long_writes.write(visit.board.db, unread.mark_all, visit.person, form.through, after)
    return see_other(visit.came_from("/unread"))
