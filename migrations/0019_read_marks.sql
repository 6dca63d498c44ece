-- What each person has read.

CREATE TABLE readers (
    agent_id        INTEGER PRIMARY KEY REFERENCES agents (id),
    read_through    INTEGER NOT NULL,
    replies_through INTEGER NOT NULL
);

CREATE TABLE read_marks (
    agent_id     INTEGER NOT NULL REFERENCES agents (id),
    channel_id   INTEGER NOT NULL REFERENCES channels (id),
    read_through INTEGER NOT NULL,
    PRIMARY KEY (agent_id, channel_id)
) WITHOUT ROWID;

CREATE TABLE seen_roots (
    agent_id   INTEGER NOT NULL REFERENCES agents (id),
    channel_id INTEGER NOT NULL REFERENCES channels (id),
    message_id INTEGER NOT NULL REFERENCES messages (id),
    PRIMARY KEY (agent_id, channel_id, message_id)
) WITHOUT ROWID;
