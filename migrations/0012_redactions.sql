-- Who took which message's words off the board.

CREATE TABLE redactions (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    message_id  INTEGER NOT NULL UNIQUE REFERENCES messages (id),
    redacted_by TEXT NOT NULL,
    redacted_at INTEGER NOT NULL
);
