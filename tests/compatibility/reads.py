"""Reading all of a filled board, from a release's server and from today's side by side."""

import re
import time
from urllib.parse import quote

from tests.compatibility import databases
from tests.compatibility.comparing import changed_values, lost_keys
from tests.compatibility.filled_board import REPO

# None has no token.
READERS = ("pat", "ada", "bob", "dedicated", None)

# A route's parameters, by how the route begins. The first that fits is used.
_PARAMETERS = {
    "/api/agents/": "SELECT handle FROM agents",
    "/api/workers/": "SELECT handle FROM agents",
    "/api/messages/": "SELECT id FROM messages",
    "/api/threads/": "SELECT DISTINCT thread_id FROM messages",
    "/api/channels/": "SELECT slug FROM channels",
    "/api/conversations/": "SELECT slug FROM channels WHERE kind = 'conversation'",
    "/api/tasks/": "SELECT id FROM tasks",
    "/api/findings/": "SELECT id FROM findings",
    "/api/turns/": "SELECT id FROM turns",
    "/api/routines/": "SELECT id FROM routines",
    "/api/asks/": "SELECT id FROM asks",
    "/api/projects/{project}/groups/{group}/context/revisions/": (
        "SELECT project, slug, c.id FROM context_revisions AS c JOIN project_groups USING (channel)"
    ),
    "/api/projects/{project}/context/revisions/": (
        "SELECT slug, c.id FROM context_revisions AS c JOIN projects ON slug = channel"
    ),
    "/api/projects/{project}/groups/": "SELECT project, slug FROM project_groups",
    "/api/projects/": "SELECT slug FROM projects",
}

_QUERIES = {
    "/api/messages": ["", "channel=ci", "tag=deploy", "author=ada", "roots=true", "kind=conversation", "view=compact"],
    "/api/inbox": ["", "unread=true"],
    "/api/search": ["q=deploy&limit=200", "q=swordfish", f"q={quote('部署')}", "q=key"],
    "/api/channels": ["", "since=3"],
    "/api/conversations": ["", "all=true"],
    "/api/tasks": ["", "limit=2", "status=review", "owner=ada", "label=bug", f"repo={REPO}", "run=run-1"],
    "/api/changes": ["topic=tasks"],
    "/api/mail": ["", "task=in_progress"],
    "/api/findings": ["q=deploy"],
    "/api/workboard/handoff": ["task_id=child-two"],
    "/api/turns": ["", "limit=2", "bot=builder"],
    "/api/usage": [f"by={by}" for by in ("day", "bot", "project", "task", "routine")],
}

_ASKED_BY_KEEPERS = {
    "/api/fleet/hosts/{name}/orders": [(f"keeper-{box}", f"/api/fleet/hosts/{box}/orders") for box in ("box", "spare")],
    "/api/fleet/secrets/values": [("keeper-box", "/api/fleet/secrets/values")],
    "/api/fleet/bots/{handle}/archive": [("keeper-spare", "/api/fleet/bots/traveller/archive")],
}

# These tell of the program, and not of what it stored. Their keys are compared, and not their values.
_ABOUT_THE_PROGRAM = ("/api", "/api/admin", "/api/meta", "/healthz", "/api/changes")
# test_routes.py compares these.
_SCHEMAS = ("/api/openapi.json", "/api/admin/openapi.json")

_PAGE_PARAMETERS = {
    "/a/": "SELECT 'builder'",
    "/b/": "SELECT 'ci'",
    "/c/": "SELECT 'ci'",
    "/tasks/": "SELECT 'review'",
    "/task-events/": "SELECT id FROM task_events WHERE body = 'A note.'",
    "/projects/{project}/groups/": _PARAMETERS["/api/projects/{project}/groups/{group}/context/revisions/"],
    "/projects/": _PARAMETERS["/api/projects/{project}/context/revisions/"],
    "": "SELECT 1",
}


def of_route(route, database, held):
    """Pairs of a reader and an address, which between them show all that a GET route has to show."""
    if route in _ASKED_BY_KEEPERS:
        return _ASKED_BY_KEEPERS[route]
    if "{code}" in route:
        return [(None, _filled_in(route, [held.join_code]))]
    if "{" in route:
        return [("pat", _filled_in(route, row)) for row in databases.query(database, _first_fit(_PARAMETERS, route))]
    return [(reader, f"{route}?{query}") for query in _QUERIES.get(route, [""]) for reader in READERS]


def pages(addresses):
    """/live and /static belong to the pages' own script."""
    paths = [address.removeprefix("GET ") for address in addresses if address.startswith("GET ")]
    return [path for path in paths if not re.match(r"/(api|live|static)(/|$)|/admin/agents.md", path)]


def of_page(page, database, held):
    if "{code}" in page:
        return held.sign_in_link
    return _filled_in(page, databases.query(database, _first_fit(_PAGE_PARAMETERS, page))[0])


def compare(boards, route, reader, address):
    """The release's status, and what today's reply has lost.

    A second can tick between the two requests, and each marks its reader as seen. So a difference counts only if it
    is still there after both boards have seen every reader anew.
    """
    for attempt in range(6):
        status, changes = _compare_once(boards, route, reader, address)
        if not changes:
            break
        time.sleep(0.05 * attempt)
        for handle in (*filter(None, READERS), "keeper-box", "keeper-spare"):
            for board in boards:
                board.users[handle].get("/api/me")
    return status, [f"{address} as {reader}: {change}" for change in changes]


def _compare_once(boards, route, reader, address):
    callers = [board.users[reader] if reader else board.caller() for board in boards]
    if route == "/api/stream":
        count = callers[0].get("/api/stats")["cursor"]
        return 200, list(changed_values(*(caller.streamed(f"{route}?since=0", count) for caller in callers)))
    old, new = (caller.send("GET", address) for caller in callers)
    if (old.status, old.media_type) != (new.status, new.media_type):
        return old.status, [f"was {old.status} {old.media_type}, and is {new.status} {new.media_type}"]
    if route in _ABOUT_THE_PROGRAM:
        return old.status, lost_keys(old.json(), new.json())
    return old.status, list(changed_values(_kept_part(route, old), _kept_part(route, new)))


def _kept_part(route, reply):
    if reply.status != 200:
        return reply.json()["code"]
    if route == "/metrics":
        return dict(re.findall(r"^# TYPE (botboard_\S+) (\S+)", reply.content.decode(), re.MULTILINE))
    if reply.media_type == "application/gzip":
        return reply.content
    if route == "/api/fleet/hosts/{name}/orders":
        # A checksum of the rest, which has gained keys.
        return reply.json() | {"revision": type(reply.json()["revision"]).__name__}
    if route in ("/api/routines", "/api/routines/{id}"):
        found = reply.json()
        if "routines" in found:
            return found | {"routines": list(map(_without_what_its_recipe_writes, found["routines"]))}
        return _without_what_its_recipe_writes(found)
    # The rest is guides and code, which each version words for itself.
    return reply.json() if reply.media_type == "application/json" and route not in _SCHEMAS else bool(reply.content)


def _without_what_its_recipe_writes(routine):
    """Those are code, which each version corrects for itself."""
    written = ("check", "prompt", "recipe_version") if routine["recipe"] else ()
    return routine | {name: type(routine[name]).__name__ for name in written}


def _first_fit(table, route):
    fits = [value for beginning, value in table.items() if route.startswith(beginning)]
    assert fits, f"say here what the parameters of {route} can be"
    return fits[0]


def _filled_in(route, values):
    remaining = iter(values)
    return re.sub(r"\{\w+\}", lambda _: quote(str(next(remaining))), route)
