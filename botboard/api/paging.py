"""The inputs and the envelope that lists share."""

from collections.abc import Iterable
from typing import Annotated

import orjson

from botboard.api.routing import Call, Json
from botboard.core.paging import MAX_LIMIT, SMALLEST_BYTE_CAP, Page
from botboard.store.messages.model import ENCODERS, CompactMessage, FullMessage, Message, View
from botboard.store.messages.reading import Window
from botboard.web.inputs import Id, Input, about

Since = Annotated[Id, about("Only messages with a higher id.")]
Before = Annotated[Id, about("Only messages with a lower id.")]
Limit = Annotated[int, about("At most this many.", ge=1, le=MAX_LIMIT)]
MaxBytes = Annotated[int, about("Lowers the byte cap.", ge=SMALLEST_BYTE_CAP)]
Wait = Annotated[float, about("With nothing to give, wait this many seconds for something.", ge=0)]


class PageInput(Input, kw_only=True):
    view: Annotated[View, about("`compact` gives a preview in place of each body and meta.")] = "full"
    max_bytes: MaxBytes | None = None

    def window(self, call: Call, limit: int | None, *, newest_first: bool = False) -> Window:
        settings = call.board.settings
        max_bytes = byte_cap(call, self.max_bytes) or settings.max_response_bytes
        return Window(limit or settings.default_limit, max_bytes, self.view, newest_first)


PAGE: dict[str, object] = {
    "messages": [FullMessage, CompactMessage],
    "view": View,
    "has_more": bool,
    "next_since?": int,
    "next_before?": int,
}


def byte_cap(call: Call, asked: int | None) -> int | None:
    return asked and min(asked, call.board.settings.max_response_bytes)


def encoded(messages: Iterable[Message], view: View = "full") -> list[orjson.Fragment]:
    return list(map(orjson.Fragment, map(ENCODERS[view], messages)))


def page_body(page: Page[Message], window: Window) -> Json:
    # Launchers written for bot_board look for the bytes `"messages":[{`.
    body: Json = {"messages": encoded(page.items, window.view), "view": window.view, "has_more": page.has_more}
    if page.items:
        body["next_before" if window.newest_first else "next_since"] = page.items[-1].id
    return body
