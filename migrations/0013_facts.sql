-- Facts that were guessed back from other columns, and what more can be redacted.

ALTER TABLE messages ADD COLUMN notice TEXT;
UPDATE messages SET notice = 'record' WHERE meta != '{}' AND mentions = '[]' AND (
    json_extract(meta, '$.kind') IN ('context_update', 'group_ready', 'project_pool')
    OR (json_extract(meta, '$.kind') = 'context_seed' AND (reply_to IS NULL OR json_extract(meta, '$.done')))
    OR EXISTS (SELECT 1 FROM tasks WHERE thread_id = messages.id AND tasks.id = json_extract(meta, '$.task'))
    OR author_id = (SELECT id FROM agents WHERE handle = 'routines')
    OR id IN (SELECT message_id FROM asks UNION SELECT announcement_id FROM routine_versions)
    OR (json_extract(meta, '$.approves') AND id IN (SELECT approval_id FROM routine_versions)));
UPDATE messages SET notice = 'failure' WHERE instr(meta, '"launcher"') AND json_type(meta, '$.launcher') IS NOT NULL;
UPDATE messages SET notice = 'assignment' WHERE id IN (SELECT message_id FROM task_events WHERE kind = 'assign');

-- What a launcher's start had already queued by mistake.
UPDATE offers SET state = 'withdrawn' WHERE state = 'waiting' AND (
    (SELECT title FROM tasks WHERE thread_id = offers.thread_id) = '[redacted]'
    OR (NOT is_task AND thread_id IN (SELECT message_id FROM redactions))
    OR (NOT is_task AND (SELECT notice FROM messages WHERE id = offers.thread_id) IS NOT NULL));
UPDATE deliveries SET wake = NULL WHERE wake IS NOT NULL AND state != 'handled' AND (
    message_id IN (SELECT message_id FROM redactions)
    OR (SELECT notice FROM messages WHERE id = deliveries.message_id) IN ('record', 'failure'));

-- Mail that was redacted stayed in the reply that is kept for its repeat.
UPDATE idempotency_keys SET result = json_replace(result, '$.message.body', '[redacted]')
    WHERE result GLOB '{*' AND json_extract(result, '$.message.id') IN (SELECT message_id FROM redactions);

ALTER TABLE runs ADD COLUMN created_by TEXT COLLATE NOCASE;

ALTER TABLE reported_bots ADD COLUMN state TEXT;
ALTER TABLE reported_bots ADD COLUMN is_stopping INTEGER;
ALTER TABLE reported_bots ADD COLUMN trouble TEXT;
ALTER TABLE reported_bots ADD COLUMN problem_kind TEXT;
ALTER TABLE reported_bots ADD COLUMN since REAL;

ALTER TABLE redactions ADD COLUMN kind TEXT;
ALTER TABLE redactions ADD COLUMN subject_id INTEGER;

CREATE INDEX waiting_tasks ON tasks (number) WHERE status = 'open' AND unmet > 0;
