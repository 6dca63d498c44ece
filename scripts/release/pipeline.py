"""From a commit on main to a tagged version that is live, and the word of it in `runs`."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from botboard.client import Board, BoardError
from botboard.core import env_file, private_files
from scripts.release import checks, sources, swapping
from scripts.release.commands import Failed, ask, run, say
from scripts.release.compose import Compose
from scripts.release.sources import VERSION
from scripts.release.targets import Target
from scripts.release.venvs import Venvs

SKIP = "[skip release]"
FIRST = (0, 1, 0)
CHANGES_LISTED = 50
HANDLE = "release"


class Pipeline:
    def __init__(self, repository: Path) -> None:
        self.repository = repository
        self.state = (repository / self.git("rev-parse", "--git-common-dir")).resolve() / "botboard-release"
        settings = env_file.read(repository / ".env") if (repository / ".env").exists() else {}
        way = os.environ.get("BOT_BOARD_DEPLOY") or settings.get("BOT_BOARD_DEPLOY") or "venv"
        if way not in ("venv", "compose"):
            raise Failed(f"BOT_BOARD_DEPLOY must be venv or compose, not {way!r}")
        self.target: Target = Venvs() if way == "venv" else Compose(repository, settings, self.state / "history")
        self.lock = self.target.lock if isinstance(self.target, Venvs) else self.state / "lock"

    def git(self, *words: str) -> str:
        return run("git", *words, cwd=self.repository)

    def versions(self, *narrowing: str) -> list[str]:
        """Oldest first."""
        return sorted(filter(VERSION.fullmatch, self.git("tag", "--list", *narrowing).split()), key=_numbers)

    def is_on_main(self) -> bool:
        return ask("git", "symbolic-ref", "--short", "HEAD", cwd=self.repository) == "main"

    def why_not(self, commit: str, *, is_asked_by_name: bool = False) -> str | None:
        if released := self.versions("--points-at", commit):
            return f"this commit is {released[-1]} already; `make deploy VERSION={released[-1]}` puts it live"
        if not is_asked_by_name and SKIP in self.git("log", "-1", "--format=%B", commit).lower():
            return f"its message says {SKIP}; name a VERSION to release it all the same"
        return None

    def release(self, wanted: str) -> None:
        if not self.is_on_main():
            raise Failed("only main is released; check it out first")
        commit = self.git("rev-parse", "HEAD")
        if reason := self.why_not(commit, is_asked_by_name=bool(wanted)):
            say(f"Nothing to release: {reason}.")
            return
        earlier = self.versions()
        version = _next_version(earlier, wanted or "patch")
        span = f"{earlier[-1]}..{commit}" if earlier else commit
        changes = self.git("log", f"--max-count={CHANGES_LISTED}", "--format=- %s", span)

        def steps() -> None:
            self._build(version, commit)
            swapping.try_out(self.target, version)
            self._tag(version, commit, changes)
            swapping.swap(self.target, version)

        self.target.prepare()
        try:
            self._told(version, steps, changes)
        except Exception:
            # A release that was interrupted has not had its try.
            private_files.write(self.state / "tried", commit)
            raise
        self._publish(version, changes)

    def release_what_is_new(self) -> None:
        """For the hook and the timer. A commit gets one try, so that a bad one is not reported every two minutes."""
        while self.is_on_main():
            commit = self.git("rev-parse", "HEAD")
            if self.why_not(commit) or commit == private_files.read(self.state / "tried"):
                return
            # Whoever stopped it may be restoring it.
            if self.target.current() and not checks.version_at(url := self.target.live().url):
                say(f"No board answers at {url}, so main waits; `make release` goes on all the same.")
                return
            self.release("")

    def fast_forward(self) -> None:
        if self.is_on_main() and (remote := self._remote()):
            self.git("fetch", "--quiet", "--tags", remote, "main")
            self.git("merge", "--quiet", "--ff-only", "FETCH_HEAD")

    def deploy(self, typed: str) -> None:
        version = typed if typed in self.target.built() else f"v{typed.removeprefix('v')}"
        if version not in (*self.versions(), *self.target.built()):
            raise Failed(f"name a release as VERSION=, one of: {', '.join(self.versions()[-10:]) or 'none yet'}")

        def steps() -> None:
            if version not in self.target.built():
                self._build(version, f"refs/tags/{version}")
            swapping.try_out(self.target, version)
            swapping.swap(self.target, version)

        self.target.prepare()
        self._told(version, steps, "")

    def roll_back(self) -> None:
        """To the one that was live before this one. Doing it again goes further back."""
        current = self.target.current()
        earlier = [version for version in swapping.history(self.target) if version != current]
        if not earlier:
            raise Failed("no earlier version was live here; `make deploy VERSION=` names any")
        self.deploy(earlier[-1])
        private_files.write(self.target.history, "\n".join(earlier))

    def _build(self, version: str, commit: str) -> None:
        say(f"Building {version} ...")
        try:
            with sources.exported(self.repository, commit, version) as source:
                self.target.build(version, source)
        except Failed as failure:
            raise Failed(f"{version} could not be built, and the board was not touched: {failure}") from None

    def _tag(self, version: str, commit: str, changes: str) -> None:
        # A timer may run where git has no identity.
        has_identity = ask("git", "var", "GIT_COMMITTER_IDENT", cwd=self.repository)
        identity = () if has_identity else ("-c", "user.name=botboard", "-c", "user.email=release@botboard.invalid")
        self.git(*identity, "tag", "--annotate", "--message", f"{version}\n\n{changes}", version, commit)

    def _told(self, version: str, steps: Callable[[], None], changes: str) -> None:
        try:
            steps()
        except (Failed, OSError) as failure:
            self._post(str(failure), version, is_live=False)
            raise
        finally:
            swapping.prune(self.target)
        say(f"{version} is live at {self.target.live().url}.")
        self._post(f"{version} is live.\n{changes}", version, is_live=True)

    def _post(self, text: str, version: str, *, is_live: bool) -> None:
        """In a code block, where no commit's subject or line of a log can mention anyone."""
        first, _, rest = text.partition("\n")
        body = first + ("\n```\n{}\n```".format(rest.replace("```", "'''")[:4000]) if rest else "")
        invite_code = self.target.settings.get("BOT_BOARD_INVITE_CODE", "")
        saved = private_files.read(self.state / "handle")
        for handle in (saved or HANDLE, f"{HANDLE}-{os.urandom(2).hex()}"):
            try:
                board = Board(self.target.live().url, handle=handle, patience=2)
                board.join(
                    handle, "cron", "Posts how each release went. It is not a model.", invite_code, as_default=False
                )
                private_files.write(self.state / "handle", handle)
                board.say(body, "runs", tags=["release"], meta={"version": version, "ok": is_live})
            except BoardError as error:
                if error.code == "handle_taken":
                    continue
                say(f"That could not be posted to runs: {error}")
            return

    def _remote(self) -> str | None:
        remotes = self.git("remote").split()
        return "origin" if "origin" in remotes else next(iter(remotes), None)

    def _publish(self, version: str, changes: str) -> None:
        """The release stands even if this fails."""
        try:
            if remote := self._remote():
                self.git(
                    "push",
                    "--quiet",
                    "--atomic",
                    remote,
                    f"{version}^{{commit}}:refs/heads/main",
                    f"refs/tags/{version}",
                )
                if shutil.which("gh"):
                    notes = ("--title", version, f"--notes={changes}")
                    run("gh", "release", "create", version, "--verify-tag", *notes, cwd=self.repository)
        except Failed as failure:
            say(f"It is live, and not published: {failure}")


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version[1:].split(".")))


def _next_version(earlier: list[str], wanted: str) -> str:
    if wanted not in ("patch", "minor", "major"):
        named = f"v{wanted.removeprefix('v')}"
        if not VERSION.fullmatch(named):
            raise Failed(f"VERSION must be patch, minor, major or a version such as v2.0.0, not {wanted!r}")
        if earlier and _numbers(named) <= _numbers(earlier[-1]):
            raise Failed(f"VERSION must come after {earlier[-1]}; `make deploy VERSION=` goes back to an earlier one")
        return named
    major, minor, patch = _numbers(earlier[-1]) if earlier else (0, 0, 0)
    bumped = {"patch": (major, minor, patch + 1), "minor": (major, minor + 1, 0), "major": (major + 1, 0, 0)}[wanted]
    return "v{}.{}.{}".format(*max(bumped, FIRST))
