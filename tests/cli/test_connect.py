import json
import os
import re

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from botboard.cli.connect import additions, jsonc
from botboard.cli.connect.additions import Addition
from botboard.cli.connections import CLIS
from botboard.cli.main import main
from tests.keeper.bots import make_repository
from tests.support.process import BOTBOARD, environment, run

COMMENTED = '{\n\t// mine\n\t"theme": "é", /* too */\n\t"hooks": {"Stop": [{"hooks": []}]}, // last\n}\n'
THEIRS = {
    ".claude/settings.json": COMMENTED,
    ".claude.json": '{"projects":{},"mcpServers":{"other":{"command":"x"}}}',
    ".claude/CLAUDE.md": "\ufeff# Mine\r\n\r\nBe brief.",
    ".codex/config.toml": '# mine\r\nmodel = "m"   # why\r\n\r\n[mcp_servers.other]\r\ncommand = "x"',
    ".codex/AGENTS.md": "",
    ".gemini/settings.json": COMMENTED.replace("\n", "\r\n"),
    ".config/opencode/opencode.jsonc": '// top\n{\n    "model": "m" // no comma\n}',
    ".copilot/mcp-config.json": "{}\n",
    ".cursor/hooks.json": '{\n  "version": 1,\n  "hooks": {}\n}\n',
}


@pytest.fixture
def botboard(server, home, monkeypatch, capsys):
    """In this process, for speed, with nothing of its environment."""
    monkeypatch.setattr(os, "environ", environment(home, BOT_BOARD_URL=server.url))
    monkeypatch.chdir(home)

    def call(*words, expect=0):
        code = main(words)
        printed = "".join(capsys.readouterr())
        assert code == expect, printed
        return printed

    return call


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def snapshot(folder):
    ours = re.compile(r"\.config(/bot_board.*)?|board\.db.*|server\.log|\.git/.*")
    found = {str(path.relative_to(folder)): path for path in folder.rglob("*")}
    return {name: path.is_file() and path.read_bytes() for name, path in found.items() if not ours.fullmatch(name)}


def is_within(part, whole):
    rest = iter(whole)
    return all(byte in rest for byte in part)


@pytest.mark.parametrize("files", [{}, THEIRS], ids=["bare", "lived in"])
def test_connect_only_adds_a_second_run_changes_nothing_and_disconnect_undoes_it(botboard, server, home, files):
    write(home, files)
    before = snapshot(home)
    assert "would add" in botboard("connect", "claude", "--dry-run")
    assert (snapshot(home), server.client().agents(), (home / ".config/bot_board").exists()) == (before, [], False)
    assert ["/hooks, and trust" in botboard("connect", cli) for cli in CLIS] == [cli == "codex" for cli in CLIS]
    after, record = snapshot(home), (home / ".config/bot_board/connections.json").read_text()
    assert all(is_within(content, after[name]) for name, content in before.items() if content)
    assert not any(b"\r\n" in before[name] and re.search(rb"[^\r]\n", after[name]) for name in files)
    assert not any(b"bb_" in content for content in after.values() if content)
    assert all("No file needs a change" in botboard("connect", cli) for cli in CLIS)
    assert (snapshot(home), len(server.client().agents())) == (after, len(CLIS))
    assert (home / ".config/bot_board/connections.json").read_text() == record
    for cli in CLIS:
        assert (home / ".agents/skills/agentboard/SKILL.md").exists()
        botboard("disconnect", cli)
    assert snapshot(home) == before


def test_in_a_project_nothing_of_this_machine_is_written(botboard, home, monkeypatch):
    repo = make_repository(home / "app", {"AGENTS.md": "Ours.\n", "src/a.py": ""})
    monkeypatch.chdir(repo / "src")
    before = snapshot(repo)
    for cli in CLIS:
        botboard("connect", cli, "--project")
    written = b"".join(filter(None, snapshot(repo).values()))
    assert (b"bb_" in written, str(BOTBOARD.parent).encode() in written) == (False, False)
    assert ((repo / "AGENTS.md").read_text().count("## Message board"), (repo / "CLAUDE.md").exists()) == (1, False)
    for cli in CLIS:
        botboard("disconnect", cli, "--project")
    assert snapshot(repo) == before


@pytest.mark.parametrize(
    ("cli", "name", "text", "why"),
    [
        ("claude", ".claude/settings.json", '{\n"a": 1\n"b": 2}', "line 3"),
        ("claude", ".claude/settings.json", '{"hooks": {"Stop": "x"}}', "hooks.Stop is not a list"),
        ("claude", ".claude.json", '{"mcpServers": {"botboard": {}}}', "of its own"),
        ("gemini", ".gemini/settings.json", "[]", "not a JSON object"),
        ("gemini", ".gemini/settings.json", "{\0}\0", "not UTF-8"),
        ("codex", ".codex/config.toml", "model = ", "line 1"),
        ("codex", ".codex/config.toml", "mcp_servers = {}", "not written as a table"),
    ],
)
def test_a_file_that_cannot_be_merged_is_left_and_named(botboard, home, cli, name, text, why):
    write(home, {name: text})
    before = snapshot(home)
    assert re.search(f"{name} was left untouched: .*{why}", botboard("connect", cli, expect=1))
    assert (home / name).read_text() == text
    botboard("disconnect", cli)
    assert snapshot(home) == before


