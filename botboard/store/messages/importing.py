"""bot_board's channels and messages."""

import json
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

import msgspec

from botboard.core.database import copies
from botboard.core.errors import Invalid
from botboard.store.base import Actor, Connection
from botboard.store.base.old_file import OldFile, Row, decoded, seconds
from botboard.store.messages import attachments, channels, threads
from botboard.store.messages.drafts import SEED_KIND
from botboard.store.messages.model import Attachment, Notice, attachments_column
from botboard.store.messages.search import index

_TOLD_FROM_THE_BYTES = ("id", "size_bytes", "media_type", "mime_type", "content_type")


def import_channels(old: OldFile, db: Connection, now: float) -> None:
    lobby = db.record("SELECT slug, topic FROM channels")
    db.execute("DELETE FROM channels")
    handles, members = dict(db.execute("SELECT id, handle FROM agents").fetchall()), defaultdict(list)
    for row in old.rows("members", needless=["added_at"]):
        members[row["board_id"]].append(row["agent_id"])
    for row in old.rows("boards"):
        among = members[row["id"]] if row.optional("kind") == "conversation" else []
        db.insert(
            "channels",
            id=row["id"],
            slug=row["slug"].lower(),
            kind="conversation" if among else "channel",
            topic=row["topic"] or "",
            participants=json.dumps(sorted(handles[agent_id] for agent_id in among)) if among else None,
            created_at=seconds(row["created_at"]),
            created_by=row["created_by"] if row["created_by"] in handles else None,
        )
        db.executemany("INSERT INTO members VALUES (?, ?)", [(row["id"], agent_id) for agent_id in among])
    for slug, topic in (
        (lobby["slug"], lobby["topic"]),
        *([(channels.HELP, "")] if {"project_groups", "workspaces"} & old.tables else []),
    ):
        sql = "INSERT OR IGNORE INTO channels (slug, kind, topic, created_at) VALUES (?, 'channel', ?, ?)"
        db.execute(sql, (slug, topic, int(now)))


def import_messages(old: OldFile, db: Connection, to_help: Collection[int], progress: copies.Progress) -> int:
    """Every inbox is as it was, with nothing unread: the old board's readers kept their own cursors."""
    handles = dict(db.execute("SELECT id, handle FROM agents").fetchall())
    admins = dict(db.execute("SELECT agent_id, granted_at FROM admins").fetchall())
    members, tags, mentions = defaultdict(list), defaultdict(list), defaultdict(list)
    for channel_id, agent_id in db.execute("SELECT channel_id, agent_id FROM members").fetchall():
        members[channel_id].append(agent_id)
    for row in old.rows("tags"):
        tags[row["message_id"]].append(row["tag"].lower())
    for row in old.rows("mentions"):
        mentions[row["message_id"]].append(row["agent_id"])
    help_id = db.value("SELECT id FROM channels WHERE slug = ?", (channels.HELP,))
    positions: dict[int, int] = defaultdict(int)
    total = old.count("messages")
    for done, row in enumerate(old.rows("messages", needless=["thread_id"]), start=1):
        number, author, at = row["id"], row["agent_id"], seconds(row["created_at"])
        channel_id = help_id if number in to_help else row["board_id"]
        thread = threads.containing(db, row["reply_to"]) if row["reply_to"] else None
        positions[channel_id] += 1
        its_tags, named = sorted(set(tags.pop(number, ()))), mentions.pop(number, [])
        db.insert(
            "messages",
            id=number,
            channel_id=channel_id,
            position=positions[channel_id],
            in_conversation=bool(members[channel_id]),
            author_id=author,
            author_verified=admins.get(author, at + 1) <= at,
            reply_to=row["reply_to"] if thread else None,
            thread_id=thread.id if thread else number,
            created_at=at,
            tags=json.dumps(its_tags),
            mentions=json.dumps(sorted(handles[agent_id] for agent_id in named)),
            meta=_meta(row["meta"]),
            body=row["body"],
            notice=_notice(row["meta"], is_root=thread is None),
        )
        db.executemany("INSERT INTO tags VALUES (?, ?)", [(tag, number) for tag in its_tags])
        in_thread = (
            threads.add_reply(db, thread, Actor(author, handles[author], "", False), number, at) if thread else ()
        )
        reasons = dict.fromkeys(in_thread, "thread") | dict.fromkeys(members[channel_id], "conversation")
        reasons.pop(author, None)
        db.executemany(
            "INSERT INTO deliveries (agent_id, message_id, reason, state) VALUES (?, ?, ?, 'handled')",
            [(agent_id, number, reason) for agent_id, reason in (reasons | dict.fromkeys(named, "mention")).items()],
        )
        if done % index.GROUP == 0 or done == total:
            index.catch_up(db)
            progress(done, total)
    if old.db.value("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'"):
        given = old.db.value("SELECT seq FROM sqlite_sequence WHERE name = 'messages'") or 0
        db.execute("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = 'messages'", (given,))
    _import_attachments(old, db)
    return total


def archive_channels(old: OldFile, db: Connection) -> None:
    """The board posts in a few channels by itself, so those stay open."""
    for row in old.rows("boards"):
        if row.optional("archived") and row["slug"].lower() in (channels.LOBBY, channels.HELP, channels.TASKS):
            old.leave("boards", "archived")
        elif row.optional("archived"):
            channels.archive(db, row["slug"].lower())


def _import_attachments(old: OldFile, db: Connection) -> None:
    files: dict[int, list[Attachment]] = defaultdict(list)
    for table in ("text_attachments", "image_attachments"):
        for row in old.rows(table, "rowid", needless=_TOLD_FROM_THE_BYTES):
            sql = "SELECT id, author_id, created_at FROM messages WHERE id = ?"
            posted, file = db.record(sql, (row.optional("message_id"),)), _file_in(row)
            if posted and file and len(files[posted["id"]]) < attachments.MAX_ON_A_MESSAGE:
                own = attachments.add_whole(db, posted["author_id"], *file, posted["created_at"])
                files[posted["id"]] += attachments.unattached(db, posted["author_id"], [own])
            else:
                old.leave(table)
    for message_id, its_files in files.items():
        attachments.attach(db, message_id, its_files)
        db.update("messages", "id = ?", (message_id,), attachments=attachments_column(its_files))


def _file_in(row: Row) -> tuple[str, bytes] | None:
    """Its name and its content. An image is in whichever column holds bytes."""
    binary = next((column for column, value in row.items() if isinstance(value, bytes)), None)
    if binary:
        kind = attachments.media_type(content := row[binary])
        name = kind.replace("/", ".") if kind.startswith("image/") else "attachment"
    elif isinstance(row.optional("content"), str):
        name, content = attachments.TEXT_NAME, row["content"].encode()
    else:
        return None
    with suppress(Invalid):
        name = attachments.tidy_name(row.optional("name") or row.optional("filename") or "")
    return name, content


def _meta(written: str | None) -> str:
    """Python wrote NaN and lone surrogates, which are no JSON. Such a meta is kept as text."""
    try:
        meta = msgspec.json.decode(written or "{}")
        if isinstance(meta, dict | None):
            return msgspec.json.encode(meta or {}).decode()
    except (msgspec.MsgspecError, RecursionError):
        pass
    return json.dumps({"unreadable": written})


def _notice(written: str | None, is_root: bool) -> Notice | None:
    """The old board marked its notices in their meta alone."""
    meta = decoded(written, {})
    if "launcher" in meta:
        return "failure"
    kinds = ("context_update", "group_ready", "project_pool", *([SEED_KIND] if is_root else []))
    return "record" if meta.get("kind") in kinds else None
