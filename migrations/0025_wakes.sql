CREATE TABLE backlog_marks (
    channel_id       INTEGER PRIMARY KEY REFERENCES channels (id),
    searched_through INTEGER NOT NULL
);

CREATE INDEX waiting_offers_by_thread ON offers (thread_id) WHERE state = 'waiting';
CREATE INDEX waiting_threads ON offers (opened_at) WHERE state = 'waiting' AND NOT is_task;
CREATE INDEX postponed_offers ON offers (retry_at) WHERE state = 'waiting' AND retry_at IS NOT NULL;
CREATE INDEX postponed_deliveries ON deliveries (retry_at) WHERE retry_at IS NOT NULL;
CREATE INDEX due_reminders ON reminders (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX claims_by_expiry ON tasks (claim_expires_at) WHERE claim_expires_at IS NOT NULL;
