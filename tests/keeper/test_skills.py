import pytest

from keeper.errors import Problem
from keeper.skills import sources
from tests.keeper.bots import commit, git, make_repository

URL = "https://github.com/own/kit"


def skill(name):
    return f"---\r\nname: {name}\r\ndescription: >\r\n  Does {name}:\r\n  well.\r\n---\r\nSteps."


@pytest.fixture
def kit(box):
    return make_repository(box.github / "own/kit", {f"skills/{name}/SKILL.md": skill(name) for name in ("one", "two")})


@pytest.mark.slow
def test_add_list_update_and_remove(box, kit):
    git(kit, "tag", "v1")
    installed = box.home / ".claude/skills/two"
    installed.mkdir(parents=True)
    added = box.bot("skill", "add", f"{URL}/tree/main/skills/")
    assert "one: Does one: well." in added and f"shadowed by {installed}" in added
    assert (box.home / ".agents/skills/one/SKILL.md").is_file() and not installed.is_symlink()
    box.bot("skill", "add", f"{URL}/blob/v1/skills/one/SKILL.md", f"{URL}/tree/main/skills/one")
    assert (box.config / "config").read_text().count("skills/") == 3

    first, newest = git(kit, "rev-parse", "--short", "HEAD"), commit(kit, {"skills/one/more": "x"})[:7]
    assert box.bot("skill", "update").splitlines() == [
        f"{URL}@main: {first} -> {newest}",
        f"{URL}@v1: pinned at {first}",
    ]
    assert f"commit: {first} (pinned)" in box.bot("skill", "list")

    box.bot("skill", "remove", "one")
    assert [path.name for path in box.config.glob("skills/own/*")] == ["kit@main"]
    box.bot("skill", "remove", "two")
    assert (list(box.config.glob("skills/own/*")), list(box.home.glob(".*/skills/*"))) == ([], [installed])
    assert "has no skill 'two'" in box.bot("skill", "remove", "two", expect=1)


def test_a_source_that_cannot_be_used_changes_nothing(box, kit):
    for bad in (f"{URL}/tree/main/nothing", "https://github.com/own/missing", "no/such/folder"):
        box.bot("skill", "add", f"{URL}/tree/main/skills/one", bad, expect=1)
    assert [path for path in box.home.glob(".*/**/*") if not path.is_dir() or path.is_symlink()] == []


@pytest.mark.parametrize(
    "typed", [f"{URL}/tree/main/../../x", f"{URL}/tree/main/%2e%2e/x", f"{URL}/tree/-o", "git@h:a"]
)
def test_a_source_stays_in_its_clone(typed):
    with pytest.raises(Problem):
        sources.parse(typed)


def test_a_bot_names_its_skills_skips_a_broken_one_and_keeps_its_own(box, kit):
    (box.home / "my notes").mkdir()
    (box.home / "my notes/SKILL.md").write_text(skill("notes"))
    box.variables["BOT_SKILLS"] = (
        f"{URL}/tree/{git(kit, 'rev-parse', 'HEAD')}/skills/one https://github.com/own/missing"
    )
    box.start_script("true", "--skill", "my notes")
    box.bot("stop", "ada")
    assert "own/missing is skipped" in box.start("exec", "--name", "ada").output()
    box.person.say("@ada hello")
    assert f"- notes: {box.home}/my notes/SKILL.md" in box.prompt(box.turns(1)[0])
    assert box.person.request("GET", "/api/agents/ada")["agent"]["description"].endswith("skills: one, notes")
