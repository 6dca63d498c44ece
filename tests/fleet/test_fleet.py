"""The board's side of the fleet, with keepers that are driven by hand."""

import asyncio

import pytest

from botboard.core.clock import HOUR, MINUTE
from tests.fleet.support import ask, on_box, report
from tests.projects.support import finish, poll, run, stand_by
from tests.support.api import Caller, eventually

VALUE = "ghp_0123456789abcdef"


async def bot_on(board, name="one"):
    return next(host for host in (await board.get("/api/fleet"))["hosts"] if host["name"] == name)["bots"][0]


async def alerts(board):
    return [(alert["kind"], alert["where"]) for alert in (await board.get("/api/status"))["attention"]]


async def test_the_first_reporter_owns_a_name_until_it_is_given_back(board, pat, keeper, ada):
    await report(ada, expect=403)
    await ada.get("/api/fleet/hosts/one/orders", 403)
    await pat.call("DELETE", "/api/fleet/hosts/one")
    await pat.call("DELETE", "/api/fleet/hosts/one", expect=404)
    assert (await report(keeper))["approved"] is False
    assert await alerts(board) == [("approval", "one")]


@pytest.mark.parametrize(
    "bad",
    [
        *({"cores": -1}, {"load": "high"}, {"os": "x" * 81}, {"bots": [{}]}, {"bots": [on_box(handle="a b")]}),
        *({"problems": {"ada": 1}}, {"credentials": [{"name": "c", "kind": "login", "state": "?" * 41}]}),
    ],
)
async def test_a_malformed_report_is_refused_and_the_last_good_one_stays(board, keeper, bad):
    await report(keeper, cores=8, load=1.5, bots=[on_box()])
    before = await board.get("/api/fleet")
    assert next(iter(bad)) in (await report(keeper, expect=422, **{"cores": 2} | bad))["error"]
    assert await board.get("/api/fleet") == before


async def test_a_box_is_marked_silent_and_the_alert_clears_itself(board, keepers, clock):
    await report(keepers[0], bots=[on_box()])
    clock.advance(3 * MINUTE - 1)
    await report(keepers[1], "two")
    assert await alerts(board) == []
    clock.advance(1)
    assert (await alerts(board), (await bot_on(board))["state"]["words"]) == ([("silent", "one")], "its box is silent")
    await report(keepers[0])
    assert (await board.get("/api/status"))["ok"] is True


async def test_an_order_ends_the_keepers_long_poll(board, pat, keeper):
    revision = (await report(keeper))["revision"]
    waiting = asyncio.create_task(keeper.get("/api/fleet/hosts/one/orders", revision=revision, wait=30))
    await eventually(lambda: board.runtime.db.changes.waiting_on("box:one"))
    await ask(pat, harness="codex")
    (want,) = (await waiting)["want"]
    assert [want[key] for key in ("handle", "harness", "run", "set_by", "kill")] == ["ada", "codex", True, "pat", None]
    assert (await bot_on(board))["state"]["state"] == "starting"
    await ask(pat, run=False, kill=True)
    (killed,) = (await report(keeper))["want"]
    assert (killed["kill"], killed["order"] != want["order"]) == (killed["set_at"], True)
    await pat.call("DELETE", "/api/fleet/bots/ada")
    assert (await report(keeper))["want"] == []


async def test_orders_that_are_refused(board, pat, keepers):
    await report(keepers[1], "two", bots=[on_box(handle="milo")])
    for fields in ({"host": "nowhere"}, {"harness": ""}, {"kill": True}, {"run": False}, {"handle": "milo"}):
        await ask(pat, expect=409, **{"harness": "claude"} | fields)
    await ask(pat, "pat", 409, harness="claude")
    await ask(pat, expect=422, harness="exec")
    assert (await pat.post("/api/fleet/bots", host="one", harness="claude"))["handle"] == "ada"
    assert (await pat.post("/api/fleet/bots", host="one", harness="claude"))["handle"] == "alba"


