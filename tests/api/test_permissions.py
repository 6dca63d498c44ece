"""Every route against every kind of caller. Both come from the declarations, so a new route is in the table."""

import pytest

from botboard.api import openapi
from botboard.api.catalog import ALL
from botboard.api.routing import Who
from tests.projects.support import G, P, create_group, create_project, dedicate, stand_by
from tests.support.api import ADMIN_KEY, Caller

BOTS = {"bot", "claimant", "admin bot", "keeper", "unapproved keeper", "runner"}
HUMANS = {"human", "revoked admin", "operator", "other operator", "admin operator", "box operator", "admin"}
ALLOWED = {
    Who.OPEN: {"nobody", "wrong token", *BOTS, *HUMANS},
    Who.READ: {"nobody", *BOTS, *HUMANS},
    Who.TOKEN: BOTS | HUMANS,
    Who.BOT: BOTS,
    Who.HUMAN: HUMANS,
    Who.VERIFIED: {"admin", "operator", "other operator", "admin operator"},
    Who.ADMIN: {"admin"},
    Who.EDITOR: {"admin", "admin operator", "admin bot"},
    Who.RUNNER: {"runner"},
    Who.APPROVER: {"admin", "admin operator"},
    Who.KEEPER: {"keeper"},
    # The box in the paths has no operators. test_fleet.py has one that does.
    Who.OPERATOR: {"admin"},
    Who.MANAGER: {"admin", "operator"},
    # The first message is about the project that they made.
    Who.AUTHOR: {"revoked admin"},
    Who.CLAIMANT: {"admin", "operator", "claimant"},
}
PATH_VALUES = {"project": "game", "group": "art"}
# They end or change the caller's own standing, so they come after every other route.
LAST = ("POST /api/projects/access", "POST /api/me/rotate")


def sample(schema):
    """A value that passes validation, so that the call gets as far as the check of who is calling."""
    if "examples" in schema or "enum" in schema:
        return (schema.get("examples") or schema["enum"])[0]
    blank = {"string": "xx", "boolean": False, "object": {}, "integer": schema.get("minimum", 0), "number": 1}
    if schema.get("type") == "array":
        return [sample(schema["items"])] * schema.get("minItems", 0)
    return blank.get(schema.get("type"), {})


async def cast(board):
    admin = await board.join_as_admin("root")
    callers = {"admin": admin, "nobody": Caller(board.http), "wrong token": Caller(board.http, "bb_wrong")}
    for kind in sorted(BOTS | HUMANS - {"admin"}):
        registered_as = "human" if kind in HUMANS else "keeper" if "keeper" in kind else "codex"
        callers[kind] = await board.join(kind.replace(" ", "-"), kind=registered_as)
    await callers["runner"].call("PUT", "/api/routine-runners", {})
    await admin.post("/api/routine-runners/runner/approve")
    await callers["keeper"].call("PUT", "/api/fleet/hosts/approved", {"operators": ["box-operator"]})
    await callers["unapproved keeper"].call("PUT", "/api/fleet/hosts/waiting", {})
    await admin.post("/api/fleet/hosts/approved/approve")
    await callers["revoked admin"].post("/api/projects/access", key=ADMIN_KEY)
    await create_project(callers["revoked admin"])
    await admin.call("DELETE", "/api/admin/grants/revoked-admin")
    await create_group(admin)
    await create_project(admin, "other")
    for project, operator in (("game", "operator"), ("other", "other-operator"), ("admin", "admin-operator")):
        await admin.call("PATCH", f"/api/projects/{project}", {"operators": [operator]})
    await stand_by(callers["admin bot"], pool=True)
    await dedicate(admin, "admin-bot", project="admin")
    seed = (await admin.post(f"{G}/seed", scope="all"))["message"]
    await callers["claimant"].post(f"{G}/seed/claim", thread_id=seed["id"])
    return callers


@pytest.mark.parametrize("kind", sorted(ALLOWED[Who.OPEN]))
async def test_each_route_admits_whom_it_declares_and_no_other(start_board, kind):
    board = await start_board(max_wait=0)
    caller, wrong = (await cast(board))[kind], {}
    for route in sorted(ALL, key=lambda route: (route.name in LAST, route.name == LAST[-1], route.who != Who.CLAIMANT)):
        schemas, required = openapi.input_fields(route)
        fields = {name: sample(schemas[name]) for name in required if name not in route.path_fields}
        fields |= {"key": ADMIN_KEY} if route.feature == "admins" and "key" in fields else {}
        path = route.path.format_map({name: PATH_VALUES.get(name, "1") for name in route.path_fields})
        response = await caller.send(route.method, path, **{"json" if route.has_body else "params": fields})
        refusal = 401 if kind in ("nobody", "wrong token") else 403
        is_allowed = kind in ALLOWED[route.who]
        if response.status in (401, 403, 500) if is_allowed else response.status != refusal:
            wrong[route.name] = await response.text()
        response.close()
    assert wrong == {}


def test_the_table_knows_every_role():
    assert set(ALLOWED) == set(Who)


def test_who_may_change_a_project():
    prefix = P.replace("game", "{project}")
    for_any_token = {route.path for route in ALL if route.path.startswith(prefix) and route.who is Who.TOKEN}
    assert {path.rpartition("}")[2] for path in for_any_token} == {"/context", "/seed/claim"}
