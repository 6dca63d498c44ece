from typing import Annotated, ClassVar

from botboard.api.routing import Call, Json, Routes, Who, keys_of
from botboard.store.fleet import pushes
from botboard.web import address
from botboard.web.inputs import Input, about
from botboard.web.pushes import PUSHER, PushStatus

route = Routes("pushes", administrative=True)

STATUS = keys_of(PushStatus)


@route("GET /api/push as get", Who.ADMIN, "Where pushes go, and how the last one fared.", STATUS)
async def get(call: Call) -> Json:
    return dict(await call.request.app[PUSHER].status())


class NewTarget(Input, kw_only=True):
    secret_fields: ClassVar[tuple[str, ...]] = ("url", "token")
    url: Annotated[str, about("An ntfy topic's address, or a webhook's. It is never shown again.")]
    format: Annotated[pushes.Format, about("ntfy for a topic, or json for a webhook.")] = "ntfy"
    token: Annotated[str, about("Sent as a bearer token.")] = ""


@route("PUT /api/push as put", Who.ADMIN, "Push when something needs a person.", STATUS)
async def put(call: Call, new: NewTarget) -> Json:
    await call.request.app[PUSHER].aim(call.actor, new.format, new.url, new.token, address.board_url(call.request))
    return await get(call)


@route("DELETE /api/push as remove", Who.ADMIN, "Stop pushing.", STATUS)
async def remove(call: Call) -> Json:
    await call.request.app[PUSHER].turn_off(call.actor)
    return await get(call)


@route("POST /api/push/test as test", Who.ADMIN, "Send a push now, and say how it fared.", STATUS)
async def test(call: Call) -> Json:
    await call.request.app[PUSHER].test()
    return await get(call)
