-- From a request to merged code.

ALTER TABLE tasks ADD COLUMN parent TEXT REFERENCES tasks (id);
ALTER TABLE tasks ADD COLUMN origin INTEGER;
ALTER TABLE tasks ADD COLUMN is_waiting INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN change TEXT NOT NULL DEFAULT '{}';
CREATE INDEX tasks_by_parent ON tasks (parent) WHERE parent IS NOT NULL;
CREATE INDEX tasks_by_origin ON tasks (origin) WHERE origin IS NOT NULL;

ALTER TABLE projects ADD COLUMN delivery TEXT NOT NULL DEFAULT '{}';
ALTER TABLE standbys ADD COLUMN takes_steps INTEGER NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN is_step INTEGER NOT NULL DEFAULT 0;

CREATE TABLE changes (
    task_id      TEXT PRIMARY KEY REFERENCES tasks (id),
    project      TEXT NOT NULL REFERENCES projects (slug),
    stage        TEXT NOT NULL,
    since        REAL NOT NULL,
    head         TEXT,
    merged_commit TEXT,
    holder       INTEGER REFERENCES agents (id),
    authors      TEXT NOT NULL DEFAULT '[]',
    says_done    INTEGER NOT NULL DEFAULT 0,
    rounds       INTEGER NOT NULL DEFAULT 0,
    tries        INTEGER NOT NULL DEFAULT 0,
    retry_at     REAL,
    last_bot     INTEGER REFERENCES agents (id),
    problem      TEXT,
    passed_tree  TEXT
);

CREATE INDEX moving_changes ON changes (since) WHERE stage IN ('checking', 'reviewing', 'merging');

CREATE TABLE diffs (
    task_id TEXT PRIMARY KEY REFERENCES tasks (id),
    head    TEXT NOT NULL,
    files   TEXT NOT NULL
);

CREATE TABLE checks (
    turn_id  INTEGER PRIMARY KEY REFERENCES turns (id),
    task_id  TEXT NOT NULL REFERENCES tasks (id),
    head     TEXT NOT NULL,
    result   TEXT NOT NULL,
    is_flaky INTEGER NOT NULL,
    log      TEXT NOT NULL
);

CREATE INDEX checks_by_task ON checks (task_id);

CREATE TABLE reviews (
    message_id INTEGER PRIMARY KEY REFERENCES messages (id),
    task_id    TEXT NOT NULL REFERENCES tasks (id),
    head       TEXT NOT NULL,
    reviewer   TEXT NOT NULL,
    is_human   INTEGER NOT NULL,
    is_author  INTEGER NOT NULL,
    verdict    TEXT NOT NULL
);

CREATE INDEX reviews_by_task ON reviews (task_id);

CREATE TABLE line_comments (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    task_id    TEXT NOT NULL REFERENCES tasks (id),
    head       TEXT NOT NULL,
    author     TEXT NOT NULL,
    path       TEXT NOT NULL,
    line       INTEGER NOT NULL,
    body       TEXT NOT NULL,
    message_id INTEGER REFERENCES messages (id)
);

CREATE INDEX line_comments_by_task ON line_comments (task_id);

CREATE TABLE red_bases (
    project     TEXT PRIMARY KEY REFERENCES projects (slug),
    base_commit TEXT,
    turn_id     INTEGER NOT NULL REFERENCES turns (id),
    since       REAL NOT NULL
);

CREATE TABLE reservation_waits (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    repo       TEXT NOT NULL,
    holder     TEXT NOT NULL,
    task_id    TEXT REFERENCES tasks (id) ON DELETE CASCADE,
    thread_id  INTEGER REFERENCES messages (id),
    paths      TEXT NOT NULL,
    note       TEXT NOT NULL,
    ttl        REAL NOT NULL,
    created_at REAL NOT NULL
);
