-- Searching inside names. The board indexes the parts of its older messages' words once it is running.

ALTER TABLE search_progress ADD COLUMN parts_through INTEGER NOT NULL DEFAULT 0;

CREATE TABLE search_leftovers (
    message_id INTEGER PRIMARY KEY
);

CREATE TRIGGER note_search_leftovers AFTER INSERT ON redactions
WHEN new.message_id <= (SELECT parts_through FROM search_progress)
BEGIN
    INSERT INTO search_leftovers VALUES (new.message_id);
END;
