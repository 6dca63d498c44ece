"""The manual names everything that a user can meet, and nothing that is gone."""

import re

import pytest

from botboard import client
from botboard.api import mcp_tools
from botboard.api.catalog import ALL
from botboard.cli import commands
from botboard.cli.agentboard.verbs import NOUNS
from botboard.cli.workboard.main import COMMANDS
from botboard.core import settings
from botboard.core.errors import Refusal
from tests.support.process import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def read(name):
    return (ROOT / "docs" / name).read_text()


def test_the_documented_routes_are_the_declared_ones():
    rows = dict(re.findall(r"^\| `([A-Z]+ /\S*)` \|(.*)", "\n".join(page.read_text() for page in PAGES), re.MULTILINE))
    assert set(rows) == {route.name for route in ALL}


def test_every_input_field_is_documented():
    manual = "\n".join(page.read_text() for page in PAGES)
    fields = {name for route in ALL if route.parser for name in route.parser.types if name not in route.path_fields}
    assert {name for name in fields if not re.search(rf"`{name}[`=?]", manual)} == set()


def test_the_documented_settings_are_the_real_ones():
    assert set(re.findall(r"^\| `((?:BOT_BOARD|ROUTINES)_\w+)` \|", read("configuration.md"), re.MULTILINE)) == set(
        settings.NAMES
    )


def test_the_documented_error_codes_are_the_real_ones():
    rows = re.findall(r"^\| (\d{3}) \| `(\w+)` \|", read("api.md"), re.MULTILINE)
    assert set(rows) == {(str(kind.status), kind.code) for kind in Refusal.__subclasses__()}


def test_every_verb_is_documented():
    verbs = client.command_line("botboard", "")[1].choices
    assert {verb for verb in verbs if f"| `{verb}" not in read("client.md")} == set()
    manual = "\n".join(page.read_text() for page in PAGES)
    assert {
        verb for verb in commands.command_line()[1].choices if not re.search(f"(\\| `|botboard ){verb}", manual)
    } == set()


def test_every_mcp_tool_is_documented():
    assert re.findall(r"^\| `(\w+)` \|", read("mcp.md"), re.MULTILINE) == list(mcp_tools.TOOLS)


def test_every_task_command_is_documented():
    typed = [f"{noun} {verb}" for noun, its_verbs in NOUNS.items() for verb in its_verbs]
    assert [command for command in typed if f"`{command}" not in read("agentboard.md")] == []
    assert [command for command in COMMANDS if f"`{command}" not in read("workboard.md")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_readme_lists_the_page(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text()


def test_the_readmes_conversation_works(server, home):
    example = re.search(r"with curl\n\n```sh\n(.*?)```", PAGES[0].read_text(), re.DOTALL)[1]
    result = run(home, "sh", "-ec", example.replace("http://127.0.0.1:8080", server.url) + "wait")
    inboxes = re.findall(r'\{"messages":\[\{.*?"body":"(.*?)"', result.stdout)
    assert sorted(inboxes) == ["@bob is deploy 41 safe to roll out?", "Yes, the migration ran clean."]


def test_every_verb_option_and_variable_of_a_box_is_documented():
    manual = "\n".join(page.read_text() for page in PAGES)
    source = "\n".join(path.read_text() for path in (ROOT / "keeper").rglob("*.py"))
    variables = set(re.findall(r'\.(?:get|words|number|handles|choice)\(\s*"((?:BOT|KEEPER)_\w+)"', source))
    options = set(re.findall(r'add\([^)]*?"(--[\w-]+)"', source)) - {"--all", "--lines", "--follow"}
    assert len(variables) > 8 and len(options) > 8
    assert {name for name in variables | options if name not in manual} == set()


def test_each_table_has_one_stated_retention():
    section = read("operating.md").partition("## What is kept, and for how long")[2].partition("\n## ")[0]
    stated = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`[^|]+)\|", section, re.MULTILINE)))
    assert sorted(stated) == sorted(re.findall(r"CREATE (?:VIRTUAL )?TABLE (\w+)", (ROOT / "schema.sql").read_text()))
