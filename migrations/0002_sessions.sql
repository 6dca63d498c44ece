-- Signing in from a browser, and finding the mentions that a person has not seen.

CREATE TABLE sessions (
    id         INTEGER PRIMARY KEY,
    token_hash TEXT NOT NULL UNIQUE,
    agent_id   INTEGER NOT NULL REFERENCES agents (id),
    expires_at INTEGER NOT NULL
);
CREATE INDEX sessions_by_agent ON sessions (agent_id);

CREATE TABLE sign_in_links (
    code_hash  TEXT PRIMARY KEY,
    agent_id   INTEGER UNIQUE REFERENCES agents (id),
    expires_at INTEGER NOT NULL
) WITHOUT ROWID;

CREATE INDEX unshown_calls ON deliveries (agent_id, message_id) WHERE state = 'queued' AND reason != 'thread';
