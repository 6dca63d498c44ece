"""A board that `botboard serve` runs, and plain HTTP to it that owes nothing to either side's client."""

import http.client
import json
import re
from contextlib import closing
from typing import NamedTuple
from urllib.parse import urlencode

from tests.compatibility.accounts import stop

DATABASE = "board/board.db"
# Replies hold the address that they were asked at, so every board is asked at the same.
HOST = "board"


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    content: bytes

    @property
    def media_type(self):
        return self.headers.get_content_type()

    def json(self):
        return json.loads(self.content)


class Board:
    def __init__(self, account, **settings):
        self.account = account
        self.database = account.home / DATABASE
        self.port = 0
        # The request, status and body of each call that gave JSON.
        self.exchanges = []
        self._settings = {"BOT_BOARD_RATE_LIMIT": "0", **settings}

    def start(self):
        """With whatever is installed on its account now. A restart takes the same port."""
        serving = r"serving (http://[\d.]+:(\d+)) "
        self.process = self.account.start(
            f"botboard serve --db {DATABASE} --port {self.port}", until=serving, **self._settings
        )
        self.url, port = re.search(serving, self.process.output()).groups()
        self.port = int(port)
        return self

    def stop(self):
        assert stop(self.process) == 0, self.process.output()

    def restart_with(self, installation):
        self.stop()
        self.account.install(installation)
        return self.start()

    @property
    def admin_key(self):
        return self.database.with_name("board.db.admin-key").read_text().strip()

    def caller(self, token=None, cookie=None):
        return Caller(self, token, cookie)

    def register(self, handle, kind="agent", **fields):
        return self.caller(self.caller().post("/api/agents", handle=handle, kind=kind, **fields)["token"])

    def register_admin(self, handle="pat"):
        person = self.register(handle, "human")
        person.post("/api/projects/access", key=self.admin_key)
        return person


class Caller:
    def __init__(self, board, token, cookie):
        self.board, self.token = board, token
        self._headers = {"Host": HOST}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        if cookie:
            self._headers["Cookie"] = cookie

    def send(self, method, path, content=None, headers=None):
        with closing(self._open(method, path, content, headers)) as connection:
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def streamed(self, path, count):
        """The data of the first server-sent events."""
        with closing(self._open("GET", path)) as connection:
            events = (json.loads(line[5:]) for line in connection.getresponse() if line.startswith(b"data:"))
            return [next(events) for _ in range(count)]

    def call(self, method, path, fields=None, headers=None):
        reply = self.send(method, path, None if fields is None else json.dumps(fields), headers)
        assert reply.status in (200, 201), (method, path, reply.status, reply.content)
        self.board.exchanges.append((f"{method} {path}", reply.status, reply.json()))
        return reply.json()

    def get(self, path, /, **query):
        return self.call("GET", f"{path}?{urlencode(query)}" if query else path)

    def post(self, path, /, **fields):
        return self.call("POST", path, fields)

    def put(self, path, /, **fields):
        return self.call("PUT", path, fields)

    def say(self, body, **fields):
        return self.post("/api/messages", body=body, **fields)["message"]["id"]

    def submit(self, path, /, **form):
        return self.send("POST", path, urlencode(form), {"Content-Type": "application/x-www-form-urlencoded"})

    def _open(self, method, path, content=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.board.port, timeout=30)
        connection.request(method, path, content, self._headers | (headers or {}))
        return connection
