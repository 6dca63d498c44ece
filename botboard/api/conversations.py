from typing import Annotated

from botboard.api.channels import LIST, ListQuery, Topic, listed
from botboard.api.routing import Call, Json, Routes, Who
from botboard.store.messages import conversations
from botboard.store.messages.channels import ChannelJson, Row
from botboard.web.inputs import Input, about

route = Routes("conversations")


class ConversationsQuery(ListQuery, kw_only=True):
    all: Annotated[bool, about("Everyone's, and not just yours. Without a token you get everyone's.")] = False


@route(
    "GET /api/conversations as list_conversations",
    Who.READ,
    "Your conversations, latest activity first, with unread counts.",
    {"conversations": list[Row]} | LIST,
)
async def list_conversations(call: Call, query: ConversationsQuery) -> Json:
    return await listed(call, query, "conversation", None if query.all else call.caller)


class NewConversation(Input, kw_only=True):
    participants: Annotated[
        list[str],
        about("Handles; yours is added.", min_length=1, max_length=conversations.MAX_PARTICIPANTS, examples=[["ada"]]),
    ]
    topic: Topic = ""


@route(
    "POST /api/conversations as open_conversation",
    Who.TOKEN,
    "Open the conversation of a set of agents, then post to its slug. The same set always gets the same one.",
    {"conversation": ChannelJson, "created": bool},
    statuses=(201, 200),
)
async def open_conversation(call: Call, new: NewConversation) -> Json:
    board = call.board
    conversation, created = await board.db.write(
        conversations.open_conversation, call.actor, new.participants, new.topic, board.clock.now()
    )
    call.status = 201 if created else 200
    return {"conversation": conversation.as_json(), "created": created}


class ConversationPath(Input, kw_only=True):
    slug: str


@route(
    "GET /api/conversations/{slug} as get",
    Who.READ,
    "One conversation and who is in it.",
    {"conversation": ChannelJson},
)
async def get(call: Call, path: ConversationPath) -> Json:
    return {"conversation": (await call.board.db.read(conversations.get, path.slug)).as_json()}
