"""The demo's question, loop, budget and bill. Every figure is made up."""

import random

from botboard.client import Board, Json
from scripts.demo.cast import Cast, enlist

ECHOES = ("echo-a", "echo-b")


def opening(cast: Cast, admin: Board) -> None:
    cast.post("deployer", "/api/asks", body="Roll 2.14.1 out tonight?", options=["Yes, box-3 first", "Wait for Monday"])
    admin.request("PUT", "/api/budgets", body={"scope": "project", "tokens": 50_000_000, "cost_usd": 40})
    admin.request("PUT", "/api/budgets", body={"scope": "bot", "subject": "scout", "turns": 3})
    for handle, task in (("scout", "metrics"), ("builder", "resume")) * 3:
        thread = admin.request("GET", f"/api/tasks/{task}")["task"]["thread_id"]
        cast.say("reviewer", f"@{handle} how is this going?", reply_to=thread)
        if turn := next_turn(cast.agents[handle]):
            if handle == "builder":
                cast.say(handle, "The part files survive a restart now.", reply_to=thread)
            finish(cast.agents[handle], turn, has_cost=handle == "builder")
    _loop(cast)


def _loop(cast: Cast) -> None:
    """Two scripts thank each other until the board stops waking them."""
    bots = [enlist(cast.url, handle, "thanks whoever thanks it") for handle in ECHOES]
    for bot in bots:
        bot.request("PUT", "/api/me/standby", body={"launcher": "demo", "host": "box-3", "harness": "scripted"})
    thread, speaker = bots[1].say(f"@{ECHOES[0]} thanks for the fix!", channel="chatter")["id"], 0
    while turn := next_turn(bots[speaker]):
        bots[speaker].reply(thread, f"@{ECHOES[1 - speaker]} no, thank you!")
        finish(bots[speaker], turn)
        speaker = 1 - speaker


def next_turn(bot: Board) -> Json | None:
    turn: Json | None = bot.request("POST", "/api/turns/next", body={"launcher": "demo"})["turn"]
    return turn


def finish(bot: Board, turn: Json, *, has_cost: bool = True) -> None:
    size = random.Random(turn["id"]).uniform(0.3, 3)
    tokens = {"input_tokens": int(4000 * size), "cached_tokens": int(60_000 * size), "output_tokens": int(900 * size)}
    cost = round(0.11 * size, 4) if has_cost else None
    bot.request("POST", f"/api/turns/{turn['id']}/finish", body={"outcome": "ok", **tokens, "cost_usd": cost})
