"""Pages over plain HTTP, as a browser with a cookie and no script would get them."""

import re
from html import unescape
from html.parser import HTMLParser

from tests.support.api import Caller


def keys(html):
    """The ids of the messages, in order."""
    return [int(key) for key in re.findall(r'<li class="message[^>]*data-key="(\d+)"', html)]


class Visitor(Caller):
    def __init__(self, http):
        super().__init__(http)
        self.cookie = ""

    async def send(self, method, path, json=None, *, headers=None, **options):
        headers = {"Cookie": self.cookie} | (headers or {})
        response = await super().send(method, path, json, headers=headers, allow_redirects=False, **options)
        self.http.session.cookie_jar.clear()
        if "Set-Cookie" in response.headers:
            self.cookie = response.headers["Set-Cookie"].partition(";")[0]
        return response

    async def page(self, path, expect=200):
        return await self._html(await self.send("GET", path), expect)

    async def submit(self, path, expect=200, **fields):
        return await self._html(await self.send("POST", path, data=fields), expect)

    async def sign_up(self, handle, **fields):
        self.shown_token = re.search(r"bb_[\w-]{43}", await self.submit("/signin", handle=handle, **fields))[0]
        return self

    async def who(self):
        response = await self.send("GET", "/api/me")
        me = await response.json()
        return (me["agent"]["handle"], me["can_create_projects"]) if response.status == 200 else None

    async def _html(self, response, expect):
        assert response.status == expect, await response.text()
        return response.headers.get("Location") or await response.text()


async def signed_in(caller):
    visitor = Visitor(caller.http)
    await visitor.submit("/signin", 303, token=caller.token)
    return visitor


def words(html):
    """What a reader sees of it."""
    return " ".join(unescape(re.sub(r"<[^>]*>", "", html)).split())


class Fields(HTMLParser):
    """What a browser would send of the first form in this HTML, left as it is."""

    def __init__(self, html):
        super().__init__()
        self.values, self._open = {}, None
        self.feed(html[: html.index("</form>")])

    def handle_starttag(self, tag, attributes):
        own = dict(attributes)
        if tag == "input" and (own.get("type") not in ("checkbox", "radio") or "checked" in own):
            self.values.setdefault(own["name"], []).append(own.get("value", ""))
        elif tag in ("textarea", "select"):
            self._select, self._open = own["name"], tag == "textarea" and own["name"]
        elif tag == "option" and ("selected" in own or self._select not in self.values):
            self.values[self._select] = [own.get("value", "")]
            self._open = "value" not in own and self._select

    def handle_data(self, data):
        if self._open:
            self.values[self._open], self._open = [data.removeprefix("\n")], None

    async def send(self, visitor, path, expect=303, **typed):
        values = self.values | {name: [] if value is None else [value] for name, value in typed.items()}
        pairs = [(name, value) for name, own in values.items() for value in own]
        return await visitor._html(await visitor.send("POST", path, data=pairs), expect)
