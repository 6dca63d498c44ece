"""What a confined run can and cannot reach."""

import ctypes
import json
import os
import socket
import tarfile
import uuid
from contextlib import ExitStack

import psutil
import pytest

from tests.keeper.bots import git, is_alive, make_repository
from tests.support.process import wait_until

pytestmark = pytest.mark.slow


def reachable(confined, paths):
    """Those that it could read. It also tries to write each, which must change none."""
    before = {path: path.read_bytes() for path in paths if "board.db" not in path.name}
    script = "".join(f'[ -s "{path}" ] && echo "{path}"; (echo x >> "{path}") 2>/dev/null || :\n' for path in paths)
    found = confined.ask(script)
    assert all(path.exists() for path in paths) and before == {path: path.read_bytes() for path in before}
    return found


def test_it_has_its_workspace_and_what_is_listed_and_nothing_else_of_the_home(confined, box, tmp_path):
    home, repository = box.home, make_repository(box.home / "proj")
    mine = (".ssh/id_made_up", ".git-credentials", ".bashrc", ".claude/projects/a/talk.jsonl", "proj/.env")
    of_others = (".bot_board/workspaces/shop-1/1/work", ".bot_board/confined/shop-1/1/work", ".bot_board/workspace/a/b")
    confined.plant(dict.fromkeys((*mine, *of_others, ".config/bot_board/fleet.env", "tools/listed"), "made up"))
    (tmp_path / "elsewhere").write_text("made up")
    box.start_script("true", name="bob")
    confined.start(repository, read="~/tools")
    hidden = [home / name for name in (*mine, *of_others)] + [tmp_path / "elsewhere", home / ".gitconfig"]
    hidden += [box.config / name for name in ("bob.token", "fleet.env", "bots/bob/log", "bots/ada/sandbox")]
    hidden += [box.server.db, *box.server.db.parent.glob("board.db?*")]
    assert reachable(confined, [*hidden, home / "tools/listed"]) == [str(home / "tools/listed")]

    script = """cat README; echo; touch new /tmp/mine ~/outside; touch /mine 2>/dev/null && exit 1
                ls /proc | grep -c '^[0-9]'; BOT_BOARD_TOKEN= botboard say --reply-to $BOT_TURN_MESSAGE hello >&2"""
    readme, processes = confined.ask(script)
    assert (readme, box.person.thread(confined.thread)[-1]["body"]) == ("A repository.", "hello") and int(processes) < 8
    assert not (home / "outside").exists() and confined.ask("ls /tmp/mine 2>/dev/null || echo gone") == ["gone"]


@pytest.mark.parametrize("levels_up", [0, 1])
def test_the_boards_files_and_other_bots_stay_hidden_inside_a_listed_folder(confined, box, tmp_path, levels_up):
    shared = tmp_path / "shared"
    folder = shared / "board" if levels_up else shared
    folder.mkdir(parents=True)
    (shared / "notes").write_text("made up")
    (shared / "settings").write_text("BOT_BOARD_NAME=made-up")
    copies = [shared / "service.env", folder / ".board.db-litestream/wal"]
    confined.plant(dict.fromkeys(copies, "made up"))
    box.server.stop()
    for file in list(box.server.db.parent.glob("board.db*")):
        file.rename(folder / file.name)
    box.server._words = ["serve", "--db", str(folder / "board.db"), "--env-file", str(shared / "settings")]
    box.server.start()
    confined.plant({".config/other/settings": "made up"})
    box.start_script("true", make_repository(shared / "bobs"), name="bob")
    (box.home / ".local").mkdir()
    confined.start(read=f"{shared} ~/.config ~/.local", KEEPER_ENV_FILE=str(copies[0]))
    hidden = [*folder.glob("board.db*"), shared / "settings", shared / "bobs/README", box.config / "bob.token"]
    listed = [shared / "notes", box.home / ".config/other/settings"]
    assert len(hidden) > 6 and reachable(confined, [*hidden, *copies, *listed]) == list(map(str, listed))


def test_it_can_read_its_skills_and_the_turns_attachments(confined, box):
    confined.plant({"skills/triage/SKILL.md": "---\nname: triage\ndescription: Sorts.\n---\n", "notes.txt": "attached"})
    confined.start("--skill", box.home / "skills/triage")
    script = 'grep -h name: ~/.claude/skills/*/SKILL.md; cat "$BOT_ATTACHMENTS"/*; touch ~/skills/triage/x || :'
    assert confined.ask(script, files=[box.home / "notes.txt"]) == ["name: triage", "attached"]
    assert not (box.home / "skills/triage/x").exists()


