-- Delivery through a forge.

ALTER TABLE changes ADD COLUMN is_with_forge INTEGER NOT NULL DEFAULT 0;
ALTER TABLE changes ADD COLUMN approved_on_forge TEXT;

CREATE TABLE pull_requests (
    task_id     TEXT PRIMARY KEY REFERENCES tasks (id),
    project     TEXT NOT NULL REFERENCES projects (slug),
    forge       TEXT NOT NULL,
    repo        TEXT NOT NULL,
    is_own      INTEGER NOT NULL,
    is_followed INTEGER NOT NULL DEFAULT 1,
    number      INTEGER,
    base        TEXT,
    former      INTEGER,
    described   TEXT,
    snapshot    TEXT,
    changed_at  REAL NOT NULL,
    told        TEXT NOT NULL DEFAULT '[]',
    rounds      INTEGER NOT NULL DEFAULT 0,
    problem     TEXT
);

CREATE INDEX followed_pull_requests ON pull_requests (project) WHERE is_followed;

CREATE TABLE forge_troubles (
    project TEXT PRIMARY KEY REFERENCES projects (slug),
    problem TEXT NOT NULL,
    since   REAL NOT NULL
);
