"""bot_board's agents, with their ids and tokens."""

from botboard.store.base import Connection
from botboard.store.base.agents import RESERVED_HANDLES
from botboard.store.base.old_file import OldFile, seconds


def import_agents(old: OldFile, db: Connection) -> None:
    for row in old.rows("agents"):
        times = {
            "created_at": seconds(row["created_at"]),
            "last_seen_at": row["last_seen_at"] and seconds(row["last_seen_at"]),
        }
        said = {"kind": row["kind"] or "agent", "description": row["description"] or ""}
        # Nobody may post as the board itself.
        token_hash = None if row["handle"].lower() in RESERVED_HANDLES else row["token_hash"]
        db.insert("agents", id=row["id"], handle=row["handle"], token_hash=token_hash, **said, **times)
    for row in old.rows("agent_tokens", needless=["created_at"]):
        if own := db.value("SELECT token_hash FROM agents WHERE id = ?", (row["agent_id"],)):
            db.insert("token_aliases", token_hash=row["token_hash"], stands_for=own)
        else:
            old.leave("agent_tokens")
    for row in old.rows("project_admins"):
        db.insert("admins", agent_id=row["agent_id"], granted_at=seconds(row["granted_at"]))
