"""The call that each verb makes."""

import argparse
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import quote

from botboard import client
from botboard.cli import files
from botboard.cli.agentboard.session import Failure, Session
from botboard.client import Json

Options = argparse.Namespace
Run = Callable[[Session, Options], Json]

MEBIBYTE = 1024 * 1024


class Listing(NamedTuple):
    """What `list` pages through and `watch` repeats."""

    path: str
    name: str
    topic: str
    filters: tuple[str, ...]

    def query(self, session: Session, options: Options) -> Json:
        _limit(options)
        query = {name: getattr(options, name) for name in self.filters}
        if self.name == "messages" and not options.to and (options.unread or not options.task):
            session.require_token()
        return query | ({"stale_after": session.stale_after} if self.name == "quota" else {})

    def run(self, session: Session, options: Options) -> Json:
        return session.listed(self.path, self.name, _limit(options), options.cursor, **self.query(session, options))


LISTINGS = {
    "task": Listing("/api/tasks", "tasks", "tasks", ("status", "owner", "repo", "label", "q", "channel")),
    "msg": Listing("/api/mail", "messages", "mail", ("to", "task", "unread")),
    "quota": Listing("/api/quota", "quota", "quota", ("provider", "account")),
}


def _limit(options: Options, default: int = 100, most: int = 1000) -> int:
    if options.limit is not None and not 1 <= options.limit <= most:
        raise Failure("invalid_input", f"--limit must be from 1 to {most}, not {options.limit}.")
    return int(options.limit or default)


def _part(text: object) -> str:
    if not str(text).strip(". "):
        raise Failure("invalid_input", f"{text!r} is not an id; the verb `list` shows them.")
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


def register(session: Session, options: Options) -> Json:
    agent = session.require_agent()
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,127}", agent, re.ASCII):
        raise Failure("invalid_context", f"AGENT_ID must be 1 to 128 letters, digits, '.', '_' or '-', not {agent!r}.")
    session.board.join(agent, session.harness or "agent", options.name or "", as_default=False)
    details = {"name": options.name, "host": options.host, "backend": options.backend}
    return session.post("/api/me/worker", **details, capabilities=_split(options.capability))


def list_agents(session: Session, options: Options) -> Json:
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


def next_task(session: Session, options: Options) -> Json:
    session.require_token()
    query = {"wait": options.wait or 0, "ttl": session.ttl, "repo": options.repo, "label": options.label}
    return session.board.request("POST", "/api/tasks/next", query)


def show_task(session: Session, options: Options) -> Json:
    path = f"/api/tasks/{_part(options.ID)}"
    shown = session.listed(path, "events", _limit(options), options.cursor)
    if shown.pop("documents_more"):
        shown |= _documents(session, options)
    return shown


def _documents(session: Session, options: Options) -> Json:
    return {"documents": session.listed(f"/api/tasks/{_part(options.ID)}/documents", "documents", None)["documents"]}


def list_documents(session: Session, options: Options) -> Json:
    return {"documents": client.first(_documents(session, options)["documents"], options.limit)}


def push_document(session: Session, options: Options) -> Json:
    html = files.read_text(options.file, "--file", 4 * MEBIBYTE + 2)
    about = {"pr_url": options.pr, "source_revision": _commit(options.commit), "proposal_name": options.proposal}
    return session.post(
        f"/api/tasks/{_part(options.ID)}/documents", html=html, title=options.title, kind=options.kind, **about
    )


def publish(session: Session, options: Options) -> Json:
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


def search(session: Session, options: Options) -> Json:
    entries = _findings(session, options, "/api/findings", q=options.QUERY.strip() or " ")["entries"]
    return {"entries": entries, "backend": "sqlite-fts5-bm25", "limit": _limit(options, 50, 100)}


def feed(session: Session, options: Options) -> Json:
    session.require_token()
    page = _findings(session, options, "/api/findings/feed")
    return {"entries": page["entries"], "more": page["next_cursor"] is not None}


def push_quota(session: Session, options: Options) -> Json:
    if not options.file and os.isatty(0):
        raise Failure("invalid_input", "Name the report with --file, or pipe it in.")
    document = files.read_text(options.file or "-", "--file", MEBIBYTE)
    return session.post("/api/quota", report=files.parse_json(document, "The report", dict))


def show_agent(session: Session, options: Options) -> Json:
    return session.get(f"/api/workers/{_part(options.ID)}", stale_after=session.stale_after)


def heartbeat(session: Session, options: Options) -> Json:
    return session.post("/api/me/heartbeat", status=options.status, task=options.task, backend=options.backend)


def create_task(session: Session, options: Options) -> Json:
    return session.post("/api/tasks", id=options.id, channel=options.channel, **_details(options))


def send_message(session: Session, options: Options) -> Json:
    return session.post("/api/mail", body=options.body, to=options.to, task=options.task, kind=options.kind)


def read_message(session: Session, options: Options) -> Json:
    return session.post(f"/api/mail/{_part(options.ID)}/read")


def show_finding(session: Session, options: Options) -> Json:
    return session.get(f"/api/findings/{_number(options.ID)}")


def ack_finding(session: Session, options: Options) -> Json:
    return session.post(f"/api/findings/{_number(options.ID)}/ack")


ON_A_TASK = {
    "edit": _on_task("edit", lambda _, options: _details(options)),
    "link": _on_task("link", lambda _, options: _links(options)),
    "assign": _on_task("assign", _flags("to")),
    "claim": _on_task("claim", _lease),
    "renew": _on_task("renew", _lease),
    "update": _on_task("update", _flags("status", "body")),
    "handoff": _on_task("handoff", _flags("to", "body")),
    "release": _on_task("release", _flags("expired")),
    "reclaim": _on_task("reclaim", _lease),
}