async def test_a_box_with_operators_obeys_them_and_no_admin(board, pat, keeper):
    sam = await board.join("sam", kind="human")
    await ask(sam, expect=403, harness="claude")
    await report(keeper, operators=["Sam"])
    await ask(sam, harness="claude")
    assert "KEEPER_OPERATORS" in (await ask(pat, expect=409))["error"]


async def test_a_post_says_whom_it_will_not_reach_soon(board, pat, keeper, ada, bob, clock):
    assert "unavailable" not in await pat.post("/api/messages", 201, body="@ada @bob @nobody")
    await stand_by(ada, host="one")
    await finish(ada, await poll(ada), "limited", resets_at=clock.now() + 2 * HOUR)
    await ask(pat, "milo", harness="claude")
    clock.advance(HOUR)
    await run(ada)
    await report(keeper, bots=[on_box(), on_box("stopped", "zed")], problems={"milo": "held: claude not logged in"})
    reply = await pat.post("/api/messages", 201, body="@Ada, @bob, @milo, @zed, @pat and `@code`")
    states = {agent["handle"]: agent["state"] for agent in reply["unavailable"]}
    assert states == {"ada": "limited", "bob": "idle", "milo": "held", "zed": "stopped"}


async def test_limits_and_logins_are_grouped_by_box_and_harness(board, keeper):
    limited = [on_box(handle=handle, health="out of claude usage: resets at 5") for handle in ("ada", "bob")]
    problems = {"zed": "will not stay up\nno such folder", "milo": "held: codex not logged in"}
    await report(keeper, bots=[*limited, on_box("stopped", "milo", harness="codex")], problems=problems)
    found = (await board.get("/api/status"))["attention"]
    assert [(alert["kind"], alert["detail"]) for alert in found] == [
        ("down", "no such folder"),
        ("login", ""),
        ("usage", "out of claude usage: resets at 5"),
    ]
    assert "ada, bob" in found[2]["text"] and all(alert["advice"] for alert in found)
    assert "3 things need" in await board.text("/")


async def test_pools_show_reported_bots_and_take_a_bot_that_was_asked_for(board, pat, game, keeper, bob):
    await report(keeper, bots=[on_box("stopped", "bob")])
    (candidate,) = (await board.get("/api/projects/game/bots"))["candidates"]
    assert [candidate[key] for key in ("handle", "host", "status", "available")] == ["bob", "one", "stopped", False]
    await ask(pat, "bob", project="game")
    await stand_by(bob, pool=True)
    assert await bob.get("/api/me/project-pool") == {"project": "game"}


async def test_secrets_are_sealed_and_go_to_approved_keepers_alone(board, pat, keeper, tmp_path):
    assert (await report(keeper))["secrets"] == ""
    await pat.call("PUT", "/api/fleet/secrets/GH_TOKEN", {"value": f" {VALUE}\n"})
    listed = await pat.get("/api/fleet/secrets")
    assert [(secret["name"], secret["set_by"], secret["ends"]) for secret in listed["secrets"]] == [
        ("GH_TOKEN", "pat", "cdef")
    ]
    fetched = await keeper.get("/api/fleet/secrets/values")
    assert (fetched["secrets"], len(fetched["version"])) == ({"GH_TOKEN": VALUE}, 16)
    assert (await report(keeper))["secrets"] == listed["version"] == fetched["version"]
    stranger = await board.join("keeper-three", kind="keeper")
    assert (await report(stranger, "three"))["secrets"] == ""
    await stranger.get("/api/fleet/secrets/values", 403)
    await pat.call("DELETE", "/api/fleet/hosts/one")
    await report(keeper)
    await keeper.get("/api/fleet/secrets/values", 403)
    assert not any(VALUE.encode() in path.read_bytes() for path in tmp_path.glob("board.db*"))
    assert (tmp_path / "board.db.secrets-key").stat().st_mode & 0o777 == 0o600


