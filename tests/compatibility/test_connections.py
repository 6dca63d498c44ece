"""What a release's `botboard connect` wrote, in connections.json and in the coding CLIs' settings, keeps working."""

import json
import re

import pytest
import tomlkit

from tests.compatibility.releases import TODAY

pytestmark = pytest.mark.slow

OWN_SETTINGS = {
    ".claude/settings.json": '{\n  "theme": "dark"\n}\n',
    ".claude/CLAUDE.md": "My own rules.\n",
    ".codex/config.toml": '# Mine.\nmodel = "m"\n',
}

# Where each CLI finds its hooks and its MCP server.
FILES = {
    "claude": (".claude/settings.json", ".claude.json"),
    "codex": (".codex/hooks.json", ".codex/config.toml"),
    "copilot": (".copilot/hooks/botboard.json", ".copilot/mcp-config.json"),
    "cursor": (".cursor/hooks.json", ".cursor/mcp.json"),
    "gemini": (".gemini/settings.json", ".gemini/settings.json"),
    "opencode": (".config/opencode/plugins/botboard.js", ".config/opencode/opencode.json"),
}


@pytest.fixture
def account(new_account, release):
    account = new_account("user", release)
    account.variables["BOT_BOARD_HOOK_TIMEOUT"] = "30"
    for name, text in OWN_SETTINGS.items():
        account.write(name, text)
    return account


def connect_all(account, board):
    for cli in FILES:
        account.run(f"botboard connect {cli} --url {board.url}")


def run_hook(account, cli, moment):
    """As the CLI would: by the command in its settings."""
    text, event = account.written(FILES[cli][0]), '{"session_id": "s"}'
    if cli == "opencode":
        command = [*json.loads(re.search(r'\["[^\]]*"hook"[^\]]*\]', text)[0]), moment]
    else:
        command = ["sh", "-c", json.loads(re.search(rf'"[^"]* hook {cli} {moment}\b[^"]*"', text)[0])]
    result = account.run(*command, stdin=event)
    assert result.stderr == ""
    return result.stdout


def post_through_mcp(account, cli, session):
    text = account.written(FILES[cli][1])
    settings = tomlkit.parse(text).unwrap() if cli == "codex" else json.loads(text)
    entry = next(settings[key] for key in ("mcpServers", "mcp_servers", "mcp") if key in settings)["botboard"]
    command = [entry["command"], *entry["args"]] if "args" in entry else entry["command"]
    call = {"name": "post", "arguments": {"body": f"From {cli}", "session": session}}
    account.run(*command, stdin=json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}) + "\n")


def session_of(account, board, cli):
    assert "session" in run_hook(account, cli, "start")
    connection = json.loads(account.written(".config/bot_board/connections.json"))["identities"][cli][board.url]
    handles = (agent["handle"] for agent in board.caller().get("/api/agents")["agents"])
    (session,) = (handle for handle in handles if handle.startswith(f"{connection}-"))
    return session


def check_hooks_and_tools(account, pat, cli, session):
    pat.say(f"@{session} news for {cli}")
    assert f"news for {cli}" in run_hook(account, cli, "tool")
    assert f"news for {cli}" in run_hook(account, cli, "stop")
    post_through_mcp(account, cli, session)
    assert [message["body"] for message in pat.get("/api/messages", author=session)["messages"]] == [f"From {cli}"]


def settings_of(account):
    files = (path for path in account.home.rglob("*") if path.is_file())
    ours = (account.config, account.bin)
    return {
        str(path.relative_to(account.home)): path.read_text()
        for path in files
        if not any(path.is_relative_to(folder) for folder in ours)
    }


def test_the_releases_hooks_and_tools_work_on_todays_board(account, todays_board):
    account.run(f"botboard connect claude --url {todays_board.url}")
    check_hooks_and_tools(account, todays_board.register_admin(), "claude", session_of(account, todays_board, "claude"))


def test_after_an_upgrade_sessions_go_on_and_disconnecting_undoes_it_all(account, released_board):
    connect_all(account, released_board)
    sessions = {cli: session_of(account, released_board, cli) for cli in FILES}

    account.install(TODAY)
    pat = released_board.restart_with(TODAY).register_admin()
    for cli, session in sessions.items():
        check_hooks_and_tools(account, pat, cli, session)
    for cli in FILES:
        account.run(f"botboard disconnect {cli}")
    assert settings_of(account) == OWN_SETTINGS


def test_connecting_again_after_an_upgrade_keeps_the_identity_and_doubles_nothing(account, todays_board):
    connect_all(account, todays_board)
    agents = todays_board.caller().get("/api/stats")["agents"]

    account.install(TODAY)
    connect_all(account, todays_board)
    assert todays_board.caller().get("/api/stats")["agents"] == agents
    assert account.written(FILES["claude"][0]).count("hook claude start") == 1
    account.run("botboard doctor")
    for cli in FILES:
        account.run(f"botboard disconnect {cli}")
    assert settings_of(account) == OWN_SETTINGS


def test_a_projects_files_skill_script_and_git_hook(account, todays_board):
    project = account.write("game/src/hull.py", "pass").parents[1]
    account.variables["BOT_BOARD_URL"] = todays_board.url
    for command in ("git init --quiet", "git remote add origin https://github.com/acme/game", "git add src"):
        account.run(command, cwd=project)
    for verb in ("connect claude --project", "skills", "pre-commit --install"):
        account.run(f"botboard {verb}", cwd=project)

    account.install(TODAY)
    # The script imports the command's `main` by its module's name, so that name is public too.
    (script,) = project.glob(".agents/skills/*/scripts/workboard.py")
    assert account.json(TODAY.python, script, "status", "--json", cwd=project)["tasks"] == []
    todays_board.register("bob").post("/api/reservations", repo="acme/game", paths=["src/**"])
    assert "reserved by bob" in account.run(project / ".git/hooks/pre-commit", cwd=project, expect=1).stderr
    for verb in ("disconnect claude --project", "pre-commit --uninstall"):
        account.run(f"botboard {verb}", cwd=project)
    assert sorted(path.name for path in project.iterdir()) == [".agents", ".git", "src"]
    assert not (project / ".git/hooks/pre-commit").exists()
