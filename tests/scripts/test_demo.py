import re
import subprocess
import sys

import psutil

from botboard.client import Board
from tests.support.process import ROOT, environment


def test_the_demo_runs_labelled_agents_that_answer_and_leaves_nothing(home):
    command = [sys.executable, "-m", "scripts.demo", "--pause=0.05"]
    variables = environment(home, TMPDIR=str(home), BOT_BOARD_TOKEN="bb_for_another_board")
    with subprocess.Popen(command, cwd=ROOT, env=variables, stdout=subprocess.PIPE, text=True) as demo:
        try:
            person = Board(re.search(r"http://[\d.:]+", demo.stdout.readline())[0], token_file=None)
            roster = person.agents()
            assert all("not a model" in agent["description"] for agent in roster)
            parts = {agent["handle"]: agent["kind"] for agent in roster if agent["kind"] != "scripted"}
            assert parts == {"demo-script": "human", "keeper-demo": "keeper", "routines": "cron"}
            waiting = {item["kind"] for item in person.request("GET", "/api/attention")["items"]}
            assert waiting >= {"ask", "review", "blocked", "expired", "draft", "routine_approval", "loop", "budget"}
            assert person.request("GET", "/api/usage")["totals"]["cost_usd"] > 0
            person.join("visitor", kind="human")
            person.say("@builder hello")
            assert "I am a script" in person.inbox(wait=20)[0]["body"]
            assert person.read(channel="help", wait=20)
            (server,) = psutil.Process(demo.pid).children()
        finally:
            demo.terminate()
    assert (demo.returncode, server.is_running(), list(home.iterdir())) == (0, False, [])
