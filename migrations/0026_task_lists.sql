-- Lists of tasks by status within one filter. Those that are unfinished go by urgency, and those that ended by time.
ALTER TABLE task_labels ADD COLUMN status TEXT;
UPDATE task_labels SET status = (SELECT status FROM tasks WHERE id = task_id);
CREATE TRIGGER copy_status_to_label AFTER INSERT ON task_labels BEGIN
    UPDATE task_labels SET status = (SELECT status FROM tasks WHERE id = new.task_id)
        WHERE task_id = new.task_id AND label = new.label;
END;
CREATE INDEX tasks_by_channel_in_order ON tasks (channel, priority, recency, id) WHERE channel IS NOT NULL;
CREATE INDEX unfinished_by_owner ON tasks (assignee, status, priority, recency, id)
    WHERE status NOT IN ('done', 'cancelled');
CREATE INDEX ended_by_owner ON tasks (assignee, status, recency, id) WHERE status IN ('done', 'cancelled');
CREATE INDEX unfinished_by_repo ON tasks (repo, status, priority, recency, id)
    WHERE status NOT IN ('done', 'cancelled');
-- With the columns that tell whether a task is a project's, so that no row is read only to be passed over.
CREATE INDEX ended_by_repo ON tasks (repo, status, recency, id, channel, thread_id)
    WHERE status IN ('done', 'cancelled');
CREATE INDEX unfinished_by_channel ON tasks (channel, status, priority, recency, id)
    WHERE status NOT IN ('done', 'cancelled');
CREATE INDEX ended_by_channel ON tasks (channel, status, recency, id, thread_id) WHERE status IN ('done', 'cancelled');
CREATE INDEX unfinished_by_label ON task_labels (label, status, priority, recency, task_id)
    WHERE status NOT IN ('done', 'cancelled');
CREATE INDEX ended_by_label ON task_labels (label, status, recency, task_id) WHERE status IN ('done', 'cancelled');

-- Kept as tasks change, so that no page has to count them all.
CREATE TABLE task_counts (
    status TEXT PRIMARY KEY,
    count  INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO task_counts SELECT status, count(*) FROM tasks GROUP BY status;
CREATE TRIGGER count_new_task AFTER INSERT ON tasks BEGIN
    INSERT INTO task_counts VALUES (new.status, 1) ON CONFLICT (status) DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER count_changed_task AFTER UPDATE OF status ON tasks BEGIN
    UPDATE task_counts SET count = count - 1 WHERE status = old.status;
    INSERT INTO task_counts VALUES (new.status, 1) ON CONFLICT (status) DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER count_deleted_task AFTER DELETE ON tasks BEGIN
    UPDATE task_counts SET count = count - 1 WHERE status = old.status;
END;

-- A hook finds by this whether a message was answered.
CREATE INDEX replies_by_message ON messages (reply_to) WHERE reply_to IS NOT NULL;