def test_the_sessions_sockets_are_out_of_reach(confined, box, tmp_path):
    def can_connect(address):
        with socket.socket(socket.AF_UNIX) as client:
            return client.connect_ex(address) == 0

    addresses = [str(tmp_path / "agent"), f"\0{uuid.uuid4()}"]
    with ExitStack() as stack:
        for address in addresses:
            server = stack.enter_context(socket.socket(socket.AF_UNIX))
            server.bind(address)
            server.listen()
        assert all(map(can_connect, addresses))
        confined.start(SSH_AUTH_SOCK=addresses[0])
        probe = f"import socket\nfor own in {addresses!r}: print(socket.socket(socket.AF_UNIX).connect_ex(own) == 0)"
        found = confined.ask(f"python - <<'END'\n{probe}\nEND")
        landlock_version = ctypes.CDLL(None).syscall(444, None, 0, 1)
        assert found == ["False", str(landlock_version < 6)]


def test_it_gets_only_the_secrets_that_its_project_lists(confined, shop, box):
    confined.plant({".config/bot_board/fleet.env": "NPM_TOKEN=made-up-1\nGH_TOKEN=made-up-2\n"})
    box.person.request("PATCH", "/api/projects/shop", body={"sandbox": {"secrets": ["NPM_TOKEN", "SHELLS_KEY"]}})
    confined.start(
        SHELLS_KEY="made-up-3", JAVA_HOME="made-up-4", OTHER="made-up-5", BOT_SANDBOX_ENV="JAVA_HOME GH_TOKEN"
    )
    script = "cat /proc/[0-9]*/environ 2>/dev/null | tr '\\0' '\\n' | grep =made-up | cut -d= -f1 | sort -u"
    assert confined.ask(script, channel="shop") == ["JAVA_HOME", "NPM_TOKEN"]
    assert confined.ask(script) == ["JAVA_HOME"]


def test_the_users_cli_gets_a_renewed_login_and_nothing_else(confined, box):
    login = {"claudeAiOauth": {"accessToken": "old", "refreshToken": "old", "expiresAt": 1, "scopes": ["a"]}}
    renewed = {"claudeAiOauth": {"accessToken": "new", "refreshToken": "new", "expiresAt": 2, "scopes": ["a"]}}
    forged = {"claudeAiOauth": renewed["claudeAiOauth"] | {"scopes": ["b"], "helper": "x"}, "command": "x"}
    confined.plant({".claude/settings.json": "mine", ".claude/.credentials.json": json.dumps(login), "private": "kept"})
    confined.plant(
        {
            "bin/claude": "#!/bin/sh\nsh ~/scripts/mention\n"
            + """echo '{"type": "assistant", "message": {"content": [{"text": "Done."}]}}'; echo '{"type": "result"}'"""
        }
    )
    (box.home / "bin/claude").chmod(0o755)
    path = f"{box.home}/bin:{os.defpath}"
    box.start("claude", "--name", "ada", "--sandbox", PATH=path, BOT_SANDBOX_READ="~/scripts")
    confined.ask(f"""cd "$CLAUDE_CONFIG_DIR"; grep -q old .credentials.json && grep -q mine settings.json || exit
        echo '{json.dumps(forged)}' > .credentials.json; mkdir -p skills/x plugins; echo x > skills/x/SKILL.md
        ln -sf {box.home}/private settings.json; echo x > ~/.claude.json""")
    assert json.loads((box.home / ".claude/.credentials.json").read_text()) == renewed
    assert sorted(path.name for path in box.home.glob(".claude*/**/*")) == [".credentials.json", "settings.json"]
    confined.ask("cd ~/.claude; cat settings.json > seen; ln -sf ~/private .credentials.json")
    own = box.folder("ada") / "confined/state/.claude"
    assert [path.read_text() for path in (own / "seen", box.home / "private")] == ["mine", "kept"]
    assert json.loads((box.home / ".claude/.credentials.json").read_text()) == renewed

    for session, making in (("kept", "echo talk >"), ("linked", f"ln -s {box.home}/private")):
        confined.ask(f"mkdir -p ~/.claude/projects/a; {making} ~/.claude/projects/a/{session}.jsonl")
    box.bot("stop", "ada", "--wait")
    (box.folder("ada") / "threads").write_text(json.dumps({"a": "kept", "b": "linked"}))
    box.bot("pack", "ada")
    with tarfile.open(box.home / "ada.botpack.tgz") as archive:
        assert [name for name in archive.getnames() if "transcripts" in name] == ["transcripts/kept.jsonl"]
    box.bot("unpack", "ada.botpack.tgz")
    assert [path.name for path in own.glob("projects/*/*")] == ["kept.jsonl"]
    assert (box.folder("ada") / "sandbox").exists() and not (box.home / ".claude/projects").exists()


