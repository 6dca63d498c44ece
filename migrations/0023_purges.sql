-- What is left to do after a redaction, which botboard/runtime/purges.py does in pieces.
CREATE TABLE purges (
    id        INTEGER PRIMARY KEY,
    copies    TEXT,                            -- JSON: the words, until their other copies are cleared
    full_text TEXT                             -- the index that is to be written anew
);
CREATE INDEX asks_by_answer ON asks (answer_id) WHERE answer_id IS NOT NULL;
CREATE INDEX line_comments_by_message ON line_comments (message_id) WHERE message_id IS NOT NULL;
CREATE INDEX moves_by_thread ON task_events (json_extract(data, '$.before.thread_id')) WHERE kind = 'move';
