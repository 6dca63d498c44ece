"""A form as a tab holds it: its fields as the page filled them in, until they are typed over."""

from html.parser import HTMLParser


class _Forms(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found, self._values, self._within = [], {}, None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        own = dict(attrs)
        if tag == "form":
            self._values = {}
            self.found += [(own["action"], self._values)] if own.get("method") == "post" else []
        elif tag in ("select", "textarea"):
            self._within = tag, own.get("name")
        elif tag == "option" and self._within and ("selected" in own or self._within[1] not in self._values):
            self._values[self._within[1]] = [own["value"]]
        elif tag == "input" and "name" in own and (own.get("type") != "checkbox" or "checked" in own):
            self._values.setdefault(own["name"], []).append(own.get("value", ""))

    def handle_data(self, data):
        if self._within and self._within[0] == "textarea":
            self._values[self._within[1]] = [data.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._within = None


class Form:
    def __init__(self, caller, action, having, html):
        self.caller, self.action, self.having = caller, action, having
        self.values = self._read(html)

    @classmethod
    async def on(cls, caller, path, action=None, having=None):
        """`having` names a field, where several forms have one action."""
        return cls(caller, action or path, having, await caller.text(path))

    async def save(self, expect=303, **typed):
        """Gives where it leads. After a refusal it takes over the page's `was`, as the script does."""
        self.values |= {name: own if isinstance(own, list) else [str(own)] for name, own in typed.items()}
        pairs = [(name, value) for name, values in self.values.items() for value in values]
        response = await self.caller.send("POST", self.action, data=pairs or b"", allow_redirects=False)
        page = await response.text()
        assert response.status == expect, page
        if expect != 303 and "was" in self.values:
            self.values["was"] = self._read(page)["was"]
        return response.headers.get("Location") or page

    def _read(self, html):
        forms = (values for action, values in _Forms(html).found if action == self.action)
        return next(values for values in forms if self.having in (None, *values))
