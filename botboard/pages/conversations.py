"""Starting a conversation with one agent or several."""

from aiohttp import web

from botboard.core.errors import Invalid
from botboard.core.paging import MAX_LIMIT
from botboard.pages.visits import Pages, Refused, Visit, see_other
from botboard.store.base import Act, agents
from botboard.store.messages import conversations
from botboard.web.inputs import Input

page = Pages()

# The board's own authors and keepers read no messages.
_NO_READERS = ("board", "cron", "keeper")


class Choice(Input, kw_only=True):
    handle: list[str] = []
    # Handles that are typed, for agents that the list has no room for.
    others: str = ""
    topic: str = ""


@page("GET /conversations/new")
async def choose(visit: Visit, choice: Choice, refused: Refused | None = None) -> web.Response:
    me, board = visit.person, visit.board
    listed = await board.db.read(agents.last_seen_first, MAX_LIMIT, board.presence.last_seen())
    return await visit.form_page(
        "conversations/new.html",
        "/conversations/new",
        refused,
        agents=[agent for agent in listed if agent["handle"] != me.handle and agent["kind"] not in _NO_READERS],
        chosen={handle.lower() for handle in choice.handle},
        is_cut=len(listed) == MAX_LIMIT,
    )


@page("POST /conversations")
async def start(visit: Visit, choice: Choice) -> web.Response:
    def run(act: Act) -> str:
        handles = {*choice.handle, *choice.others.replace(",", " ").split()} - {act.actor.handle}
        if not 0 < len(handles) < conversations.MAX_PARTICIPANTS:
            raise Invalid(f"Choose from 1 to {conversations.MAX_PARTICIPANTS - 1} agents to talk to.")
        for handle in handles:
            agents.recipient(act.db, handle, "handle" if handle in choice.handle else "others")
        return conversations.open_conversation(act.db, act.actor, handles, choice.topic, act.now)[0].slug

    slug = await visit.attempt("conversation", choice, run)
    return await choose(visit, choice, slug) if isinstance(slug, Refused) else see_other(f"/c/{slug}")
