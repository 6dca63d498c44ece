-- Routines: their versions, their jobs, and who runs their checks.

CREATE TABLE routines (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    state       TEXT NOT NULL,
    version     INTEGER NOT NULL,
    thread_id   INTEGER REFERENCES messages (id),
    failure     TEXT,
    problem     TEXT,
    watermark   TEXT NOT NULL DEFAULT '',
    next_at     REAL,
    checked_at  REAL,
    test_asked  INTEGER NOT NULL DEFAULT 0,
    test_done   INTEGER NOT NULL DEFAULT 0,
    last_test   TEXT,
    run         TEXT,
    run_test    INTEGER,
    created_at  INTEGER NOT NULL,
    updated_at  INTEGER NOT NULL
);

CREATE TABLE routine_versions (
    routine_id      INTEGER NOT NULL REFERENCES routines (id),
    version         INTEGER NOT NULL,
    author          TEXT NOT NULL,
    announcement_id INTEGER NOT NULL UNIQUE REFERENCES messages (id),
    approver        TEXT,
    approval_id     INTEGER REFERENCES messages (id),
    definition      TEXT NOT NULL,
    PRIMARY KEY (routine_id, version)
);

CREATE TABLE routine_jobs (
    thread_id  INTEGER PRIMARY KEY REFERENCES messages (id),
    routine_id INTEGER NOT NULL REFERENCES routines (id),
    watermark  TEXT,
    items      TEXT NOT NULL,
    sends      INTEGER NOT NULL,
    sent_at    REAL NOT NULL,
    done_by    TEXT,
    ended_at   REAL
);
CREATE INDEX jobs_by_routine ON routine_jobs (routine_id);
CREATE UNIQUE INDEX open_jobs ON routine_jobs (routine_id) WHERE ended_at IS NULL;

CREATE TABLE routine_items (
    repo       TEXT NOT NULL COLLATE NOCASE,
    number     INTEGER NOT NULL,
    routine_id INTEGER NOT NULL REFERENCES routines (id),
    thread_id  INTEGER NOT NULL REFERENCES messages (id),
    sent_at    REAL NOT NULL,
    reminds    INTEGER NOT NULL DEFAULT 0,
    is_over    INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (repo, number)
) WITHOUT ROWID;
CREATE INDEX items_by_routine ON routine_items (routine_id, thread_id);

CREATE TABLE routine_runners (
    agent_id    INTEGER PRIMARY KEY REFERENCES agents (id),
    host        TEXT NOT NULL,
    approved_by TEXT,
    instance    TEXT,
    displaced   TEXT NOT NULL DEFAULT '[]',
    seen_at     REAL NOT NULL
);
