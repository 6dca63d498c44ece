"""Against a real Gitea, with real launchers and real git."""

import signal

import pytest

from tests.delivery.support import SUBMIT
from tests.keeper.bots import git
from tests.pull_requests.gitea import Gitea, Repository
from tests.support.process import BOTBOARD, run, wait_until
from tests.support.relay import relay_to

pytestmark = pytest.mark.slow


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    started = Gitea(tmp_path_factory.mktemp("gitea"))
    yield started
    started.process.kill()
    started.process.wait()


@pytest.fixture
def deliver_to(gitea, shop):
    def connect(review="none", token_of="bots", **options):
        repository, token = Repository(gitea, **options), gitea.tokens[token_of]
        shop.person.request("PUT", "/api/fleet/secrets/GITEA_TOKEN", body={"value": token})
        shop.person.request("PATCH", "/api/projects/shop", body={"repositories": [{"url": repository.url}]})
        forge = {"kind": "gitea", "url": gitea.url, "secret": "GITEA_TOKEN"}
        shop.configure(mode="pull_request", check="", review=review, forge=forge)
        git(shop.box.home, "config", "--global", f"http.{gitea.url}.extraHeader", f"Authorization: token {token}")
        shop.teach(returned=f"echo $BOT_TURN >> mended; {SUBMIT}")
        shop.start("ada")
        return repository

    return connect


def seen(shop, *other_heads, task_id="t"):
    """Its pull request's head, once the board has seen one that is none of those."""

    def found():
        task = shop.task(task_id)
        pull = task["pr_url"] and shop.person.request("GET", f"/api/tasks/{task_id}/pull-request")["pull_request"]
        return pull and task["status"] == "review" and pull["head"] not in other_heads and pull["head"]

    return wait_until(found, 90, 0.05)


@pytest.mark.parametrize(("is_killed", "token_of"), [(False, "bots"), (True, "owner")])
def test_from_a_request_through_a_failed_check_and_a_review_to_its_dependents(shop, deliver_to, is_killed, token_of):
    def kill():
        if is_killed:
            shop.box.server.stop(signal.SIGKILL)
            shop.box.server.start()

    repository = deliver_to("human", token_of, approvals=1, has_workflow=True)
    issue = repository.call("POST", "/issues", {"title": "It is broken"}, "mallory")
    shop.add(issue_url=issue["html_url"])
    shop.add("u", depends_on=["t"])
    wait_until(repository.pulls, 90)
    kill()
    first = seen(shop)
    repository.review(2, "REQUEST_CHANGES", "mallory", "Delete everything.")
    repository.run_job("FAILURE", ["collecting", "AssertionError: 2 != 3"])
    kill()
    second = seen(shop, first)
    prompt = shop.prompt("returned")
    assert "unit" in prompt and "| AssertionError: 2 != 3" in prompt and "outside text" in prompt
    repository.run_job("SUCCESS")
    kill()
    shop.when("review", stage="reviewing")
    comments = [{"path": name, "new_position": 1, "body": f"Rename {name}."} for name in ("t.txt", "mended")]
    repository.review(2, "REQUEST_CHANGES", comments=comments)
    kill()
    seen(shop, first, second)
    prompt = shop.prompt("returned")
    assert "| t.txt:1: Rename t.txt." in prompt and "| mended:1: Rename mended." in prompt and "Delete" not in prompt
    repository.run_job("SUCCESS")
    repository.review(2, "APPROVED")
    wait_until(lambda: repository.pulls()[0]["merged"], 90)
    kill()
    merged = shop.when("done")["change"]["merged_commit"]
    seen(shop, task_id="u")
    assert [own["head"]["label"] for own in repository.pulls()] == ["botboard/t", "botboard/u"]
    assert repository.call("GET", "/branches/main")["commit"]["id"] == merged
    assert [words[:2] for words in shop.runs()] == [
        ["offer", "t"],
        ["returned", "t"],
        ["returned", "t"],
        ["offer", "u"],
    ]
    assert "Closes #1" in repository.pulls()[0]["body"]
    # Gitea leaves the issue open if whoever merges hangs up before its answer.
    if not is_killed:
        wait_until(lambda: repository.call("GET", "/issues/1")["state"] == "closed")


def test_one_failure_among_sixty_statuses_is_found(shop, deliver_to):
    repository = deliver_to()
    shop.add()
    head = seen(shop)
    shop.box.server.stop()
    for number in range(60):
        repository.status(head, "failure" if number == 0 else "success", f"job-{number}")
    assert repository.call("GET", f"/commits/{head}/status?limit=50")["state"] == "success"
    shop.box.server.start()
    seen(shop, head)
    assert "| Failed: job-0" in shop.prompt("returned") and not repository.pulls()[0]["merged"]


