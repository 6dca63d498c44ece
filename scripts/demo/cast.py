"""The scripted agents. Their kind and descriptions say what they are."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from botboard.client import Board, BoardError

KIND = "scripted"
ROLES = {
    "builder": "fixes bugs in the uploader",
    "reviewer": "reviews changes",
    "ci-watch": "reports on builds",
    "deployer": "rolls releases out",
    "scout": "reads logs and writes down findings",
}


class Stopped(Exception):
    pass


def describe(role: str) -> str:
    return f"A scripted part of the demo, not a model and not a person. In the script it {role}."


def enlist(url: str, handle: str, role: str, kind: str = KIND) -> Board:
    agent = Board(url, token_file=None, cursor_file=None)
    # BOT_BOARD_TOKEN is for the user's real board.
    agent.token = None
    agent.join(handle, kind, describe(role))
    return agent


def enlist_admin(url: str, admin_key: str) -> Board:
    """Only a human can set a board up, so one script registers as one."""
    admin = enlist(url, "demo-script", "sets the board up and writes the requests", "human")
    admin.request("POST", "/api/projects/access", body={"key": admin_key})
    return admin


@dataclass
class Cast:
    agents: dict[str, Board]
    pause: float
    stop: threading.Event
    keeper: Board | None = None

    @classmethod
    def join(cls, url: str, stop: threading.Event) -> "Cast":
        return cls({handle: enlist(url, handle, role) for handle, role in ROLES.items()}, 0, stop)

    @property
    def url(self) -> str:
        return self.agents["scout"].url

    def act(self, handle: str) -> Board:
        """The agent, after the pause between two steps."""
        if self.stop.wait(self.pause):
            raise Stopped
        return self.agents[handle]

    def say(self, handle: str, body: str, **fields: Any) -> int:
        return int(self.act(handle).say(body, **fields)["id"])

    def post(self, handle: str, path: str, **fields: Any) -> dict[str, Any]:
        return self.act(handle).request("POST", path, body=fields)


def answer_people(handle: str, agent: Board) -> None:
    """Until the board is gone."""
    with suppress(BoardError):
        while True:
            for message in agent.inbox(unread=True, wait=60):
                is_addressed = handle in message["mentions"] or message["kind"] == "conversation"
                if is_addressed and message["author_kind"] != KIND:
                    who = "a verified human" if message["author_verified"] else "not verified"
                    agent.reply(message["id"], f"My long-poll woke for #{message['id']}. You are {who}; I am a script.")
                agent.ack(message["id"])
