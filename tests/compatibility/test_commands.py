"""Every command, flag and `python -m` entry point of a release is still there, and works on today's board."""

import os
import re
import subprocess

import pytest

from tests.compatibility import command_tours
from tests.compatibility.comparing import lost_keys
from tests.compatibility.filled_board import QUOTA_REPORT
from tests.compatibility.releases import TODAY
from tests.support.process import wait_until

pytestmark = pytest.mark.slow

# What the release starts by a module's name. The rest of scripts/ is started only from its own checkout.
STARTERS = ("botboard", "keeper", "templates", "scripts/deploy")
# It takes no --help, and has a test of its own.
WARDEN = "botboard.core.warden"


def narrowed_arguments(old, new):
    for name, now in new.items():
        if now["required"] and not old.get(name, {}).get("required"):
            yield f"{name} is now required"
    for name, was in old.items():
        if (now := new.get(name)) is None:
            yield f"{name} is gone"
        elif now["values"][0] > was["values"][0] or now["values"][1] < was["values"][1]:
            yield f"{name} takes another number of values"
        elif was["repeats"] and not now["repeats"]:
            yield f"{name} can no longer be repeated"
        elif now["choices"] and not set(was["choices"] or [None]) <= set(now["choices"]):
            yield f"{name} now takes only {now['choices']}"
        elif was["default"] not in (None, now["default"]):
            yield f"{name} no longer defaults to {was['default']}"


def test_commands_keep_their_verbs_and_flags(release, new_account):
    old = release.describe(new_account("release", release), "commands")
    new = TODAY.describe(new_account("today", TODAY), "commands")
    assert "--contract-file" in old["workboard task add"] and "--depends-on" in old["agentboard task create"]
    assert sorted(old.keys() - new.keys()) == []
    assert [f"{command}: {how}" for command in old for how in narrowed_arguments(old[command], new[command])] == []


@pytest.mark.parametrize("command", command_tours.TOURS)
def test_a_script_runs_on_todays_board_with_the_releases_commands_and_with_todays(command, release, new_account):
    old, new = (
        command_tours.take(command, new_account(f"{name}-server", TODAY), new_account(name, installation))
        for name, installation in (("release", release), ("today", TODAY))
    )
    assert [loss for line in old for loss in lost_keys(old[line], new[line], line)] == []


def test_the_tours_leave_no_verb_out(release, new_account):
    commands = release.describe(new_account("release", release), "commands")
    verbs = {name for name in commands if not any(other.startswith(f"{name} ") for other in commands)}
    typed = [f"{command} {step.words}" for command, tour in command_tours.TOURS.items() for step in tour]
    untoured = {verb for verb in verbs if not any(f"{line} ".startswith(f"{verb} ") for line in typed)}
    assert {verb for verb in untoured if verb.split()[0] in command_tours.TOURS} == command_tours.TESTED_ELSEWHERE


def test_modules_can_still_be_started(release, new_account):
    texts = (path.read_text("latin-1") for name in STARTERS for path in (release.source / name).rglob("*.*"))
    started = {name for text in texts for name in re.findall(r"""-m\W+((?:botboard|keeper|scripts)\.[\w.]*\w)""", text)}
    mains = (path for name in ("botboard", "keeper") for path in (release.source / name).rglob("__main__.py"))
    started |= {".".join(path.parent.relative_to(release.source).parts) for path in mains}
    assert {"botboard", "keeper.launcher", "scripts.release", WARDEN} <= started

    account, documented = new_account("today", TODAY), (TODAY.source / "docs/compatibility.md").read_text()
    for module in sorted(started - {WARDEN}):
        old, new = (
            account.run(own.python, "-B", "-m", module, "--help", cwd=own.source).stdout for own in (release, TODAY)
        )
        assert verbs_in_help(old) and verbs_in_help(old) <= verbs_in_help(new), module
    assert [module for module in started if f"`python -m {module}`" not in documented] == []


def verbs_in_help(text):
    listed = re.findall(r"^    ([a-z][\w-]+)(?:  |$)", text, re.MULTILINE)
    return {*listed, *",".join(re.findall(r"\{([\w,-]+)\}", text)).split(",")} - {""}


def test_a_launcher_that_outlives_an_upgrade_can_start_the_warden(new_account):
    account = new_account("today", TODAY)
    lifeline, held_end = os.pipe()
    command = [TODAY.python, "-m", WARDEN, str(lifeline), account.bin, "sh", "-c", "pwd -P; exec sleep 60"]
    with subprocess.Popen(
        command,
        env=account.variables,
        cwd="/",
        pass_fds=[lifeline],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    ) as warden:
        os.close(lifeline)
        directory = warden.stdout.readline().strip()
        os.close(held_end)
        assert (directory, warden.wait(20)) == (str(account.bin.resolve()), 143)


def test_the_releases_watchers_hear_of_changes(release, new_account, todays_board):
    account, bob = new_account("release", release), todays_board.register("bob")
    account.variables |= command_tours.variables(todays_board)
    account.run("agentboard agent register")
    account.run("botboard join ada")
    watchers = {
        "botboard follow --inbox-only --json": "Heard by ada",
        "agentboard task watch --json": "A watched task",
        "agentboard msg watch --json": "Heard by ada",
        "agentboard quota watch --json": "This week",
    }
    processes = [account.start(line, until="" if "follow" in line else "initial") for line in watchers]
    bob.post("/api/mail", to="ada", body="Heard by ada")
    bob.post("/api/tasks", title="A watched task")
    bob.post("/api/quota", report=QUOTA_REPORT)
    for process, text in zip(processes, watchers.values(), strict=True):
        wait_until(lambda process=process, text=text: text in process.output())
