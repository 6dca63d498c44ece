"""The chart on a real control plane, with each pod's command run as a process."""

import base64
import json
import urllib.request
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from botboard.client import Board
from tests.delivery.support import SUBMIT, Shop
from tests.keeper import stand_ins
from tests.keeper.bots import GIT_CONFIG
from tests.kubernetes import metrics_adapter
from tests.kubernetes.cluster import Cluster
from tests.kubernetes.node import Node
from tests.kubernetes.test_chart import EVERYTHING
from tests.support.api import ADMIN_KEY
from tests.support.process import program, wait_until

pytestmark = pytest.mark.slow

# The first run on a task leaves a commit and an uncommitted file, and then lasts until it is let go.
MODEL = f"""
[ -n "$BOT_TASK" ] && botboard task claim "$BOT_TASK" || exit 0
if [ ! -e "$BOT_TASK.committed" ]; then
  echo "$KEEPER_HOST" > "$BOT_TASK.committed"; git add --all; git commit -qm "Begin $BOT_TASK"
  echo "$KEEPER_HOST" > "$BOT_TASK.uncommitted"
  echo "$KEEPER_HOST $BOT_TASK" >> "$SHARED/began"
  until [ -e "$SHARED/go-$BOT_TASK" ]; do sleep .2; done
fi
echo "$KEEPER_HOST" > "$BOT_TASK.finished"; {SUBMIT}
"""


@pytest.fixture
def cluster(tmp_path):
    with closing(Cluster(tmp_path / "cluster")) as made:
        yield made.start()


@pytest.fixture
def node(cluster, home, tmp_path):
    tools = stand_ins.install_script(SimpleNamespace(home=home, variables={}), MODEL)
    (tools / "litestream").symlink_to(program("litestream"))
    with closing(Node(cluster, tmp_path / "node", [tools])) as made:
        yield made


def admin_of(cluster, node):
    invite_code = base64.b64decode(cluster.call("GET", "secrets/b")["data"]["invite-code"]).decode()
    person = Board(f"http://127.0.0.1:{node.port}", token_file=None, cursor_file=None)
    person.join("pat", kind="human", invite_code=invite_code)
    person.request("POST", "/api/projects/access", body={"key": ADMIN_KEY})
    return person


def pods(cluster):
    """Those that are ready."""
    found = cluster.call("GET", "pods")["items"]
    return {pod["metadata"]["name"] for pod in found if pod["status"]["phase"] == "Running"}


def eventually(condition, seconds=90):
    return wait_until(condition, seconds, 0.3)


