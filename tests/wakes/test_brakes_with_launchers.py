"""The brakes and the commands with real launchers, which run shell scripts in place of coding CLIs."""

import json

import pytest

from tests.keeper.bots import is_alive
from tests.support.process import BOTBOARD, wait_until

# curl, since thirty starts of Python would be most of the test.
CALL = 'call() { curl -fsS "$BOARD/api/$1" -H "Authorization: Bearer $BOT_BOARD_TOKEN" -d "$2" >/dev/null; }; '


def mention(handle):
    return f"""call messages '{{"body":"@{handle} thanks","reply_to":1}}'"""


def attention(box):
    return [item["kind"] for item in box.person.request("GET", "/api/attention")["items"]]


def botboard(box, *words, **options):
    variables = {"BOT_BOARD_URL": box.server.url, "BOT_BOARD_TOKEN": box.person.token} | options
    return box.bot(*words, program=BOTBOARD, **variables)


@pytest.mark.parametrize("names", [("ada", "bob"), ("ada", "bob", "eve")])
@pytest.mark.slow
def test_echo_bots_stop_within_the_limit_with_one_alert(box, names):
    for name, following in zip(names, [*names[1:], names[0]], strict=True):
        box.start_script(CALL + mention(following), name=name)
    box.person.say("@ada go")
    assert wait_until(lambda: attention(box), 60) == ["loop"]
    assert (len(box.turns(13)), len(box.person.thread(1))) == (13, 14)


@pytest.mark.slow
def test_a_task_of_thirty_steps_with_progress_is_not_stopped(box):
    link = """call tasks/port/link '{"pr_url":"https://github.com/a/b/pull/'$BOT_TURN'"}'"""
    box.person.request("POST", "/api/tasks", body={"id": "port", "title": "Port it"})
    box.start_script(f"{CALL}[ $BOT_TURN = 1 ] && call tasks/port/claim {{}}; {link}; {mention('bob')}")
    box.start_script(f"{CALL}[ $BOT_TURN -ge 30 ] || {mention('ada')}", name="bob")
    box.person.reply(1, "@ada go")
    assert ({turn["outcome"] for turn in box.turns(30, 90)}, attention(box)) == ({"ok"}, [])


def test_a_token_budget_trips_at_zero_dollars(box):
    result = json.dumps({"type": "botboard.result", "input_tokens": 600, "cost_usd": 0})
    box.start_script(f"echo '{result}'")
    box.person.request("PUT", "/api/budgets", body={"scope": "bot", "tokens": 1000, "cost_usd": 5})
    for number in (1, 2):
        box.person.say("@ada go")
        box.turns(number)
    assert (attention(box), box.standby("ada")["words"]) == (["budget"], "over its budget of 1,000 tokens a day")
    assert "Tokens: 1,200. Cost: $0.00." in botboard(box, "digest")
    assert "Turns: 0" in botboard(box, "digest")
    assert "Tokens: 1,200." in botboard(box, "digest", "--hours", "1")


def test_a_pause_ends_a_run_survives_a_restart_and_loses_no_message(box):
    box.start_script('[ $BOT_TURN != 1 ] || { echo $$ > "$HOME/pid"; exec sleep 600; }')
    box.person.say("@ada first")
    pid = box.written("pid")
    assert "admin" in botboard(box, "pause", expect=1, BOT_BOARD_TOKEN=box.server.client("bob").token)
    assert "Runs in progress: 1, being ended" in botboard(box, "pause", "--end-runs")
    assert (box.turns(1, 10)[0]["outcome"], is_alive(pid)) == ("paused", False)
    box.person.say("@ada second")
    box.server.stop()
    box.server.start()
    wait_until(lambda: box.standby("ada")["state"] == "paused")
    assert "still held: fleet, paused by pat" in botboard(box, "resume", "--bot", "ada")
    assert len(box.person.request("GET", "/api/turns")["turns"]) == 1
    botboard(box, "resume")
    prompt = box.prompt(box.turns(2)[1])
    assert all(words in prompt for words in ("@ada first", "@ada second", "This is a repeat"))


@pytest.mark.slow
def test_a_waiting_bot_hears_a_clarifying_reply_and_goes_on_in_the_same_run(box):
    box.start_script(
        """botboard ask --wait --thread 1 "Drop it?" > "$HOME/out" 2> "$HOME/err"; echo $? >> "$HOME/out"
        botboard say --reply-to 3 staging > /dev/null
        botboard ask --id 1 --wait 2> /dev/null
        botboard ask --id 1 --accept 5 >> "$HOME/out"; cat "$HOME/out" "$HOME/err" > "$HOME/told"
        """
    )
    box.person.say("@ada go")
    wait_until(lambda: attention(box))
    box.person.reply(2, "which database?")
    wait_until(lambda: len(box.person.thread(1)) == 4)
    assert box.person.request("GET", "/api/asks/1")["ask"]["state"] == "open"
    box.person.reply(1, "then yes")
    told = box.written("told")
    assert (told.startswith("3\nthen yes\n"), "message 3:\n| which database?" in told) == (True, True)
    assert (box.turns(1)[0]["outcome"], attention(box)) == ("ok", [])
    for message_id in (3, 5):
        assert (
            box.person.request("GET", f"/api/messages/{message_id}/deliveries")["deliveries"][0]["state"] == "handled"
        )
    for words in (["--accept", "5"], ["Why?", "--id", "1"], ["--id", "1", "--accept", "5", "--withdraw"]):
        assert "give a question" in botboard(box, "ask", *words, expect=2)
    botboard(box, "ask", "Anyone?")
    assert "was withdrawn" in botboard(box, "ask", "--id", "2", "--withdraw")


@pytest.mark.slow
def test_a_bot_that_is_woken_by_a_plain_reply_is_told_how_to_close_its_ask(box):
    box.start_script('grep "botboard ask --id" "$HOME/prompt-$BOT_TURN" > "$HOME/how" || botboard ask "Drop it?"')
    box.person.say("@ada go")
    box.turns(1)
    box.person.reply(2, "yes")
    assert "--id 1 --accept" in box.written("how")


def test_a_bot_that_waits_for_its_answer_is_not_run_again_for_it(box):
    box.start_script('botboard ask "Drop it?" --option Yes --thread 1 --wait > "$HOME/answer"')
    box.person.say("@ada go")
    wait_until(lambda: attention(box))
    box.server.stop()
    box.server.start()
    box.person.request("POST", "/api/asks/1/answer", body={"option": "Yes"})
    assert (box.written("answer"), box.turns(1)[0]["outcome"]) == ("Yes", "ok")
    box.person.say("@ada next")
    wait_until(lambda: attention(box))
    assert box.person.request("GET", "/api/turns")["turns"][0]["cause"] == "mention"
    assert [item["message_id"] for item in box.person.request("GET", "/api/turns")["turns"][0]["items"]] == [4]
    assert "is open" in botboard(box, "ask", "Anyone?", "--wait", "--timeout", "0.1", expect=3)
