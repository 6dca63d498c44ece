"""What a prompt, a guide or a hook tells an agent to run, run as written on a box whose proxy is dead."""

import html
import json
import re
import subprocess

import pytest

from keeper.launcher import environment as launched
from keeper.settings import Settings
from tests.keeper.bots import make_repository
from tests.support.process import BOTBOARD, ROOT, dead_proxies, environment, run

PROGRAMS = "(?:botboard|agentboard|workboard|routines|curl|bb)"


def quoted_commands(text):
    return re.findall(rf"`({PROGRAMS} [^`]+)`", text)


def filled(command, **words):
    return re.sub(rf"\b({'|'.join(words)})\b", lambda match: str(words[match[0]]), command)


class Shell:
    """Of a real launcher's run that stays open, as a CLI gives it that keeps tokens from its tools."""

    def __init__(self, box, *words):
        self.box = box
        dump = "import json, os; print(json.dumps([os.getcwd(), dict(os.environ)]))"
        script = f'"{BOTBOARD.with_name("python")}" -c "{dump}" > ~/run.new; mv ~/run.new ~/run; sleep 60'
        box.start_script(script, *words, PATH="/usr/bin:/bin", NO_PROXY="inner.example", **dead_proxies())

    def wake(self, body, channel):
        self.message = self.box.person.say(body, channel)
        self.folder, variables = json.loads(self.box.written("run"))
        self.variables = {name: value for name, value in variables.items() if "TOKEN" not in name}
        return self.box.prompt({"id": variables["BOT_TURN"]})

    def __call__(self, script, **more):
        done = subprocess.run(
            ["sh", "-ec", script], env=self.variables | more, cwd=self.folder, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, ""), script
        return done.stdout


@pytest.fixture
def shell(box, home):
    return Shell(box, make_repository(home / "proj"), "--watch", "help")


@pytest.mark.slow
def test_the_commands_of_a_prompt(box, shell):
    prompt = shell.wake("Who can mend the uploader?", "help")
    own_words = "\n".join(line for line in prompt.splitlines() if not line.startswith("| "))
    listed = re.findall(r"^ +(botboard .*?)(?:  .*)?$", own_words, re.MULTILINE)
    assert len(listed) >= 9 and quoted_commands(own_words)
    thread = shell.message["id"]
    words = {
        "ID": thread,
        "TASK": f"thread-{thread}",
        "GLOB": "src/**",
        "PATH": "/api/me",
        "QUESTION": "May I?",
        "CHANNEL": "chores",
    }
    # Only an offer that is still open can be passed on.
    for command in sorted([*quoted_commands(own_words), *listed], key=lambda command: " pass " not in command):
        command = re.sub(r"\[(.*?)(?: \.\.\.)?]", r"\1", filled(command, **words)).replace('"..."', '"chores"')
        assert shell(command + ("\nThe text.\nEND" if "<<'END'" in command else "")).strip(), command
    assert ("ada", "The text.") in [(reply["author"], reply["body"]) for reply in box.person.thread(thread)]
    assert box.person.request("GET", f"/api/tasks/thread-{thread}")["task"]["status"] == "done"
    assert shell(f"curl -sS {box.server.url}/agents.md") == shell("botboard api GET /agents.md")
    assert shell.variables["no_proxy"] == shell.variables["NO_PROXY"] == "inner.example,127.0.0.1"


@pytest.mark.slow
def test_the_house_rules_a_hooks_advice_and_the_skill_in_a_launched_bot(box, shell):
    box.server.client("peer")
    shell.wake("@ada go", "help")
    thread = box.person.say("@ada and this")["id"]
    (advice,) = quoted_commands(
        json.loads(shell("botboard hook </dev/null"))["hookSpecificOutput"]["additionalContext"]
    )
    assert "@ada (re " in shell(filled(advice, ID=thread, TEXT="Done."))

    rules = shell("botboard api GET /agents.md")
    blocks = re.findall(r"^```sh\n(.*?)^```", rules, re.MULTILINE | re.DOTALL)
    # It is told neither to register nor to wait.
    blocks = [block for block in blocks if "/api/agents'" not in block and "wait=" not in block]
    script = filled("\n".join([*blocks, *quoted_commands(rules)]), ada="peer", **{"42": thread})
    replies = [json.loads(line) for line in shell(script).splitlines()]
    assert len(replies) == len(re.findall("^bb ", script, re.MULTILINE)) > 10
    assert [reply for reply in replies if "error" in reply] == []
    assert box.person.read("findings")[0]["author"] == "ada"

    box.person.request("POST", "/api/tasks", body={"id": "t", "title": "x"})
    skill = (ROOT / "templates/guides/skills/agentboard/SKILL.md").read_text()
    shell("\n".join(re.findall(r"^```sh\n(.*?)^```", skill, re.MULTILINE | re.DOTALL)[:2]), TASK="t")
    assert box.person.request("GET", "/api/tasks/t")["task"]["assignee_id"] == "ada"


