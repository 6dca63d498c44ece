"""Watching bots from the board's side."""

from tests.support.process import wait_until


def ended_turns(person, count):
    """Oldest first, once this many have ended."""

    def ended():
        turns = [turn for turn in person.get("/api/turns")["turns"] if turn["outcome"]]
        return len(turns) >= count and turns[::-1]

    return wait_until(ended, 60)


def woken_by(turn):
    return [item["message_id"] for item in turn["items"]]


def bot_when(person, handle, state, box="box"):
    """The bot as the fleet shows it, once it is in that state."""

    def found():
        bots = (bot for host in person.get("/api/fleet")["hosts"] if host["name"] == box for bot in host["bots"])
        return next((bot for bot in bots if (bot["handle"], bot["state"]["state"]) == (handle, state)), None)

    return wait_until(found, 60)


def order(person, handle, **fields):
    person.put(f"/api/fleet/bots/{handle}", **{"host": "box", "run": True} | fields)


def join_and_keep(account, person):
    """Make the account an approved box with a stand-in for Claude Code, and return its running keeper."""
    account.install_claude_stand_in()
    account.run("keeper", "join", person.board.url, person.post("/api/fleet/join-codes")["code"])
    keeper = account.start("keeper run", until="keeping", KEEPER_CHECK_EVERY="0.3")
    wait_until(
        lambda: any(host["name"] == account.home.name and host["cores"] for host in person.get("/api/fleet")["hosts"])
    )
    return keeper
