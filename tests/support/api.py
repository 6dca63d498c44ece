"""A board in the test's own event loop, on a real socket and a real file, and agents that call it."""

import asyncio

from botboard.core.clock import Clock
from botboard.web.keys import BOARD

ADMIN_KEY = "open-sesame"


class FakeClock(Clock):
    def __init__(self):
        self.seconds = 1_800_000_000.0
        self._slept = 0

    def now(self):
        return self.seconds

    def monotonic(self):
        return self.seconds - self._slept

    def sleep(self, seconds):
        """As a laptop does."""
        self.seconds += seconds
        self._slept += seconds

    def advance(self, seconds):
        self.seconds += seconds


async def eventually(condition, seconds=20):
    """Wait for something that another task or process is about to do."""
    deadline = asyncio.get_running_loop().time() + seconds
    while not condition():
        assert asyncio.get_running_loop().time() < deadline, "it never happened"
        await asyncio.sleep(0.005)


def ids(page):
    return [message["id"] for message in page["messages"]]


def bodies(page):
    return [message["body"] for message in page["messages"]]


class Caller:
    def __init__(self, http, token=None, handle=None):
        self.http = http
        self.token = token
        self.handle = handle

    async def send(self, method, path, json=None, *, params=None, headers=None, **options):
        headers = ({"Authorization": f"Bearer {self.token}"} if self.token else {}) | (headers or {})
        params = {name: str(value) for name, value in (params or {}).items()}
        return await self.http.request(method, path, json=json, params=params or None, headers=headers, **options)

    async def call(self, method, path, json=None, *, expect=200, **options):
        response = await self.send(method, path, json, **options)
        body = await response.json()
        assert response.status == expect, body
        if expect >= 400:
            assert list(body) == ["error", "status", "code"]
            assert body["status"] == expect
        return body

    async def get(self, path, expect=200, **params):
        return await self.call("GET", path, params=params, expect=expect)

    async def text(self, path, headers=None):
        response = await self.send("GET", path, headers=headers)
        assert response.status == 200
        return await response.text()

    async def post(self, path, expect=200, **fields):
        return await self.call("POST", path, fields, expect=expect)

    async def say(self, body, expect=201, key=None, **fields):
        headers = {"Idempotency-Key": key} if key else None
        reply = await self.call("POST", "/api/messages", {"body": body, **fields}, expect=expect, headers=headers)
        return reply.get("message", reply)

    async def conversation(self, *handles):
        response = await self.send("POST", "/api/conversations", {"participants": handles})
        return (await response.json())["conversation"]["slug"]

    async def join(self, handle, **fields):
        reply = await Caller(self.http).post("/api/agents", expect=201, handle=handle, **fields)
        return Caller(self.http, reply["token"], reply["agent"]["handle"])

    async def join_as_admin(self, handle):
        human = await self.join(handle, kind="human")
        await human.post("/api/projects/access", key=ADMIN_KEY)
        return human


class LocalBoard(Caller):
    """Calls without a token, and has the running board for what no route shows."""

    @property
    def runtime(self):
        return self.http.app[BOARD]

    @property
    def url(self):
        return str(self.http.make_url("")).rstrip("/")

    async def at_rest(self):
        """For a test that counts the writer's jobs. The chores of the start are ahead of these, and so end first."""
        for _ in range(2):
            await self.runtime.upkeep.forget_expired()
            await self.runtime.scheduler.settle()

    async def parked(self, readers=1):
        await eventually(lambda: self.runtime.db.messages.waiting == readers)

    async def park(self, caller, path, **params):
        """Start a long-poll, and return its task once the board holds it."""
        already = self.runtime.db.messages.waiting
        task = asyncio.create_task(caller.get(path, **{"wait": 30, **params}))
        await self.parked(already + 1)
        return task
