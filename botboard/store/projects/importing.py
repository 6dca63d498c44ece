"""bot_board's projects and groups, with their context, pools and seeding requests.

Its later versions call a project a workspace. There a group is a channel of the workspace, a pool is a column of
the agents, and a context is the knowledge document INDEX.md. Their files keep the earlier tables, as they last were.
"""

import json
from collections.abc import Iterator
from typing import Any

from botboard.store.base import HUMAN, Act, Connection, agents
from botboard.store.base.old_file import OldFile, Row, decoded, seconds
from botboard.store.messages import channels, posting, reading
from botboard.store.messages.drafts import SEED_KIND
from botboard.store.projects import areas, context, notices, seeding
from botboard.store.tasks import importing as tasks
from botboard.store.tasks import records

Group = dict[str, Any]

CONTEXT_DOCUMENT = "INDEX.md"

_GROUP_COLUMNS = (
    *("id", "project_id", "slug", "name", "purpose", "scope", "related_groups", "board_id", "archived"),
    *("seed_thread_id", "created_at", "updated_at"),
)
# A later channel's columns, and what each is to a group.
_OF_A_CHANNEL = {"name": "name", "focus": "scope", "seed_thread_id": "seed_thread_id"}


def groups_in(old: OldFile) -> list[Group]:
    """In the earlier form, whichever the file has."""
    groups = {row["board_id"]: {name: row[name] for name in _GROUP_COLUMNS} for row in old.rows("project_groups")}
    boards = {row["id"]: row for row in old.rows("boards")}
    projects = {row["id"]: f"{boards[row['board_id']]['slug'].lower()}." for row in old.rows("projects")}
    for board in boards.values():
        prefix, slug = projects.get(board.optional("workspace_id"), ""), board["slug"].lower()
        if prefix and slug.startswith(prefix) and slug != prefix:
            made = {"id": None, "project_id": board["workspace_id"], "board_id": board["id"]}
            said = {"slug": slug.removeprefix(prefix), "name": slug.removeprefix(prefix), "purpose": board["topic"]}
            times = dict.fromkeys(("created_at", "updated_at"), board["created_at"])
            group = groups.setdefault(board["id"], dict.fromkeys(_GROUP_COLUMNS) | made | said | times)
            group |= {ours: board[theirs] for theirs, ours in _OF_A_CHANNEL.items() if board.optional(theirs)}
            group["archived"] = board.optional("archived")
            continue
        for column in (*_OF_A_CHANNEL, *([] if prefix == f"{slug}." else ["workspace_id"])):
            if board.optional(column):
                old.leave("boards", column)
    return list(groups.values())


def untouched_seeds(old: OldFile, groups: list[Group]) -> set[int]:
    """The requests from before they went to `help` that nobody has begun on."""
    with_context = {row["board_id"] for row in old.rows("context_revisions")}
    archived, claimants = {row["id"] for row in old.rows("projects") if row["archived"]}, _claimants(old)
    is_alone_elsewhere = """SELECT 1 FROM messages AS m JOIN boards ON boards.id = board_id WHERE m.id = ?1
                            AND lower(slug) != 'help' AND NOT EXISTS (SELECT 1 FROM messages WHERE reply_to = ?1)"""
    return {
        group["seed_thread_id"]
        for group in groups
        if not (group["archived"] or group["project_id"] in archived or group["board_id"] in with_context)
        and group["seed_thread_id"] not in claimants
        and old.db.value(is_alone_elsewhere, (group["seed_thread_id"],))
    }


def import_projects(old: OldFile, db: Connection, groups: list[Group]) -> int:
    handles = dict(db.execute("SELECT id, handle FROM agents").fetchall())
    slugs = dict(db.execute("SELECT id, slug FROM channels").fetchall())
    pools, pool_bots, projects = {row["project_id"]: row for row in old.rows("project_pools")}, _pool_bots(old), {}
    for row in old.rows("projects", needless=["slug"]):
        slug, pool = slugs[row["board_id"]], pools.get(row["id"]) or {"configured": 0, "revision": 0}
        projects[row["id"]] = (slug, row["archived"])
        db.insert(
            "projects",
            **_described(row),
            slug=slug,
            owner=handles[row["owner_id"]],
            repositories=json.dumps(decoded(row["repositories"], [])),
            has_pool=pool["configured"] or row["id"] in pool_bots.values(),
            pool_revision=pool["revision"],
        )
        _manage(db, slug, slug, row["archived"])
        operators = [(slug, agent_id) for agent_id in decoded(row["operators"], []) if agent_id in handles]
        db.executemany("INSERT OR IGNORE INTO project_operators VALUES (?, ?)", operators)
    for agent_id, project_id in pool_bots.items():
        db.insert("pool_bots", agent_id=agent_id, project=projects[project_id][0])
    for group in groups:
        project, is_archived = projects[group["project_id"]]
        db.insert(
            "project_groups",
            **_described(group),
            project=project,
            slug=group["slug"].lower(),
            channel=slugs[group["board_id"]],
            scope=group["scope"] or "",
            related_groups=json.dumps(decoded(group["related_groups"], [])),
            seed_thread_id=group["seed_thread_id"],
        )
        _manage(db, slugs[group["board_id"]], project, is_archived or group["archived"])
    for row in old.rows("context_revisions"):
        db.insert(
            "context_revisions",
            **{name: row[name] for name in ("id", "base_revision", "revision", "status")},
            **_written(row, handles),
            channel=slugs[row["board_id"]],
            approved_by=handles.get(row["approved_by"]),
            published_at=row["published_at"] and seconds(row["published_at"]),
        )
    _import_documents(old, db, {project_id: slug for project_id, (slug, _) in projects.items()}, handles)
    return len(projects)


