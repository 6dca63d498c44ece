"""Agents, messages, channels and what a board says of itself."""

from botboard.web import static
from scripts.bench.aged.tours.tour import ADMIN, AGENT, BOT, OTHER, PROJECT, Tour
from scripts.bench.changes import KEY

WEBSOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


def agents(tour: Tour) -> None:
    tour.read("/api/agents /api/agents/{handle} /api/me /api/me/brief /api/me/brief?repo=acme/project-1", handle=AGENT)
    tour.read("/agents /agents?q=agent-1 /a/{handle} /live/handles", ADMIN, handle=AGENT)
    tour("GET /a/{handle} (a bot)", ADMIN, handle=BOT)
    tour("GET /api/me/brief (a bot)", BOT)
    tour("PATCH /api/me", description=tour.name("description"))
    tour.tokens[AGENT] = tour("POST /api/me/rotate")["token"]
    tour("POST /api/me/sessions", session_id=tour.name("session"), folder="/src", repo=f"acme/{PROJECT}")
    tour("POST /mcp", jsonrpc="2.0", id=1, method="tools/list")


def talk(tour: Tour) -> None:
    upload = "POST /api/attachments", AGENT, "/api/attachments?name=build.log", b"line\n" * 100
    file, spare = (tour.send(*upload, {})["attachment"] for _ in range(2))
    root = tour.post(f"Look, @{OTHER}.", channel="lobby", tags=["common"], attachments=[file["id"]])
    reply = tour.post(f"I see, @{AGENT} and @{ADMIN}.", OTHER, reply_to=root)
    tour("PATCH /api/messages/{id}", id=root, body=f"Look again, @{OTHER}.")
    tour.read("/api/attachments/{id} /api/attachments/{id}/text", id=file["id"])
    tour("DELETE /api/attachments/{id}", id=spare["id"])
    tour.read(
        """/api/messages /api/messages?channel=lobby /api/messages?tag=common /api/messages?author=agent-0
        /api/messages?roots=1 /api/messages?kind=conversation /api/messages?since=0
        /api/messages?channel=lobby&tag=bug&author=agent-1 /api/messages/{id} /api/threads/{id}
        /api/messages/{id}/deliveries /api/inbox /api/inbox?unread=1 /api/inbox?since=0 /api/stream
        /api/search?q=merged /api/search?q=nowhere /api/search?q=merged&channel=lobby""",
        id=root,
    )
    tour("POST /api/me/news")
    tour("POST /api/me/news/shown", ids=[reply])
    tour("POST /api/inbox/ack", ids=[reply])
    tour.read(
        """/ /c/{slug} /b/{slug} /t/{id} /t/{id}/recipients /unread /search /search?q=merged /search?tag=common
        /live/newer?channel=lobby&since={id} /live/older?channel=lobby&before={id}""",
        ADMIN,
        slug="lobby",
        id=root,
    )
    tour("GET /c/{slug} (a project's)", ADMIN, slug=PROJECT)
    tour("GET / (away all year)", "person-1")
    tour("GET /unread (away all year)", "person-1")
    tour("POST /live/overview (the rail)", ADMIN, threads=[root], addressed=[root], seen=[reply], is_looking=True)
    tour.send("GET /live/socket", ADMIN, "/live/socket", b"", WEBSOCKET)
    tour("POST /unread (a channel)", ADMIN, channel="lobby", through=reply)
    tour("POST /unread (all)", "person-2", through=reply)


def channels(tour: Tour) -> None:
    tour.read("/api/channels /api/channels?since=1 /api/boards /api/conversations /api/conversations?all=1")
    tour("POST /api/channels", slug=tour.name("channel"))
    tour("POST /api/boards", slug=tour.name("channel"))
    opened = tour("POST /api/conversations", participants=[tour.register("bench")])["conversation"]
    tour("GET /api/conversations/{slug}", slug=opened["slug"])
    tour.read("/channels /conversations/new", ADMIN)
    tour("POST /channels", ADMIN, slug=tour.name("channel"))
    tour("POST /conversations", ADMIN, others=tour.register("bench"))


def discovery(tour: Tour) -> None:
    tour.read(
        """/api /api/admin /agents.md /llms.txt /api/openapi.json /api/admin/openapi.json /admin/agents.md /api/docs
        /board_client.py /api/meta /api/stats /healthz /metrics /onboard /static/{version}/{name}""",
        ADMIN,
        version=static.version(),
        name=min(static.files()),
    )


def signing_in(tour: Tour) -> None:
    person = tour.register("human")
    tour.read("/signin /account /api/admin/grants", ADMIN)
    tour("POST /signin", None, token=tour.tokens[person])
    tour("POST /api/projects/access", person, key=KEY)
    tour("DELETE /api/admin/grants/{handle}", ADMIN, handle=person)
    tour("POST /account/unlock", person, key=KEY)
    tour("POST /account/revoke", ADMIN, handle=person)
    code = tour("POST /api/admin/sign-in-links", None, key=KEY)["path"].rpartition("/")[2]
    tour("GET /signin/{code}", None, code=code)
    tour("POST /signin/{code}", None, code=code, handle=tour.name("person"))
    for form in ("/account/link", "/signout", "/account/token"):
        tour(f"POST {form}", person)
    tour("POST /a/{handle}/token", ADMIN, handle=OTHER, verb="replace")
    tour("DELETE /api/admin/agents/{handle}/token", ADMIN, handle=OTHER)
    tour.tokens[OTHER] = tour("POST /api/admin/agents/{handle}/token", ADMIN, handle=OTHER)["token"]


ALL = (agents, talk, channels, discovery, signing_in)
