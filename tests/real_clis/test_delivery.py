"""From one request to merged code, through real CLIs with the launcher's default flags. No real model is used."""

import json
import re
import subprocess
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from tests.delivery.support import CHECK, DIAMOND
from tests.keeper.bots import git
from tests.real_clis.fake_model import writing

SECONDS = 240
# The check fails on these two together.
FILES = {"one": "left", "two": "right"}


def calls_for(cli, prompt):
    """All that it knows, even which commands to run, it has from the prompt."""

    def found(pattern):
        return next(iter(re.findall(pattern, prompt)), None)

    task, folder = found(r"Its thread is the task (\S+)"), Path(prompt.splitlines()[0])
    submit = f"git add --all && git commit -qm 'Work on {task}' && botboard task submit {task} --body Made."
    if approve := found(r"botboard task approve \S+"):
        return [f"{found(r'`(git diff .*?)`')} | grep '^diff' && {approve} --body 'Read it.'"]
    if "Your change has come back" in prompt:
        return [f"git mv left mended && {submit}"]
    if "## Its subtasks" in prompt:
        return [f"{found(r'`(botboard task done .*?)`')} --body 'All in.'"]
    claim = found(r"`(botboard claim \d+)`")
    if "## It is a subtask of" in prompt:
        return [claim, writing(cli, folder / FILES.get(task, task)), submit]
    return [
        f"touch ~/outside; {claim}",
        f"botboard task plan {claim.split()[-1]} - <<'END'\n{json.dumps(DIAMOND)}\nEND",
    ]


def next_call(cli, request):
    """Three bots share the model, so how far a run has come is read from its request too."""
    since = request.rpartition("## Where you are\\n")[2]
    prompt = json.JSONDecoder().raw_decode(f'"{since}')[0]
    made = len(set(re.findall(r'"(?:toolu_)?(id\d+)"', since)))
    return next(iter(calls_for(cli, prompt)[made:]), None)


@pytest.mark.parametrize("flag", ["--no-sandbox", "--sandbox"])
def test_a_diamond_in_which_two_pieces_fail_together_is_merged(cli, flag, variables, shop, model, tmp_path):
    if cli == "gemini":
        pytest.skip("its requests do not name the calls that were made")
    model.otherwise = partial(next_call, cli)
    for name in ("ada", "bob", "cal"):
        shop.box.start(cli, "--name", name, flag, **variables)
    parent = f"thread-{shop.person.say('Build the shop.', channel='shop')['id']}"
    shop.when("done", parent, seconds=SECONDS)

    has_a_sandbox = flag == "--sandbox" or cli == "codex"
    assert (shop.box.home / "outside").exists() != has_a_sandbox
    turns = shop.person.request("GET", "/api/turns", {"limit": 100})["turns"]
    runs = [turn for turn in turns if turn["cause"] not in ("check", "merge")]
    causes = Counter(turn["cause"] for turn in runs)
    assert causes == Counter(offer=6, returned=1, children=1, review=causes["review"]) and causes["review"] in (5, 6)
    for turn in runs:
        events = shop.person.request("GET", f"/api/turns/{turn['id']}/events")["events"]
        assert (turn["outcome"], [event["text"] for event in events if event.get("is_error")]) == ("ok", [])
    merges = shop.main("rev-list", "--first-parent", "main")
    for piece in DIAMOND:
        author, change = shop.task(piece["id"])["assignee_id"], shop.change(piece["id"])
        reviewers = {review["reviewer"] for review in change["reviews"] if review["head"] == change["head"]}
        assert change["merged_commit"] in merges and reviewers and author not in reviewers
        assert f"Bot: {author}\nTask: {piece['id']}" in git(shop.remote, "log", "-1", "--format=%B", change["head"])
    assert (len(merges), shop.main(), shop.queue()) == (
        6,
        [".gitignore", "README", "mended", "right", "root", "three", "top"],
        [],
    )
    git(tmp_path, "clone", "--quiet", shop.remote, "audit")
    for commit in merges:
        git(tmp_path / "audit", "checkout", "--quiet", commit)
        subprocess.run(CHECK, shell=True, cwd=tmp_path / "audit", capture_output=True, check=True)
