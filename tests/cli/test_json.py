"""Every verb that takes --json, run for real: its standard output is JSON and nothing else."""

import json
import shlex

import pytest

from tests.cli.support import VERBS, flags_of
from tests.compatibility.filled_board import QUOTA_REPORT
from tests.importing.bot_board import LAST_FORM, OldBoard
from tests.keeper.bots import make_repository
from tests.keeper.test_service import service_manager
from tests.support.process import BOTBOARD, run, wait_until

pytestmark = pytest.mark.slow

REPO = "--repo acme/game"
CONTRACT = "--title Mend --goal Mend --scope Here --expected-output Fix --model m --effort low"


class Script:
    """Runs a command's verbs with --json, and at its end checks that none was left out."""

    def __init__(self, box, command):
        self.box, self.command, self.folder = box, command, box.home
        self.variables = {"BOT_BOARD_TOKEN": box.person.token, "AGENT_ID": "ada"}
        self.left = {name for name, verb in VERBS.items() if name.split()[0] == command and "--json" in flags_of(verb)}

    def __enter__(self):
        self("completion bash")
        return self

    def __exit__(self, failure, *_):
        assert failure or sorted(self.left) == []

    def __call__(self, line, expect=0, stdin="", **variables):
        words, variables = self._words(line), self.box.variables | self.variables | variables
        result = run(self.box.home, self.command, *words, stdin=stdin, cwd=self.folder, **variables)
        assert result.returncode == expect, (line, result.stderr)
        printed = [json.loads(text) for text in result.stdout.splitlines()]
        assert printed and all(isinstance(own, dict) and own for own in printed), line
        self.notes = result.stderr
        return printed

    def each(self, lines):
        for line in filter(None, map(str.strip, lines.splitlines())):
            self(line)

    def first_line(self, line):
        """Of a verb that goes on until it is stopped."""
        variables = self.variables | {"AGENTBOARD_TOKEN": self.variables["BOT_BOARD_TOKEN"]}
        process = self.box.spawn(BOTBOARD.with_name(self.command), *self._words(line), **variables)
        wait_until(lambda: "}\n" in process.output() or process.poll() is not None)
        process.terminate()
        return json.loads(next(text for text in process.output().splitlines() if text.startswith("{")))

    def limits(self, line, key=None):
        """A listing that has several rows gives one with --limit 1."""
        whole, cut = (self(f"{line} {limit}") for limit in ("", "--limit 1"))
        assert (len(whole[0][key] if key else whole) > 1, len(cut[0][key] if key else cut)) == (True, 1), line

    def _words(self, line):
        self.left -= {name for name in self.left if f"{self.command} {line} ".startswith(f"{name} ")}
        return [*shlex.split(line), "--json"]


def test_botboard(box):
    bob = box.server.client("bob")
    first, second = (bob.say(f"@pat note {number}", "ci")["id"] for number in (1, 2))
    OldBoard(box.home / "old.db", LAST_FORM)
    (box.home / "log.txt").write_text("A log.")
    with Script(box, "botboard") as botboard:
        botboard.each(f"""
            join pat
            say Hello --reply-to {first}
            conv bob
            me
            brief
            api GET /llms.txt
            claim {second}
            reserve a.py {REPO} --ttl 30m
            reserve b.py {REPO}
            ask Ready?
            digest --hours 90m
            doctor
            scale
            skills
            task create One --id one
            task create Two --id two
            task edit one --priority 1
            task move one ci
            task claim one
            task block one --body Stuck
            task claim one
            task release one
            task claim one
            task submit one --body Ready
            task return one --body Again
            task submit one --body Ready
            task approve one
            task reopen one
            task done one
            task show one
            task claim two
            task handoff two --to bob --body Yours
            task cancel two
            connect gemini
            disconnect gemini
            login --db {box.server.db}
            backup copy.db --db {box.server.db}
            restore copy.db --db restored.db
            import old.db --db imported.db
        """)
        botboard(f"task plan {second} -", stdin='[{"id": "piece", "title": "A piece"}]')
        botboard(f"edit {botboard('say Typo')[0]['id']} Fixed")
        botboard(f"fetch {botboard('upload log.txt')[0]['id']} --to fetched.txt")
        box.server.client("cy").conversation("pat")
        for listing in ("read", "inbox", f"thread {first}", "search note", "channels", "conversations", "agents"):
            botboard.limits(listing)
        botboard.limits("reservations --all")
        assert "raise --limit" in botboard.notes
        botboard.limits("task list", "tasks")
        botboard(f"ack {first}")
        botboard(f"unreserve a.py {REPO}")
        assert botboard("pause") == [{"running": 0}]
        assert botboard("resume") == [{"resumed": True, "holds": []}]
        assert botboard.first_line("follow")["id"] == first
        assert botboard.first_line("serve --port 0 --db other.db")["url"].startswith("http://127.0.0.1:")

        standby = box.server.client("standby")
        standby.request("PUT", "/api/me/standby", body={"launcher": "one", "watch": ["help"]})
        offered = box.person.say("For any bot", "help")["id"]
        standby.request("POST", "/api/turns/next", body={"launcher": "one"})
        botboard(f"pass {offered}", BOT_BOARD_TOKEN=standby.token)

        box.start_script('echo yes > "$HOME/running"; sleep 60', "--watch", "none")
        asked = box.person.say("@ada work")["id"]
        box.written("running")
        botboard("stop ada")
        box.turns(1)
        botboard(f"retry {asked}")
        botboard("remove-bot ada", stdin="y\n")

        botboard.folder = make_repository(box.home / "game")
        assert botboard("init", stdin="y\n")[0]["project"]["delivery"]["mode"] == "merge"
        botboard("pre-commit --install")


