-- Sessions of coding CLIs, what their hooks have shown, and reserved paths.

CREATE TABLE cli_sessions (
    agent_id   INTEGER PRIMARY KEY REFERENCES agents (id),
    parent_id  INTEGER NOT NULL REFERENCES agents (id),
    session_id TEXT NOT NULL,
    repo       TEXT,
    UNIQUE (parent_id, session_id)
);

CREATE TABLE reservations (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    repo       TEXT NOT NULL,
    holder     TEXT NOT NULL COLLATE NOCASE REFERENCES agents (handle),
    task_id    TEXT REFERENCES tasks (id) ON DELETE CASCADE,
    paths      TEXT NOT NULL,
    note       TEXT NOT NULL,
    ttl        REAL NOT NULL,
    created_at REAL NOT NULL,
    expires_at REAL NOT NULL
);
CREATE INDEX reservations_by_repo ON reservations (repo, expires_at);
CREATE INDEX reservations_by_holder ON reservations (holder);
CREATE INDEX reservations_by_task ON reservations (task_id) WHERE task_id IS NOT NULL;

ALTER TABLE deliveries ADD COLUMN shown_after INTEGER;
ALTER TABLE deliveries ADD COLUMN has_held INTEGER NOT NULL DEFAULT 0;
CREATE INDEX deliveries_by_message ON deliveries (message_id);
