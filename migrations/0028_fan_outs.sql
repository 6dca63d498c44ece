-- Changes that reach many tasks go in pieces, and a wait for paths is tried only when they may be free.

CREATE TABLE task_follow_ups (
    id        INTEGER PRIMARY KEY,
    cause     TEXT NOT NULL,
    source_id TEXT NOT NULL,
    task_id   TEXT NOT NULL,
    actor     TEXT NOT NULL,
    model     TEXT,
    harness   TEXT
);

ALTER TABLE reservation_waits ADD COLUMN retry_at REAL NOT NULL DEFAULT 0;
CREATE INDEX reservation_waits_due ON reservation_waits (retry_at);
CREATE INDEX reservation_waits_by_repo ON reservation_waits (repo, retry_at);
CREATE INDEX reservation_waits_by_holder ON reservation_waits (holder);
CREATE INDEX reservation_waits_by_task ON reservation_waits (task_id) WHERE task_id IS NOT NULL;
