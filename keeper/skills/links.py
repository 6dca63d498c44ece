"""Making skills visible to the coding CLIs. A copy that someone else installed is never touched."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from keeper.errors import Problem
from keeper.skills import sources
from keeper.skills.sources import Skill, Source


def install(skill: Skill) -> None:
    for link in skill.links():
        link.parent.mkdir(parents=True, exist_ok=True)
        if link.is_symlink() and not link.exists() and link.readlink().is_relative_to(sources.clones_folder()):
            link.unlink(missing_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(skill.source.folder)


def uninstall(source: Source) -> list[Path]:
    """By where they point, so that it also works for a source that is gone."""
    links = [path for folder in sources.harness_folders() for path in folder.glob("*") if path.is_symlink()]
    ours = [link for link in links if link.readlink() == source.folder]
    for link in ours:
        link.unlink()
    return ours


def install_each(typed_sources: Iterable[str], say: Callable[[str], None]) -> list[Skill]:
    """For a bot that starts. A source that cannot be used is skipped, and one that cannot be pulled used as it is."""
    skills: dict[str, Skill] = {}
    for typed in dict.fromkeys(typed_sources):
        try:
            source = sources.parse(typed)
            try:
                sources.fetch(source)
            except Problem as problem:
                if not source.folder.exists():
                    raise
                say(f"the skill {typed} was not updated: {problem}")
            for skill in sources.skills_in(source):
                install(skills.setdefault(skill.name, skill))
        except (Problem, OSError) as problem:
            say(f"the skill {typed} is skipped: {problem}")
    return list(skills.values())