def _pool_bots(old: OldFile) -> dict[int, int]:
    """The project's id, by the bot's."""
    earlier = {row["agent_id"]: row["project_id"] for row in old.rows("project_pool_bots")}
    if "workspace_id" not in old.columns("agents"):
        return earlier
    bots = {}
    for row in old.rows("agents"):
        if row["workspace_id"] and (row["kind"] == HUMAN or row.optional("interactive")):
            old.leave("agents", "workspace_id")
        elif row["workspace_id"]:
            bots[row["id"]] = row["workspace_id"]
    return bots


def _import_documents(old: OldFile, db: Connection, projects: dict[int, str], handles: dict[int, str]) -> None:
    """The first revisions of an INDEX.md are copies of the context that it replaced, and the rest follow that."""
    sql = "SELECT channel, body FROM context_revisions WHERE status = 'published' ORDER BY revision"
    published = db.execute(sql).fetchall()
    copied, current = set(published), dict(published)
    past_the_copies = set()
    for row in old.rows("knowledge_docs", "revision", needless=["id", "revision"]):
        folder, _, name = row["path"].rpartition("/")
        channel = ".".join(filter(None, (projects.get(row["workspace_id"], "?"), folder.lower())))
        written = _written(row, handles) | ({"body": ""} if row["deleted"] else {})
        if name != CONTEXT_DOCUMENT or len(written["body"]) > context.MAX_BODY or not areas.of_channel(db, channel):
            old.leave("knowledge_docs")
        elif channel not in past_the_copies and (channel, written["body"]) in copied:
            if written["body"] == current[channel]:
                past_the_copies.add(channel)
        else:
            past_the_copies.add(channel)
            base = db.value("SELECT coalesce(max(revision), 0) FROM context_revisions WHERE channel = ?", (channel,))
            numbers = {"base_revision": base, "revision": base + 1, "published_at": written["created_at"]}
            db.insert("context_revisions", channel=channel, status="published", **numbers, **written)


def _written(row: Row, handles: dict[int, str]) -> dict[str, Any]:
    return {
        "body": row["body"],
        "author": handles[row["author_id"]],
        "created_at": seconds(row["created_at"]),
        "reason": row["reason"] or "",
        "sources": json.dumps(decoded(row["sources"], [])),
    }


def _manage(db: Connection, slug: str, project: str, is_archived: bool) -> None:
    channels.give_to_project(db, slug, project)
    if is_archived:
        channels.archive(db, slug)


def _described(row: dict[str, Any]) -> dict[str, object]:
    times = {name: seconds(row[name]) for name in ("created_at", "updated_at")}
    return {"id": row["id"], "name": row["name"], "purpose": row["purpose"] or "", **times}


def _claimants(old: OldFile) -> dict[int, int]:
    """By thread. Later versions claim a request as they do any thread."""
    earlier = {row["thread_id"]: row["agent_id"] for row in old.rows("group_seed_claims", needless=["created_at"])}
    return earlier | {thread_id: agent_id for thread_id, (agent_id, _) in tasks.workers(old).items()}


def import_seeds(old: OldFile, db: Connection, moved: set[int], now: float) -> None:
    """Here a request is a task. One that was moved also gets a reply, for those whose cursors are past it."""
    claimants = _claimants(old)
    for thread_id in db.column("SELECT seed_thread_id FROM project_groups WHERE seed_thread_id IS NOT NULL ORDER BY 1"):
        area, root = areas.of_seed_thread(db, thread_id), reading.get(db, thread_id)
        assert area
        asker = Act(db, agents.actor_named(db, root.author), now)
        task = seeding.task_for(asker, area, thread_id, "", channels.HELP if root.channel == channels.HELP else None)
        is_ready, is_archived = area.subject.readiness == "ready", area.subject.archived
        if handle := db.value("SELECT handle FROM agents WHERE id = ?", (claimants.get(thread_id),)):
            held = tasks.held_by(
                task, handle, "done" if is_ready else "cancelled" if is_archived else "in_progress", now
            )
            records.insert(asker, held)
        elif not (is_ready or is_archived):
            if thread_id in moved:
                body = f"This request to seed {notices.link(area)} is now in help, and still open."
                posting.record(asker, thread_id, body, notices.meta_of(area, SEED_KIND))
            records.insert(asker, task)


def without_context(db: Connection) -> Iterator[str]:
    sql = """SELECT channel FROM project_groups AS g JOIN channels ON channels.slug = channel WHERE NOT archived
             AND NOT EXISTS (SELECT 1 FROM context_revisions WHERE channel = g.channel AND revision = 1) ORDER BY 1"""
    if waiting := db.column(sql):
        yield f"Bots take no work in these groups until each has a context: {', '.join(waiting)}."
