-- A search by title reads these, and none of the rows that it passes over.
CREATE INDEX titles_in_order ON tasks (priority, recency, id, status, title);
CREATE INDEX ended_titles ON tasks (status, recency, id, title) WHERE status IN ('done', 'cancelled');
CREATE INDEX workboard_tasks ON tasks (number) WHERE run_id IS NOT NULL AND NOT is_hidden;
