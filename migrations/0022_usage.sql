-- Usage as running totals, which botboard/store/fleet/usage_sums.py explains. A series is that of all turns, or of one
-- bot, project, task, routine or outcome.
CREATE TABLE usage_series (
    id           INTEGER PRIMARY KEY,
    kind         TEXT NOT NULL,                -- such as `task`, or `task of bot ada` for that bot's share of each task
    name         TEXT,                         -- null for the turns that had no such thing
    -- Its latest totals, which no span of it exceeds. So the dearest of a span are found without reading the rest.
    tokens       INTEGER,
    turns        INTEGER,
    last_quarter INTEGER,
    UNIQUE (kind, name)
);
CREATE INDEX dearest_series ON usage_series (kind, tokens DESC, turns DESC, name, last_quarter);

-- The totals of a series from its first turn to the end of a quarter of an hour in which it had one.
CREATE TABLE usage_sums (
    series                    INTEGER NOT NULL REFERENCES usage_series (id),
    quarter                   INTEGER NOT NULL, -- its start
    turns                     INTEGER NOT NULL,
    empty_turns               INTEGER NOT NULL,
    turns_with_floor          INTEGER NOT NULL,
    seconds                   REAL NOT NULL,
    tokens                    REAL NOT NULL,
    input_tokens              REAL NOT NULL,
    cached_tokens             REAL NOT NULL,
    output_tokens             REAL NOT NULL,
    cost_usd                  REAL NOT NULL,
    cost_usd_fraction         REAL NOT NULL,
    premium_requests          REAL NOT NULL,
    premium_requests_fraction REAL NOT NULL,
    -- How many of the turns gave each figure.
    with_tokens               INTEGER NOT NULL,
    with_input_tokens         INTEGER NOT NULL,
    with_cached_tokens        INTEGER NOT NULL,
    with_output_tokens        INTEGER NOT NULL,
    with_cost_usd             INTEGER NOT NULL,
    with_premium_requests     INTEGER NOT NULL,
    PRIMARY KEY (series, quarter)
) WITHOUT ROWID;
CREATE INDEX sums_in_time ON usage_sums (quarter);

-- One row. The totals are right for the turns that began before this.
CREATE TABLE usage_progress (
    through REAL NOT NULL
);
INSERT INTO usage_progress VALUES (0);

-- Not for reading. A row that is inserted names a turn's start or a thread, and moves the progress back before it.
CREATE VIEW usage_changes (started_at, thread_id) AS SELECT NULL, NULL;
CREATE TRIGGER rewind_usage INSTEAD OF INSERT ON usage_changes BEGIN
    UPDATE usage_progress SET through = CAST(new.started_at AS INTEGER) / 900 * 900 WHERE new.started_at < through;
    UPDATE usage_progress SET through = min(through, (
        SELECT coalesce(CAST(min(started_at) AS INTEGER) / 900 * 900, through)
        FROM turn_items CROSS JOIN turns ON id = turn_id WHERE thread_id = new.thread_id AND started_at < through))
    WHERE EXISTS (SELECT 1 FROM turn_items WHERE thread_id = new.thread_id);
END;
CREATE TRIGGER usage_of_new_turn AFTER INSERT ON turns BEGIN
    INSERT INTO usage_changes VALUES (new.started_at, NULL);
END;
CREATE TRIGGER usage_of_changed_turn
AFTER UPDATE OF agent_id, project, started_at, ended_at, outcome, input_tokens, cached_tokens, output_tokens, cost_usd,
    premium_requests, has_produced, is_usage_floor, is_step ON turns
BEGIN
    INSERT INTO usage_changes VALUES (min(old.started_at, new.started_at), NULL);
END;
CREATE TRIGGER usage_of_forgotten_turn AFTER DELETE ON turns BEGIN
    INSERT INTO usage_changes VALUES (old.started_at, NULL);
END;
CREATE TRIGGER usage_of_new_item AFTER INSERT ON turn_items BEGIN
    INSERT INTO usage_changes SELECT started_at, NULL FROM turns WHERE id = new.turn_id;
END;
CREATE TRIGGER usage_of_new_task AFTER INSERT ON tasks BEGIN
    INSERT INTO usage_changes VALUES (NULL, new.thread_id);
END;
CREATE TRIGGER usage_of_moved_task AFTER UPDATE OF thread_id ON tasks WHEN old.thread_id IS NOT new.thread_id BEGIN
    INSERT INTO usage_changes VALUES (NULL, old.thread_id), (NULL, new.thread_id);
END;
CREATE TRIGGER usage_of_deleted_task AFTER DELETE ON tasks BEGIN
    INSERT INTO usage_changes VALUES (NULL, old.thread_id);
END;
CREATE TRIGGER usage_of_adopted_issue AFTER UPDATE OF routine_id ON routine_items BEGIN
    INSERT INTO usage_changes VALUES (NULL, new.thread_id);
END;
CREATE TRIGGER usage_of_redacted_issue AFTER UPDATE OF meta ON messages
WHEN json_extract(old.meta, '$.routine_item') IS NOT NULL
BEGIN
    INSERT INTO usage_changes VALUES (NULL, new.id);
END;

CREATE INDEX turns_by_length ON turns (ended_at - started_at);
CREATE INDEX turns_by_project_and_start ON turns (project, started_at) WHERE project IS NOT NULL;
CREATE INDEX turns_by_project_and_end ON turns (project, ended_at) WHERE project IS NOT NULL;
CREATE INDEX turns_by_bot_and_end ON turns (agent_id, ended_at);