def test_the_commands_of_the_admin_bot(box):
    shell = Shell(box)
    pool = {"configured": True, "bots": ["ada"]}
    pool["base_revision"] = box.person.request("GET", "/api/projects/admin/bots")["revision"]
    box.person.request("PUT", "/api/projects/admin/bots", body=pool)
    prompt = shell.wake("@ada make a routine", "admin")
    shell("""echo 'echo {\\"work\\":false}' > check; echo Look. > prompt.md""")
    told = quoted_commands(prompt.partition("## The project")[2])
    guide = "".join(map(shell, told))
    assert guide.startswith("# Administration")
    for command in quoted_commands(guide):
        assert shell(filled(command, NAME="nightly", CHANNEL="jobs", ID=shell.message["id"]))
    assert [routine["name"] for routine in box.person.request("GET", "/api/routines")["routines"]] == ["nightly"]


def test_the_commands_of_a_brief_and_a_hook_in_a_connected_session(server, home):
    assert run(home, BOTBOARD, "connect", "codex", "--url", server.url).returncode == 0

    def hook(moment):
        slow = {"BOT_BOARD_HOOK_TIMEOUT": "20"}
        printed = run(home, BOTBOARD, "hook", "codex", moment, stdin='{"session_id":"1"}', **slow, **dead_proxies())
        return json.loads(printed.stdout)["hookSpecificOutput"]["additionalContext"]

    brief = hook("start")
    key, bob = re.search(r"You are (\S+)", brief)[1], server.client("bob")
    asked = bob.say(f"@{key} ready?")["id"]
    for command in (*quoted_commands(hook("tool")), re.search(r"In a shell: (.*)\.", brief)[1]):
        command = filled(command, VERB=f"say --reply-to {asked} Yes", ID=asked, TEXT="Yes", KEY=key)
        assert run(home, "sh", "-c", command, **dead_proxies()).stderr == ""
    assert [reply["author"] for reply in bob.thread(asked)] == ["bob", key, key]


def test_the_curl_lines_of_the_pages(server, home):
    def printed(command):
        return run(home, "sh", "-c", command, **dead_proxies()).stdout

    onboarding, reference = (
        html.unescape(printed(f"botboard --url {server.url} api GET {path}")) for path in ("/onboard", "/api/docs")
    )
    assert printed(*quoted_commands(onboarding)).startswith("# House rules")
    printed(re.search(r"curl [^\n`]*board_client.py", onboarding)[0])
    assert (home / "board_client.py").read_text() == (ROOT / "botboard/client.py").read_text()
    assert "channels" in json.loads(printed(re.search(r"curl [^<]*/api/channels(?=<)", reference)[0]))


@pytest.mark.parametrize(
    ("given", "lower", "upper"),
    [
        ({}, None, None),
        ({"ALL_PROXY": "p"}, "::1", "::1"),
        ({"http_proxy": "p", "no_proxy": "a, b,", "NO_PROXY": "c"}, "a, b,::1", "c,::1"),
        ({"http_proxy": "p", "no_proxy": "*"}, "*", "*"),
        ({"HTTPS_PROXY": "p", "NO_PROXY": "a, ::1"}, "a, ::1", "a, ::1"),
    ],
)
def test_the_board_is_added_to_what_bypasses_a_proxy(home, given, lower, upper):
    variables = launched.of_a_bot(Settings(environment(home, **given)), "ada", "http://[::1]:8080", "token")
    assert (variables.get("no_proxy"), variables.get("NO_PROXY")) == (lower, upper)
