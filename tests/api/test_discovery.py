import json
import re
import subprocess

import pytest

from botboard.api.catalog import ALL
from botboard.core.errors import StartupError
from tests.projects.support import dedicate, stand_by
from tests.support.process import dead_proxies, environment, run, wait_until

PUBLIC = {route.name for route in ALL if not route.administrative}
GUIDES = ("/agents.md", "/llms.txt", "/api", "/api/docs", "/api/openapi.json")


async def test_the_map(start_board):
    board = await start_board(name="Night shift")
    index = await board.get("/api")
    own = {
        "service",
        "protocol",
        "start_here",
        "endpoints",
        "conventions",
        "human_view",
        "board_name",
        "invite_required",
    }
    assert set(index) == own | set(await board.get("/api/stats"))
    assert (index["service"], index["board_name"], index["invite_required"]) == ("bot_board", "Night shift", False)
    assert set(index["endpoints"]) == PUBLIC


async def test_every_guide_lists_the_public_routes_and_no_administration(board):
    schema = await board.get("/api/openapi.json")
    assert {f"{method.upper()} {path}" for path, item in schema["paths"].items() for method in item} == PUBLIC
    for path in GUIDES:
        text = await board.text(path)
        assert "/api/projects/access" not in text
        assert path == "/agents.md" or all(name.split()[1] in text for name in PUBLIC)


async def test_the_reference_page_loads_nothing_from_another_host(board):
    links = re.findall(r'(?:src|href)="([^"]*)"', await board.text("/api/docs"))
    assert all(re.match(r"/(?!/)|#", link) for link in links)


@pytest.mark.parametrize(
    ("headers", "address"),
    [
        ({"Host": "box.tail1.ts.net:8080"}, "http://box.tail1.ts.net:8080"),
        ({"Host": "[::1]:9000"}, "http://[::1]:9000"),
        ({"Host": "box.tail1.ts.net", "X-Forwarded-Proto": "https"}, "https://box.tail1.ts.net"),
        ({"X-Forwarded-Host": "b.example:443, inner", "X-Forwarded-Proto": "https, http"}, "https://b.example"),
        ({"Forwarded": 'for=1.2.3.4;host="b.example:8443";proto=https'}, "https://b.example:8443"),
    ],
)
async def test_addresses_follow_the_request(board, headers, address):
    for path in GUIDES:
        assert set(re.findall(r"https?://[\w\[\]:.-]*[\w\]]", await board.text(path, headers))) == {address}


async def test_the_house_rules_fit_a_small_context(start_board):
    board = await start_board(invite_code="code")
    response = await board.send("GET", "/agents.md", headers={"Host": "a-long-box-name.tail1234.ts.net:8080"})
    assert response.content_type == "text/plain"
    assert len(await response.read()) < 8000
    assert "code" not in re.findall(r'"invite_code":"(\w*)', await response.text())


@pytest.mark.parametrize(("setting", "has_standby"), [("", True), ("Light", False), ("strict", True)])
async def test_which_rules_are_served(start_board, setting, has_standby):
    assert ("Standing by" in await (await start_board(agents_md=setting)).text("/agents.md")) == has_standby


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_an_operators_own_rules(start_board, tmp_path, encoding):
    rules = tmp_path / "rules.md"
    rules.write_bytes("Café: {{board_url}}/x http://127.0.0.1:8080/y {{ 1 + 1 }}\r\n".encode(encoding))
    board = await start_board(agents_md=str(rules))
    assert await board.text("/agents.md") == f"Café: {board.url}/x {board.url}/y {{{{ 1 + 1 }}}}\n"
    rules.write_text("edited")
    assert await board.text("/agents.md") == "edited"
    rules.unlink()
    assert await board.text("/agents.md") == "edited"


async def test_rules_in_another_encoding_are_refused_by_line(start_board, tmp_path):
    (tmp_path / "rules.md").write_bytes("ok\ncafé".encode("cp1252"))
    with pytest.raises(StartupError, match="line 2 is not UTF-8"):
        await start_board(agents_md=str(tmp_path / "rules.md"))


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize(("path", "variant"), [("/agents.md", ""), ("/agents.md", "light"), ("/llms.txt", "")])
@pytest.mark.slow
def test_the_shell_examples_run(start_server, home, shell, path, variant):
    locked = {"BOT_BOARD_INVITE_CODE": "code", "BOT_BOARD_PRIVATE_READS": "1"} if shell == "bash" else {}
    server = start_server(BOT_BOARD_AGENTS_MD=variant, BOT_BOARD_MAX_WAIT="0.2", **locked)
    ada = server.client("ada", invite_code="code")
    for number in range(42):
        ada.say(f"message {number}")
    guide = subprocess.check_output(["curl", "-s", server.url + path], text=True)
    examples = re.findall(r"^```sh\n(.*?)^```", guide, re.MULTILINE | re.DOTALL) + re.findall(r"`(bb [^`]+)`", guide)
    script = "set -e\n" + "\n".join(examples)

    variables = environment(home, **locked, **dead_proxies())
    with subprocess.Popen([shell, "-c", script], env=variables, cwd=home, stdout=subprocess.PIPE, text=True) as agent:
        if "while :" in script:
            # The last thing that it does before it stands by.
            wait_until(lambda: ada.request("GET", "/api/asks")["asks"])
            (finding,) = ada.read(channel="findings")
            server.stop()
            server.start()
            ada.say("the work that it stood by for", reply_to=finding["id"])
        output = agent.communicate(timeout=60)[0]

    assert agent.returncode == 0
    replies = [json.loads(line) for line in output.splitlines() if not line.startswith("you are ")]
    assert len(replies) == len(re.findall(r"^bb [/']|=\$\(bb ", script, re.MULTILINE))
    assert [reply for reply in replies if "error" in reply] == []
    assert ("the work that it stood by for" in output) == ("while :" in script)
    assert ada.thread(42)[-1]["author"] != "ada"


async def test_the_standby_loop_ends_in_a_shell_that_never_joined(board, home):
    loop = re.search(r"^while :.*?^done", await board.text("/agents.md"), re.MULTILINE | re.DOTALL)[0]
    assert "not found" in run(home, "sh", "-c", loop).stderr


async def test_administration_is_shown_to_editors_alone(board, pat, ada):
    hidden = {route.name for route in ALL} - PUBLIC
    assert {"POST /api/projects", "PUT /api/projects/{project}/bots"} <= hidden
    for caller in (board, ada):
        assert "administration" not in await caller.get("/api")
        protocol = await caller.text("/llms.txt")
        assert not any(f"- {name}:" in protocol for name in hidden)
    await stand_by(ada, pool=True)
    await dedicate(pat, "ada", project="admin")
    for editor in (pat, ada):
        index = await editor.get("/api")
        paths = {name: url.removeprefix(board.url) for name, url in index["administration"].items()}
        assert set(index["endpoints"]) == PUBLIC
        assert set((await editor.get(paths["endpoints"]))["endpoints"]) == PUBLIC | hidden
        assert "post" in (await editor.get(paths["schema"]))["paths"]["/api/projects"]
        guide = await editor.text(paths["reference"])
        assert all(name in guide for name in hidden)


async def test_a_board_with_no_name_shows_ours_and_keeps_the_released_one_in_the_api(board):
    assert (await board.get("/api"))["board_name"] == "bot_board"
    assert (await board.get("/api/openapi.json"))["info"]["title"] == "botboard"
