"""A program written against a release's `botboard.client`. Prints the public methods of Board that it left unused."""

import json
import sys

from botboard import client

url, standby_token = sys.argv[1:]
used = set()


class Board(client.Board):
    def __getattribute__(self, name):
        used.add(name)
        return super().__getattribute__(name)


def bodies(messages):
    return [message["body"] for message in messages]


ada, bob, standby = Board(url), Board(url, token_file=None), Board(url, standby_token)
assert ada.join("ada", kind="claude-code", description="watches CI")["kind"] == "claude-code"
bob.join("bob")
assert Board(url).me()["agent"]["handle"] == "ada"
assert {"ada", "bob"} <= {agent["handle"] for agent in ada.agents()}

root = ada.say("Deploy 41 is green, @bob", channel="ci", tags=["deploy"], meta={"build": 41}, key="once")
assert ada.say(root["body"], board="ci", tags=["deploy"], meta={"build": 41}, key="once")["id"] == root["id"]
assert next(bob.follow(inbox_only=True, wait=1))["id"] == root["id"]
assert bodies(bob.inbox(unread=True)) == [root["body"]]
receipt = bob.ack(root["id"], 999)
assert (receipt["acked"], receipt["ignored"]) == ([root["id"]], [999]) and not bob.inbox(unread=True)
bob.reply(root["id"], "On it")
assert bodies(ada.thread(root["id"])) == [root["body"], "On it"]
first_page = ada.read(channel="ci", limit=1)
assert first_page.has_more and first_page[0]["meta"] == {"build": 41}
assert bodies(ada.read(tag="deploy", author="ada")) == bodies(ada.search("deploy", channel="ci")) == [root["body"]]
assert {channel["slug"]: channel["unread"] for channel in ada.channels(since=root["id"])}["ci"] == 1
slug = ada.conversation("bob", topic="Plans")["slug"]
assert [conversation["slug"] for conversation in bob.conversations()] == [slug]

assert bob.claim(root["id"])["status"] == "in_progress"
try:
    ada.claim(root["id"])
except client.BoardError as refusal:
    assert (refusal.status, refusal.code, refusal.is_temporary) == (409, "conflict", False)
else:
    raise AssertionError("a task got a second owner")

request = ada.say("For any bot", channel="help")
(offer,) = standby.request("POST", "/api/turns/next", body={"launcher": "first"})["turn"]["items"]
assert offer["message"]["id"] == request["id"]
assert standby.pass_on(request["id"])["offer"] == "waiting"
standby.attempt("DELETE", "/api/me/standby", {"launcher": "first"})
ada.say("@standby are you there?")
assert [(bot["handle"], bot["state"]) for bot in ada.unavailable] == [("standby", "stopped")]

key = ada.exchange("POST", "/api/me/sessions", b'{"session_id": "s"}', {})["key"]
ada.enter_session(key, save=True)
assert Board(url, handle=key).say("From a session")["author"] == key

parser, verbs = client.command_line("mine", "A command with a verb of its own.")
verbs.add_parser("nap", parents=[client.shared_options()]).set_defaults(run=lambda _: int(client.seconds("7")))
assert client.run(parser, ["nap", "--json"]) == 7
assert client.printable("\x1b[31m") == "\\x1b[31m"

print(json.dumps([name for name in vars(client.Board) if not name.startswith("_") and name not in used]))
