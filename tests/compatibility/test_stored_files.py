"""What a release wrote in a user's HOME opens whole in today's code."""

import json

import pytest

from tests.compatibility import databases
from tests.compatibility.accounts import stop
from tests.compatibility.command_tours import CONTRACT
from tests.compatibility.comparing import changed_values
from tests.compatibility.fleets import bot_when, ended_turns, join_and_keep, order, woken_by
from tests.compatibility.releases import TODAY
from tests.support.process import wait_until

pytestmark = pytest.mark.slow

# One task in each status, and the verbs that bring it there.
WORKBOARD_TASKS = {
    "ready": [],
    "launched": ["bind --agent-id launched-child"],
    "running": ["claim --agent-id child", "heartbeat --agent-id child --progress Half"],
    "stale": ["claim --agent-id lost-child --lease-minutes 0.0001"],
    "blocked": ["block --reason Stuck --next-action Ask"],
    "completed": ["complete --summary Mended --validation Passes --changed-file fix.py"],
    "cancelled": ["cancel --reason Needless"],
}


@pytest.fixture
def account(new_account, release):
    return new_account("box", release)


@pytest.fixture
def pat(released_board):
    return released_board.register_admin("pat")


def test_a_workboard_file(account, release):
    account.write("fix.py", "pass")
    account.run("git init --quiet")
    file = account.json("workboard init --json")["database"]
    account.run("workboard run start --title Run --run-id r --session-id s")
    for task, steps in WORKBOARD_TASKS.items():
        account.run(f"workboard task add --run-id r --task-id {task} {CONTRACT} --acceptance-json '[\"Tests pass\"]'")
        for step in steps:
            account.run(f"workboard task {step} --task-id {task}")
    account.run(f"workboard task add --run-id r --task-id pending --depends-on running {CONTRACT}")
    account.run("workboard reconcile")
    account.run("workboard export --task-id completed --to old.md")
    status, before = account.json("workboard status --json"), account.home / "before.sqlite3"
    assert [task["status"] for task in status["tasks"]] == [*WORKBOARD_TASKS, "pending"]
    before.write_bytes((account.home / file).read_bytes())

    account.install(TODAY)
    assert list(changed_values(status, account.json("workboard status --json"))) == []
    assert list(databases.lost_rows(before, file, {"compatibility.oldest_schema"})) == []
    account.run("workboard export --task-id completed --to new.md")
    assert account.written("new.md") == account.written("old.md")
    account.run("workboard task claim --task-id running --agent-id another", expect=2)
    account.run("workboard task complete --task-id running --agent-id child --summary Done")
    assert account.json("workboard task claim --task-id pending --agent-id child --json")["status"] == "running"

    if not databases.rules_out_rollback(file, before):
        account.install(release)
        account.run("workboard task complete --task-id pending --agent-id child --summary Done")


def test_the_clients_tokens_and_cursors(account, pat):
    account.variables["BOT_BOARD_URL"] = pat.board.url
    for handle in ("bob", "ada"):
        account.run(f"botboard join {handle}")
    account.run("agentboard agent register --agent cy", AGENTBOARD_URL=pat.board.url)
    pat.say("@ada first")
    follower = account.start("botboard follow --inbox-only", until="first")
    wait_until(lambda: list(account.config.glob("boards/*/*.cursor")))
    stop(follower)

    account.install(TODAY)
    pat.board.restart_with(TODAY)
    assert [account.json(f"botboard me {flag}")["agent"]["handle"] for flag in ("", "--as bob")] == ["ada", "bob"]
    account.run("agentboard task create --title Mine --agent cy", AGENTBOARD_URL=pat.board.url)
    pat.say("@ada second")
    assert "first" not in account.start("botboard follow --inbox-only", until="second").output()


def start_bot_with_every_option(account, pat):
    account.install_claude_stand_in()
    account.write("game/README", "A checkout.")
    account.write("triage/SKILL.md", "---\nname: triage\ndescription: Sorts reports.\n---\nSort them.")
    options = f"--goal {pat.say('The goal')} --watch ci,help --only-from pat --skill triage --board {pat.board.url}"
    return account.start(f"bot claude game --name ada {options}", until="standing by")