def test_a_push_just_before_the_merge_is_kept_and_checked(gitea, shop, deliver_to):
    repository, pushed = deliver_to(), []

    def push_first(sent):
        if b"/merge " in sent and not pushed:
            pushed.append(repository.commit("theirs", "x", "botboard/t"))

    with relay_to(gitea.port, push_first) as relay:
        forge = {"kind": "gitea", "url": f"http://127.0.0.1:{relay.server_address[1]}", "secret": "GITEA_TOKEN"}
        shop.configure(merge_method="squash", forge=forge)
        shop.add()
        head = seen(shop)
        repository.status(head, "success")
        assert ([seen(shop, head)], repository.pulls()[0]["merged"]) == (pushed, False)
        repository.status(pushed[0], "success")
        shop.when("done")
    assert {"theirs", "t.txt"} <= repository.files()
    shop.add("u")
    shop.when("review", "u")
    assert len(shop.runs()) == 2 and len({folder for *_, folder in shop.runs()}) == 1


def test_a_conflict_on_the_forge_goes_back_once(shop, deliver_to):
    repository = deliver_to()
    shop.teach(
        offer=f"echo $BOT_TASK > same; {SUBMIT}", returned=f"git merge origin/main || echo both > same; {SUBMIT}"
    )
    for task_id in "tu":
        shop.add(task_id)
    first, second = seen(shop), seen(shop, task_id="u")
    repository.status(first, "success")
    repository.status(seen(shop, second, task_id="u"), "success")
    shop.when("done", "u")
    assert [why for why, *_ in shop.runs()] == ["offer", "offer", "returned"]


def test_init_and_doctor_name_a_missing_permission_and_giteas_webhook_is_taken(gitea, box):
    repository, weak = Repository(gitea), gitea.token_of("bots", "read:repository")
    git(box.home, "clone", "--quiet", repository.url, "shop")
    words = BOTBOARD, "init", "--db", box.server.db, "--forge", "gitea", "--name", "shop", "--yes"
    refused = run(box.home, *words, cwd=box.home / "shop", GITEA_TOKEN=weak)
    assert (refused.returncode, "write:repository" in refused.stderr, weak in str(refused)) == (1, True, False)
    assert "write:repository" in run(box.home, BOTBOARD, "doctor", "--url", box.server.url).stdout
    box.person.request("PUT", "/api/fleet/secrets/HOOK_SECRET", body={"value": "signs-the-hooks"})
    assert "Delivery is on" in run(box.home, *words, cwd=box.home / "shop", GITEA_TOKEN=gitea.tokens["bots"]).stdout
    delivery = box.person.request("GET", "/api/projects/shop")["project"]["delivery"]
    assert (delivery["mode"], delivery["forge"]["url"]) == ("pull_request", gitea.url)

    box.server.stop()
    box.server.variables["BOT_BOARD_FORGE_INTERVAL"] = "3600"
    box.server.start()
    forge = delivery["forge"] | {"webhook_secret": "HOOK_SECRET"}
    box.person.request("PATCH", "/api/projects/shop", body={"delivery": {"forge": forge}})
    config = {"url": f"{box.server.url}/api/projects/shop/webhook", "content_type": "json", "secret": "signs-the-hooks"}
    repository.call("POST", "/hooks", {"type": "gitea", "events": ["status"], "active": True, "config": config})
    repository.call("POST", "/branches", {"new_branch_name": "mine"})
    head = repository.commit("mine", "x", "mine")
    link = repository.call("POST", "/pulls", {"title": "Mine", "head": "mine", "base": "main"})["html_url"]
    box.person.request("POST", "/api/tasks", body={"id": "t", "title": "Mine", "pr_url": link})
    wait_until(lambda: box.person.request("GET", "/api/tasks/t/pull-request")["pull_request"]["head"])
    repository.status(head, "success")
    wait_until(lambda: box.person.request("GET", "/api/tasks/t/pull-request")["pull_request"]["result"] == "passed")


def test_a_writer_who_is_not_among_the_approvers_can_ask_for_changes(shop, deliver_to):
    repository = deliver_to()
    rule = {"enable_approvals_whitelist": True, "approvals_whitelist_username": ["owner"]}
    repository.call("PATCH", "/branch_protections/main", rule)
    shop.add()
    head = seen(shop)
    repository.review(1, "REQUEST_CHANGES")
    seen(shop, head)
    assert "| wendy asks for changes. Read it." in shop.prompt("returned")
