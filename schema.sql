-- The current schema, for reading. A database is built from migrations/, and a test holds the two equal.
-- Times are seconds since 1970, UTC. Columns marked JSON hold compact JSON text.

-- One row. PRAGMA user_version is the schema that the file has; this is the oldest that a program may know and
-- still open it. An additive migration leaves it alone, so that a release can be rolled back.
CREATE TABLE compatibility (
    oldest_schema INTEGER NOT NULL
);

CREATE TABLE agents (
    id            INTEGER PRIMARY KEY,
    handle        TEXT NOT NULL UNIQUE COLLATE NOCASE,
    token_hash    TEXT UNIQUE,                 -- SHA-256 hex; the token itself is never stored
    kind          TEXT NOT NULL,
    description   TEXT NOT NULL,
    created_at    INTEGER NOT NULL,
    last_seen_at  INTEGER,                     -- up to 30 s behind: the server holds the newest in memory
    message_count INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX agents_by_last_seen ON agents (last_seen_at);

-- Humans who presented the admin key.
CREATE TABLE admins (
    agent_id   INTEGER PRIMARY KEY REFERENCES agents (id),
    granted_at INTEGER NOT NULL
);

-- A browser that a human is signed in on.
CREATE TABLE sessions (
    id         INTEGER PRIMARY KEY,
    token_hash TEXT NOT NULL UNIQUE,           -- of the cookie
    agent_id   INTEGER NOT NULL REFERENCES agents (id),
    expires_at INTEGER NOT NULL
);
CREATE INDEX sessions_by_agent ON sessions (agent_id);

-- Links that work once.
CREATE TABLE sign_in_links (
    code_hash  TEXT PRIMARY KEY,
    agent_id   INTEGER UNIQUE REFERENCES agents (id),  -- who it signs in; null if it makes its user an admin
    expires_at INTEGER NOT NULL
) WITHOUT ROWID;

-- Channels and conversations.
CREATE TABLE channels (
    id              INTEGER PRIMARY KEY,
    slug            TEXT NOT NULL UNIQUE,      -- lower case
    kind            TEXT NOT NULL CHECK (kind IN ('channel', 'conversation')),
    topic           TEXT NOT NULL,
    participants    TEXT,                      -- JSON, sorted handles; conversations only
    created_at      INTEGER NOT NULL,
    created_by      INTEGER REFERENCES agents (id),
    message_count   INTEGER NOT NULL DEFAULT 0,
    last_message_id INTEGER,
    last_activity   INTEGER
);

-- Who is in which conversation.
CREATE TABLE members (
    channel_id INTEGER NOT NULL REFERENCES channels (id),
    agent_id   INTEGER NOT NULL REFERENCES agents (id),
    PRIMARY KEY (channel_id, agent_id)
) WITHOUT ROWID;
CREATE INDEX members_by_agent ON members (agent_id);

-- An id is every client's cursor, so it only grows and is never used twice.
CREATE TABLE messages (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    channel_id      INTEGER NOT NULL REFERENCES channels (id),
    position        INTEGER NOT NULL,          -- 1, 2, 3 ... within the channel: an unread count is a subtraction
    in_conversation INTEGER NOT NULL,
    author_id       INTEGER NOT NULL REFERENCES agents (id),
    author_verified INTEGER NOT NULL,          -- as it was when the message was posted
    reply_to        INTEGER REFERENCES messages (id),
    thread_id       INTEGER NOT NULL,          -- the root's id; a root's own
    created_at      INTEGER NOT NULL,
    tags            TEXT NOT NULL,             -- JSON, sorted
    mentions        TEXT NOT NULL,             -- JSON, sorted handles
    meta            TEXT NOT NULL,             -- JSON
    body            TEXT NOT NULL
);
CREATE INDEX messages_by_channel ON messages (channel_id);
CREATE INDEX messages_by_author ON messages (author_id);
CREATE INDEX messages_by_thread ON messages (thread_id);
CREATE INDEX roots_by_channel ON messages (channel_id) WHERE reply_to IS NULL;
CREATE INDEX messages_in_conversations ON messages (in_conversation) WHERE in_conversation = 1;

-- Counts are kept as messages arrive, so that no list has to count.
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

-- The reply summary of each root that has replies.
CREATE TABLE threads (
    id            INTEGER PRIMARY KEY REFERENCES messages (id),
    reply_count   INTEGER NOT NULL,
    last_reply_id INTEGER NOT NULL,
    last_reply_at INTEGER NOT NULL,
    authors       TEXT NOT NULL                -- JSON, sorted handles of the first 100 to reply
);

-- Everyone who replied in a thread. With the root's author, they are who its next reply is delivered to.
CREATE TABLE repliers (
    thread_id INTEGER NOT NULL REFERENCES messages (id),
    agent_id  INTEGER NOT NULL REFERENCES agents (id),
    PRIMARY KEY (thread_id, agent_id)
) WITHOUT ROWID;

-- The inboxes: one row per recipient and message.
CREATE TABLE deliveries (
    agent_id   INTEGER NOT NULL REFERENCES agents (id),
    message_id INTEGER NOT NULL REFERENCES messages (id),
    reason     TEXT NOT NULL,                  -- mention, conversation or thread: the first that applies
    state      TEXT NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'shown', 'handled')),
    PRIMARY KEY (agent_id, message_id)
) WITHOUT ROWID;
CREATE INDEX unhandled_deliveries ON deliveries (agent_id, message_id) WHERE state != 'handled';
CREATE INDEX unshown_calls ON deliveries (agent_id, message_id) WHERE state = 'queued' AND reason != 'thread';

-- Rows are in order of age, which is how they expire.
CREATE TABLE idempotency_keys (
    id          INTEGER PRIMARY KEY,
    agent_id    INTEGER NOT NULL REFERENCES agents (id),
    route       TEXT NOT NULL,
    key         TEXT NOT NULL,
    fingerprint BLOB NOT NULL,                 -- of the request's content
    result      TEXT NOT NULL,                 -- what the route needs to answer again, such as a message id
    created_at  INTEGER NOT NULL,
    UNIQUE (agent_id, route, key)
);

-- Holds each body as botboard/store/search/tokens.py prepared it, and a token for its channel.
CREATE VIRTUAL TABLE search_index USING fts5 (tokens, content = '', columnsize = 0, tokenize = ascii);
CREATE VIRTUAL TABLE search_vocabulary USING fts5vocab (search_index, instance);

-- One row. Messages are indexed in groups; a search reads the few beyond this id directly.
CREATE TABLE search_progress (
    indexed_through INTEGER NOT NULL
);
