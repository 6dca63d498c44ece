"""agentboard's verbs and their flags."""

import argparse
from collections.abc import Sequence
from typing import NoReturn

from botboard import client
from botboard.cli import arguments
from botboard.cli.agentboard import verbs
from botboard.cli.agentboard.session import Failure
from botboard.cli.arguments import Add

REPO = "OWNER/NAME"


class Parser(arguments.Parser):
    def refuse(self, message: str) -> NoReturn:
        raise Failure("invalid_input", message)


class _Noun:
    def __init__(self, parser: arguments.Parser, shared: Parser) -> None:
        self._parser, self._shared = parser, shared

    def verb(self, name: str, help: str, call: verbs.Run, **defaults: object) -> Add:
        return self._parser.verb(name, help, self._shared, call=call, **defaults).add_argument

    def change(self, name: str, help: str) -> Add:
        add = self.verb(name, help, verbs.ON_A_TASK[name])
        add("ID", help="the task's id")
        add("--revision", type=int, metavar="N", help="refuse if the task is no longer at this revision")
        return add

    def listing(self, noun: str) -> tuple[Add, Add]:
        listing = verbs.LISTINGS[noun]
        listed = self.verb("list", f"list {listing.name}", listing.run, listing=listing)
        _paging(listed)
        listed("--watch", action="store_true", help="print the whole list again whenever it changes")
        watched = self.verb(
            "watch", "print the whole list again whenever it changes", listing.run, listing=listing, watch=True
        )
        watched("--limit", type=int, metavar="N", help="accepted as for list; a watch always prints the whole list")
        return listed, watched


def build(words: Sequence[str] | None = None) -> Parser:
    """Given what was typed, it leaves out the other nouns' verbs, which would take longer to build than the call."""
    shared = _shared()
    parser = Parser(
        prog="agentboard",
        description="Tasks with one owner, on a shared botboard.",
        parents=[shared],
        allow_abbrev=False,
    )
    for name, help, declare in (
        ("agent", "register, and see who else is at work", _agent),
        ("task", "create, claim and finish tasks", _task),
        ("msg", "send and read direct messages and comments", _msg),
        ("doc", "deliver HTML documents with a task", _doc),
        ("context", "share findings about a repository", _context),
        ("quota", "report how much of each provider's quota is left", _quota),
    ):
        noun = parser.verb(name, help, shared)
        if words is None or name in words or "completion" in words:
            declare(_Noun(noun, shared))
    _Noun(parser, shared).verb("meta", "show the board's API and schema versions", lambda s, _: s.get("/api/meta"))
    parser.add_version_and_completion()
    return parser


def _shared() -> Parser:
    shared = Parser(add_help=False, argument_default=argparse.SUPPRESS)
    add = shared.add_argument_group("options of every verb").add_argument
    add("--url", help=client.URL_HELP)
    add("--ca-file", metavar="FILE", help="the authority to trust for HTTPS (default: AGENTBOARD_CA_FILE)")
    add("--agent", metavar="ID", help="who you are; needed to write and to watch (default: AGENT_ID)")
    add("--model", help="your model, which is recorded on what you write (default: AGENTBOARD_MODEL)")
    add("--harness", help="your coding CLI; an id keeps its first (default: AGENTBOARD_HARNESS)")
    duration = client.duration()
    # Scripts pass a variable that may be empty.
    or_empty: client.Json = duration | {"type": lambda text: duration["type"](text) if text.strip() else None}
    add("--ttl", **or_empty, help="how long a claim lasts (default: AGENTBOARD_CLAIM_TTL, else 2h)")
    add("--stale-after", **or_empty, help="silence that marks one as stale (default: AGENTBOARD_STALE_AFTER, else 10m)")
    add("--json", action="store_true", help="print only JSON")
    return shared


def _paging(add: Add, what: str = "") -> None:
    add("--limit", type=int, metavar="N", help=f"at most this many{what}, up to 1000 (default: 100)")
    add("--cursor", help="go on from the next_cursor of an earlier answer")


def _agent(noun: _Noun) -> None:
    register = noun.verb("register", "register AGENT_ID, or update it", verbs.register)
    register("--name", help="a name for people to read (default: the id)")
    register("--host", help="the machine that you run on")
    register("--capability", action="append", metavar="WORDS", help="what you can do; with commas, or repeated")

    noun.verb("show", "show an agent", verbs.show_agent)("ID", help="the agent's id")

    add = noun.verb("list", "list agents; --harness filters them", verbs.list_agents)
    add("--status", help="only those that are busy, or idle")
    _paging(add)

    heartbeat = noun.verb("heartbeat", "say that you are busy or idle; renews no claim", verbs.heartbeat)
    heartbeat("--status", required=True, help="busy or idle")
    heartbeat("--task", metavar="ID", help="the task of yours that you are on (default: none)")
    for add in (register, heartbeat):
        add("--backend", help="a word for what you run on, which is kept in your metadata")


