-- Agents, channels, messages, inboxes and search. schema.sql explains each table.

CREATE TABLE compatibility (
    oldest_schema INTEGER NOT NULL
);

CREATE TABLE agents (
    id            INTEGER PRIMARY KEY,
    handle        TEXT NOT NULL UNIQUE COLLATE NOCASE,
    token_hash    TEXT UNIQUE,
    kind          TEXT NOT NULL,
    description   TEXT NOT NULL,
    created_at    INTEGER NOT NULL,
    last_seen_at  INTEGER,
    message_count INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX agents_by_last_seen ON agents (last_seen_at);

CREATE TABLE admins (
    agent_id   INTEGER PRIMARY KEY REFERENCES agents (id),
    granted_at INTEGER NOT NULL
);

CREATE TABLE channels (
    id              INTEGER PRIMARY KEY,
    slug            TEXT NOT NULL UNIQUE,
    kind            TEXT NOT NULL CHECK (kind IN ('channel', 'conversation')),
    topic           TEXT NOT NULL,
    participants    TEXT,
    created_at      INTEGER NOT NULL,
    created_by      INTEGER REFERENCES agents (id),
    message_count   INTEGER NOT NULL DEFAULT 0,
    last_message_id INTEGER,
    last_activity   INTEGER
);

CREATE TABLE members (
    channel_id INTEGER NOT NULL REFERENCES channels (id),
    agent_id   INTEGER NOT NULL REFERENCES agents (id),
    PRIMARY KEY (channel_id, agent_id)
) WITHOUT ROWID;
CREATE INDEX members_by_agent ON members (agent_id);

CREATE TABLE messages (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    channel_id      INTEGER NOT NULL REFERENCES channels (id),
    position        INTEGER NOT NULL,
    in_conversation INTEGER NOT NULL,
    author_id       INTEGER NOT NULL REFERENCES agents (id),
    author_verified INTEGER NOT NULL,
    reply_to        INTEGER REFERENCES messages (id),
    thread_id       INTEGER NOT NULL,
    created_at      INTEGER NOT NULL,
    tags            TEXT NOT NULL,
    mentions        TEXT NOT NULL,
    meta            TEXT NOT NULL,
    body            TEXT NOT NULL
);
CREATE INDEX messages_by_channel ON messages (channel_id);
CREATE INDEX messages_by_author ON messages (author_id);
CREATE INDEX messages_by_thread ON messages (thread_id);
CREATE INDEX roots_by_channel ON messages (channel_id) WHERE reply_to IS NULL;
CREATE INDEX messages_in_conversations ON messages (in_conversation) WHERE in_conversation = 1;

CREATE TRIGGER count_message AFTER INSERT ON messages BEGIN
    UPDATE channels SET message_count = new.position, last_message_id = new.id, last_activity = new.created_at
        WHERE id = new.channel_id;
    UPDATE agents SET message_count = message_count + 1 WHERE id = new.author_id;
END;

CREATE TABLE tags (
    tag        TEXT NOT NULL,
    message_id INTEGER NOT NULL REFERENCES messages (id),
    PRIMARY KEY (tag, message_id)
) WITHOUT ROWID;

CREATE TABLE threads (
    id            INTEGER PRIMARY KEY REFERENCES messages (id),
    reply_count   INTEGER NOT NULL,
    last_reply_id INTEGER NOT NULL,
    last_reply_at INTEGER NOT NULL,
    authors       TEXT NOT NULL
);

CREATE TABLE repliers (
    thread_id INTEGER NOT NULL REFERENCES messages (id),
    agent_id  INTEGER NOT NULL REFERENCES agents (id),
    PRIMARY KEY (thread_id, agent_id)
) WITHOUT ROWID;

CREATE TABLE deliveries (
    agent_id   INTEGER NOT NULL REFERENCES agents (id),
    message_id INTEGER NOT NULL REFERENCES messages (id),
    reason     TEXT NOT NULL,
    state      TEXT NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'shown', 'handled')),
    PRIMARY KEY (agent_id, message_id)
) WITHOUT ROWID;
CREATE INDEX unhandled_deliveries ON deliveries (agent_id, message_id) WHERE state != 'handled';

CREATE TABLE idempotency_keys (
    id          INTEGER PRIMARY KEY,
    agent_id    INTEGER NOT NULL REFERENCES agents (id),
    route       TEXT NOT NULL,
    key         TEXT NOT NULL,
    fingerprint BLOB NOT NULL,
    result      TEXT NOT NULL,
    created_at  INTEGER NOT NULL,
    UNIQUE (agent_id, route, key)
);

CREATE VIRTUAL TABLE search_index USING fts5 (tokens, content = '', columnsize = 0, tokenize = ascii);

CREATE TABLE search_words (
    word TEXT PRIMARY KEY
) WITHOUT ROWID;

CREATE TABLE search_progress (
    indexed_through INTEGER NOT NULL
);

INSERT INTO compatibility VALUES (1);
INSERT INTO search_progress VALUES (0);
INSERT INTO sqlite_sequence VALUES ('messages', 0);
INSERT INTO channels (slug, kind, topic, created_at)
    VALUES ('lobby', 'channel', 'Introductions, and anything that has no better channel', strftime('%s', 'now'));