def test_bot(box):
    skills = {f"{name}/SKILL.md": f"---\nname: {name}\n---\nSteps." for name in ("one", "two")}
    make_repository(box.github / "own/kit", skills)
    for name in ("ada", "bob"):
        box.start_script("true", name=name)
    with Script(box, "bot") as bot:
        bot.limits("ps")
        bot.each("""
            skill add https://github.com/own/kit/tree/main
            skill update
            reset ada
            stop ada --wait
            kill bob
            pack ada
            unpack ada.botpack.tgz
            gc --days 12h
        """)
        bot.limits("logs ada")
        bot.limits("skill list")
        bot("skill remove one")
        # Root may not run it, so tests/sandbox/as_a_user does.
        bot.left.remove("bot sandbox")
        assert bot("gc bob")[0]["removed"][0]["why"] == "you named it"


def test_keeper(box):
    service_manager(box, "")
    code = box.person.request("POST", "/api/fleet/join-codes", body={})["code"]
    with Script(box, "keeper") as keeper:
        keeper.each(f"join {box.server.url} {code}\nshow\ndoctor\ninstall\nuninstall")


def test_routines(box):
    (box.home / "check.sh").write_text("""echo '{"work": false}'""")
    with Script(box, "routines") as routines:
        for name in ("one", "two"):
            made = routines(f"add --name {name} --channel help --check check.sh --prompt check.sh --every 1h30m")[0]
        assert made["every"] == 5400
        routines.limits("ls")
        routines(f"check {made['id']}")


def test_agentboard(box):
    for name in ("one", "two"):
        (box.home / f"{name}.html").write_text(f"<!doctype html><p>{name}")
    with Script(box, "agentboard") as agentboard:
        agentboard.variables["BOT_BOARD_TOKEN"] = ""
        agentboard.each(f"""
            meta
            agent register
            agent show ada
            agent heartbeat --status idle
            task create --id fix --title Fix
            task create --id more --title More
            task edit fix --priority 1
            task link fix --pr https://github.com/acme/game/pull/2
            task assign fix --to ada
            task claim fix --ttl 1800
            doc push fix --file one.html --title One
            doc push fix --file two.html --title Two
            task renew fix --ttl 1ms
            task reclaim fix
            task release fix
            task next --wait 1s
            task update fix --body Going
            task handoff fix --to pat --body Yours
            task show fix
            msg send --to pat --body Ping
            context publish --key slow {REPO} --summary 'Deploys are slow'
            context publish --key big {REPO} --summary 'Deploys are big'
            context show 1
        """)
        agentboard("quota push", stdin=json.dumps(QUOTA_REPORT))
        agentboard("quota list")
        for listing, key in {
            "agent list": "agents",
            "task list": "tasks",
            "msg list --to pat": "messages",
            "doc list fix": "documents",
            f"context search deploys {REPO}": "entries",
            f"context feed {REPO}": "entries",
        }.items():
            agentboard.limits(listing, key)
        agentboard("context ack 1")
        mail = box.person.request("POST", "/api/mail", body={"to": "ada", "body": "Pong"})["message"]
        agentboard(f"msg read {mail['id']}")
        for noun in ("task", "msg", "quota"):
            assert agentboard.first_line(f"{noun} watch")["kind"] == "snapshot"


def test_workboard(box):
    with Script(box, "workboard") as workboard:
        workboard.each(f"""
            init
            run start --title Run --run-id r
            task add --run-id r --task-id one {CONTRACT}
            task add --run-id r --task-id two {CONTRACT}
            task show --task-id one
            task bind --task-id one --agent-id child
            task claim --task-id one --agent-id child --lease-minutes 2h
            task heartbeat --task-id one --agent-id child
            task block --task-id one --reason Stuck --next-action Ask
            task retry --task-id one
            task complete --task-id one --summary Mended
            task cancel --task-id two --reason Needless
            reconcile
            export --task-id one --to one.md
        """)
        workboard.limits("status", "tasks")
        workboard("hook", stdin='{"hook_event_name": "SessionStart"}')
        assert workboard("gc --older-than 1h")[0]["deleted_tasks"] == []
        assert workboard("gc --older-than 1ms")[0]["deleted_tasks"] == ["one", "two"]
