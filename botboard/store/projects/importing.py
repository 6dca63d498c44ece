"""bot_board's projects and groups, with their context, pools and seeding requests."""

import json

from botboard.store.base import Act, Connection, agents
from botboard.store.base.old_file import OldFile, decoded, seconds
from botboard.store.messages import channels, posting, reading
from botboard.store.messages.drafts import SEED_KIND
from botboard.store.projects import areas, notices, seeding
from botboard.store.tasks import lifecycle
from botboard.store.tasks.model import DEFAULT_TTL


def untouched_seeds(old: OldFile) -> set[int]:
    """The requests from before they went to `help` that nobody has begun on."""
    with_context = {row["board_id"] for row in old.rows("context_revisions")}
    claimed = {row["thread_id"] for row in old.rows("group_seed_claims")}
    archived = {row["id"] for row in old.rows("projects") if row["archived"]}
    is_alone_elsewhere = """SELECT 1 FROM messages AS m JOIN boards ON boards.id = board_id WHERE m.id = ?1
                            AND lower(slug) != 'help' AND NOT EXISTS (SELECT 1 FROM messages WHERE reply_to = ?1)"""
    return {
        group["seed_thread_id"]
        for group in old.rows("project_groups")
        if not (group["archived"] or group["project_id"] in archived or group["board_id"] in with_context)
        and group["seed_thread_id"] not in claimed
        and old.db.value(is_alone_elsewhere, (group["seed_thread_id"],))
    }


def import_projects(old: OldFile, db: Connection) -> int:
    handles = dict(db.execute("SELECT id, handle FROM agents").fetchall())
    slugs = dict(db.execute("SELECT id, slug FROM channels").fetchall())
    pools, projects = {row["project_id"]: row for row in old.rows("project_pools")}, {}
    for row in old.rows("projects"):
        slug, pool = slugs[row["board_id"]], pools.get(row["id"], {"configured": 0, "revision": 0})
        projects[row["id"]] = (slug, row["archived"])
        db.insert(
            "projects",
            **_described(row),
            slug=slug,
            owner=handles[row["owner_id"]],
            repositories=json.dumps(decoded(row["repositories"], [])),
            has_pool=pool["configured"],
            pool_revision=pool["revision"],
        )
        _manage(db, slug, slug, row["archived"])
        operators = [(slug, agent_id) for agent_id in decoded(row["operators"], []) if agent_id in handles]
        db.executemany("INSERT OR IGNORE INTO project_operators VALUES (?, ?)", operators)
    for row in old.rows("project_pool_bots"):
        db.insert("pool_bots", agent_id=row["agent_id"], project=projects[row["project_id"]][0])
    for row in old.rows("project_groups"):
        project, is_archived = projects[row["project_id"]]
        db.insert(
            "project_groups",
            **_described(row),
            project=project,
            slug=row["slug"].lower(),
            channel=slugs[row["board_id"]],
            scope=row["scope"] or "",
            related_groups=json.dumps(decoded(row["related_groups"], [])),
            seed_thread_id=row["seed_thread_id"],
        )
        _manage(db, slugs[row["board_id"]], project, is_archived or row["archived"])
    for row in old.rows("context_revisions"):
        db.insert(
            "context_revisions",
            **{name: row[name] for name in ("id", "base_revision", "revision", "status", "body")},
            channel=slugs[row["board_id"]],
            author=handles[row["author_id"]],
            approved_by=handles.get(row["approved_by"]),
            created_at=seconds(row["created_at"]),
            published_at=row["published_at"] and seconds(row["published_at"]),
            reason=row["reason"] or "",
            sources=json.dumps(decoded(row["sources"], [])),
        )
    return len(projects)


def _manage(db: Connection, slug: str, project: str, is_archived: bool) -> None:
    channels.give_to_project(db, slug, project)
    if is_archived:
        channels.archive(db, slug)


def _described(row: dict[str, str]) -> dict[str, object]:
    times = {name: seconds(row[name]) for name in ("created_at", "updated_at")}
    return {"id": row["id"], "name": row["name"], "purpose": row["purpose"] or "", **times}


def reopen_seeds(old: OldFile, db: Connection, moved: set[int], now: float) -> None:
    """Here an open request is a task. One that was moved also gets a reply, for those whose cursors are past it."""
    claimants = {row["thread_id"]: row["agent_id"] for row in old.rows("group_seed_claims")}
    for thread_id in db.column("SELECT seed_thread_id FROM project_groups WHERE seed_thread_id IS NOT NULL ORDER BY 1"):
        area, root = areas.of_seed_thread(db, thread_id), reading.get(db, thread_id)
        if area is None or area.subject.archived or area.subject.readiness == "ready":
            continue
        asker = Act(db, agents.actor_named(db, root.author), now)
        if thread_id in moved:
            body = f"This request to seed {notices.link(area)} is now in help, and still open."
            posting.record(asker, thread_id, body, notices.meta_of(area, SEED_KIND))
        task = seeding.make_task(asker, area, thread_id, "", channels.HELP if root.channel == channels.HELP else None)
        if handle := db.value("SELECT handle FROM agents WHERE id = ?", (claimants.get(thread_id),)):
            lifecycle.claim(Act(db, agents.actor_named(db, handle), now), task.id, None, DEFAULT_TTL)
