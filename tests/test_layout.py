"""What import-linter cannot see: who writes and reads each table, and where SQL and addresses may stand."""

import ast
import re
from collections import defaultdict

import pytest

from botboard.store.base import Hook
from botboard.store.subscribers import SUBSCRIBERS
from tests.support.process import ROOT

STORE = ROOT / "botboard/store"
LAYERS = ("base", "messages", "tasks", "projects", "wakes", "delivery", "routines", "fleet", "views")
SCHEMA = (ROOT / "schema.sql").read_text()
TABLES = set(re.findall(r"CREATE (?:VIRTUAL )?TABLE (\w+)", SCHEMA)) - {"compatibility"}
WRITE = r"(?:INSERT|UPDATE|DELETE)(?: OR \w+)?(?: INTO| FROM)? (\w+)|\.(?:insert|update)\(\s*\"(\w+)\""


def sources(package):
    return {path: path.read_text() for path in (STORE / package).rglob("*.py")}


def writers():
    found = defaultdict(set)
    for package in LAYERS:
        for text in sources(package).values():
            for table in TABLES.intersection(map("".join, re.findall(WRITE, text))):
                found[table].add(package)
    # A table that only triggers write belongs to whoever sets them off.
    by_triggers_alone = TABLES - found.keys()
    for cause, body in re.findall(r"CREATE TRIGGER .*? ON (\w+)(.*?)\nEND;", SCHEMA, re.DOTALL):
        for table in by_triggers_alone.intersection(map("".join, re.findall(WRITE, body))):
            found[table] |= found[cause]
    return found


def test_each_table_has_one_writing_package():
    assert {table: len(packages) for table, packages in writers().items()} == dict.fromkeys(TABLES, 1)
    assert not any("views" in packages for packages in writers().values())


@pytest.mark.parametrize("package", LAYERS)
def test_no_package_reads_a_table_of_one_above_it(package):
    above = {table for table, (owner, *_) in writers().items() if LAYERS.index(owner) > LAYERS.index(package)}
    for path, text in sources(package).items():
        assert above.isdisjoint(re.findall(r"(?:FROM|JOIN) (\w+)", text)), path


@pytest.mark.parametrize(
    ("table", "column", "module"),
    [
        ("offers", "state", "wakes/offers.py"),
        ("deliveries", "state|wake", "messages/deliveries.py"),
        ("changes", "stage", "delivery/changes.py"),
        ("tasks", "status", "tasks/records.py"),
        ("turns", "ended_at|outcome|is_cut", "wakes/turns.py"),
    ],
)
def test_a_state_changes_in_one_module(table, column, module):
    change = rf"UPDATE {table} SET(?:(?!WHERE).)*\b(?:{column}) =|\.update\(\s*\"{table}\"[^\n]*\b(?:{column})="
    assert [path for path, text in sources("").items() if re.search(change, text) and path != STORE / module] == []


def test_the_store_imports_nothing_inside_a_function_and_builds_no_address():
    for path, text in sources("").items():
        tree = ast.parse(text)
        assert all(node in tree.body for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)), path
        assert not re.search(
            r"[\"(]/(?:t|a|c|tasks|projects|routines|turns|documents|findings|fleet|usage)\b[/#\"]", text
        ), path


def test_each_hook_is_answered():
    declared = sum(len(re.findall(r"= Hook\(\)", text)) for text in sources("").values())
    assert declared == sum(isinstance(key, Hook) for key in SUBSCRIBERS)


@pytest.mark.parametrize("layer", ["runtime", "web", "api", "pages"])
def test_handlers_hold_no_sql(layer):
    for path in (ROOT / "botboard" / layer).rglob("*.py"):
        assert not re.search(r"\.execute\(|\bSELECT\b", path.read_text()), path
