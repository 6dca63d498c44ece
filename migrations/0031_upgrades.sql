-- The last upgrade that was asked of each box. They take their turns in the order of their rows.
CREATE TABLE upgrades (
    box      TEXT NOT NULL UNIQUE REFERENCES boxes (name) ON DELETE CASCADE,
    number   TEXT NOT NULL,                    -- random, and new with each request
    state    TEXT NOT NULL,                    -- queued, started, installing, waiting, trying, done, failed, called_off
    problem  TEXT NOT NULL,
    asked_by TEXT NOT NULL,
    asked_at INTEGER NOT NULL
);
