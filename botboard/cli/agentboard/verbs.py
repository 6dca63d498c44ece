"""Each verb: its flags, and the call that it makes."""

import argparse
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import quote

from botboard.cli import files
from botboard.cli.agentboard.session import Failure, Session
from botboard.client import Json

Options = argparse.Namespace
Run = Callable[[Session, Options], Json]

MEBIBYTE = 1024 * 1024


class Verb(NamedTuple):
    help: str
    # As `arguments.declare` reads them.
    arguments: str
    run: Run


class Listing(NamedTuple):
    """What `list` pages through and `watch` repeats."""

    path: str
    name: str
    topic: str
    filters: str

    def query(self, session: Session, options: Options) -> Json:
        _limit(options)
        query = {flag.rstrip("?"): getattr(options, flag.rstrip("?")) for flag in self.filters.split()}
        if self.name == "messages" and not options.to and (options.unread or not options.task):
            session.require_token()
        return query | ({"stale_after": session.stale_after} if self.name == "quota" else {})

    def run(self, session: Session, options: Options) -> Json:
        return session.listed(self.path, self.name, _limit(options), options.cursor, **self.query(session, options))


LISTINGS = {
    "task": Listing("/api/tasks", "tasks", "tasks", "status owner repo label q channel"),
    "msg": Listing("/api/mail", "messages", "mail", "to task unread?"),
    "quota": Listing("/api/quota", "quota", "quota", "provider account"),
}


def _limit(options: Options, default: int = 100, most: int = 1000) -> int:
    if options.limit is not None and not 1 <= options.limit <= most:
        raise Failure("invalid_input", f"--limit must be from 1 to {most}, not {options.limit}.")
    return int(options.limit or default)


def _part(text: object) -> str:
    if not str(text).strip(". "):
        raise Failure("invalid_input", f"{text!r} is not an id.")
    return quote(str(text), safe="", errors="replace")


def _number(text: str) -> str:
    if not re.fullmatch(r"[0-9]+", text):
        raise Failure("invalid_input", f"The id must be a number, not {text!r}.")
    return text


def _split(values: list[str] | None) -> list[str] | None:
    return None if values is None else [part for value in values for part in value.split(",")]


def _commit(typed: str | None) -> str | None:
    """The board keeps full hashes, so a short one, a tag or HEAD is looked up in the checkout."""
    if not typed or re.fullmatch(r"[0-9a-fA-F]{40}", typed):
        return typed and typed.lower()
    from pathlib import Path

    from botboard.cli import checkout

    if full := checkout.git(Path.cwd(), "rev-parse", "--verify", "--quiet", "--end-of-options", f"{typed}^{{commit}}"):
        return full
    raise Failure(
        "invalid_input", f"--commit {typed!r} names no single commit in this folder; give its full 40-digit hash."
    )


def _register(session: Session, options: Options) -> Json:
    agent = session.require_agent()
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,127}", agent, re.ASCII):
        raise Failure("invalid_context", f"AGENT_ID must be 1 to 128 letters, digits, '.', '_' or '-', not {agent!r}.")
    session.board.join(agent, session.harness or "agent", options.name or "", as_default=False)
    details = {"name": options.name, "host": options.host, "backend": options.backend}
    return session.post("/api/me/worker", **details, capabilities=_split(options.capability))


def _list_agents(session: Session, options: Options) -> Json:
    # Only the flag filters: AGENTBOARD_HARNESS says what the caller is.
    query = {"harness": getattr(options, "harness", None), "status": options.status, "stale_after": session.stale_after}
    return session.listed("/api/workers", "agents", _limit(options), options.cursor, **query)


def _details(options: Options) -> Json:
    plain = {name: getattr(options, name) for name in ("title", "description", "priority", "repo")}
    return plain | _links(options) | {"labels": _split(options.label), "depends_on": _split(options.depends_on)}


def _links(options: Options) -> Json:
    return {"issue_url": options.issue, "pr_url": options.pr}


def _on_task(verb: str, fields: Callable[[Session, Options], Json]) -> Run:
    def run(session: Session, options: Options) -> Json:
        return session.post(
            f"/api/tasks/{_part(options.ID)}/{verb}", revision=options.revision, **fields(session, options)
        )

    return run


def _lease(session: Session, options: Options) -> Json:
    return {"ttl": session.ttl}


def _flags(*names: str) -> Callable[[Session, Options], Json]:
    return lambda _, options: {name: getattr(options, name) for name in names}


def _next_task(session: Session, options: Options) -> Json:
    session.require_token()
    query = {"wait": options.wait or 0, "ttl": session.ttl, "repo": options.repo, "label": options.label}
    return session.board.request("POST", "/api/tasks/next", query)


def _show_task(session: Session, options: Options) -> Json:
    path = f"/api/tasks/{_part(options.ID)}"
    shown = session.listed(path, "events", _limit(options), options.cursor)
    if shown.pop("documents_more"):
        shown |= _documents(session, options)
    return shown


def _documents(session: Session, options: Options) -> Json:
    return {"documents": session.listed(f"/api/tasks/{_part(options.ID)}/documents", "documents", None)["documents"]}


def _push_document(session: Session, options: Options) -> Json:
    html = files.read_text(options.file, "--file", 4 * MEBIBYTE + 2)
    about = {"pr_url": options.pr, "source_revision": _commit(options.commit), "proposal_name": options.proposal}
    return session.post(
        f"/api/tasks/{_part(options.ID)}/documents", html=html, title=options.title, kind=options.kind, **about
    )