def test_three_keepers_join_take_work_and_lose_none_when_scaled_down_to_one(cluster, node, home):
    values = {
        "board": {"env": {"BOT_BOARD_PROJECT_ADMIN_KEY": ADMIN_KEY, "BOT_BOARD_BOX_GONE_AFTER": 30}},
        "keepers": {"replicas": 3, "maxBots": 1, "graceSeconds": 30, "env": {"SHARED": str(home), "IS_SANDBOX": 1}},
    }
    assert "Warning" not in cluster.install("b", values, "--wait")
    person = admin_of(cluster, node)

    def boxes():
        return {host["name"]: host for host in person.request("GET", "/api/fleet")["hosts"]}

    assert {name: (own["approved"], own["resources"]["memory_mb"]) for name, own in boxes().items()} == {
        f"b-keeper-{number}": (True, 8192) for number in range(3)
    }
    (home / ".gitconfig").write_text(GIT_CONFIG)
    shop = Shop(SimpleNamespace(home=home, person=person, started=[]))
    shop.configure(review="none")
    person.request("PUT", "/api/projects/shop/target", body={"min_bots": 0, "max_bots": 10})
    for task in "uvwx":
        shop.add(task)

    def began():
        return [line.split() for line in (home / "began").read_text().splitlines()] if (home / "began").exists() else []

    eventually(lambda: len(began()) == 3)
    first = dict(began())
    (waiting,) = set("uvwx") - set(first.values())
    leaving = [bot["handle"] for name in ("b-keeper-1", "b-keeper-2") for bot in boxes()[name]["bots"]]

    # One pod's run ends within the grace period, and the other's does not.
    values["keepers"]["replicas"] = 1
    cluster.install("b", values)
    eventually(lambda: [boxes()[f"b-keeper-{number}"]["phase"] for number in (1, 2)] == ["draining"] * 2)
    for task in (first["b-keeper-0"], first["b-keeper-1"], waiting):
        (home / f"go-{task}").touch()
    for task in "uvwx":
        shop.when("done", task, seconds=120)

    def made_on(task):
        return [shop.main("show", f"main:{task}.{part}")[0][-1] for part in ("committed", "uncommitted", "finished")]

    assert [made_on(task) for task in (*map(first.get, sorted(first)), waiting)] == [
        list(pods) for pods in ("000", "111", "220", "000")
    ]
    assert len(began()) == 4
    assert [node.latest(f"b-keeper-{number}").exit_code for number in (1, 2)] == [0, 0]
    eventually(lambda: list(boxes()) == ["b-keeper-0"])
    standing_by = [bot["handle"] for bot in person.request("GET", "/api/standbys")["standbys"]]
    assert (pods(cluster), shop.queue(), set(leaving) & set(standing_by)) == ({"b-0", "b-keeper-0"}, [], set())

    # The autoscaler brings a pod back, with its volume, for as long as there is work for two.
    def scrape():
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{person.url}/metrics") as reply:
            return reply.read().decode()

    cluster.install("b", values | {"autoscaling": {"enabled": True, "scaleDownSeconds": 0}})
    with metrics_adapter.serving(cluster, scrape):
        for task in "yz":
            shop.add(task)
        eventually(lambda: {pod for pod, _ in began()[4:]} == {"b-keeper-0", "b-keeper-1"})
        for task in "yz":
            (home / f"go-{task}").touch()
        eventually(lambda: pods(cluster) == {"b-0", "b-keeper-0"})
    for task in "yz":
        shop.when("done", task)


def test_with_every_option_it_installs_and_a_lost_volume_is_restored_from_litestream(cluster, node, tmp_path):
    replica = {"replicaUrl": f"file://{tmp_path}/replica", "allowOldSqlite": True}
    values = EVERYTHING | {
        "litestream": EVERYTHING["litestream"] | replica,
        "board": {"env": {"BOT_BOARD_PROJECT_ADMIN_KEY": ADMIN_KEY}},
    }
    assert "Warning" not in cluster.install("b", values)
    eventually(lambda: pods(cluster) == {"b-0", "b-keeper-0"})
    assert json.loads(cluster.run("kubectl", "get", "ingress/b", "--output=json"))["spec"]["tls"]
    person = admin_of(cluster, node)

    def replace(name):
        former = node.latest(name)
        cluster.run("kubectl", "delete", f"pod/{name}")
        eventually(lambda: node.latest(name) is not former and name in pods(cluster))

    for body in ("Before the first loss.", "Before the second."):
        said = person.say(body)
        former = node.latest("b-0").volume("data")
        eventually(lambda: list(Path(tmp_path / "replica").rglob("*.ltx")))
        cluster.run("kubectl", "delete", "pvc/data-b-0", "--wait=false")
        replace("b-0")
        assert node.latest("b-0").volume("data") != former
        assert person.request("GET", f"/api/threads/{said['id']}")["messages"][0]["body"] == body
        assert person.say("After it.")["id"] > said["id"] + 1_000_000

    # This keeper has no volume.
    replace("b-keeper-0")
    (host,) = person.request("GET", "/api/fleet")["hosts"]
    assert (host["keeper"], host["phase"], "gpu" in host["resources"]["labels"]) == ("keeper-b-keeper-0", "up", True)
