"""A user's account on a machine: a throwaway HOME, in which one installation's commands are on PATH."""

import json
import re
import shlex
import shutil
import subprocess
from contextlib import suppress

import psutil

from tests.compatibility.releases import PROGRAMS
from tests.support.process import wait_until

# PATH has nothing else of this machine's, so that no test can start one of its coding CLIs or its service manager.
SYSTEM_TOOLS = ("bash", "cat", "env", "git", "sh", "sleep", "true")


class Account:
    def __init__(self, home, installation):
        self.home = home
        self.bin = home / ".local/bin"
        self.config = home / ".config/bot_board"
        self.variables = {"HOME": str(home), "PATH": str(self.bin), "KEEPER_HOST": home.name}
        self._started = []
        self.bin.mkdir(parents=True)
        for tool in SYSTEM_TOOLS:
            (self.bin / tool).symlink_to(shutil.which(tool))
        self.install(installation)

    def install(self, installation):
        """As `make install` does: the links keep their paths, and lead to other code."""
        self.installation = installation
        for command in ("agentboard", "bot", "botboard", "keeper", "routines", "workboard"):
            (self.bin / command).unlink(missing_ok=True)
            (self.bin / command).symlink_to(installation.python.with_name(command))

    def install_claude_stand_in(self):
        shutil.copy(PROGRAMS / "claude.sh", self.bin / "claude")
        (self.bin / "claude").chmod(0o755)
        # The tests may run as root, where Claude Code's default flags are refused.
        self.variables["IS_SANDBOX"] = "1"

    def run(self, *command, expect=0, stdin="", cwd=None, **variables):
        """A command is its words, or one line that is split as a shell would. With `expect=None` it may fail."""
        result = subprocess.run(
            _words(command),
            env=self.variables | variables,
            cwd=cwd or self.home,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert expect in (None, result.returncode), (command, result.returncode, result.stdout + result.stderr)
        assert "Traceback" not in result.stderr, (command, result.stderr)
        return result

    def json(self, *command, **options):
        return json.loads(self.run(*command, **options).stdout)

    def start(self, *command, until="", **variables):
        """In the background. Returns once its output matches `until`."""
        log = self.home / f"output-{len(self._started)}"
        with log.open("w") as file:
            process = subprocess.Popen(
                _words(command),
                env=self.variables | variables,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )
        process.output = log.read_text
        self._started.append(process)
        wait_until(lambda: process.poll() is not None or re.search(until, process.output()), 60)
        assert re.search(until, process.output()), (command, process.output())
        return process

    def write(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)
        return self.home / name

    def written(self, name):
        """What a process wrote to a file in HOME, once it has."""
        path = self.home / name
        return wait_until(lambda: path.exists() and path.read_text().strip(), 60)

    def close(self):
        running = [psutil.Process(process.pid) for process in self._started if process.poll() is None]
        children = [child for process in running for child in process.children(recursive=True)]
        for process in (*running, *children, *self._orphaned_launchers()):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for process in self._started:
            process.wait()
            assert "Traceback" not in process.output(), process.output()

    def _orphaned_launchers(self):
        """They outlive the keeper that started them. A pid may be another program's by now."""
        for file in self.config.glob("bots/*/pid"):
            with suppress(psutil.Error, OSError):
                process = psutil.Process(int(file.read_text()))
                if process.environ().get("HOME") == str(self.home):
                    yield process


def stop(process):
    process.terminate()
    return process.wait(30)


def _words(command):
    return shlex.split(command[0]) if len(command) == 1 and isinstance(command[0], str) else list(map(str, command))
