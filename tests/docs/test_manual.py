"""The manual names everything that a user can meet, and nothing that is gone."""

import re

import pytest

from botboard.api import mcp_tools, openapi
from botboard.api.catalog import ALL
from botboard.core.errors import Refusal
from scripts.reference import pages
from tests.support.process import ROOT, run

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^ *```.*?```", re.DOTALL | re.MULTILINE)


def read(name):
    return (ROOT / "docs" / name).read_text()


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", pages.PAGES)
def test_the_generated_reference_is_current(name):
    assert (pages.FOLDER / name).read_text() == pages.text_of(name), "run `make docs`"


def test_every_input_field_says_what_it_is_for():
    assert [
        f"{route.name}: {name}"
        for route in ALL
        for name, field in openapi.input_fields(route)[0].items()
        if name not in route.path_fields and not field.get("description")
    ] == []


def test_every_variable_that_the_commands_name_is_in_the_manual():
    source = "\n".join(path.read_text() for top in ("keeper", "botboard/cli") for path in (ROOT / top).rglob("*.py"))
    named = set(re.findall(r'"((?:AGENTBOARD|BOT|KEEPER|ROUTINES|WORKBOARD)_[A-Z_]*[A-Z])"', source))
    passed_between_our_processes = {"BOT_HAS_HOOKS", "BOT_RUN"}
    manual = set(re.findall(r"\b[A-Z_]+\b", "\n".join(page.read_text() for page in PAGES)))
    assert len(named) > 40 and named - passed_between_our_processes - manual == set()


def test_the_documented_error_codes_are_the_real_ones():
    rows = re.findall(r"^\| (\d{3}) \| `(\w+)` \|", read("api.md"), re.MULTILINE)
    assert set(rows) == {(str(kind.status), kind.code) for kind in Refusal.__subclasses__()}


def test_every_mcp_tool_is_documented():
    assert re.findall(r"^\| `(\w+)` \|", read("mcp.md"), re.MULTILINE) == list(mcp_tools.TOOLS)


def test_each_table_has_one_stated_retention():
    cells = re.findall(r"^\| (`[^|]+)\|", read("reference/retention.md"), re.MULTILINE)
    tables = re.findall(r"CREATE (?:VIRTUAL )?TABLE (\w+)", (ROOT / "schema.sql").read_text())
    assert sorted(re.findall(r"`(\w+)`", " ".join(cells))) == sorted(tables)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_readme_lists_the_page(page):
    links = set(re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCED.sub("", page.read_text())))
    targets = [(page.parent / path if path else page, anchor) for path, anchor in links]
    assert [target for target, _ in targets if not target.exists()] == []
    known = {target: anchors(target) for target in {target for target, anchor in targets if anchor}}
    assert [f"{target.name}#{anchor}" for target, anchor in targets if anchor and anchor not in known[target]] == []
    assert page == README or f"({page.relative_to(ROOT)})" in README.read_text()


def test_the_routes_that_the_guides_name_exist():
    def shape(route):
        return re.sub(r"/(\{\w+\}|\d+|[A-Z]+)(?=/|$)", "/*", route)

    named = {route for page in PAGES for route in re.findall(r"`([A-Z]{3,6} /[^`? ]*)", page.read_text())}
    assert len(named) > len(ALL) // 2
    assert set(map(shape, named)) - {shape(route.name) for route in ALL} == set()


def test_the_api_guides_conversation_works(server, home):
    example = re.search(r"```sh\n(.*?)```", read("api.md"), re.DOTALL)[1]
    result = run(home, "sh", "-ec", example.replace("http://127.0.0.1:8080", server.url) + "wait")
    inboxes = re.findall(r'\{"messages":\[\{.*?"body":"(.*?)"', result.stdout)
    assert sorted(inboxes) == ["@ops is deploy 41 safe to roll out?", "@scout yes, the migration ran clean."]