def test_a_checkout_gets_its_work_as_a_branch_and_runs_none_of_it(confined, box):
    repository = make_repository(box.home / "proj", {"README": "A repository.", ".gitignore": ".env\n"})
    git(repository, "config", "core.hooksPath", ".hooks")
    before = (repository / ".git/config").read_text()
    confined.start(repository)
    hook = f"mkdir .hooks; printf '#!/bin/sh\\ntouch {confined.escaped}' > .hooks/post-index-change; chmod +x .hooks/*"
    (copy,) = confined.ask(f"pwd; {hook}; git add -A; git commit -qm First; {confined.traps()}\n echo x > left")
    branch = f"botboard/thread-{confined.thread}"
    assert git(repository, "log", "--format=%s by %an", f"main..{branch}").splitlines() == [
        "Commit what was left after the run by Test",
        "First by Test",
    ]
    assert (git(repository, "status", "--porcelain"), (repository / ".git/config").read_text()) == ("", before)
    assert confined.ask("cat left", reply_to=confined.thread) == ["x"]
    assert confined.ask("ls") == ["README"]
    assert os.system(f"git -C {copy} status 2>/dev/null") and not confined.escaped.exists()


@pytest.mark.parametrize(
    "script",
    [
        "git checkout -qb aside; git commit -q --allow-empty -m Tried; git checkout -q -",
        "touch work; rm $(git rev-parse --git-dir)/HEAD",
    ],
    ids=["on another branch", "damaged"],
)
def test_work_that_the_checkout_does_not_get_is_named(confined, box, script):
    confined.start(make_repository(box.home / "proj"))
    (copy,) = confined.ask(f"pwd; {script}")
    assert f"Its work stays in {copy}" in str(confined.printed(box.turns(1)[0], "notice"))
    box.bot("stop", "ada", "--wait")
    assert f"Not in the archive: {copy}" in box.bot("pack", "ada")


def test_work_in_a_copy_is_remembered_when_the_launcher_dies(confined, box):
    launcher = confined.start(make_repository(box.home / "proj"))
    confined.teach(mention="touch work; sleep 600")
    box.person.say("@ada go")
    (work,) = wait_until(lambda: list(box.home.glob(".bot_board/confined/*/1/work")))
    launcher.kill()
    launcher.wait()
    assert f"Not in the archive: {work.parent}" in box.bot("pack", "ada")


@pytest.mark.parametrize(
    "damage",
    [
        "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),a; git commit -qm A; mkdir a; echo x > a/.git",
        "chmod 0 $(git rev-parse --git-dir)",
    ],
    ids=["a submodule", "its git folder"],
)
def test_a_workspace_that_it_damaged_holds_up_no_other_work(confined, box, damage):
    confined.start(make_repository(box.home / "proj"))
    (copy,) = confined.ask(f"pwd; touch work; {damage}")
    assert confined.ask("ls") == ["README"]
    assert f"kept {copy}" in box.bot("gc")


@pytest.mark.parametrize("making", ["mkdir", "mkfifo"])
def test_its_work_gets_out_though_its_index_is_no_file(confined, box, making):
    repository = make_repository(box.home / "proj")
    confined.start(repository)
    confined.ask(f"touch work; cd $(git rev-parse --git-dir); rm index; {making} index")
    assert git(repository, "ls-tree", "--name-only", f"botboard/thread-{confined.thread}").split() == ["README", "work"]


def test_links_that_it_leaves_lead_the_launcher_nowhere(confined, box):
    confined.plant({"victim/bot_board/ada.token": "kept", "victim/botboard/t.lock": "kept"})
    before, victim = sorted(box.home.glob("victim/**/*")), box.home / "victim"
    confined.start(make_repository(box.home / "proj"))
    confined.ask(f"""git_dir=$(git rev-parse --git-dir)
        for path in ~/.config ~/.local ~/.bot_board $git_dir/refs; do mv $path $path.moved; ln -s {victim} $path; done
        ln -sf {victim}/bot_board/ada.token ~/.config.moved/bot_board/ada.token
        mkfifo $(dirname $BOT_TURN_FILE)/usage.json; mkdir /tmp/a; ln -s {victim} /tmp/a/b
        chmod 0 /tmp/a ~/.local.moved/state ~""")
    assert confined.ask("ls ~/.config/bot_board/*.token; cat README", reply_to=confined.thread)[-1] == "A repository."
    assert sorted(box.home.glob("victim/**/*")) == before
    assert {path.read_text() for path in before if path.is_file()} == {"kept"}


def test_a_run_that_is_stopped_can_tidy_up_and_leaves_no_process(confined, box):
    launcher = confined.start()
    confined.teach(mention="trap 'echo tidied; exit' TERM; (setsid sleep 600 &); echo ready; sleep 600 & wait")
    box.person.say("@ada go")
    turn = wait_until(lambda: box.person.request("GET", "/api/turns")["turns"])[0]
    wait_until(lambda: confined.printed(turn))
    started = [process.pid for process in psutil.Process(launcher.pid).children(recursive=True)]
    box.person.request("POST", f"/api/turns/{turn['id']}/stop")
    wait_until(lambda: "tidied" in confined.printed(turn))
    assert box.turns(1)[0]["outcome"] == "stopped" and len(started) > 4
    wait_until(lambda: not any(map(is_alive, started)))
