"""The chart as helm reads it."""

import json
import re
import sqlite3
import sys

import pytest
import yaml

from botboard.core.settings import Settings
from keeper import harnesses, known_settings
from tests.kubernetes.cluster import CHART
from tests.support.process import program, run

pytestmark = pytest.mark.slow

LITESTREAM = {"enabled": True, "image": "litestream", "replicaUrl": "s3://bucket/botboard"}
EVERYTHING = {
    "litestream": LITESTREAM,
    "autoscaling": {"enabled": True},
    "ingress": {"enabled": True, "host": "board.example.com", "tlsSecret": "tls", "className": "nginx"},
    "board": {"env": {"BOT_BOARD_NAME": 'Night: "shift"', "BOT_BOARD_MAX_BODY": 1000000, "BOT_BOARD_PUSH": False}},
    "keepers": {"volume": {"enabled": False}, "labels": ["gpu"], "gitConfig": {"user.name": "Bots"}},
}


def helm(home, values, *words):
    command = [program("helm"), *words, CHART, "--values", "-"]
    return run(home, *command, stdin=json.dumps(values), KUBECONFIG=str(home / "none"))


def board_pod(home, values):
    documents = yaml.safe_load_all(helm(home, values, "template", "b").stdout)
    (found,) = (own for own in documents if (own["kind"], own["metadata"]["name"]) == ("StatefulSet", "b"))
    return found["spec"]["template"]["spec"]


@pytest.mark.parametrize("values", [{}, EVERYTHING])
def test_it_passes_lint(home, values):
    linted = helm(home, values, "lint", "--strict")
    assert linted.returncode == 0, linted.stdout


def test_values_reach_the_board_as_typed_and_an_ingress_closes_reads(home):
    (container,) = board_pod(home, EVERYTHING)["containers"]
    given = Settings.from_environment({own["name"]: own["value"] for own in container["env"] if "value" in own})
    assert (given.name, given.max_body, given.push, given.private_reads) == ('Night: "shift"', 10**6, False, True)
    assert "board.example.com" in given.allowed_hosts


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"keepers": {"replica": 3}}, "replica"),
        ({"keepers": {"graceSeconds": "30m"}}, "graceSeconds"),
        ({"ingress": {"enabled": True}}, "ingress.host"),
        ({"litestream": LITESTREAM | {"image": ""}}, "litestream.image"),
        ({"litestream": LITESTREAM | {"replicaUrl": ""}}, "litestream.replicaUrl"),
        ({"board": {"env": {"BOT_BOARD_DB": "/data/other.db"}}}, "board.volume"),
        ({"board": {"env": {"BOT_BOARD_JOIN_KEY": "another"}}}, "existingSecret"),
        ({"keepers": {"env": {"KEEPER_GRACE": "1h"}}}, "keepers.graceSeconds"),
        ({"keepers": {"env": {"KEEPER_MAX_BOTS": 0}}}, "keepers.maxBots"),
        ({"keepers": {"env": {"KEEPER_MAX_RUNS": 2}}}, "keepers.maxRuns"),
        ({"keepers": {"env": {"KEEPER_HOST": "one"}}}, "named after its pod"),
        ({"autoscaling": {"enabled": True, "minReplicas": 11}}, "autoscaling.maxReplicas"),
        ({"ingress": {"enabled": True, "host": "https://b.example.com"}}, "such as board.example.com"),
        ({"ingress": {"enabled": True, "host": "b.example.com:443"}}, "such as board.example.com"),
        ({"board": {"volume": {"size": "10GB"}}}, "such as 10Gi"),
        ({"keepers": {"volume": {"size": "20 Gi"}}}, "keepers.volume.size"),
        ({"board": {"image": ""}}, "board.image"),
        ({"keepers": {"image": ""}}, "keepers.image"),
    ],
)
def test_a_bad_value_is_named(home, values, named):
    refused = helm(home, values, "template", "b")
    assert (refused.returncode, named in refused.stderr) == (1, True)


@pytest.mark.parametrize(
    ("version", "is_safe"),
    [((3, 44, 6), True), ((3, 46, 1), False), ((3, 50, 6), False), ((3, 51, 2), False), ((3, 52, 0), True)],
)
def test_litestream_is_refused_on_a_sqlite_that_it_can_corrupt(home, version, is_safe):
    check = board_pod(home, EVERYTHING)["initContainers"][0]["command"][-1]
    done = run(home, sys.executable, "-c", f"import sqlite3; sqlite3.sqlite_version_info = {version}\n{check}")
    assert (done.returncode == 0, f"SQLite {sqlite3.sqlite_version}" in done.stderr) == (is_safe, not is_safe)


@pytest.mark.parametrize(
    ("value", "setting"),
    [("maxBots", "KEEPER_MAX_BOTS"), ("maxRuns", "KEEPER_MAX_RUNS"), ("graceSeconds", "KEEPER_GRACE")],
)
def test_it_takes_no_number_that_a_keeper_refuses(value, setting):
    schema = json.loads((CHART / "values.schema.json").read_text())
    bounds, known = schema["properties"]["keepers"]["properties"][value], known_settings.ALL[setting]
    assert known.low <= bounds["minimum"] <= bounds["maximum"] <= known.high


def test_the_keepers_image_names_the_package_of_each_cli():
    named = set(re.findall(r"[@\w/-]+", (CHART.parent / "keeper.Dockerfile").read_text()))
    assert {kind.npm_package for kind in harnesses.BY_NAME.values()} - {""} <= named
