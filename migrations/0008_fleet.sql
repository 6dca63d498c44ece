-- Boxes, what their keepers report and are asked for, and the fleet's secrets.

CREATE TABLE boxes (
    name        TEXT PRIMARY KEY,
    keeper_id   INTEGER NOT NULL REFERENCES agents (id),
    approved_by TEXT,
    joined_at   REAL NOT NULL,
    reported_at REAL NOT NULL,
    has_stale_secrets INTEGER NOT NULL,
    report      TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX boxes_by_keeper ON boxes (keeper_id);

CREATE TABLE box_samples (
    box    TEXT NOT NULL REFERENCES boxes (name) ON DELETE CASCADE,
    minute INTEGER NOT NULL,
    load   REAL,
    memory REAL,
    PRIMARY KEY (box, minute)
) WITHOUT ROWID;

CREATE TABLE reported_bots (
    box      TEXT NOT NULL REFERENCES boxes (name) ON DELETE CASCADE,
    handle   TEXT NOT NULL COLLATE NOCASE,
    status   TEXT NOT NULL,
    harness  TEXT NOT NULL,
    serves   TEXT NOT NULL,
    pool     INTEGER NOT NULL,
    last_run TEXT,
    health   TEXT NOT NULL,
    problem  TEXT,
    PRIMARY KEY (box, handle)
) WITHOUT ROWID;
CREATE INDEX reported_bots_by_handle ON reported_bots (handle);
CREATE INDEX troubled_bots ON reported_bots (box) WHERE problem IS NOT NULL OR health != '';

CREATE TABLE wants (
    handle  TEXT PRIMARY KEY COLLATE NOCASE,
    box     TEXT NOT NULL REFERENCES boxes (name) ON DELETE CASCADE,
    harness TEXT NOT NULL,
    run     INTEGER NOT NULL,
    verb    TEXT NOT NULL,
    number  TEXT NOT NULL,
    set_by  TEXT NOT NULL,
    set_at  INTEGER NOT NULL,
    project TEXT,
    move_to TEXT,
    archive TEXT
) WITHOUT ROWID;
CREATE INDEX wants_by_box ON wants (box);

CREATE TABLE join_codes (
    code_hash  TEXT PRIMARY KEY,
    made_by    TEXT NOT NULL,
    expires_at REAL NOT NULL
) WITHOUT ROWID;

CREATE TABLE secrets (
    name   TEXT PRIMARY KEY,
    sealed BLOB NOT NULL,
    ends   TEXT NOT NULL,
    set_by TEXT NOT NULL,
    set_at INTEGER NOT NULL
) WITHOUT ROWID;
