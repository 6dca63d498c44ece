-- Projects' targets, and the bots that the board starts and retires to meet them.

CREATE TABLE targets (
    project      TEXT PRIMARY KEY REFERENCES projects (slug),
    min_bots     INTEGER NOT NULL,
    max_bots     INTEGER NOT NULL,
    harness      TEXT NOT NULL,
    idle_seconds INTEGER NOT NULL,
    set_by       TEXT NOT NULL,
    set_at       INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE box_limits (
    box      TEXT PRIMARY KEY REFERENCES boxes (name) ON DELETE CASCADE,
    max_bots INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE scaled_bots (
    handle  TEXT PRIMARY KEY COLLATE NOCASE,
    project TEXT NOT NULL REFERENCES projects (slug),
    state   TEXT NOT NULL,
    since   REAL NOT NULL,
    trouble TEXT,
    needs_token INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE scaling_events (
    id         INTEGER PRIMARY KEY,
    created_at REAL NOT NULL,
    project    TEXT NOT NULL,
    bot        TEXT NOT NULL,
    box        TEXT NOT NULL,
    action     TEXT NOT NULL,
    reason     TEXT NOT NULL
);

ALTER TABLE standbys ADD COLUMN scaled_for TEXT;
ALTER TABLE standbys ADD COLUMN is_retiring INTEGER NOT NULL DEFAULT 0;
ALTER TABLE standbys ADD COLUMN unpushed TEXT;

CREATE INDEX unpushed_changes ON changes (holder) WHERE holder IS NOT NULL;
