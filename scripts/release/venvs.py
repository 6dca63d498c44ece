"""Deploying as versioned virtualenvs, in a folder that may also hold bot_board, whose files are never touched."""

import errno
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from botboard.core import env_file, private_files, warden
from scripts.release import targets
from scripts.release.commands import Failed, ask, run
from scripts.release.targets import Instance, Target

STOP_SECONDS = 20
MAX_LOG_BYTES = 10 * 1024 * 1024
UNIT = "botboard.service"


def units_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"


class Venvs(Target):
    def __init__(self) -> None:
        self.folder = Path(os.environ.get("BOT_BOARD_DIR") or "~/.bot_board").expanduser().absolute()
        self.app, self.settings_file = self.folder / "botboard", self.folder / "botboard.env"
        self.link, self.log, self.history = self.app / "current", self.app / "log", self.app / "history"
        self.lock, self._pid_file = self.app / "lock", self.app / "pid"
        self._child: subprocess.Popen[bytes] | None = None
        self.read_settings()

    def read_settings(self) -> None:
        self.settings = env_file.read(self.settings_file) if self.settings_file.exists() else {}
        self.bind, self.port = self.settings.get("BIND") or "127.0.0.1", self.settings.get("PORT") or "8080"
        self.database = Path(self.settings.get("BOT_BOARD_DB") or self.folder / "botboard.db").expanduser()

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "127.0.0.1"}.get(self.bind, self.bind).strip("[]")
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    def release(self, version: str) -> Path:
        return self.app / "releases" / version

    def current(self) -> str | None:
        return self.link.resolve().name if self.link.exists() else None

    def built(self) -> list[str]:
        return [path.parent.name for path in (self.app / "releases").glob("*/complete")]

    def build(self, version: str, source: Path) -> None:
        release = self.release(version)
        shutil.rmtree(release, ignore_errors=True)
        private_files.make_folder(release)
        try:
            shutil.copytree(source / "scripts", release / "source" / "scripts")
            shutil.copytree(source / "botboard", release / "source" / "botboard")
            # On Python 3.10 a virtualenv links to the one that made it, which will be swapped and pruned.
            run(Path(sys.executable).resolve(), "-m", "venv", release / "venv")
            run(release / "venv/bin/python", "-m", "pip", "--disable-pip-version-check", "--quiet", "install", source)
            # Once it is live, nothing else is there to stop, update or mend it with.
            run("bash", "-n", release / "source/scripts/run.sh")
            run(release / "venv/bin/python", "-c", "import scripts.release.running", cwd=release / "source")
        except BaseException:
            shutil.rmtree(release, ignore_errors=True)
            raise
        (release / "complete").touch()

    def discard(self, version: str) -> None:
        """A keeper or a bot that was started from it goes on loading files from there."""
        if f"{self.release(version)}/" not in run("ps", "-A", "-ww", "-o", "args="):
            shutil.rmtree(self.release(version), ignore_errors=True)

    def prepare(self) -> None:
        if os.environ.get(warden.MARK) and not self.has_unit:
            raise Failed("a board that a bot's run starts ends with that run; first use `run.sh service`")
        for left_by_a_kill in self.app.glob("trial-*"):
            shutil.rmtree(left_by_a_kill, ignore_errors=True)
        address = (self.bind.strip("[]"), targets.require_port(self.port))
        try:
            socket.create_server(address, family=socket.AF_INET6 if ":" in self.bind else socket.AF_INET).close()
        except OSError as error:
            if error.errno != errno.EADDRINUSE or not self.pid():
                raise Failed(f"BIND and PORT in {self.settings_file} cannot be used: {error.strerror}") from None

    def has_data(self) -> bool:
        return self.database.exists()

    @contextmanager
    def copy_of_data(self, version: str) -> Iterator[str]:
        # Beside the database, since /tmp may be memory.
        with tempfile.TemporaryDirectory(prefix="trial-", dir=self.app) as scratch:
            if self.has_data():
                run(self._program(version), "backup", f"{scratch}/botboard.db", "--db", self.database, "--with-keys")
            yield scratch

    @contextmanager
    def trial(self, version: str, data: str, overrides: Mapping[str, str]) -> Iterator[Instance]:
        port, log = str(targets.free_port()), Path(data) / f"{version}.log"
        command, variables = self.command(version, Path(data) / "botboard.db", "127.0.0.1", port)
        with log.open("wb") as file:
            process = subprocess.Popen(command, env={**variables, **overrides}, cwd=data, stdout=file, stderr=file)
        try:
            yield Instance(f"http://127.0.0.1:{port}", lambda: process.poll() is None, lambda: _tail(log))
        finally:
            process.kill()
            process.wait()

    def command(self, version: str, database: Path, bind: str, port: str) -> tuple[list[str], dict[str, str]]:
        """Its settings come from the file alone, so that it is the same board whoever starts it."""
        variables = {
            name: value for name, value in os.environ.items() if not re.match("BOT_BOARD_|ROUTINES_|PYTHON", name)
        }
        words = [str(self._program(version)), "serve", "--db", str(database), "--bind", bind, "--port", port]
        return words, {**variables, **self.settings, "BOT_BOARD_VERSION": version}

    def live(self) -> Instance:
        return Instance(self.url, lambda: self.has_unit or self.pid() is not None, lambda: _tail(self.log))

    @property
    def has_unit(self) -> bool:
        return json.dumps(str(self.link))[:-1].replace("%", "%%") in private_files.read(units_folder() / UNIT)

    def pid(self) -> int | None:
        """A pid file outlives a reboot, and its number may be another program's by now."""
        if self._child:
            self._child.poll()
        saved = private_files.read(self._pid_file)
        seen = ask("ps", "-ww", "-o", "stat=,args=", "-p", saved) if saved.isdigit() else None
        return int(saved) if seen and not seen.startswith("Z") and f"{self.app}/releases/" in seen else None

    def stop(self) -> None:
        """Returns when the process is gone, and with it its hold on the port and the file."""
        if self.has_unit:
            run("systemctl", "--user", "stop", UNIT)
        for number in (signal.SIGTERM, signal.SIGKILL):
            if pid := self.pid():
                deadline = time.monotonic() + STOP_SECONDS
                with suppress(ProcessLookupError):
                    os.kill(pid, number)
                while self.pid() and time.monotonic() < deadline:
                    time.sleep(0.05)
        if pid := self.pid():
            raise Failed(f"the board, process {pid}, does not end")

    def start(self, version: str) -> None:
        unfinished = self.link.with_name("next")
        unfinished.unlink(missing_ok=True)
        unfinished.symlink_to(Path("releases") / version)
        unfinished.replace(self.link)
        if self.has_unit:
            run("systemctl", "--user", "start", UNIT)
            return
        command, variables = self.command(version, self.database, self.bind, self.port)
        with self._open_log() as log:
            self._child = subprocess.Popen(
                command,
                env=variables,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        private_files.write(self._pid_file, str(self._child.pid))

    def become_board(self, version: str) -> None:
        """For a service manager, which wants the board to be the process that it started."""
        command, variables = self.command(version, self.database, self.bind, self.port)
        private_files.write(self._pid_file, str(os.getpid()))
        with self._open_log() as log:
            os.dup2(log, 1)
            os.dup2(log, 2)
        os.execve(command[0], command, variables)

    def on_data(self, version: str, verb: str, name: str) -> None:
        run(self._program(version), verb, self.database.with_name(name), "--db", self.database)

    @contextmanager
    def _open_log(self) -> Iterator[int]:
        if self.log.exists() and self.log.stat().st_size > MAX_LOG_BYTES:
            self.log.replace(self.log.with_name("log.1"))
        descriptor = os.open(self.log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    def _program(self, version: str) -> Path:
        return self.release(version) / "venv" / "bin" / "botboard"


def _tail(log: Path) -> str:
    return "\n".join(log.read_bytes()[-4000:].decode(errors="replace").splitlines()[-5:]) if log.exists() else ""
