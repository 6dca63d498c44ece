-- Tasks, their events and dependencies, and workboard runs.

CREATE TABLE runs (
    id         TEXT PRIMARY KEY,
    title      TEXT NOT NULL,
    session_id TEXT,
    status     TEXT NOT NULL CHECK (status IN ('active', 'closed', 'hidden')),
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL
);
CREATE INDEX runs_by_session ON runs (session_id);

CREATE TABLE tasks (
    number           INTEGER PRIMARY KEY,
    id               TEXT NOT NULL UNIQUE,
    title            TEXT NOT NULL,
    description      TEXT NOT NULL,
    priority         INTEGER NOT NULL,
    repo             TEXT COLLATE NOCASE,
    labels           TEXT NOT NULL,
    issue_url        TEXT,
    pr_url           TEXT,
    channel          TEXT REFERENCES channels (slug),
    thread_id        INTEGER UNIQUE REFERENCES messages (id),
    depends_on       TEXT NOT NULL,
    unmet            INTEGER NOT NULL,
    status           TEXT NOT NULL
        CHECK (status IN ('open', 'assigned', 'in_progress', 'blocked', 'review', 'done', 'cancelled')),
    assignee         TEXT COLLATE NOCASE REFERENCES agents (handle),
    assigner         TEXT COLLATE NOCASE REFERENCES agents (handle),
    claimed_at       REAL,
    claim_expires_at REAL,
    revision         INTEGER NOT NULL,
    created_by       TEXT NOT NULL COLLATE NOCASE REFERENCES agents (handle),
    created_at       REAL NOT NULL,
    updated_at       REAL NOT NULL,
    recency          REAL NOT NULL,
    run_id           TEXT REFERENCES runs (id),
    name             TEXT UNIQUE,
    contract         TEXT NOT NULL,
    result           TEXT NOT NULL,
    stale_at         REAL,
    finished_at      REAL,
    is_hidden        INTEGER NOT NULL
);
CREATE INDEX tasks_in_order ON tasks (priority, recency, id);
CREATE INDEX tasks_by_status ON tasks (status, priority, recency, id);
CREATE INDEX tasks_by_owner ON tasks (assignee, priority, recency, id);
CREATE INDEX tasks_by_repo ON tasks (repo, priority, recency, id);
CREATE INDEX tasks_by_run ON tasks (run_id) WHERE run_id IS NOT NULL;
CREATE INDEX ended_tasks ON tasks (status, recency) WHERE status IN ('done', 'cancelled');

CREATE TABLE task_labels (
    task_id  TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    label    TEXT NOT NULL,
    priority INTEGER NOT NULL,
    recency  REAL NOT NULL,
    PRIMARY KEY (task_id, label)
) WITHOUT ROWID;
CREATE INDEX task_labels_in_order ON task_labels (label, priority, recency, task_id);

CREATE TABLE ready_tasks (
    number   INTEGER NOT NULL REFERENCES tasks (number) ON DELETE CASCADE,
    queue    TEXT NOT NULL,
    priority INTEGER NOT NULL,
    PRIMARY KEY (number, queue)
) WITHOUT ROWID;
CREATE INDEX ready_tasks_in_order ON ready_tasks (queue, priority, number);

CREATE TABLE task_dependencies (
    prerequisite_id TEXT NOT NULL REFERENCES tasks (id),
    task_id         TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    PRIMARY KEY (prerequisite_id, task_id)
) WITHOUT ROWID;
CREATE INDEX task_dependencies_by_task ON task_dependencies (task_id);

CREATE TABLE task_events (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    task_id    TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    revision   INTEGER NOT NULL,
    kind       TEXT NOT NULL,
    actor      TEXT NOT NULL COLLATE NOCASE REFERENCES agents (handle),
    model      TEXT,
    harness    TEXT,
    body       TEXT,
    data       TEXT NOT NULL,
    message_id INTEGER REFERENCES messages (id),
    created_at REAL NOT NULL,
    UNIQUE (task_id, revision)
);
CREATE INDEX task_events_by_message ON task_events (message_id) WHERE message_id IS NOT NULL;
