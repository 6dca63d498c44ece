"""Real launchers on a box with a throwaway HOME, and what they run in place of a coding CLI."""

import os
import signal
import subprocess
from contextlib import suppress

import psutil

from keeper import locks
from tests.support.process import BOTBOARD, environment, run, wait_until

BOT = BOTBOARD.with_name("bot")
KEEPER = BOTBOARD.with_name("keeper")
GIT_CONFIG = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"


def git(folder, *words):
    variables = environment(os.environ["HOME"])
    return subprocess.check_output(["git", "-C", folder, *words], env=variables, text=True).strip()


def commit(folder, contents):
    for name, text in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message=A commit")
    return git(folder, "rev-parse", "HEAD")


def make_repository(folder, contents=None):
    folder.mkdir(parents=True)
    git(folder, "init", "--quiet")
    (folder / ".git/config").write_text((folder / ".git/config").read_text() + GIT_CONFIG)
    git(folder, "checkout", "--quiet", "-B", "main")
    commit(folder, contents or {"README": "A repository."})
    return folder


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    return False


class Box:
    def __init__(self, home, server, person):
        self.home, self.server, self.person = home, server, person
        self.config = home / ".config/bot_board"
        self.variables = {"BOARD": server.url, "KEEPER_HOST": home.name}
        # Everything that would be fetched from GitHub comes from this folder instead.
        self.github = home.parent / "github"
        (home / ".gitconfig").write_text(
            f'{GIT_CONFIG}[url "file://{self.github}/"]\ninsteadOf = https://github.com/\n'
        )
        self.started = []

    def keeper(self, *words, **options):
        return self.bot(*words, program=KEEPER, **options)

    def bot(self, *words, expect=0, program=BOT, **variables):
        """Run a verb to its end, and return all that it printed."""
        result = run(self.home, program, *words, **self.variables | variables)
        assert (result.returncode, "Traceback" in result.stderr) == (expect, False), result.stdout + result.stderr
        return result.stdout + result.stderr

    def spawn(self, program, *words, **variables):
        output = self.home / f"output-{len(self.started)}"
        with output.open("w") as file:
            variables = environment(self.home, **self.variables | variables)
            process = subprocess.Popen(
                [program, *map(str, words)], env=variables, cwd=self.home, stdout=file, stderr=file
            )
        process.output = output.read_text
        self.started.append(process)
        return process

    def start(self, *words, **variables):
        """A launcher, once it stands by."""
        process = self.spawn(BOT, *words, **variables)
        wait_until(lambda: "standing by" in process.output() or process.poll() is not None, 60)
        assert process.poll() is None, process.output()
        return process

    def start_script(self, script, *words, name="ada", **variables):
        """A bot that runs a shell script, with its prompt in the file prompt-TURN."""
        command = f'cat > "$HOME/prompt-$BOT_TURN"; {script}'
        return self.start("exec", "--name", name, *words, "--", "sh", "-c", command, **variables)

    def start_keeper(self, approved=True, **variables):
        process = self.spawn(KEEPER, "run", **variables)
        wait_until(lambda: "keeping" in process.output() and self.host())
        if approved:
            self.person.request("POST", f"/api/fleet/hosts/{self.home.name}/approve")
        return process

    def host(self):
        hosts = self.person.request("GET", "/api/fleet")["hosts"]
        return next((host for host in hosts if host["name"] == self.home.name), None)

    def state_when(self, handle, state, seconds=30):
        """The bot as the board shows it on this box, once it is in that state."""

        def found():
            return [bot for bot in self.host()["bots"] if (bot["handle"], bot["state"]["state"]) == (handle, state)]

        return wait_until(found, seconds)[0]

    def pid_when(self, handle, state):
        self.state_when(handle, state)
        return locks.holder(self.folder(handle) / "lock") or int((self.folder(handle) / "pid").read_text())

    def folder(self, handle):
        return self.config / "bots" / handle

    def prompt(self, turn):
        return (self.home / f"prompt-{turn['id']}").read_text()

    def turns(self, count, seconds=30):
        """Oldest first, once this many have ended."""

        def ended():
            turns = [turn for turn in self.person.request("GET", "/api/turns")["turns"] if turn["outcome"]]
            return len(turns) >= count and turns[::-1]

        return wait_until(ended, seconds)

    def standby(self, handle):
        return next(bot for bot in self.person.request("GET", "/api/standbys")["standbys"] if bot["handle"] == handle)

    def written(self, name):
        """What a script wrote to a file in HOME, once it has."""
        path = self.home / name
        return wait_until(lambda: path.exists() and path.read_text().strip())

    def close(self):
        for process in self.started:
            process.send_signal(signal.SIGKILL)
            process.wait()
        # Those that a keeper or an installer started, each named by the lock that it holds in this HOME.
        for lock in (self.config / "keeper.lock", *self.config.glob("bots/*/lock")):
            if pid := locks.holder(lock):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        for process in self.started:
            assert "Traceback" not in process.output(), process.output()
