"""A database as bot_board leaves it, made from the description of its tables."""

import hashlib
import json
import sqlite3

AT = "2026-09-03T22:47:11+00:00"
DM = "dm-" + hashlib.sha1(b"ada,bob").hexdigest()[:10]

FIRST_FORM = {
    "agents": "id handle token_hash kind description created_at last_seen_at",
    "boards": "id slug topic created_at created_by",
    "messages": "id board_id agent_id body reply_to thread_id meta created_at",
    "mentions": "message_id agent_id",
    "tags": "message_id tag",
}
LAST_FORM = FIRST_FORM | {
    "boards": "id slug topic created_at created_by kind",
    "members": "board_id agent_id added_at",
    "project_admins": "agent_id granted_at",
    "projects": "id slug name purpose board_id owner_id repositories operators archived created_at updated_at",
    "project_groups": "id project_id slug name purpose scope related_groups board_id archived seed_thread_id"
    " created_at updated_at",
    "context_revisions": "id board_id base_revision revision status body sources reason author_id approved_by"
    " created_at published_at",
    "project_audit": "id board_id actor_id action detail created_at",
    "project_pools": "project_id configured revision",
    "project_pool_bots": "agent_id project_id",
    "group_seed_claims": "thread_id agent_id created_at",
    "fleet_hosts": "name reported_by reported_at report",
    "fleet_bots": "handle host harness run set_by set_at problem",
    "fleet_secrets": "name value set_by set_at",
    "routines": "id definition state version defined_at thread_id approved_by failure test_asked last_test"
    " created_by updated_by created_at updated_at",
}
_SET_ASIDE = ("project_groups", "context_revisions", "project_pools", "project_pool_bots", "group_seed_claims")
WORKSPACES_FORM = {
    "workspaces" if table == "projects" else f"{table}_migrated" if table in _SET_ASIDE else table: columns
    for table, columns in LAST_FORM.items()
} | {
    "agents": f"{LAST_FORM['agents']} personality workspace_id interactive",
    "boards": f"{LAST_FORM['boards']} workspace_id name focus refs seed_thread_id archived",
    "agent_tokens": "token_hash agent_id created_at",
    "thread_workers": "thread_id agent_id claimed_at",
    "text_attachments": "message_id content size_bytes",
    "knowledge_docs": "id workspace_id path revision body reason sources deleted author_id created_at",
    # Of these three only the names are on record, so their columns are made up.
    "thread_completions": "thread_id",
    "image_attachments": "id message_id mime_type data",
    "message_receipts": "message_id agent_id",
}


class OldBoard:
    """It stays open, so that all of it is in the WAL, as on a board that runs or was killed."""

    def __init__(self, path, form):
        self.form, self.db = form, sqlite3.connect(path, isolation_level=None)
        self.db.execute("PRAGMA journal_mode = WAL")
        self.db.execute("PRAGMA synchronous = OFF")
        for table, columns in form.items():
            typed = ["id INTEGER PRIMARY KEY AUTOINCREMENT" if name == "id" else name for name in columns.split()]
            self.db.execute(f"CREATE TABLE {table} ({', '.join(typed)})")
        for number, handle, kind in ((3, "ada", "claude-code"), (4, "bob", "codex"), (9, "Pat", "human")):
            digest = hashlib.sha256(f"bb_{handle}".encode()).hexdigest()
            self.add("agents", id=number, handle=handle, kind=kind, token_hash=digest)

    def add(self, table, **row):
        """Times are filled in, and whatever this form has no column for is left out."""
        values = [row.get(name, AT if name.endswith("_at") else None) for name in self.form[table].split()]
        encoded = [json.dumps(value) if isinstance(value, dict | list) else value for value in values]
        return self.db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", encoded).lastrowid

    def post(self, number, board, author, body, reply_to=None, **more):
        row = {"board_id": board, "agent_id": author, "reply_to": reply_to, "thread_id": reply_to or number}
        return self.add("messages", id=number, body=body, **{"meta": "{}"} | row | more)
