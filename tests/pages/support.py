"""Pages over plain HTTP, as a browser with a cookie and no script would get them."""

import re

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