def profile(pat, *keys):
    (standby,) = pat.get("/api/standbys")["standbys"]
    return {key: standby[key] for key in ("handle", "harness", "pool", "watch", "goal", *keys)}


def check_that_it_resumes_and_hears_pat_alone(account, pat, session):
    pat.board.register("stranger").say("@ada listen to me")
    question = pat.say("@ada and now?")
    turns = ended_turns(pat, 2)
    assert [(turn["outcome"], turn["cost_usd"]) for turn in turns] == [("ok", 0.25), ("ok", 0.5)]
    assert (account.written("run-2"), woken_by(turns[1])) == (f"resumed {session}", [question])


def test_a_bots_state_with_an_outcome_that_the_board_has_not_had(account, pat):
    launcher = start_bot_with_every_option(account, pat)
    before, token = profile(pat, "skills", "serves"), account.written(".config/bot_board/ada.token")
    busy = account.write("busy", "")
    pat.say("@ada hello")
    session = account.written("run-1").split()[1]
    pat.board.stop()
    # With the board away, the stand-in's answer has to go nowhere.
    (account.bin / "botboard").unlink()
    (account.bin / "botboard").symlink_to(account.bin / "true")
    busy.unlink()
    account.written(".config/bot_board/bots/ada/report")
    launcher.kill()
    launcher.wait()

    account.install(TODAY)
    pat.board.account.install(TODAY)
    pat.board.start()
    account.start("bot claude --name ada", until="standing by")
    check_that_it_resumes_and_hears_pat_alone(account, pat, session)
    assert profile(pat, "skills", "serves") == before
    assert account.written(".config/bot_board/ada.token") == token


def test_a_botpack(account, pat, new_account):
    start_bot_with_every_option(account, pat)
    pat.say("@ada hello")
    session, before = ended_turns(pat, 1)[0]["session"], profile(pat)
    account.write(f".claude/projects/any/{session}.jsonl", json.dumps({"said": "hello"}))
    account.run("bot stop --wait ada")
    account.run("bot pack ada")

    other = new_account("other", TODAY)
    other.install_claude_stand_in()
    other.write("game/README", "A checkout.")
    pat.board.restart_with(TODAY)
    other.run("bot", "unpack", account.home / "ada.botpack.tgz", "game")
    (transcript,) = other.home.glob(f".claude/projects/*/{session}.jsonl")
    assert json.loads(transcript.read_text()) == {"said": "hello"}
    other.start("bot claude --name ada", until="standing by")
    check_that_it_resumes_and_hears_pat_alone(other, pat, session)
    assert profile(pat) == before
    assert other.written(".config/bot_board/ada.token") == account.written(".config/bot_board/ada.token")


def test_a_keepers_state_and_the_launchers_that_it_left_running(account, pat):
    keeper = join_and_keep(account, pat)
    for handle in ("ada", "bob"):
        order(pat, handle, harness="claude")
        bot_when(pat, handle, "waiting")
    account.run("bot stop --wait bob")
    wait_until(lambda: bot_when(pat, "bob", "stopped")["problem"])
    launcher = account.written(".config/bot_board/bots/ada/pid")
    stop(keeper)

    account.install(TODAY)
    pat.board.restart_with(TODAY)
    account.start(TODAY.python, "-m", "keeper.daemon", "run", until="keeping")
    order(pat, "cy", harness="claude")
    bot_when(pat, "cy", "waiting")
    pat.say("@ada still there?")
    assert (ended_turns(pat, 1)[0]["outcome"], account.written(".config/bot_board/bots/ada/pid")) == ("ok", launcher)
    assert [line.split("\t")[0] for line in account.run("bot ps --tsv").stdout.splitlines()] == ["ada", "cy"]
    order(pat, "ada", run=False)
    bot_when(pat, "ada", "stopped")
