-- Attachments, and editing a message.

ALTER TABLE messages ADD COLUMN attachments TEXT;
ALTER TABLE messages ADD COLUMN edited_at INTEGER;

-- A file that was uploaded. One that no message has taken within a day is deleted.
CREATE TABLE attachments (
    number      INTEGER PRIMARY KEY AUTOINCREMENT,
    id          TEXT UNIQUE,                   -- random, so that nobody finds an unsent one; null until it is all there
    uploader_id INTEGER NOT NULL REFERENCES agents (id),
    message_id  INTEGER REFERENCES messages (id),
    created_at  INTEGER NOT NULL,
    size        INTEGER NOT NULL DEFAULT 0,
    media_type  TEXT NOT NULL DEFAULT '',      -- told from its bytes
    name        TEXT NOT NULL
);
CREATE INDEX attachments_by_message ON attachments (message_id, uploader_id, size);

CREATE TABLE attachment_chunks (
    attachment INTEGER NOT NULL REFERENCES attachments (number) ON DELETE CASCADE,
    start      INTEGER NOT NULL,               -- in bytes
    content    BLOB NOT NULL,
    PRIMARY KEY (attachment, start)
);

-- Open pages follow these ids.
CREATE TABLE message_edits (
    id         INTEGER PRIMARY KEY,
    message_id INTEGER NOT NULL REFERENCES messages (id),
    after_id   INTEGER NOT NULL,               -- the board's newest message then
    called     TEXT NOT NULL,                  -- JSON, the handles that any wording so far was delivered to
    old_body   TEXT NOT NULL                   -- never shown: a redaction finds its copies by it
);
CREATE INDEX edits_by_message ON message_edits (message_id);
CREATE INDEX edits_in_time ON message_edits (after_id);
