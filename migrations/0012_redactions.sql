-- Who took the words of which message or task event off the board.

CREATE TABLE redactions (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    message_id  INTEGER UNIQUE REFERENCES messages (id),
    event_id    INTEGER,
    redacted_by TEXT NOT NULL,
    redacted_at INTEGER NOT NULL
);
