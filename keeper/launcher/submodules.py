"""Bringing a workspace's submodules up to date."""

from collections.abc import Sequence
from pathlib import Path

from keeper.launcher.confinement import Access
from keeper.launcher.watch import Watch
from keeper.sandbox.mounts import Mount
from keeper.workspaces import includes, submodules
from keeper.workspaces.workspace import Workspace


def update(watch: Watch, workspace: Workspace, base: str, options: Sequence[str] = ()) -> None:
    repository = workspace.repository
    if not (command := includes.submodule_command(workspace.path, repository.url)):
        return None
    if not repository.sandbox:
        return watch.slow_git([*command, *options])
    clones = submodules.fetch(repository, repository.commit(base) or "", watch.slow_git)
    redirects = [word for url, own in clones.items() for word in ("-c", f"url.{own.git_dir}.insteadOf={url}")]
    # git looks for a path before it asks what that stands for.
    in_place = [Mount(Path(url), own.git_dir) for url, own in clones.items() if url.startswith("/")]
    access = Access([workspace], [own.git_dir for own in clones.values()], more=in_place)
    return watch.slow_git(["-c", "protocol.file.allow=always", *redirects, *command, *options], access)
