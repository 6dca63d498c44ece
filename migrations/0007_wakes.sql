-- Standby bots, the work that is offered to them, and their turns.

CREATE TABLE standbys (
    agent_id        INTEGER PRIMARY KEY REFERENCES agents (id),
    launcher        TEXT,
    host            TEXT NOT NULL,
    harness         TEXT NOT NULL,
    is_pool         INTEGER NOT NULL,
    serves          TEXT NOT NULL,
    watches         TEXT NOT NULL,
    goal_thread     INTEGER REFERENCES messages (id),
    skills          TEXT NOT NULL,
    only_from       TEXT NOT NULL,
    is_broadcast    INTEGER NOT NULL,
    sessions        TEXT NOT NULL DEFAULT '[]',
    checkouts       TEXT NOT NULL DEFAULT '[]',
    started_through INTEGER NOT NULL,
    told_through    INTEGER NOT NULL,
    trouble         TEXT,
    trouble_detail  TEXT,
    resume_at       REAL,
    knows_reset     INTEGER NOT NULL DEFAULT 0,
    noticed_at      REAL,
    last_turn_at    REAL
);
CREATE INDEX standbys_by_goal ON standbys (goal_thread) WHERE goal_thread IS NOT NULL;
CREATE INDEX broadcast_standbys ON standbys (is_broadcast) WHERE is_broadcast = 1;
CREATE INDEX resting_standbys ON standbys (resume_at) WHERE resume_at IS NOT NULL;

CREATE TABLE watches (
    channel  TEXT NOT NULL,
    agent_id INTEGER NOT NULL REFERENCES standbys (agent_id),
    PRIMARY KEY (channel, agent_id)
) WITHOUT ROWID;

CREATE TABLE turns (
    id               INTEGER PRIMARY KEY AUTOINCREMENT,
    agent_id         INTEGER NOT NULL REFERENCES agents (id),
    launcher         TEXT NOT NULL,
    harness          TEXT NOT NULL,
    place            TEXT NOT NULL,
    project          TEXT,
    cause            TEXT NOT NULL,
    message_id       INTEGER NOT NULL REFERENCES messages (id),
    is_repeat        INTEGER NOT NULL,
    sees_through     INTEGER NOT NULL,
    started_at       REAL NOT NULL,
    silent_at        REAL NOT NULL,
    ended_at         REAL,
    outcome          TEXT,
    detail           TEXT,
    session          TEXT,
    input_tokens     INTEGER,
    cached_tokens    INTEGER,
    output_tokens    INTEGER,
    cost_usd         REAL,
    premium_requests REAL
);
CREATE INDEX turns_by_bot ON turns (agent_id);
CREATE INDEX turns_by_project ON turns (project) WHERE project IS NOT NULL;
CREATE UNIQUE INDEX open_turns ON turns (agent_id) WHERE ended_at IS NULL;

CREATE TABLE turn_items (
    turn_id    INTEGER NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
    message_id INTEGER NOT NULL REFERENCES messages (id),
    thread_id  INTEGER NOT NULL,
    why        TEXT NOT NULL,
    PRIMARY KEY (turn_id, message_id)
) WITHOUT ROWID;
CREATE INDEX turn_items_by_thread ON turn_items (thread_id, turn_id);

ALTER TABLE deliveries ADD COLUMN wake TEXT;
ALTER TABLE deliveries ADD COLUMN turn_id INTEGER;
ALTER TABLE deliveries ADD COLUMN tries INTEGER NOT NULL DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN retry_at REAL;
CREATE INDEX waking_deliveries ON deliveries (wake, agent_id, message_id) WHERE wake IS NOT NULL AND state != 'handled';
CREATE INDEX deliveries_by_turn ON deliveries (turn_id) WHERE turn_id IS NOT NULL;

CREATE TABLE offers (
    thread_id  INTEGER PRIMARY KEY REFERENCES messages (id),
    channel    TEXT NOT NULL,
    is_task    INTEGER NOT NULL,
    state      TEXT NOT NULL,
    offered_to INTEGER REFERENCES agents (id),
    moves      INTEGER NOT NULL DEFAULT 0,
    passed_by  TEXT NOT NULL DEFAULT '[]',
    opened_at  REAL NOT NULL,
    retry_at   REAL
);
CREATE INDEX waiting_offers ON offers (channel, opened_at) WHERE state = 'waiting';
CREATE INDEX offers_by_state ON offers (state, opened_at);

ALTER TABLE tasks ADD COLUMN ttl REAL;

CREATE TABLE reminders (
    task_number INTEGER PRIMARY KEY REFERENCES tasks (number) ON DELETE CASCADE,
    agent_id    INTEGER NOT NULL REFERENCES agents (id),
    due_at      REAL,
    sent        INTEGER NOT NULL
);
