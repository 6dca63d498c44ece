"""Lists that are paged with an opaque cursor."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Annotated, Any

import orjson

from botboard.api.paging import MaxBytes, byte_cap
from botboard.api.routing import Call, Json
from botboard.core import cursors, paging
from botboard.store.base import Connection
from botboard.web.inputs import Input, about

Source = Callable[[Connection, tuple[Any, ...]], paging.Listed]

MORE: dict[str, object] = {"has_more": bool, "next_cursor": str | None}


class ListInput(Input, kw_only=True):
    limit: Annotated[int, about("At most this many.", ge=1, le=1000)] = 100
    cursor: Annotated[str, about("The `next_cursor` of the page before.", max_length=1000)] = ""
    max_bytes: MaxBytes | None = None

    def reader(
        self, call: Call, name: str, filters: object, start: Sequence[Any], source: Source
    ) -> Callable[[Connection], Json]:
        """A store function that gives the page. `start` is the position before the first item."""
        after = cursors.decode(self.cursor, (name, filters), start)
        max_bytes = byte_cap(call, self.max_bytes) or call.board.settings.max_response_bytes

        def read(db: Connection) -> Json:
            with closing(source(db, after)) as listed:
                page = paging.take(listed, self.limit, max_bytes, lambda entry: orjson.dumps(entry[0]))
            cursor = cursors.encode((name, filters), page.items[-1][1]) if page.has_more else None
            return {name: [item for item, _ in page.items], "has_more": page.has_more, "next_cursor": cursor}

        return read

    async def page(self, call: Call, name: str, filters: object, start: Sequence[Any], source: Source) -> Json:
        return await call.board.db.read(self.reader(call, name, filters, start, source))
