-- Brakes, questions for a person, the queue of what needs one, and what a turn came to.

CREATE TABLE loops (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    first_turn INTEGER NOT NULL,
    message_id INTEGER NOT NULL REFERENCES messages (id),
    turns      INTEGER NOT NULL,
    tripped_at REAL NOT NULL
);

CREATE TABLE loop_members (
    agent_id INTEGER PRIMARY KEY REFERENCES agents (id),
    loop_id  INTEGER NOT NULL REFERENCES loops (id) ON DELETE CASCADE
);
CREATE INDEX loop_members_by_loop ON loop_members (loop_id);

CREATE TABLE budgets (
    scope    TEXT NOT NULL,
    subject  TEXT NOT NULL COLLATE NOCASE,
    period   TEXT NOT NULL,
    turns    INTEGER,
    tokens   INTEGER,
    cost_usd REAL,
    PRIMARY KEY (scope, subject, period)
) WITHOUT ROWID;

CREATE TABLE holds (
    scope     TEXT NOT NULL,
    subject   TEXT NOT NULL COLLATE NOCASE,
    cause     TEXT NOT NULL,
    words     TEXT NOT NULL,
    since     REAL NOT NULL,
    until     REAL,
    is_lifted INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (scope, subject, cause)
) WITHOUT ROWID;

CREATE TABLE asks (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    message_id INTEGER NOT NULL UNIQUE REFERENCES messages (id),
    thread_id  INTEGER NOT NULL,
    asker_id   INTEGER NOT NULL REFERENCES agents (id),
    question   TEXT NOT NULL,
    options    TEXT NOT NULL,
    state      TEXT NOT NULL DEFAULT 'open',
    answer     TEXT,
    answer_id  INTEGER REFERENCES messages (id)
);
CREATE INDEX open_asks ON asks (thread_id) WHERE state = 'open';

CREATE TABLE attention (
    key       TEXT PRIMARY KEY,
    since     REAL NOT NULL,
    is_pushed INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE push_target (
    format    TEXT NOT NULL,
    host      TEXT NOT NULL,
    board_url TEXT NOT NULL,
    sealed    BLOB NOT NULL
);

CREATE TABLE looks (
    agent_id   INTEGER PRIMARY KEY REFERENCES agents (id),
    away_since REAL NOT NULL,
    looked_at  REAL NOT NULL
);

ALTER TABLE turns ADD COLUMN caused_by INTEGER;
ALTER TABLE turns ADD COLUMN is_in_streak INTEGER NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN has_produced INTEGER;
ALTER TABLE turns ADD COLUMN is_cut INTEGER NOT NULL DEFAULT 0;
CREATE INDEX turns_by_start ON turns (started_at);
CREATE INDEX turns_by_end ON turns (ended_at);
CREATE INDEX turns_by_bot_and_start ON turns (agent_id, started_at);
INSERT INTO budgets (scope, subject, period, turns) VALUES ('bot', '*', 'hour', 120);
