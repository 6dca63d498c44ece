"""Where skills come from: a folder, or a folder in a GitHub repository, which is cloned."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from botboard.cli import progress
from botboard.core import private_files, text
from keeper import git, locks, settings
from keeper.errors import Problem

MAX_IN_A_FOLDER = 100

_GITHUB = re.compile(
    r"(?i:(?:https?://)?(?:www\.)?github\.com)/(?P<owner>\w[\w.-]*)/(?P<repo>[\w.-]*\w[\w.-]*?)(?:\.git)?"
    r"(?:/(?:tree|blob)/(?P<ref>\w[^/?#]*)(?P<path>/[^?#]*)?)?/?(?:[?#].*)?",
    re.ASCII,
)
_NAME = re.compile(r"\w[\w.-]{0,127}", re.ASCII)


def harness_folders() -> tuple[Path, Path]:
    """Between them, every coding CLI looks in one of these."""
    return Path.home() / ".claude" / "skills", Path.home() / ".agents" / "skills"


def clones_folder() -> Path:
    return settings.home() / "skills"


@dataclass(frozen=True, slots=True)
class Source:
    # As it stands in the config.
    text: str
    folder: Path
    clone: Path | None = None
    repository: str = ""
    ref: str = "HEAD"

    @property
    def is_pinned(self) -> bool:
        return self.clone is not None and git.ask(self.clone, "symbolic-ref", "HEAD") is None

    @property
    def commit(self) -> str | None:
        return git.ask(self.clone or self.folder, "rev-parse", "--short", "HEAD")

    def below(self, name: str) -> "Source":
        if self.clone is None:
            return parse(str(self.folder / name))
        path = quote((self.folder / name).relative_to(self.clone).as_posix())
        return parse(f"{self.repository}/tree/{quote(self.ref, safe='')}/{path}")


@dataclass(frozen=True, slots=True)
class Skill:
    name: str
    description: str
    source: Source

    def links(self) -> list[Path]:
        return [folder / self.name for folder in harness_folders()]

    def shadows(self) -> list[Path]:
        """Other copies by its name, which a CLI loads in its place."""
        return [link for link in self.links() if link.exists() and link.resolve() != self.source.folder.resolve()]

    def loaded_from(self) -> Path:
        return next(iter(self.shadows()), self.source.folder)


def as_stored(typed: str) -> str:
    """So that it means the same from any folder. One that cannot be parsed is reported when it is used."""
    is_remote = "://" in typed or _GITHUB.fullmatch(typed.strip())
    return typed.strip() if is_remote or not typed.strip() else str(settings.absolute(typed))


def parse(typed: str) -> Source:
    typed = typed.strip()
    match = _GITHUB.fullmatch(typed)
    if match is None:
        if "://" in typed or typed.startswith("git@"):
            raise Problem(f"{typed} is not a folder, nor like https://github.com/OWNER/REPO/tree/REF/PATH")
        folder = settings.absolute(typed)
        folder = folder.parent if folder.name == "SKILL.md" else folder
        return Source(str(folder), folder)
    ref, parts = unquote(match["ref"] or "HEAD"), [part for part in unquote(match["path"] or "").split("/") if part]
    if ".." in parts or not "".join([ref, *parts]).isprintable():
        raise Problem(f"{typed} points outside its repository; give the path without `..`")
    clone = clones_folder() / match["owner"] / f"{match['repo']}@{quote(ref, safe='')}"
    folder = clone.joinpath(*(parts[:-1] if parts[-1:] == ["SKILL.md"] else parts))
    return Source(typed, folder, clone, f"https://github.com/{match['owner']}/{match['repo']}", ref)


def fetch(source: Source) -> None:
    """Clone it if it is not here, and pull it if it follows a branch."""
    if source.clone is None:
        return
    private_files.make_folder(source.clone.parent)
    with locks.held(clones_folder()):
        if not (source.clone / ".git").exists():
            _clone(source, source.clone)
        elif not source.is_pinned:
            git.run(source.clone, "fetch", "--quiet", "--depth=1", "origin")
            git.run(source.clone, "reset", "--quiet", "--hard", "@{upstream}")


def _clone(source: Source, clone: Path) -> None:
    unfinished = clone.with_name(f".cloning-{os.urandom(4).hex()}")
    try:
        with progress.cloning(unfinished):
            if re.fullmatch(r"[0-9a-f]{7,40}", source.ref):
                git.run(clone.parent, "clone", "--quiet", "--no-checkout", "--", source.repository, unfinished)
                git.run(unfinished, "checkout", "--quiet", source.ref, "--")
            else:
                branch = [] if source.ref == "HEAD" else [f"--branch={source.ref}"]
                git.run(clone.parent, "clone", "--quiet", "--depth=1", *branch, "--", source.repository, unfinished)
        unfinished.replace(clone)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def skills_in(source: Source) -> list[Skill]:
    """The skill that it is, or those in the folders directly under it."""
    if (source.folder / "SKILL.md").is_file():
        return [_read(source)]
    found = [path.parent.name for path in sorted(source.folder.glob("*/SKILL.md")) if path.is_file()]
    if not found:
        why = "has no SKILL.md, and neither has any folder in it" if source.folder.is_dir() else "is no folder"
        raise Problem(f"{source.text} {why}; name a skill's folder, or the one above")
    if len(found) > MAX_IN_A_FOLDER:
        raise Problem(f"{source.text} has over {MAX_IN_A_FOLDER} skills; name those that you want")
    return [_read(source.below(name)) for name in found]


def _read(source: Source) -> Skill:
    header = re.match(
        r"---\n(.*?)\n---", text.with_unix_newlines(private_files.read(source.folder / "SKILL.md")), re.DOTALL
    )

    def field(name: str) -> str:
        """Skills often have a header that a YAML parser would refuse, and the CLIs load them all the same."""
        found = re.search(
            rf"^{name}:[ \t]*(?:[>|][+-]?)?(.*(?:\n[ \t]+.*)*)", header[1] if header else "", re.MULTILINE
        )
        return " ".join(found[1].split()).strip("\"'") if found else ""

    folder_name = source.folder.name.partition("@")[0] if source.folder == source.clone else source.folder.name
    name = next(filter(_NAME.fullmatch, (field("name"), folder_name)), None)
    if name is None:
        raise Problem(f"{source.text} needs a `name` of letters, digits and '-' in its SKILL.md")
    return Skill(name, field("description"), source)
