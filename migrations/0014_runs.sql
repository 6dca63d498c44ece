-- Runs that can be watched and stopped.

ALTER TABLE turns ADD COLUMN cut_reason TEXT;
ALTER TABLE turns ADD COLUMN cut_detail TEXT;
ALTER TABLE turns ADD COLUMN lease REAL NOT NULL DEFAULT 90;
ALTER TABLE turns ADD COLUMN model TEXT;
ALTER TABLE turns ADD COLUMN effort TEXT;
ALTER TABLE turns ADD COLUMN is_usage_floor INTEGER NOT NULL DEFAULT 0;

ALTER TABLE standbys ADD COLUMN model TEXT;
ALTER TABLE standbys ADD COLUMN effort TEXT;
ALTER TABLE standbys ADD COLUMN session_scope TEXT;
ALTER TABLE standbys ADD COLUMN outages INTEGER NOT NULL DEFAULT 0;
ALTER TABLE standbys ADD COLUMN displaced TEXT NOT NULL DEFAULT '[]';

ALTER TABLE tasks ADD COLUMN model TEXT;
ALTER TABLE tasks ADD COLUMN effort TEXT;

ALTER TABLE wants ADD COLUMN model TEXT;
ALTER TABLE wants ADD COLUMN effort TEXT;

CREATE TABLE run_logs (
    turn_id     INTEGER PRIMARY KEY REFERENCES turns (id) ON DELETE CASCADE,
    last_number INTEGER NOT NULL,
    size        INTEGER NOT NULL,
    activity    TEXT,
    files       TEXT NOT NULL,
    updated_at  REAL NOT NULL
);

CREATE TABLE run_events (
    turn_id  INTEGER NOT NULL REFERENCES run_logs (turn_id) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    kind     TEXT NOT NULL,
    at       REAL NOT NULL,
    facts    TEXT NOT NULL,
    text     TEXT NOT NULL,
    PRIMARY KEY (turn_id, position)
);
