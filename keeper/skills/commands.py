"""`bot skill add`, `remove`, `list` and `update`."""

import argparse
import shlex
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from botboard import client
from botboard.cli import output
from botboard.client import Json, printable
from keeper import config_file, settings
from keeper.bots import Bot
from keeper.errors import Problem
from keeper.settings import Settings
from keeper.skills import links, sources
from keeper.skills.sources import Skill, Source

VARIABLE = "BOT_SKILLS"


def add(options: argparse.Namespace) -> None:
    with output.result(options) as result:
        result["skills"] = list(map(_facts, _add(Settings(), options.sources)))


def _add(given: Settings, typed_sources: list[str]) -> list[Skill]:
    """Nothing is linked or written unless every source is good."""
    wanted = list(map(sources.parse, typed_sources))
    new_clones = {source.clone for source in wanted if source.clone and not source.clone.exists()}
    try:
        for source in wanted:
            sources.fetch(source)
        skills = [skill for source in wanted for skill in sources.skills_in(source)]
    except Problem:
        for clone in new_clones:
            shutil.rmtree(clone, ignore_errors=True)
        raise
    listed = _listed(given)
    known = {source.folder for source in _parsed(listed)}
    for skill in skills:
        links.install(skill)
        print(_in_words(_facts(skill)))
        if skill.source.folder not in known:
            listed.append(skill.source.text)
            known.add(skill.source.folder)
    _save(given, listed)
    return skills


def remove(options: argparse.Namespace) -> None:
    with output.result(options) as result:
        result["removed"] = [source.text for source in _remove(Settings(), options.names)]


def _remove(given: Settings, names: list[str]) -> list[Source]:
    """Each is a skill's name or its source."""
    kept, gone, unknown = [], [], set(names)
    for typed in _listed(given):
        entries = _entries(typed)
        staying = []
        for name, text, source in entries:
            folder = str(source.folder) if source else None
            meant = {own for own in names if own in (name, text, typed) or sources.as_stored(own) == folder}
            unknown -= meant
            if not meant:
                staying.append(text)
            elif source:
                gone.append(source)
        kept += [typed] if len(staying) == len(entries) else staying
    if unknown:
        raise Problem(f"{VARIABLE} in {given.path} has no skill {min(unknown)!r}; `bot skill list` shows them")
    _save(given, kept)
    for source in gone:
        for link in links.uninstall(source):
            print(f"unlinked {link}")
    for clone in {source.clone for source in gone if source.clone} - clones_in_use(kept):
        shutil.rmtree(clone, ignore_errors=True)
        print(f"removed {clone}")
    return gone


def show(options: argparse.Namespace) -> None:
    given = Settings()
    for facts in client.first([facts for typed in _listed(given) for facts in _facts_of_all(typed)], options.limit):
        output.show(options, facts, _in_words(facts))
    if not _listed(given) and not hasattr(options, "json"):
        print(f"{given.path} lists no skills; add one with `bot skill add SOURCE`")


def _facts_of_all(typed: str) -> list[Json]:
    try:
        source = sources.parse(typed)
        if source.clone and not source.clone.exists():
            raise Problem("it is not on this box yet; `bot skill update` fetches it")
        return list(map(_facts, sources.skills_in(source)))
    except Problem as problem:
        return [{"source": typed, "problem": str(problem)}]


def update(options: argparse.Namespace) -> int:
    failures, listed = 0, _everywhere(_listed(Settings()))
    for source in {source.clone: source for source in _parsed(listed) if source.clone}.values():
        name, before = f"{source.repository}@{source.ref}", source.commit
        try:
            sources.fetch(source)
        except Problem as problem:
            output.show(options, {"source": name, "problem": str(problem)}, printable(f"{name}: {problem}"))
            failures += 1
        else:
            change = "up to date at" if source.commit == before else f"{before or 'fetched'} ->"
            text = f"{name}: {'pinned at' if source.is_pinned else change} {source.commit}"
            output.show(options, {"source": name, "before": before, "commit": source.commit}, text)
    return 1 if failures else 0


def clones_in_use(listed: Iterable[str]) -> set[Path]:
    return {source.clone for source in _parsed(_everywhere(listed)) if source.clone}


def _everywhere(listed: Iterable[str]) -> list[str]:
    """With the skills that single bots were given."""
    return [*listed, *(typed for bot in Bot.all() for typed in bot.lines("skills"))]


def _listed(given: Settings) -> list[str]:
    return settings.split(given.in_file.get(VARIABLE, ""), VARIABLE)


def _parsed(listed: Iterable[str]) -> Iterator[Source]:
    for typed in listed:
        with suppress(Problem):
            yield sources.parse(typed)


def _entries(typed: str) -> list[tuple[str, str, Source | None]]:
    """The name, text and source of each skill that an entry stands for, even if it no longer works."""
    source = next(_parsed([typed]), None)
    with suppress(Problem):
        if source:
            return [(skill.name, skill.source.text, skill.source) for skill in sources.skills_in(source)]
    return [(typed.rstrip("/").rpartition("/")[2], typed, source)]


def _save(given: Settings, listed: list[str]) -> None:
    config_file.assign(given.path, given.environment, VARIABLE, shlex.join(listed))
    print(f"{given.path} is saved; bots follow it from their next start")
    if given.environment.get(VARIABLE):
        print(f"{VARIABLE} is also set in this shell, and there it wins over the file")


def _facts(skill: Skill) -> Json:
    source, shadows = skill.source, skill.shadows()
    return {
        "name": skill.name,
        "description": skill.description,
        "source": source.text,
        "folder": str(source.folder),
        "commit": source.commit,
        "pinned": source.is_pinned,
        "links": {
            str(link): "shadowed" if link in shadows else "linked" if link.exists() else "missing"
            for link in skill.links()
        },
    }


def _in_words(facts: Json) -> str:
    if "problem" in facts:
        return printable(f"{facts['source']}\n  cannot be used: {facts['problem']}")
    lines = [
        f"{facts['name']}: {facts['description']}".removesuffix(": "),
        f"source: {facts['source']}",
        f"files: {facts['folder']}",
    ]
    if facts["commit"]:
        lines.append(f"commit: {facts['commit']}{' (pinned)' if facts['pinned'] else ''}")
    words = {"shadowed": "shadowed by", "linked": "link:", "missing": "not linked:"}
    lines += [f"{words[state]} {link}" for link, state in facts["links"].items()]
    return printable("\n  ".join(lines))
