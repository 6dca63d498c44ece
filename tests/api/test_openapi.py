import json
import subprocess

import pytest

from botboard.api import openapi
from botboard.api.catalog import ALL
from tests.support.process import BOTBOARD, environment

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# One never ends, one would lock the rest of the run out, and one speaks JSON-RPC.
LEFT_OUT = ("/api/stream", "/api/me/rotate", "/mcp")


@pytest.mark.slow
def test_schemathesis_finds_no_500_and_no_reply_outside_the_schema(start_server, home):
    server = start_server(BOT_BOARD_MAX_WAIT="0", BOT_BOARD_PROJECT_ADMIN_KEY="key")
    ada, bob = server.client("ada", kind="human"), server.client("bob")
    bob.say("deploy for @ada", channel="ci", tags=["t"], meta={"n": 1})
    ada.reply(1, "a reply")
    bob.say("psst", channel=bob.conversation("ada")["slug"])
    ada.request("POST", "/api/tasks", body={"id": "0", "title": "a task", "labels": ["0"]})
    ada.request("POST", "/api/projects/access", body={"key": "key"})
    routes = [route for route in ALL if route.path not in LEFT_OUT]
    (home / "openapi.json").write_text(json.dumps(openapi.document(routes, "test", "1")))
    result = subprocess.run(
        [
            *(BOTBOARD.with_name("schemathesis"), "run", "openapi.json", f"--url={server.url}", f"--checks={CHECKS}"),
            *("--seed=1", "--max-examples=5", "--phases=examples,coverage,fuzzing", "--generation-database=none"),
            *("--suppress-health-check=all", "--no-color", f"--header=Authorization: Bearer {ada.token}"),
        ],
        env=environment(home),
        cwd=home,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout.partition("= WARNINGS =")[0][-6000:] + result.stderr
    assert f"Tested: {len(routes)}" in result.stdout
    assert ada.me()["agent"]["handle"] == "ada", "it locked itself out, and tested little after that"
