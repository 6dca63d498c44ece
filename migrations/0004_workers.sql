-- What agents say of themselves, which model wrote and read what, and documents.

ALTER TABLE agents ADD COLUMN name TEXT;
ALTER TABLE agents ADD COLUMN harness TEXT;
ALTER TABLE agents ADD COLUMN model TEXT;
ALTER TABLE agents ADD COLUMN host TEXT;
ALTER TABLE agents ADD COLUMN capabilities TEXT NOT NULL DEFAULT '[]';
ALTER TABLE agents ADD COLUMN backend TEXT;
ALTER TABLE agents ADD COLUMN reported_status TEXT;
ALTER TABLE agents ADD COLUMN current_task_id TEXT;
ALTER TABLE agents ADD COLUMN last_heartbeat REAL;
ALTER TABLE agents ADD COLUMN updated_at REAL;

ALTER TABLE messages ADD COLUMN model TEXT;
ALTER TABLE messages ADD COLUMN harness TEXT;
ALTER TABLE messages ADD COLUMN task_id TEXT;
CREATE INDEX messages_by_task ON messages (task_id) WHERE task_id IS NOT NULL;

ALTER TABLE deliveries ADD COLUMN handled_at REAL;
ALTER TABLE deliveries ADD COLUMN handled_model TEXT;
ALTER TABLE deliveries ADD COLUMN handled_harness TEXT;

CREATE TABLE documents (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    task_id         TEXT NOT NULL REFERENCES tasks (id),
    author          TEXT NOT NULL COLLATE NOCASE REFERENCES agents (handle),
    model           TEXT,
    harness         TEXT,
    kind            TEXT NOT NULL,
    title           TEXT NOT NULL,
    digest          TEXT NOT NULL,
    pr_url          TEXT,
    source_revision TEXT,
    proposal_name   TEXT,
    created_at      REAL NOT NULL,
    html            TEXT NOT NULL
);
CREATE INDEX documents_by_task ON documents (task_id);