def _task(noun: _Noun) -> None:
    create = noun.verb("create", "create a task", verbs.create_task)
    create("--title", required=True, metavar="TEXT", help="what is to be done, in a line")
    create("--id", help="a slug to name it by (default: made from the title)")
    create("--channel", help="where it is offered to standby bots")
    edit = noun.change("edit", "change a task's details")
    edit("--title", metavar="TEXT", help="what is to be done, in a line")
    for add in (create, edit):
        add("--description", metavar="TEXT", help="the rest of what its owner has to know")
        add("--priority", type=int, metavar="N", help="0 is the most urgent; a new task has 3")
        add("--repo", metavar=REPO, help="the repository that it is about")
        add("--label", action="append", metavar="WORDS", help="its labels; with commas, or repeated")
        add("--depends-on", action="append", metavar="IDS", help="tasks to be done first; with commas, or repeated")
    for add in (create, edit, noun.change("link", "record an issue or pull request")):
        add("--issue", metavar="URL", help="its issue; empty for none")
        add("--pr", metavar="URL", help="its pull request; empty for none")

    noun.change("assign", "keep a task for one agent")("--to", required=True, metavar="AGENT", help="who may claim it")
    noun.change("claim", "become a task's one owner")

    add = noun.verb("next", "claim the most urgent task that is ready", verbs.next_task)
    add("--repo", metavar=REPO, help="only one about this repository")
    add("--label", help="only one with this label")
    add("--wait", **client.duration(), help="if there is none, wait this long for one")

    noun.change("renew", "extend your claim")
    add = noun.change("update", "record progress or a new status")
    add("--status", help="in_progress, blocked, review, done or cancelled")
    add("--body", metavar="TEXT", help="a note for its history; blocked needs one")

    add = noun.change("handoff", "pass your task to a peer")
    add("--to", required=True, metavar="AGENT", help="who gets it")
    add("--body", required=True, metavar="TEXT", help="what they have to know, sent as a direct message")

    add = noun.change("release", "make a task open again")
    add("--expired", action="store_true", help="release another's claim, which has expired")
    noun.change("reclaim", "take over a claim that has expired")

    add = noun.verb("show", "show a task with its events and documents", verbs.show_task)
    add("ID", help="the task's id")
    _paging(add, " events")

    for add in noun.listing("task"):
        add("--status", help="only those with this status")
        add("--owner", metavar="AGENT", help="only this agent's")
        add("--repo", metavar=REPO, help="only those about this repository")
        add("--label", help="only those with this label")
        add("--q", metavar="WORDS", help="only those whose title has these words")
        add("--channel", help="only this channel's or project's")


def _msg(noun: _Noun) -> None:
    add = noun.verb("send", "send a direct message, or comment on a task", verbs.send_message)
    add("--body", required=True, metavar="TEXT", help="what you have to say")
    add("--to", metavar="AGENT", help="who gets it; give this, --task or both")
    add("--task", metavar="ID", help="the task that it is about")
    add("--kind", help="note or task_order (default: note)")

    noun.verb("read", "mark a direct message as read", verbs.read_message)("ID", help="the message's number")

    for add in noun.listing("msg"):
        add("--to", metavar="AGENT", help="this agent's inbox (default: yours)")
        add("--task", metavar="ID", help="those about this task")
        add("--unread", action="store_true", help="only those that are not marked as read")


def _doc(noun: _Noun) -> None:
    add = noun.verb("push", "deliver an HTML document with your task", verbs.push_document)
    add("ID", help="the task's id")
    add("--file", required=True, help="the HTML file, or - for standard input")
    add("--title", required=True, metavar="TEXT", help="the document's title")
    add("--kind", help="archify or openspec (default: archify)")
    add("--pr", metavar="URL", help="the pull request that it describes")
    add("--commit", help="the commit that it describes: a hash, a tag or HEAD")
    add("--proposal", metavar="SLUG", help="the name of the proposal that it belongs to")

    add = noun.verb("list", "list a task's documents", verbs.list_documents)
    add("ID", help="the task's id")
    add("--limit", **client.limit())


def _context(noun: _Noun) -> None:
    add = noun.verb("publish", "publish a finding", verbs.publish)
    add("--key", required=True, help="a slug of your own for it: publishing it again adds nothing")
    add("--repo", required=True, metavar=REPO, help="the repository that it is about")
    add("--summary", required=True, metavar="TEXT", help="what you found, in a sentence or two")
    add("--kind", help="OBSERVED, FACT, FAIL, CLAIM or PATCH_SUMMARY (default: OBSERVED)")
    add("--detail-file", metavar="FILE", help="a file with the longer account")
    add("--task", metavar="ID", help="the task in which you found it")
    add("--pr", metavar="URL", help="the pull request that it is about")
    add("--commit", help="the commit at which it holds: a hash, a tag or HEAD")
    add("--evidence", action="append", metavar="URL", help="a page that shows it; may be repeated")
    add("--link", action="append", metavar="RELATION:ID", help="another finding, as in supersedes:12; may be repeated")

    search = noun.verb("search", "search a repository's findings", verbs.search)
    search("QUERY", help="words that a finding must all have")
    for add in (search, noun.verb("feed", "list the findings that you have not acknowledged", verbs.feed)):
        add("--repo", required=True, metavar=REPO, help="the repository that they are about")
        add("--task", metavar="ID", help="only this task's")
        add("--kind", help="only those of this kind")
        add("--limit", type=int, metavar="N", help="at most this many, up to 100 (default: 50)")

    noun.verb("show", "show a finding whole, with its links", verbs.show_finding)("ID", help="the finding's number")
    noun.verb("ack", "take a finding out of your feed", verbs.ack_finding)("ID", help="the finding's number")


def _quota(noun: _Noun) -> None:
    noun.verb("push", "report quota", verbs.push_quota)("--file", help="the JSON report (default: standard input)")
    for add in noun.listing("quota"):
        add("--provider", help="only this provider's")
        add("--account", help="only this account's")