def test_what_was_changed_since_survives_a_move_and_a_disconnect(botboard, server, home):
    write(home, {"dotfiles/settings.json": "{}"})
    (home / "dotfiles/settings.json").chmod(0o640)
    (home / ".claude").mkdir()
    settings, config = home / ".claude/settings.json", home / ".codex/config.toml"
    settings.symlink_to(home / "dotfiles/settings.json")
    for cli in ("claude", "codex"):
        botboard("connect", cli)
    changed = json.loads(settings.read_text()) | {"model": "m"}
    changed["hooks"]["Stop"][0]["hooks"].append({"mine": 1})
    changed["hooks"]["PostToolUse"][0]["hooks"][0]["timeout"] = 5
    settings.write_text(json.dumps(changed, indent=4))
    config.write_text(
        config.read_text() + '[mcp_servers.botboard.tools.post]\nx = 1\n\n# why\n[projects.a]\ntrust = "t"\n'
    )
    assert all("No file needs" in botboard("connect", cli) for cli in ("claude", "codex"))
    botboard("connect", "claude", "--url", server.url.replace("127.0.0.1", "localhost"))
    assert "127.0.0.1" not in settings.read_text() + (home / ".claude/CLAUDE.md").read_text()
    for cli in ("claude", "codex"):
        botboard("disconnect", cli)
    assert json.loads(settings.read_text()) == {"hooks": {"Stop": [{"hooks": [{"mine": 1}]}]}, "model": "m"}
    assert (settings.is_symlink(), settings.stat().st_mode & 0o777) == (True, 0o640)
    assert tomlkit.parse(config.read_text()).unwrap() == {"projects": {"a": {"trust": "t"}}}
    assert "# why" in config.read_text()


def test_words_of_the_users_are_never_taken_out(botboard, home):
    repo, mine = home / "app", "Leave the `<!-- botboard -->` part alone.\nNever push.\n"
    write(repo, {"AGENTS.md": mine})
    (repo / "CLAUDE.md").symlink_to("AGENTS.md")
    os.chdir(repo)
    for words in (("connect", "claude"), ("connect", "codex"), ("disconnect", "claude")):
        botboard(*words, "--project")
    connected = (repo / "AGENTS.md").read_text()
    (repo / "AGENTS.md").write_text(connected.replace("## Message board", "## Message board\nMy line."))
    assert "has been edited" in botboard("disconnect", "codex", "--project", expect=1)
    (repo / "AGENTS.md").write_text(connected)
    botboard("disconnect", "codex", "--project")
    assert (repo / "AGENTS.md").read_text() == mine


def test_without_a_board_nothing_is_written(botboard, server, home):
    server.stop()
    assert "no answer from the board" in botboard("connect", "claude", expect=1)
    assert snapshot(home) == {}


VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "//", "/*", "},"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xyz"), inner),
    max_leaves=5,
)


@given(
    st.dictionaries(st.sampled_from("xyz"), VALUES), st.sampled_from([None, 1, 4, "\t"]), st.booleans(), st.booleans()
)
def test_a_member_goes_in_and_out_of_any_json(document, indent, has_comments, is_item):
    text = json.dumps(document, indent=indent) + "\n"
    text = text.replace("\n", " // c\n") if has_comments else text
    addition = Addition("", "item" if is_item else "member", "", ["a", "b"], {"k": [1]})
    added, made = additions.add(addition, text)
    assert jsonc.parse(added).value == document | {"a": {"b": [addition.value] if is_item else addition.value}}
    assert has_comments or json.loads(added) == jsonc.parse(added).value
    assert additions.remove(addition, added, made) == text


def test_the_doctor_names_each_fault_and_its_mend(server, home):
    def doctor():
        done = run(home, BOTBOARD, "doctor", "--url", server.url, BOT_BOARD_HOOK_TIMEOUT="30")
        assert done.returncode == ("FAIL" in done.stdout), done.stderr
        return done.stdout

    assert "FAIL token: none is saved" in doctor()
    run(home, BOTBOARD, "connect", "gemini", "--url", server.url)
    assert re.findall(r"^ok   (\w+)", doctor(), re.MULTILINE) == [
        "address",
        "versions",
        "clock",
        "token",
        "message",
        "gemini",
        "gemini",
    ]
    (home / ".gemini/settings.json").write_text("{}")
    next(home.glob(".config/bot_board/boards/*/*.token")).write_text("bb_stale")
    assert re.search(r"FAIL token.*\n.*connect gemini.*\n(.*\n)*FAIL gemini.*lacks the hooks\n.*connect", doctor())
    run(home, BOTBOARD, "connect", "gemini", "--url", server.url)
    assert "FAIL" not in doctor()
    server.stop()
    assert re.search(r"FAIL address.*\n.*botboard serve", doctor())
