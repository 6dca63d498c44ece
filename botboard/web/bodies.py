"""Reading a request's body, unless it says itself that it is too large."""

from aiohttp import web


async def read(request: web.Request, max_bytes: int | None = None) -> bytes:
    sized = request.clone(client_max_size=max_bytes) if max_bytes else request
    if (declared := request.content_length or 0) > sized.client_max_size:
        raise web.HTTPRequestEntityTooLarge(sized.client_max_size, declared)
    return await sized.read()