async def test_a_secret_is_in_no_post_report_or_error(board, pat, keeper, ada, tmp_path):
    for name, value in (("GH", VALUE), (VALUE, VALUE), ("A_KEY", f"{VALUE}\nmore"), ("A_KEY", [VALUE])):
        assert VALUE not in (await pat.call("PUT", f"/api/fleet/secrets/{name}", {"value": value}, expect=422))["error"]
    await pat.call("PUT", "/api/fleet/secrets/GH_TOKEN", {"value": VALUE})
    await pat.call("PUT", "/api/fleet/secrets/GH_TOKEN", {"value": "its successor"})
    posted = await ada.say(f"use {VALUE}!", tags=[VALUE], meta={VALUE: [{"a": VALUE}]})
    assert (posted["body"], posted["meta"]) == ("use [secret]!", {"[secret]": [{"a": "[secret]"}]})
    await ada.post("/api/tasks", 201, title=VALUE)
    await report(keeper, problems={"ada": VALUE})
    assert VALUE not in (await ada.say("x", 422, channel=f"no {VALUE}"))["error"]
    assert not any(VALUE.encode() in path.read_bytes() for path in tmp_path.glob("board.db*"))


async def test_a_board_without_its_key_starts_and_names_the_secrets(start_board, board, pat, tmp_path):
    await pat.call("PUT", "/api/fleet/secrets/GH_TOKEN", {"value": VALUE})
    await board.http.close()
    (tmp_path / "board.db.secrets-key").unlink()
    board = await start_board()
    assert "GH_TOKEN" in (await board.get("/api/status"))["attention"][0]["text"]
    await Caller(board.http, pat.token).call("PUT", "/api/fleet/secrets/GH_TOKEN", {"value": VALUE})
    assert await alerts(board) == []


async def test_a_join_code_approves_one_box_once(board, pat, keeper, clock):
    code, late = [(await pat.post("/api/fleet/join-codes", 201))["code"] for _ in range(2)]
    await board.post("/api/fleet/join", 403, code=code, host="one")
    joined = await board.post("/api/fleet/join", code=code, host="new")
    assert (await report(Caller(board.http, joined["token"]), "new"))["approved"] is True
    clock.advance(HOUR)
    for spent in (code, late):
        await board.post("/api/fleet/join", 404, code=spent, host="another")
        await board.get(f"/api/fleet/join/{spent}/package", 404)
        assert (await board.text(f"/api/fleet/join/{spent}")).endswith("exit 1\n")


async def test_at_no_step_of_a_move_do_two_boxes_hold_a_token(board, pat, keepers, ada, bob, tmp_path):
    old, new = keepers
    path = "/api/fleet/bots/ada"

    async def upload(caller, token):
        return (await caller.send("PUT", f"{path}/archive", headers={"X-Bot-Token": token}, data=b"packed")).status

    await report(old, bots=[on_box()])
    await pat.post(f"{path}/move", 409, to="one")
    await pat.post(f"{path}/move", to="two")
    assert [(want["run"], want["move_to"]) for want in (await report(old, bots=[on_box()]))["want"]] == [(False, "two")]
    await new.post(f"{path}/token", 409)
    assert [await upload(*sender) for sender in ((new, ada.token), (old, bob.token), (old, ada.token))] == [
        403,
        403,
        200,
    ]
    await ada.get("/api/me", 401)
    await old.get(f"{path}/archive", 403)
    await old.post(f"{path}/token", 403)
    await ask(pat, expect=409)
    assert await new.text(f"{path}/archive") == "packed"
    on_the_new_box = Caller(board.http, (await new.post(f"{path}/token"))["token"])
    await on_the_new_box.get("/api/me")

    # The new box dies here, and the bot is sent back.
    await pat.post(f"{path}/move", to="one")
    await on_the_new_box.get("/api/me", 401)
    await new.post(f"{path}/token", 403)
    await Caller(board.http, (await old.post(f"{path}/token"))["token"]).get("/api/me")
    await old.call("DELETE", f"{path}/archive")
    assert [(want["run"], want["fetch"]) for want in (await report(old))["want"]] == [(True, None)]
    assert list((tmp_path / "board.db.moves").iterdir()) == []


