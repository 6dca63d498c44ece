"""Deploying as an image for each version, of which Docker Compose runs the one that is tagged `latest`."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from scripts.release import targets
from scripts.release.commands import ask, run
from scripts.release.sources import VERSION
from scripts.release.targets import Instance, Target

# As in compose.yaml and the Dockerfile.
IMAGE, VOLUME, CONTAINER = "botboard", "botboard_data", "botboard"
VERSION_LABEL = "org.opencontainers.image.version"


class Compose(Target):
    def __init__(self, repository: Path, settings: Mapping[str, str], history: Path) -> None:
        self._repository, self.settings, self.history = repository, settings, history

    def current(self) -> str | None:
        found = ask("docker", "image", "inspect", f"{IMAGE}:latest")
        version: str | None = json.loads(found)[0]["Config"]["Labels"][VERSION_LABEL] if found else None
        # One that `docker compose up --build` made has no tag of its own to go back to, or an older build's.
        if version and not (VERSION.fullmatch(version) and version in self.built()):
            run("docker", "tag", f"{IMAGE}:latest", f"{IMAGE}:{version}")
        return version

    def built(self) -> list[str]:
        return [tag for tag in run("docker", "images", IMAGE, "--format", "{{.Tag}}").split() if tag != "latest"]

    def build(self, version: str, source: Path) -> None:
        recipe = ("--file", source / "scripts/deploy/Dockerfile", "--build-arg", f"BOT_BOARD_VERSION={version}")
        run("docker", "build", *recipe, "--tag", f"{IMAGE}:{version}", source)

    def discard(self, version: str) -> None:
        ask("docker", "rmi", f"{IMAGE}:{version}")

    def prepare(self) -> None:
        targets.require_port(self.settings.get("PORT") or "8080")

    def has_data(self) -> bool:
        return bool(ask("docker", "volume", "inspect", VOLUME))

    @contextmanager
    def copy_of_data(self, version: str) -> Iterator[str]:
        volume = f"{IMAGE}_trial_{os.urandom(4).hex()}"
        try:
            if self.has_data():
                mounts = ("--volume", f"{VOLUME}:/data", "--volume", f"{volume}:/copy")
                run(
                    "docker", "run", "--rm", *mounts, f"{IMAGE}:{version}", "backup", "/copy/botboard.db", "--with-keys"
                )
            yield volume
        finally:
            ask("docker", "volume", "rm", volume)

    @contextmanager
    def trial(self, version: str, data: str, overrides: Mapping[str, str]) -> Iterator[Instance]:
        name, port = f"{data}_{version}", targets.free_port()
        own = ("BOT_BOARD_DB", "BOT_BOARD_VERSION")
        given = {key: value for key, value in {**self.settings, **overrides}.items() if key.startswith("BOT_BOARD_")}
        # By name alone, so that no secret is on a command line.
        passed = [word for key in given if key not in own for word in ("--env", key)]
        placed = ("--name", name, "--volume", f"{data}:/data", "--publish", f"127.0.0.1:{port}:8080")
        try:
            run("docker", "run", "--detach", *placed, *passed, f"{IMAGE}:{version}", variables=given)
            yield _instance(name, port)
        finally:
            ask("docker", "rm", "--force", name)

    def live(self) -> Instance:
        return _instance(CONTAINER, self.settings.get("PORT") or 8080)

    def stop(self) -> None:
        ask("docker", "stop", CONTAINER)

    def start(self, version: str) -> None:
        run("docker", "tag", f"{IMAGE}:{version}", f"{IMAGE}:latest")
        committed = ask("git", "show", f"{version}:compose.yaml", cwd=self._repository)
        with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
            file.write(committed or (self._repository / "compose.yaml").read_text())
            file.flush()
            project = ("--file", file.name, "--project-directory", self._repository)
            run("docker", "compose", *project, "up", "--detach", "--no-build")

    def on_data(self, version: str, verb: str, name: str) -> None:
        run("docker", "run", "--rm", "--volume", f"{VOLUME}:/data", f"{IMAGE}:{version}", verb, f"/data/{name}")


def _instance(container: str, port: object) -> Instance:
    return Instance(
        f"http://127.0.0.1:{port}",
        lambda: ask("docker", "inspect", "--format", "{{.State.Status}}", container) == "running",
        lambda: ask("docker", "logs", "--tail", "5", container) or "",
    )
