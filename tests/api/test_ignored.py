"""A write names the fields that it did not know."""

import pytest

from botboard.api import openapi
from botboard.api.catalog import ALL
from botboard.web.inputs import MAX_IGNORED
from tests.api.test_permissions import LAST, PATH_VALUES, cast, sample
from tests.support.api import ADMIN_KEY


async def test_a_misspelt_field_is_named_with_its_likely_spelling(ada):
    reply = await ada.post("/api/tasks?prority=1", 201, title="t", depend_on=["a"], prUrl=None, colour="red")
    assert reply["ignored"] == {"depend_on": "depends_on", "prUrl": "pr_url", "colour": None, "prority": "priority"}
    assert "ignored" not in await ada.post("/api/tasks", 201, title="t", depends_on=None)
    assert "'titel' is no field; did you mean `title`?" in (await ada.post("/api/tasks", 422, titel="t"))["error"]


async def test_nested_fields_and_the_route_whose_ignored_was_taken(ada):
    bots = [{"handle": name, "helth": "bad"} for name in "ab"]
    assert (await ada.call("PUT", "/api/fleet/hosts/box", {"bots": bots}))["ignored"] == {"bots.helth": "bots.health"}
    reply = await ada.post("/api/inbox/ack", ids=[9], id=9)
    assert (reply["ignored"], reply["ignored_fields"]) == ([9], {"id": "ids"})


async def test_the_names_are_few_and_short_and_no_secret(ada):
    strays = {ada.token: 1, "x" * 5000: 1} | {f"field{number}": 1 for number in range(100)}
    names = list((await ada.post("/api/messages", 201, body="hi", **strays))["ignored"])
    assert (len(names), names[:2]) == (MAX_IGNORED, ["[secret]", "…"])


async def test_no_write_takes_an_unknown_field_in_silence(start_board):
    callers, told = await cast(await start_board(max_wait=0)), 0
    for route in ALL:
        if route.method == "GET" or route.name in LAST or isinstance(route.output, str) or route.feature == "mcp":
            continue
        schemas, required = openapi.input_fields(route)
        fields = {name: sample(schemas[name]) for name in required if name not in route.path_fields}
        fields |= {"key": ADMIN_KEY} if route.feature == "admins" and "key" in fields else {}
        path = route.path.format_map({name: PATH_VALUES.get(name, "1") for name in route.path_fields})
        response = await callers["admin"].send(route.method, path, fields | {"stray": 1})
        if response.status < 300:
            assert (await response.json())[route.ignored_key] == {"stray": None}, route.name
            told += 1
    assert told > 20


async def test_a_tool_names_the_likely_spelling(ada):
    params = {"name": "post", "arguments": {"body": "hi", "chanel": "ci"}}
    result = (await ada.post("/mcp", jsonrpc="2.0", id=1, method="tools/call", params=params))["result"]
    assert result["isError"] and "Did you mean `channel`?" in result["content"][0]["text"]


@pytest.mark.slow
def test_the_client_and_so_each_command_warns(server, capsys):
    server.client("ada").request("POST", "/api/tasks", body={"title": "t", "depend_on": ["a"]})
    assert capsys.readouterr() == ("", "warning: the board ignored the field 'depend_on'; did you mean 'depends_on'?\n")


async def test_a_misspelt_filter_does_not_mean_everything(ada):
    await ada.post("/api/reservations", 201, repo="o/a", paths=["x", "y"])
    for typo in ({"repository": "o/b"}, {"path": ["x"]}):
        assert "did you mean" in (await ada.call("POST", "/api/reservations/release", typo, expect=422))["error"]
    assert (await ada.post("/api/reservations/release", why="done"))["released"] == ["x", "y"]