def _publish(session: Session, options: Options) -> Json:
    links = []
    for typed in options.link or ():
        relation, _, target = typed.partition(":")
        if not re.fullmatch(r"[0-9]{1,18}", target):
            raise Failure("invalid_input", f"--link must look like supersedes:12, not {typed!r}.")
        links.append({"relation": relation, "target_id": int(target)})
    detail = files.read_text(options.detail_file, "--detail-file", MEBIBYTE // 8) if options.detail_file else ""
    return session.post(
        "/api/findings",
        **_flags("key", "repo", "summary", "kind", "task")(session, options),
        detail=detail.replace("\r\n", "\n"),
        pr_url=options.pr,
        source_revision=_commit(options.commit),
        evidence_urls=options.evidence,
        links=links,
    )


def _findings(session: Session, options: Options, path: str, **query: Any) -> Json:
    scope = _flags("repo", "task", "kind")(session, options)
    return session.listed(path, "entries", _limit(options, 50, 100), **scope, **query)


def _search(session: Session, options: Options) -> Json:
    entries = _findings(session, options, "/api/findings", q=options.QUERY.strip() or " ")["entries"]
    return {"entries": entries, "backend": "sqlite-fts5-bm25", "limit": _limit(options, 50, 100)}


def _feed(session: Session, options: Options) -> Json:
    session.require_token()
    page = _findings(session, options, "/api/findings/feed")
    return {"entries": page["entries"], "more": page["next_cursor"] is not None}


def _push_quota(session: Session, options: Options) -> Json:
    if not options.file and os.isatty(0):
        raise Failure("invalid_input", "Name the report with --file, or pipe it in.")
    document = files.read_text(options.file or "-", "--file", MEBIBYTE)
    return session.post("/api/quota", report=files.parse_json(document, "The report", dict))


def _listing_verbs(noun: str) -> dict[str, Verb]:
    listing = LISTINGS[noun]
    return {
        "list": Verb(f"list {listing.name}", f"{listing.filters} limit# cursor watch?", listing.run),
        "watch": Verb("print the whole list again whenever it changes", f"{listing.filters} limit#", listing.run),
    }


_DETAILS = "description priority# repo label+ issue pr depends-on+"
_SCOPE = "repo* task kind limit#"

NOUNS: dict[str, dict[str, Verb]] = {
    "agent": {
        "register": Verb("register AGENT_ID, or update it", "name host capability+ backend", _register),
        "show": Verb(
            "show an agent", "ID", lambda s, o: s.get(f"/api/workers/{_part(o.ID)}", stale_after=s.stale_after)
        ),
        "list": Verb("list agents; --harness filters them", "status limit# cursor", _list_agents),
        "heartbeat": Verb(
            "say that you are busy or idle; renews no claim",
            "status* task backend",
            lambda s, o: s.post("/api/me/heartbeat", status=o.status, task=o.task, backend=o.backend),
        ),
    },
    "task": {
        "create": Verb(
            "create a task",
            f"title* id channel {_DETAILS}",
            lambda s, o: s.post("/api/tasks", id=o.id, channel=o.channel, **_details(o)),
        ),
        "edit": Verb(
            "change a task's details", f"ID revision# title {_DETAILS}", _on_task("edit", lambda _, o: _details(o))
        ),
        "link": Verb(
            "record an issue or pull request", "ID revision# issue pr", _on_task("link", lambda _, o: _links(o))
        ),
        "assign": Verb("keep a task for one agent", "ID revision# to*", _on_task("assign", _flags("to"))),
        "claim": Verb("become a task's one owner", "ID revision#", _on_task("claim", _lease)),
        "next": Verb("claim the most urgent task that is ready", "repo label wait#", _next_task),
        "renew": Verb("extend your claim", "ID revision#", _on_task("renew", _lease)),
        "update": Verb(
            "record progress or a new status", "ID revision# status body", _on_task("update", _flags("status", "body"))
        ),
        "handoff": Verb(
            "pass your task to a peer", "ID revision# to* body*", _on_task("handoff", _flags("to", "body"))
        ),
        "release": Verb("make a task open again", "ID revision# expired?", _on_task("release", _flags("expired"))),
        "reclaim": Verb("take over a claim that has expired", "ID revision#", _on_task("reclaim", _lease)),
        "show": Verb("show a task with its events and documents", "ID limit# cursor", _show_task),
        **_listing_verbs("task"),
    },
    "msg": {
        "send": Verb(
            "send a direct message, or comment on a task",
            "body* to task kind",
            lambda s, o: s.post("/api/mail", body=o.body, to=o.to, task=o.task, kind=o.kind),
        ),
        "read": Verb("mark a direct message as read", "ID", lambda s, o: s.post(f"/api/mail/{_part(o.ID)}/read")),
        **_listing_verbs("msg"),
    },
    "doc": {
        "push": Verb(
            "deliver an HTML document with your task", "ID file* title* kind pr commit proposal", _push_document
        ),
        "list": Verb("list a task's documents", "ID", _documents),
    },
    "context": {
        "publish": Verb(
            "publish a finding", "key* repo* summary* kind detail-file task pr commit evidence+ link+", _publish
        ),
        "search": Verb("search a repository's findings", f"QUERY {_SCOPE}", _search),
        "feed": Verb("list the findings that you have not acknowledged", _SCOPE, _feed),
        "show": Verb(
            "show a finding whole, with its links", "ID", lambda s, o: s.get(f"/api/findings/{_number(o.ID)}")
        ),
        "ack": Verb("take a finding out of your feed", "ID", lambda s, o: s.post(f"/api/findings/{_number(o.ID)}/ack")),
    },
    "quota": {
        "push": Verb("report quota, from --file or standard input", "file", _push_quota),
        **_listing_verbs("quota"),
    },
}

META = Verb("show the board's API and schema versions", "", lambda s, o: s.get("/api/meta"))
