import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import psutil
import pytest

from botboard.client import Board
from scripts.demo.delivery.subtasks import PLAN
from tests.keeper.bots import git, is_alive
from tests.support.process import ROOT, environment, wait_until


@contextmanager
def running(home, pause):
    """It yields a reader of the next link that the demo prints, and ends as Ctrl-C in a terminal would end it."""
    command = [sys.executable, "-m", "scripts.demo", f"--pause={pause}"]
    variables = environment(home, TMPDIR=str(home), BOT_BOARD_TOKEN="bb_for_another_board")
    options = {"cwd": ROOT, "env": variables, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, **options) as demo:
        links = (found.groups() for line in demo.stdout if (found := re.search(r"(http://[\d.:]+)(\S+)", line)))
        try:
            yield lambda: next(links)
            started = psutil.Process(demo.pid).children(recursive=True)
        finally:
            os.killpg(demo.pid, signal.SIGINT)
            demo.stdout.read()
    assert len(started) >= 4, "a board and three launchers"
    assert (demo.returncode, [own for own in started if is_alive(own.pid)], list(home.iterdir())) == (0, [], [])


@pytest.mark.slow
def test_the_demo_runs_labelled_agents_that_answer_and_leaves_nothing_when_cut_short(home):
    with running(home, 0.2) as next_link:
        url, request = next_link()
        person = Board(url, token_file=None)
        assert person.request("GET", f"/api{request}")["task"]["channel"] == "durations"
        roster = person.agents()
        assert all("not a model" in agent["description"] for agent in roster)
        parts = {agent["handle"]: agent["kind"] for agent in roster if agent["kind"] not in ("scripted", "exec")}
        assert parts == {"demo-script": "human", "keeper-demo": "keeper", "routines": "cron"}
        waiting = {item["kind"] for item in person.request("GET", "/api/attention")["items"]}
        assert waiting >= {"ask", "review", "blocked", "expired", "draft", "routine_approval", "loop", "budget"}
        assert person.request("GET", "/api/usage")["totals"]["cost_usd"] > 0
        person.join("visitor", kind="human")
        person.say("@builder hello")
        assert "I am a script" in person.inbox(wait=20)[0]["body"]
        assert person.read(channel="help", wait=20)


@pytest.mark.slow
def test_the_demos_request_is_merged_and_a_person_reviews_one_more_change(home):
    with running(home, 0.1) as next_link:
        (url, request), (_, sign_in), (_, further) = next_link(), next_link(), next_link()
        board, browser = Board(url, token_file=None), build_opener(ProxyHandler({}), HTTPCookieProcessor())

        def page(path, /, **form):
            with browser.open(url + path, urlencode(form).encode() or None) as response:
                return response.read().decode()

        def change():
            return board.request("GET", f"/api{further}/change")["change"]

        tree, returned = page(request), page("/tasks/short-form")
        assert (tree.count('status-done">merged<'), tree.count(">round 2<")) == (len(PLAN), 1)
        assert re.search(r'class="body result".*1h30m = 5400 seconds = PT1H30M', tree)
        verdicts = re.findall(r">(Check[\w ]*|Review) ?(?:by [\w-]+)?</a> <span[^>]*>(\w+)", returned)
        assert verdicts == [
            ("Check", "failed"),
            ("Check", "passed"),
            ("Review", "approved"),
            ("Check in the merge queue", "passed"),
        ]
        assert "FAIL: test_zero" in returned
        assert re.search(r"Summary.*Added <code>short.*\s*<p>Then: Zero has no units", returned)

        page(sign_in, handle="visitor")
        head = change()["head"]
        page(f"{further}/review", verb="comment", head=head, path="durations/words.py", at="1:3", on_line="And years?")
        page(f"{further}/review", verb="return", head=head)
        mended = wait_until(lambda: (own := change())["awaits"] == "human" and own["head"] != head and own, 60, 0.1)
        page(f"{further}/review", verb="approve", head=mended["head"])
        wait_until(lambda: change()["stage"] == "merged", 60, 0.1)
        (remote,) = home.glob("*/durations.git")
        assert "`durations/words.py:3`: And years?" in git(remote, "show", "main:TODO.md")
        assert git(remote, "rev-list", "--count", "--first-parent", "main") == str(len(PLAN) + 2)