async def test_draining_spreads_bots_over_approved_boxes(board, pat, keepers):
    third, stranger = [await board.join(f"keeper-{name}", kind="keeper") for name in ("three", "four")]
    await report(keepers[1], "two", cores=4, harnesses=["claude"])
    await report(third, "three", cores=4, harnesses=["claude"])
    await report(stranger, "four", cores=64)
    await pat.post("/api/fleet/hosts/three/approve")
    await report(keepers[0], bots=[on_box(), on_box(handle="bob"), on_box(handle="zed", harness="codex")])
    drained = await pat.post("/api/fleet/hosts/one/drain")
    assert (sorted(drained["moved"].values()), list(drained["skipped"])) == (["three", "two"], ["zed"])


async def test_an_unapproved_box_and_its_operator_can_take_no_bot_and_block_no_order(board, pat, keepers, ada):
    sam, squatter = await board.join("sam", kind="human"), await board.join("keeper-three", kind="keeper")
    await report(keepers[0], bots=[on_box()])
    await ask(pat)
    await report(squatter, "three", operators=["sam"], bots=[on_box()])
    await ask(sam, expect=409, host="three", run=False)
    await ask(pat, restart=True)
    await report(squatter, "three", operators=["sam", "pat"])
    await pat.post("/api/fleet/bots/ada/move", 409, to="three")
    await pat.post("/api/fleet/bots/ada/move", to="two")
    await keepers[0].send("PUT", "/api/fleet/bots/ada/archive", headers={"X-Bot-Token": ada.token}, data=b"packed")
    await pat.post("/api/fleet/hosts/three/approve")
    await sam.post("/api/fleet/bots/ada/move", 403, to="three")


async def test_a_limit_is_no_alert_once_its_launcher_is_gone(board, pat, ada, clock):
    await stand_by(ada)
    await pat.say("@ada hello")
    await run(ada, "limited")
    assert await alerts(board) == [("usage", "box")]
    clock.advance(4 * MINUTE)
    assert await alerts(board) == []


@pytest.mark.parametrize(
    ("words", "facts", "state", "alert"),
    [
        ({"status": "running game, stopping"}, {"state": "running", "is_stopping": True}, "running", None),
        ({"health": "logged out: 401"}, {"state": "waiting", "trouble": "logged_out"}, "logged_out", "login"),
        ({"health": "out of claude usage"}, {"state": "waiting", "trouble": "limited"}, "limited", "usage"),
        ({"status": "stopped", "problem": "held: no login"}, {"state": "stopped", "kind": "held"}, "held", "login"),
        ({"status": "stopped", "problem": "will not stay up"}, {"state": "stopped", "kind": "down"}, "down", "down"),
        (
            {"status": "stopped", "problem": "stopped by hand"},
            {"state": "stopped", "kind": "stopped_by_hand"},
            "stopped",
            None,
        ),
    ],
)
@pytest.mark.parametrize("speaks", ["English alone", "facts, in other words"])
async def test_a_bots_state_is_a_fact(board, keeper, clock, words, facts, state, alert, speaks):
    bot = words if speaks == "English alone" else dict.fromkeys(words, "autre chose") | facts
    problems, kinds = ({"ada": bot[key]} if key in bot else {} for key in ("problem", "kind"))
    sent = on_box(**{key: value for key, value in bot.items() if key not in ("problem", "kind")})
    await report(keeper, bots=[sent], problems=problems, problem_kinds=kinds)
    first = await bot_on(board)
    assert (first["state"]["state"], first["state"]["can_work"]) == (state, False)
    assert await alerts(board) == ([(alert, "one")] if alert else [])
    clock.advance(MINUTE)
    await report(keeper, bots=[sent | {"serves": "/elsewhere"}], problems=problems, problem_kinds=kinds)
    assert (await bot_on(board))["since"] == first["since"]
    await report(keeper, bots=[on_box("moved")])
    assert (await bot_on(board))["since"] > first["since"]
