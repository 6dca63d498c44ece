-- Removing a bot, and whether a box has carried out an order.

ALTER TABLE agents ADD COLUMN is_removed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE wants ADD COLUMN is_pending INTEGER NOT NULL DEFAULT 0;

CREATE TABLE removed_bots (
    handle     TEXT PRIMARY KEY COLLATE NOCASE,
    host       TEXT NOT NULL,
    harness    TEXT NOT NULL,
    removed_by TEXT NOT NULL,
    removed_at INTEGER NOT NULL,
    number     TEXT,
    is_stopped INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE INDEX removed_bots_to_kill ON removed_bots (host) WHERE number IS NOT NULL;
