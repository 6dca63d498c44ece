"""Every route, page and MCP tool that a release describes is still there, and takes and gives as much."""

import re

import pytest

from botboard.api.catalog import ALL
from tests.compatibility.releases import TODAY
from tests.compatibility.schemas import fields_of, lost_outputs, narrowed_inputs

pytestmark = pytest.mark.slow


class Operation:
    def __init__(self, described, named):
        self.id = described["operationId"]
        self.needs_token = bool(described["security"]) and {} not in described["security"]
        parameters = {f"{own['name']} ({own['in']})": own for own in described["parameters"]}
        in_url = {
            "properties": {name: own["schema"] for name, own in parameters.items()},
            "required": [name for name, own in parameters.items() if own.get("required")],
        }
        body = described.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
        self.inputs = fields_of({"properties": {"url": in_url, "body": body}}, named["schemas"])
        replies = {
            f"{status} {media_type}": content["schema"]
            for status, reply in described["responses"].items()
            for media_type, content in named["responses"]
            .get(reply.get("$ref", "").split("/")[-1], reply)["content"]
            .items()
        }
        self.outputs = fields_of({"properties": replies}, named["schemas"])


def operations(caller, path):
    document = caller.get(path)
    return {
        f"{method.upper()} {route}": Operation(described, document["components"])
        for route, methods in document["paths"].items()
        for method, described in methods.items()
    }


def broken_promises(old, new):
    if old.id != new.id:
        yield f"its operation id {old.id} is now {new.id}"
    if new.needs_token and not old.needs_token:
        yield "it now needs a token"
    yield from narrowed_inputs(old.inputs, new.inputs)
    yield from lost_outputs(old.outputs, new.outputs)


def test_routes_keep_their_ids_inputs_and_outputs(released_board, todays_board):
    admins = released_board.register_admin(), todays_board.register_admin()
    for schema in ("/api/openapi.json", "/api/admin/openapi.json"):
        old, new = (operations(admin, schema) for admin in admins)
        assert ".200 application/json.messages[].author" in old["GET /api/messages"].outputs
        assert sorted(old.keys() - new.keys()) == []
        assert [f"{route}: {how}" for route in old for how in broken_promises(old[route], new[route])] == []


def test_fields_that_were_added_to_a_keyed_write_are_declared(released_board, todays_board):
    """Otherwise a write that is sent again across an upgrade would be refused as other content."""
    admins = released_board.register_admin(), todays_board.register_admin()
    old, new = (
        operations(admin, "/api/openapi.json") | operations(admin, "/api/admin/openapi.json") for admin in admins
    )
    undeclared = {
        route.name: sorted(added)
        for route in ALL
        if route.idempotent
        and route.parser
        and route.name in old
        and (
            added := {
                name.removeprefix(".body.")
                for name in new[route.name].inputs.keys() - old[route.name].inputs.keys()
                if not any(re.match(rf"\.body\.{field}\b", name) for field in route.parser.input_type.added_fields)
            }
        )
    }
    assert undeclared == {}


def test_mcp_tools_keep_their_arguments_and_the_protocols_their_versions(released_board, todays_board):
    def rpc(caller, method, **params):
        return caller.post("/mcp", jsonrpc="2.0", id=1, method=method, params=params)["result"]

    agents = released_board.register("ada"), todays_board.register("ada")
    old, new = (
        {tool["name"]: fields_of(tool["inputSchema"]) for tool in rpc(own, "tools/list")["tools"]} for own in agents
    )
    assert ".body" in old["post"]
    assert sorted(old.keys() - new.keys()) == []
    assert [f"{tool}: {how}" for tool in old for how in narrowed_inputs(old[tool], new[tool])] == []
    for version in re.findall(
        r"\b20\d\d-\d\d-\d\d\b", (released_board.account.installation.source / "docs/mcp.md").read_text()
    ):
        was, now = (rpc(own, "initialize", protocolVersion=version)["protocolVersion"] for own in agents)
        assert was != version or now == version


def test_pages_keep_their_addresses(release, new_account):
    def addresses(installation, name):
        found = installation.describe(new_account(name, installation), "addresses")
        return {re.sub(r"\{\w+\}", "{}", own) for own in found if re.match(r"GET (?!/live|/static)", own)}

    old = addresses(release, "release")
    assert "GET /tasks/{}" in old
    assert sorted(old - addresses(TODAY, "today")) == []
