"""run.sh and the release pipeline, in a scratch clone. Virtualenvs are real, and `docker` is a stand-in."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from botboard.client import Board, BoardError
from tests.keeper.bots import GIT_CONFIG, commit, git
from tests.scripts.checkouts import INDEX_SETTINGS, copy_of_the_project
from tests.support.process import ROOT, free_port, program, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

ADDITIVE = "-- More.\n\nCREATE TABLE more (id INTEGER);"
ONE_WAY = f"{ADDITIVE} UPDATE compatibility SET oldest_schema = (SELECT user_version + 1 FROM pragma_user_version);"
# It gets as far as migrating, and only where pushes are on, which is to say live.
DIES_LIVE = (
    "        _warn(board, host)\n",
    "        _warn(board, host)\n        assert not settings.push, 'planted'\n",
)


class Site:
    def __init__(self, home):
        self.home, self.port, self.bin = home, free_port(), home / "bin"
        self.clone = copy_of_the_project(home / "clone")
        (home / ".gitconfig").write_text(GIT_CONFIG)
        git(self.clone, "init", "--quiet")
        commit(self.clone, {})
        self.bin.mkdir()
        (self.bin / "python3").symlink_to(os.path.realpath(sys.executable))
        self.stand_in("systemctl", "exit 1")
        self.stand_in("gh", 'echo "$@" >> "$HOME/gh"')
        self.variables = {"HOME": str(home), "PATH": f"{self.bin}:{os.defpath}", "PIP_COMPILE": "0", **INDEX_SETTINGS}

    def stand_in(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def sh(self, line, expect=0, cwd=None):
        done = subprocess.run(
            ["bash", "-c", line], cwd=cwd or self.clone, env=self.variables, capture_output=True, text=True
        )
        assert done.returncode == expect, done.stdout + done.stderr
        return done.stdout + done.stderr

    def change(self, name, old, new):
        text = (self.clone / name).read_text()
        assert old in text
        commit(self.clone, {name: text.replace(old, new)})

    def migrate(self, script):
        number = len(list((self.clone / "migrations").iterdir())) + 1
        commit(self.clone, {f"migrations/{number:04}_more.sql": script.replace("more", f"more{number}")})

    def client(self, token=None):
        return Board(f"127.0.0.1:{self.port}", token, None, None)

    def live(self):
        return self.client().request("GET", "/healthz")["version"]

    def last_post(self):
        return self.client().read(channel="runs")[-1]["body"]

    def boards(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if "serve" in process.cmdline() and Path(process.cwd()).is_relative_to(self.home):
                    found.append(process)
        return found


@pytest.fixture
def site(home):
    made = Site(home)
    yield made
    for process in made.boards():
        process.send_signal(signal.SIGKILL)


def test_run_sh_from_a_pipe_beside_bot_board(site, home):
    theirs = {name: f"bot_board's {name}" for name in ("board.db", "board.pid", "board.log", "src/x", "venv/y")}
    folder = home / "my board"
    for name, text in theirs.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    site.variables["BOT_BOARD_DIR"] = str(folder)
    piped = f"cat {site.clone}/scripts/run.sh | bash -s --"
    assert "set BOT_BOARD_REPO" in site.sh(piped, 1, cwd=home)
    site.sh(f"{piped} status", 3)
    with socket.create_server(("127.0.0.1", site.port)):
        assert "is taken" in site.sh(f"export PORT={site.port} BOT_BOARD_INVITE_CODE='a b'; {piped}", 1)
    started = site.sh(piped, cwd=home)
    assert f"botboard import '{folder}/board.db' --db" in started and 'export PATH="' in started
    site.sh(f"~/.local/bin/botboard --url 127.0.0.1:{site.port} join ada --invite-code 'a b'")
    first = site.live()
    assert first in site.sh(f"{piped} status") and "serving" in site.sh(f"{piped} logs")
    assert "is the newest" in site.sh(f"{piped} update")

    site.change("botboard/app.py", "    static.setup(app)", "    raise SystemExit('planted')")
    (pid,) = site.boards()
    assert ("planted" in site.sh(f"{piped} update", 1), site.boards()) == (True, [pid])
    git(site.clone, "revert", "--no-edit", "HEAD")
    site.change("scripts/release/running.py", "import shlex", "import planted")
    assert ("planted" in site.sh(f"{piped} update", 1), site.boards()) == (True, [pid])
    git(site.clone, "revert", "--no-edit", "HEAD")
    for typo, cause in (("PORT=80800", "PORT must be"), ("BIND=192.0.2.1", "cannot be used")):
        settings = (folder / "botboard.env").read_text()
        (folder / "botboard.env").write_text(f"{settings}{typo}\n")
        assert (cause in site.sh(f"{piped} update", 1), site.boards()) == (True, [pid])
        (folder / "botboard.env").write_text(settings)
    assert "ends with that run" in site.sh(f"export BOT_RUN=1; {piped} update", 1)
    site.sh(f"{piped} update")
    named = "from keeper.daemon import service; from botboard.cli.connect import hooks"
    python = folder / "botboard/releases" / site.live() / "venv/bin/python"
    printed = site.sh(f"'{python}' -c '{named}; print(service.COMMAND[0]); print(hooks.program())'", cwd=home)
    assert printed.splitlines() == [f"{folder}/botboard/current/venv/bin/{name}" for name in ("keeper", "botboard")]
    assert (site.live() != first, [agent["handle"] for agent in site.client().agents()]) == (True, ["ada"])
    with pytest.raises(BoardError, match="invite_code"):
        site.client().join("mallory")

    assert "no service was installed" in site.sh(f"{piped} service", 1)
    unit = home / ".config/systemd/user/botboard.service"
    site.stand_in(
        "systemctl",
        f"""case "$2" in enable | start) line=$(sed -n 's/^ExecStart=//p' {unit})
        eval "exec $line" >/dev/null 2>&1 & ;; esac""",
    )
    site.sh(f"{piped} service")
    assert site.sh(f"XDG_RUNTIME_DIR={home} {program('systemd-analyze')} --user verify {unit}") == ""
    site.sh(f"{piped} stop")
    socket.create_server(("127.0.0.1", site.port)).close()
    assert (site.boards(), {name: (folder / name).read_text() for name in theirs}) == ([], theirs)


@pytest.mark.parametrize("way", ["venv", "compose"])
def test_releases(site, home, way):
    settings = f"PORT={site.port}\nBOT_BOARD_KEEP_RELEASES=2\nBOT_BOARD_INVITE_CODE=code\n"
    (home / ".bot_board").mkdir()
    (home / ".bot_board/botboard.env").write_text(settings)
    (site.clone / ".env").write_text(f"{settings}BOT_BOARD_DEPLOY={way}\n")
    site.stand_in("docker", f'exec {sys.executable} {ROOT}/tests/scripts/docker.py "$@"')
    git(home, "init", "--quiet", "--bare", "remote")
    git(site.clone, "remote", "add", "origin", home / "remote")

    def kept():
        return sorted(
            path.name for path in home.glob("docker/images/v*" if way == "compose" else ".bot_board/*/releases/*")
        )

    # A good one, which is built from the commit and not from the working tree.
    (site.clone / "botboard/app.py").write_text("half edited")
    site.sh("make release")
    git(site.clone, "checkout", ".")
    ada = site.client()
    ada.join("ada", invite_code="code")
    ada.say("kept")
    assert (site.live(), git(home / "remote", "tag"), "v0.1.0 is live" in site.last_post()) == (
        "v0.1.0",
        "v0.1.0",
        True,
    )
    assert (home / "gh").read_text().startswith("release create v0.1.0")
    assert "already" in site.sh("make release")

    site.change("templates/guides/llms.txt", "## Register", "{{ planted }}")
    (running,) = site.boards()
    site.sh("make release", 2)
    assert ("failed its smoke test" in site.last_post(), git(site.clone, "tag"), site.boards()) == (
        True,
        "v0.1.0",
        [running],
    )
    git(site.clone, "revert", "--no-edit", "HEAD")

    site.migrate(ADDITIVE)
    site.change("botboard/cli/serve.py", *DIES_LIVE)
    site.sh("make release", 2)
    assert (site.live(), "v0.1.1 did not come up" in site.last_post(), ada.say("still")["id"] < 99) == (
        "v0.1.0",
        True,
        True,
    )
    site.change("botboard/cli/serve.py", *DIES_LIVE[::-1])
    site.sh("make release VERSION=minor")
    assert (site.live(), git(site.clone, "tag").split(), kept()) == (
        "v0.2.0",
        ["v0.1.0", "v0.1.1", "v0.2.0"],
        ["v0.1.0", "v0.2.0"],
    )
    site.sh("make rollback")
    assert (site.live(), [message["body"] for message in ada.read(author="ada")]) == ("v0.1.0", ["kept", "still"])
    site.sh("make deploy VERSION=v0.2.0")
    assert (site.live(), "smoke" in str(ada.agents())) == ("v0.2.0", False)
    if way == "compose":
        one_way_releases(site, ada)
        mishaps(site, home, ada)
        triggers(site, home)
        assert (kept(), [path.name for path in home.glob("docker/volumes/*")]) == (
            ["v2.0.1", "v2.0.2"],
            ["botboard_data"],
        )


def one_way_releases(site, ada):
    site.migrate(ONE_WAY)
    site.change("botboard/cli/serve.py", *DIES_LIVE)
    assert "no way back" in site.sh("make release", 2)
    assert "on the backup from just before" in site.sh("make release ONE_WAY=1 VERSION=2.0.0", 2)
    assert (site.live(), len(ada.read(author="ada"))) == ("v0.2.0", 2)
    git(site.clone, "revert", "--no-edit", "HEAD", "HEAD~")


def mishaps(site, home, ada):
    site.change("botboard/cli/backups.py", "import functools", "import planted")
    assert "v2.0.1 failed its smoke test" in site.sh("make release", 2)
    git(site.clone, "revert", "--no-edit", "HEAD")

    backup = home / "docker/volumes/botboard_data/botboard.db.before-release"
    backup.write_text("in the way")
    assert ("no backup of a board" in site.sh("make deploy VERSION=v0.1.0", 2), site.live()) == (True, "v0.2.0")
    backup.unlink()

    for moment, live in (("Smoke-testing", "v0.2.0"), ("Swapping", "v0.1.0")):
        command = [site.bin / "python3", "-m", "scripts.release", "deploy", "v0.1.0"]
        with subprocess.Popen(command, cwd=site.clone, env=site.variables, stdout=subprocess.PIPE, text=True) as deploy:
            next(line for line in deploy.stdout if moment in line)
            wait_until(lambda: len(site.boards()) != 1)
            deploy.terminate()
            deploy.communicate()
        assert (site.live(), len(site.boards())) == (live, 1)

    # The live version stops starting, so there is no way back to lose.
    (home / "docker/images/v0.1.0/botboard/app.py").write_text("planted")
    site.sh("make deploy VERSION=v0.2.0")

    last = ada.say("before a port was taken")["id"]
    site.sh("docker stop botboard")
    assert "main waits" in site.sh("python3 -m scripts.release on-timer")
    with socket.create_server(("127.0.0.1", site.port)) as squatter:
        threading.Thread(target=hang_up_on_all, args=(squatter,), daemon=True).start()
        assert "The board is down" in site.sh("make deploy VERSION=v0.2.0", 2)
        squatter.shutdown(socket.SHUT_RDWR)
    site.sh("make deploy VERSION=v0.2.0")
    assert ada.say("and nothing was restored")["id"] < last + 9


def hang_up_on_all(listener):
    with suppress(OSError):
        while True:
            listener.accept()[0].close()


def triggers(site, home):
    assert "must come after v2.0.0" in site.sh("make release VERSION=v1.0.0", 2)
    assert "only main" in site.sh("git checkout -qb side && make release", 2)
    assert "Nothing to release" in site.sh(
        "git checkout -q main; git commit --allow-empty -qm 'x [skip release]'; make release"
    )
    lock = site.clone / ".git/botboard-release/lock"
    with lock.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "another release" in site.sh("make release", 2)
    site.stand_in("systemctl", 'echo "$@" >> "$HOME/systemctl"')
    site.sh("make release-install && BOT_RUN=1 git commit --allow-empty -qm 'By a bot'")
    wait_until(lambda: "the timer will release it" in site.sh(f"cat {lock.with_name('log')} || true"))
    site.sh("git commit --allow-empty -qm 'By the hook'")
    wait_until(lambda: "v2.0.1" in git(home / "remote", "tag"), 120)
    site.sh(f"flock {lock} true")
    units = home / ".config/systemd/user"
    assert "enable --now botboard-release.timer" in (home / "systemctl").read_text()
    assert (
        site.sh(f"XDG_RUNTIME_DIR={home} {program('systemd-analyze')} --user verify {units}/botboard-release.*") == ""
    )
    site.sh("git clone -q remote other && cd other && git commit --allow-empty -qm Elsewhere && git push -q", cwd=home)
    site.sh(f"eval \"$(sed -n 's/^ExecStart=//p' {units}/botboard-release.service)\"")
    assert (site.live(), "Elsewhere" in site.last_post()) == ("v2.0.2", True)
