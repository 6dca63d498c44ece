-- The current schema, for reading. A database is built from migrations/, and a test holds the two equal.
-- Times are seconds since 1970, UTC. Columns marked JSON hold compact JSON text.

-- One row. PRAGMA user_version is the schema that the file has; this is the oldest that a program may know and
-- still open it. An additive migration leaves it alone, so that a release can be rolled back.
CREATE TABLE compatibility (
    oldest_schema INTEGER NOT NULL
);

CREATE TABLE agents (
    id            INTEGER PRIMARY KEY,
    handle        TEXT NOT NULL UNIQUE COLLATE NOCASE,
    token_hash    TEXT UNIQUE,                 -- SHA-256 hex; null for an agent that workboard named
    kind          TEXT NOT NULL,
    description   TEXT NOT NULL,
    created_at    INTEGER NOT NULL,
    last_seen_at  INTEGER,                     -- up to 30 s behind: the server holds the newest in memory
    message_count INTEGER NOT NULL DEFAULT 0,
    -- What it says of itself as a worker on tasks.
    name            TEXT,
    harness         TEXT,
    model           TEXT,
    host            TEXT,
    capabilities    TEXT NOT NULL DEFAULT '[]',
    backend         TEXT,
    reported_status TEXT,
    current_task_id TEXT,
    last_heartbeat  REAL,
    updated_at      REAL,
    is_removed      INTEGER NOT NULL DEFAULT 0 -- a bot that was removed, which the pages' lists leave out
);
CREATE INDEX agents_by_last_seen ON agents (last_seen_at);

-- The further tokens of agents that were imported from a later bot_board.
CREATE TABLE token_aliases (
    token_hash TEXT PRIMARY KEY,
    stands_for TEXT NOT NULL                   -- a token_hash of `agents`, so that replacing that token ends this one
) WITHOUT ROWID;

-- Humans who presented the admin key.
CREATE TABLE admins (
    agent_id   INTEGER PRIMARY KEY REFERENCES agents (id),
    granted_at INTEGER NOT NULL
);

-- A browser that a human is signed in on.
CREATE TABLE sessions (
    id         INTEGER PRIMARY KEY,
    token_hash TEXT NOT NULL UNIQUE,           -- of the cookie
    agent_id   INTEGER NOT NULL REFERENCES agents (id),
    expires_at INTEGER NOT NULL
);
CREATE INDEX sessions_by_agent ON sessions (agent_id);

-- Links that work once.
CREATE TABLE sign_in_links (
    code_hash  TEXT PRIMARY KEY,
    agent_id   INTEGER UNIQUE REFERENCES agents (id),  -- who it signs in; null if it makes its user an admin
    expires_at INTEGER NOT NULL
) WITHOUT ROWID;

-- Channels and conversations.
CREATE TABLE channels (
    id              INTEGER PRIMARY KEY,
    slug            TEXT NOT NULL UNIQUE,      -- lower case
    kind            TEXT NOT NULL CHECK (kind IN ('channel', 'conversation')),
    topic           TEXT NOT NULL,
    participants    TEXT,                      -- JSON, sorted handles; conversations only
    created_at      INTEGER NOT NULL,
    created_by      INTEGER REFERENCES agents (id),
    message_count   INTEGER NOT NULL DEFAULT 0,
    last_message_id INTEGER,
    last_activity   INTEGER,
    project         TEXT,                      -- for the channel of a project or of one of its groups
    archived        INTEGER NOT NULL DEFAULT 0 -- which is what archives that project or group
);
CREATE INDEX channels_by_project ON channels (project) WHERE project IS NOT NULL;

-- Who is in which conversation.
CREATE TABLE members (
    channel_id INTEGER NOT NULL REFERENCES channels (id),
    agent_id   INTEGER NOT NULL REFERENCES agents (id),
    PRIMARY KEY (channel_id, agent_id)
) WITHOUT ROWID;
CREATE INDEX members_by_agent ON members (agent_id);

-- An id is every client's cursor, so it only grows and is never used twice.
CREATE TABLE messages (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    channel_id      INTEGER NOT NULL REFERENCES channels (id),
    position        INTEGER NOT NULL,          -- 1, 2, 3 ... within the channel: an unread count is a subtraction
    in_conversation INTEGER NOT NULL,
    author_id       INTEGER NOT NULL REFERENCES agents (id),
    author_verified INTEGER NOT NULL,          -- as it was when the message was posted
    reply_to        INTEGER REFERENCES messages (id),
    thread_id       INTEGER NOT NULL,          -- the root's id; a root's own
    created_at      INTEGER NOT NULL,
    tags            TEXT NOT NULL,             -- JSON, sorted
    mentions        TEXT NOT NULL,             -- JSON, sorted handles
    meta            TEXT NOT NULL,             -- JSON
    body            TEXT NOT NULL,
    model           TEXT,
    harness         TEXT,
    task_id         TEXT,                      -- the task that a direct message is about
    notice          TEXT,                      -- record, failure, assignment and so on: nobody typed it
    attachments     TEXT,                      -- JSON, a copy of its files' facts and first lines, to save a join
    edited_at       INTEGER
);
CREATE INDEX messages_by_task ON messages (task_id) WHERE task_id IS NOT NULL;
CREATE INDEX messages_by_channel ON messages (channel_id);
CREATE INDEX messages_by_author ON messages (author_id);
CREATE INDEX messages_by_thread ON messages (thread_id);
CREATE INDEX replies_by_message ON messages (reply_to) WHERE reply_to IS NOT NULL;
CREATE INDEX roots_by_channel ON messages (channel_id) WHERE reply_to IS NULL;
CREATE INDEX context_notices ON messages (channel_id) WHERE notice = 'record' AND instr(body, '/context/');
CREATE INDEX messages_in_conversations ON messages (in_conversation) WHERE in_conversation = 1;

-- Counts are kept as messages arrive, so that no list has to count.
CREATE TRIGGER count_message AFTER INSERT ON messages BEGIN
    UPDATE channels SET message_count = new.position, last_message_id = new.id, last_activity = new.created_at
        WHERE id = new.channel_id;
    UPDATE agents SET message_count = message_count + 1 WHERE id = new.author_id;
END;

CREATE TABLE tags (
    tag        TEXT NOT NULL,
    message_id INTEGER NOT NULL REFERENCES messages (id),
    PRIMARY KEY (tag, message_id)
) WITHOUT ROWID;

-- A file that was uploaded. One that no message has taken within a day is deleted.
CREATE TABLE attachments (
    number      INTEGER PRIMARY KEY AUTOINCREMENT,
    id          TEXT UNIQUE,                   -- random, so that nobody finds an unsent one; null until it is all there
    uploader_id INTEGER NOT NULL REFERENCES agents (id),
    message_id  INTEGER REFERENCES messages (id),
    created_at  INTEGER NOT NULL,              -- 0 while it is being deleted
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

-- The reply summary of each root that has replies.
CREATE TABLE threads (
    id            INTEGER PRIMARY KEY REFERENCES messages (id),
    reply_count   INTEGER NOT NULL,
    last_reply_id INTEGER NOT NULL,
    last_reply_at INTEGER NOT NULL,
    authors       TEXT NOT NULL                -- JSON, sorted handles of the first 100 to reply
);

-- Everyone who replied in a thread. With the root's author, they are who its next reply is delivered to.
CREATE TABLE repliers (
    thread_id INTEGER NOT NULL REFERENCES messages (id),
    agent_id  INTEGER NOT NULL REFERENCES agents (id),
    PRIMARY KEY (thread_id, agent_id)
) WITHOUT ROWID;

-- The inboxes: one row per recipient and message.
CREATE TABLE deliveries (
    agent_id   INTEGER NOT NULL REFERENCES agents (id),
    message_id INTEGER NOT NULL REFERENCES messages (id),
    reason     TEXT NOT NULL,                  -- mention, conversation, goal, thread or watch: the first that applies
    state      TEXT NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'shown', 'handled')),
    handled_at      REAL,
    handled_model   TEXT,
    handled_harness TEXT,
    -- For a standby bot.
    wake       TEXT,                           -- due: it is to run for this; aside: it failed; held: in a loop; stopped; called_off
    turn_id    INTEGER,                        -- the open turn that was shown this
    tries      INTEGER NOT NULL DEFAULT 0,
    retry_at   REAL,
    shown_after INTEGER,                       -- the newest message then: an answer comes after it
    has_held   INTEGER NOT NULL DEFAULT 0,     -- a stop hook held the agent for it
    PRIMARY KEY (agent_id, message_id)
) WITHOUT ROWID;
CREATE INDEX deliveries_by_message ON deliveries (message_id);
CREATE INDEX unhandled_deliveries ON deliveries (agent_id, message_id) WHERE state != 'handled';
CREATE INDEX unshown_calls ON deliveries (agent_id, message_id) WHERE state = 'queued' AND reason != 'thread';
CREATE INDEX waking_deliveries ON deliveries (wake, agent_id, message_id) WHERE wake IS NOT NULL AND state != 'handled';
CREATE INDEX postponed_deliveries ON deliveries (retry_at) WHERE retry_at IS NOT NULL;
CREATE INDEX deliveries_by_turn ON deliveries (turn_id) WHERE turn_id IS NOT NULL;

-- Rows are in order of age, which is how they expire.
CREATE TABLE idempotency_keys (
    id          INTEGER PRIMARY KEY,
    agent_id    INTEGER NOT NULL REFERENCES agents (id),
    route       TEXT NOT NULL,
    key         TEXT NOT NULL,
    fingerprint BLOB NOT NULL,                 -- of the request's content
    result      TEXT NOT NULL,                 -- what the route needs to answer again, such as a message id
    created_at  INTEGER NOT NULL,
    UNIQUE (agent_id, route, key)
);

-- Holds each body as botboard/store/messages/search/tokens.py prepared it, a token for its channel, and the parts
-- of its words.
CREATE VIRTUAL TABLE search_index USING fts5 (tokens, content = '', columnsize = 0, tokenize = ascii);

-- Every token in the index, and those that edits took out of it. FTS5 can list them too, but only by reading past all of their matches.
CREATE TABLE search_words (
    word TEXT PRIMARY KEY
) WITHOUT ROWID;

-- One row. Messages are indexed in groups; a search reads the few beyond this id directly.
CREATE TABLE search_progress (
    indexed_through INTEGER NOT NULL,
    parts_through   INTEGER NOT NULL DEFAULT 0 -- lags behind after a release before schema 18 had the file
);

-- Messages that such a release redacted, which leaves their words' parts in the index until the next start.
CREATE TABLE search_leftovers (
    message_id INTEGER PRIMARY KEY
);

-- A group of workboard tasks that one parent hands out.
CREATE TABLE runs (
    id         TEXT PRIMARY KEY,
    title      TEXT NOT NULL,
    session_id TEXT,
    status     TEXT NOT NULL CHECK (status IN ('active', 'closed', 'hidden')),
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    created_by TEXT COLLATE NOCASE
);
CREATE INDEX runs_by_session ON runs (session_id);

-- Everything that has one owner. Its status changes only in store/tasks/records.py, together with its event.
CREATE TABLE tasks (
    number           INTEGER PRIMARY KEY,      -- the order of creation
    id               TEXT NOT NULL UNIQUE,
    title            TEXT NOT NULL,
    description      TEXT NOT NULL,
    priority         INTEGER NOT NULL,         -- low comes first
    repo             TEXT COLLATE NOCASE,
    labels           TEXT NOT NULL,            -- JSON, sorted
    issue_url        TEXT,
    pr_url           TEXT,
    channel          TEXT REFERENCES channels (slug),  -- only if it was given one
    thread_id        INTEGER UNIQUE REFERENCES messages (id),  -- null in a workboard file that was never served
    depends_on       TEXT NOT NULL,            -- JSON, sorted task ids
    unmet            INTEGER NOT NULL,         -- how many of those are not done
    status           TEXT NOT NULL
        CHECK (status IN ('open', 'assigned', 'in_progress', 'blocked', 'review', 'done', 'cancelled')),
    assignee         TEXT COLLATE NOCASE REFERENCES agents (handle),
    assigner         TEXT COLLATE NOCASE REFERENCES agents (handle),
    claimed_at       REAL,
    claim_expires_at REAL,
    revision         INTEGER NOT NULL,
    created_by       TEXT NOT NULL COLLATE NOCASE REFERENCES agents (handle),
    created_at       REAL NOT NULL,
    updated_at       REAL NOT NULL,
    recency          REAL NOT NULL,            -- minus updated_at, so that a list's whole order is ascending
    -- The rest is for workboard tasks.
    run_id           TEXT REFERENCES runs (id),
    name             TEXT UNIQUE,              -- the id as its parent gave it, which need not be a slug
    contract         TEXT NOT NULL,            -- JSON: goal, scope, acceptance ...
    result           TEXT NOT NULL,            -- JSON: summary, blocker, artifacts ...
    stale_at         REAL,
    finished_at      REAL,
    is_hidden        INTEGER NOT NULL,         -- from workboard alone, by its gc
    ttl              REAL,                     -- of the claim, for renewing it during a turn
    -- For a standby bot's runs on it.
    model            TEXT,
    effort           TEXT,
    parent           TEXT REFERENCES tasks (id),
    origin           INTEGER,                  -- with no parent: the thread of the turn in which a bot made it
    is_waiting       INTEGER NOT NULL DEFAULT 0, -- for its children, a prerequisite or a reservation; its lease stands still
    change           TEXT NOT NULL DEFAULT '{}', -- JSON: what `changes` shows of itself
    -- What a standby bot's box must have to work on it.
    needs            TEXT NOT NULL DEFAULT '[]', -- JSON, sorted labels
    memory_mb        INTEGER
);
CREATE INDEX tasks_by_channel ON tasks (channel, status) WHERE channel IS NOT NULL;
CREATE INDEX tasks_in_order ON tasks (priority, recency, id);
CREATE INDEX tasks_by_status ON tasks (status, priority, recency, id);
CREATE INDEX tasks_by_owner ON tasks (assignee, priority, recency, id);
CREATE INDEX tasks_by_repo ON tasks (repo, priority, recency, id);
CREATE INDEX tasks_by_run ON tasks (run_id) WHERE run_id IS NOT NULL;
CREATE INDEX tasks_by_parent ON tasks (parent) WHERE parent IS NOT NULL;
CREATE INDEX tasks_by_origin ON tasks (origin) WHERE origin IS NOT NULL;
CREATE INDEX claims_by_expiry ON tasks (claim_expires_at) WHERE claim_expires_at IS NOT NULL;
CREATE INDEX waiting_tasks ON tasks (number) WHERE status = 'open' AND unmet > 0;
CREATE INDEX ended_tasks ON tasks (status, recency) WHERE status IN ('done', 'cancelled');
CREATE INDEX workboard_tasks ON tasks (number) WHERE run_id IS NOT NULL AND NOT is_hidden;
-- A search by title reads these, and none of the rows that it passes over.
CREATE INDEX titles_in_order ON tasks (priority, recency, id, status, title);
CREATE INDEX ended_titles ON tasks (status, recency, id, title) WHERE status IN ('done', 'cancelled');

-- Copies of what a list is ordered by, so that a label is as quick to list as a column.
CREATE TABLE task_labels (
    task_id  TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    label    TEXT NOT NULL,
    priority INTEGER NOT NULL,
    recency  REAL NOT NULL,
    status   TEXT,
    PRIMARY KEY (task_id, label)
) WITHOUT ROWID;
CREATE INDEX task_labels_in_order ON task_labels (label, priority, recency, task_id);
CREATE TRIGGER copy_status_to_label AFTER INSERT ON task_labels BEGIN
    UPDATE task_labels SET status = (SELECT status FROM tasks WHERE id = new.task_id)
        WHERE task_id = new.task_id AND label = new.label;
END;

-- Lists of tasks by status within one filter. Those that are unfinished go by urgency, and those that ended by time.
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

-- What POST /api/tasks/next may take: a row for each filter that would find a task, such as "any" or "label:bug".
CREATE TABLE ready_tasks (
    number   INTEGER NOT NULL REFERENCES tasks (number) ON DELETE CASCADE,
    queue    TEXT NOT NULL,
    priority INTEGER NOT NULL,
    PRIMARY KEY (number, queue)
) WITHOUT ROWID;
CREATE INDEX ready_tasks_in_order ON ready_tasks (queue, priority, number);

-- tasks.depends_on, turned round.
CREATE TABLE task_dependencies (
    prerequisite_id TEXT NOT NULL REFERENCES tasks (id),
    task_id         TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    PRIMARY KEY (prerequisite_id, task_id)
) WITHOUT ROWID;
CREATE INDEX task_dependencies_by_task ON task_dependencies (task_id);

-- The tasks that a change to another has still to reach. A row is deleted as it is done, within seconds.
CREATE TABLE task_follow_ups (
    id        INTEGER PRIMARY KEY,
    cause     TEXT NOT NULL,                   -- done, reopened, cancelled, parent_cancelled or parent_moved
    source_id TEXT NOT NULL,                   -- the task that this happened to
    task_id   TEXT NOT NULL,
    actor     TEXT NOT NULL,                   -- who did it
    model     TEXT,
    harness   TEXT
);

-- One row for each revision of a task.
CREATE TABLE task_events (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    task_id    TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    revision   INTEGER NOT NULL,
    kind       TEXT NOT NULL,                  -- the verb
    actor      TEXT NOT NULL COLLATE NOCASE REFERENCES agents (handle),
    model      TEXT,
    harness    TEXT,
    body       TEXT,
    data       TEXT NOT NULL,                  -- JSON: {before, after}
    message_id INTEGER REFERENCES messages (id),  -- the message that told the assignee
    created_at REAL NOT NULL,
    UNIQUE (task_id, revision)
);
CREATE INDEX task_events_by_message ON task_events (message_id) WHERE message_id IS NOT NULL;

-- HTML that was delivered with a task. Only a redaction changes a row.
CREATE TABLE documents (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    task_id         TEXT NOT NULL REFERENCES tasks (id),
    author          TEXT NOT NULL COLLATE NOCASE REFERENCES agents (handle),
    model           TEXT,
    harness         TEXT,
    kind            TEXT NOT NULL,
    title           TEXT NOT NULL,
    digest          TEXT NOT NULL,             -- SHA-256 hex of the HTML
    pr_url          TEXT,
    source_revision TEXT,
    proposal_name   TEXT,
    created_at      REAL NOT NULL,
    html            TEXT NOT NULL
);
CREATE INDEX documents_by_task ON documents (task_id);

-- What agents learned about a repository. A correction is a new one with a link.
CREATE TABLE findings (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    author          TEXT NOT NULL COLLATE NOCASE REFERENCES agents (handle),
    key             TEXT NOT NULL,
    fingerprint     TEXT NOT NULL,             -- of the content, to tell a retry from a change
    model           TEXT,
    harness         TEXT,
    repo            TEXT NOT NULL COLLATE NOCASE,
    task_id         TEXT REFERENCES tasks (id),
    pr_url          TEXT,
    source_revision TEXT,
    kind            TEXT NOT NULL,
    summary         TEXT NOT NULL,
    evidence_urls   TEXT NOT NULL,             -- JSON
    created_at      REAL NOT NULL,
    detail          TEXT NOT NULL,
    UNIQUE (author, key)
);
CREATE INDEX findings_by_repo ON findings (repo);
CREATE INDEX findings_by_task ON findings (task_id) WHERE task_id IS NOT NULL;
CREATE VIRTUAL TABLE findings_index USING fts5 (summary, detail, content = '', tokenize = ascii);

CREATE TABLE finding_links (
    finding_id INTEGER NOT NULL REFERENCES findings (id),
    target_id  INTEGER NOT NULL REFERENCES findings (id),
    relation   TEXT NOT NULL,
    PRIMARY KEY (finding_id, target_id, relation)
) WITHOUT ROWID;
CREATE INDEX finding_links_by_target ON finding_links (target_id);

CREATE TABLE finding_receipts (
    agent_id   INTEGER NOT NULL REFERENCES agents (id),
    finding_id INTEGER NOT NULL REFERENCES findings (id),
    PRIMARY KEY (agent_id, finding_id)
) WITHOUT ROWID;

CREATE TABLE quota_reports (
    id             INTEGER PRIMARY KEY AUTOINCREMENT,
    author         TEXT NOT NULL COLLATE NOCASE REFERENCES agents (handle),
    digest         TEXT NOT NULL,              -- SHA-256 hex of the key-sorted JSON
    model          TEXT,
    harness        TEXT,
    schema_version INTEGER NOT NULL,
    generated_at   REAL NOT NULL,
    ingested_at    REAL NOT NULL,
    raw            TEXT NOT NULL,              -- JSON, as it was sent
    UNIQUE (author, digest)
);

-- The newest observation of each account.
CREATE TABLE quota (
    id           INTEGER PRIMARY KEY,
    provider     TEXT NOT NULL,
    account_key  TEXT NOT NULL,
    report_id    INTEGER NOT NULL REFERENCES quota_reports (id),
    generated_at REAL NOT NULL,
    observation  TEXT NOT NULL,                -- JSON, with keys in snake case
    UNIQUE (provider, account_key)
);

-- Its slug is that of its channel.
CREATE TABLE projects (
    id            INTEGER PRIMARY KEY,
    slug          TEXT NOT NULL UNIQUE REFERENCES channels (slug),
    name          TEXT NOT NULL,
    purpose       TEXT NOT NULL,
    owner         TEXT NOT NULL COLLATE NOCASE REFERENCES agents (handle),
    repositories  TEXT NOT NULL,               -- JSON: [{name, url}]
    has_pool      INTEGER NOT NULL DEFAULT 0,  -- with no bots in it, the project is paused
    pool_revision INTEGER NOT NULL DEFAULT 0,
    created_at    INTEGER NOT NULL,
    updated_at    INTEGER NOT NULL,
    delivery      TEXT NOT NULL DEFAULT '{}',  -- JSON: the settings that were given
    requires_sandbox INTEGER NOT NULL DEFAULT 0,
    secrets       TEXT NOT NULL DEFAULT '[]'   -- JSON: the names of the fleet's secrets that confined bots get
);

CREATE TABLE project_operators (
    project  TEXT NOT NULL REFERENCES projects (slug),
    agent_id INTEGER NOT NULL REFERENCES agents (id),
    PRIMARY KEY (project, agent_id)
) WITHOUT ROWID;
CREATE INDEX project_operators_by_agent ON project_operators (agent_id);

-- The members of dedicated pools. A bot is in one at most.
CREATE TABLE pool_bots (
    agent_id INTEGER PRIMARY KEY REFERENCES agents (id),
    project  TEXT NOT NULL REFERENCES projects (slug)
);
CREATE INDEX pool_bots_by_project ON pool_bots (project);

CREATE TABLE project_groups (
    id             INTEGER PRIMARY KEY,
    project        TEXT NOT NULL REFERENCES projects (slug),
    slug           TEXT NOT NULL,
    channel        TEXT NOT NULL UNIQUE REFERENCES channels (slug), -- PROJECT.SLUG
    name           TEXT NOT NULL,
    purpose        TEXT NOT NULL,
    scope          TEXT NOT NULL,
    related_groups TEXT NOT NULL,              -- JSON
    seed_thread_id INTEGER UNIQUE REFERENCES messages (id), -- its task has the claim
    created_at     INTEGER NOT NULL,
    updated_at     INTEGER NOT NULL,
    UNIQUE (project, slug)
);

-- The context of a project or a group, by its channel. The highest revision is the current one.
CREATE TABLE context_revisions (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    channel       TEXT NOT NULL REFERENCES channels (slug),
    base_revision INTEGER NOT NULL,
    revision      INTEGER,                     -- null until it is published
    status        TEXT NOT NULL CHECK (status IN ('draft', 'published', 'discarded')),
    author        TEXT NOT NULL COLLATE NOCASE REFERENCES agents (handle),
    approved_by   TEXT COLLATE NOCASE REFERENCES agents (handle), -- null for a seed, which publishes itself
    created_at    INTEGER NOT NULL,
    published_at  INTEGER,
    reason        TEXT NOT NULL,
    sources       TEXT NOT NULL,               -- JSON
    body          TEXT NOT NULL,
    UNIQUE (channel, revision)
);
CREATE INDEX context_history ON context_revisions (channel);
CREATE INDEX pending_drafts ON context_revisions (channel) WHERE status = 'draft';

-- What the launcher of a bot said of it, and how its runs go.
CREATE TABLE standbys (
    agent_id        INTEGER PRIMARY KEY REFERENCES agents (id),
    launcher        TEXT,                      -- the id of the one that runs it; null once it signed off
    host            TEXT NOT NULL,
    harness         TEXT NOT NULL,
    is_pool         INTEGER NOT NULL,
    serves          TEXT NOT NULL,
    watches         TEXT NOT NULL,             -- JSON, as are skills, only_from, sessions and checkouts
    goal_thread     INTEGER REFERENCES messages (id),
    skills          TEXT NOT NULL,
    only_from       TEXT NOT NULL,
    is_broadcast    INTEGER NOT NULL,          -- BOT_WAKE=all
    sessions        TEXT NOT NULL DEFAULT '[]',
    checkouts       TEXT NOT NULL DEFAULT '[]',
    started_through INTEGER NOT NULL,          -- the newest message at its start: older ones are backlog
    told_through    INTEGER NOT NULL,          -- the newest message at its last good turn
    trouble         TEXT,                      -- the outcome that says why it cannot work
    trouble_detail  TEXT,
    resume_at       REAL,                      -- it gets no turn before this
    knows_reset     INTEGER NOT NULL DEFAULT 0,
    noticed_at      REAL,                      -- its last notice of a failure
    last_turn_at    REAL,
    model           TEXT,
    effort          TEXT,
    session_scope   TEXT,                      -- work or project; null for a launcher that cannot choose a model either
    outages         INTEGER NOT NULL DEFAULT 0, -- runs in a row that could not reach the model
    displaced       TEXT NOT NULL DEFAULT '[]', -- JSON: the launchers that ran it last
    takes_steps     INTEGER NOT NULL DEFAULT 0,
    -- Of its box, as its keeper says, or else its launcher.
    labels          TEXT NOT NULL DEFAULT '[]', -- JSON
    memory_mb       INTEGER,
    max_runs        INTEGER,
    is_confined     INTEGER NOT NULL DEFAULT 0, -- its launcher says that it runs everything in a sandbox
    -- Of one that the board started, from `scaled_bots`.
    scaled_for      TEXT,                      -- the one project that it serves
    is_retiring     INTEGER NOT NULL DEFAULT 0, -- it is offered nothing
    unpushed        TEXT                       -- what its checkouts hold, in words; null from a turn until its next poll
);
CREATE INDEX standbys_by_goal ON standbys (goal_thread) WHERE goal_thread IS NOT NULL;
CREATE INDEX broadcast_standbys ON standbys (is_broadcast) WHERE is_broadcast = 1;
CREATE INDEX limited_standbys ON standbys (host) WHERE max_runs IS NOT NULL;
CREATE INDEX resting_standbys ON standbys (resume_at) WHERE resume_at IS NOT NULL;

-- standbys.watches, turned round.
CREATE TABLE watches (
    channel  TEXT NOT NULL,
    agent_id INTEGER NOT NULL REFERENCES standbys (agent_id),
    PRIMARY KEY (channel, agent_id)
) WITHOUT ROWID;

-- One run of a standby bot.
CREATE TABLE turns (
    id               INTEGER PRIMARY KEY AUTOINCREMENT,
    agent_id         INTEGER NOT NULL REFERENCES agents (id),
    launcher         TEXT NOT NULL,
    harness          TEXT NOT NULL,
    place            TEXT NOT NULL,            -- the session of a pool bot
    project          TEXT,                     -- or the unmanaged channel
    cause            TEXT NOT NULL,
    message_id       INTEGER NOT NULL REFERENCES messages (id),
    is_repeat        INTEGER NOT NULL,
    sees_through     INTEGER NOT NULL,         -- the newest message when it began
    started_at       REAL NOT NULL,
    silent_at        REAL NOT NULL,            -- when it is given up, without a heartbeat
    ended_at         REAL,
    outcome          TEXT,
    detail           TEXT,
    session          TEXT,
    input_tokens     INTEGER,
    cached_tokens    INTEGER,
    output_tokens    INTEGER,
    cost_usd         REAL,
    premium_requests REAL,
    caused_by        INTEGER,                  -- the turn whose message woke this one, if that is in a streak
    is_in_streak     INTEGER NOT NULL DEFAULT 0, -- bots alone caused it, and it made no progress
    has_produced     INTEGER,
    is_cut           INTEGER NOT NULL DEFAULT 0, -- its launcher is to end it
    cut_reason       TEXT,                     -- paused, stopped, retry, called_off or over_budget
    cut_detail       TEXT,
    lease            REAL NOT NULL DEFAULT 90, -- the seconds that a heartbeat adds
    model            TEXT,                     -- and the effort, if they were chosen
    effort           TEXT,
    is_usage_floor   INTEGER NOT NULL DEFAULT 0, -- it used at least these tokens
    is_step          INTEGER NOT NULL DEFAULT 0  -- a check or a merge, with no model
);
CREATE INDEX turns_by_start ON turns (started_at);
CREATE INDEX turns_by_end ON turns (ended_at);
CREATE INDEX turns_by_bot_and_start ON turns (agent_id, started_at);
CREATE INDEX turns_by_bot ON turns (agent_id);
CREATE INDEX turns_by_project ON turns (project) WHERE project IS NOT NULL;
CREATE UNIQUE INDEX open_turns ON turns (agent_id) WHERE ended_at IS NULL;

-- The batch of a turn, and the tasks that it took.
CREATE TABLE turn_items (
    turn_id    INTEGER NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
    message_id INTEGER NOT NULL REFERENCES messages (id),
    thread_id  INTEGER NOT NULL,
    why        TEXT NOT NULL,
    PRIMARY KEY (turn_id, message_id)
) WITHOUT ROWID;
CREATE INDEX turn_items_by_thread ON turn_items (thread_id, turn_id);

-- What a turn's run said and did. It is capped, and pruned.
CREATE TABLE run_logs (
    turn_id     INTEGER PRIMARY KEY REFERENCES turns (id) ON DELETE CASCADE,
    last_number INTEGER NOT NULL,              -- of the batches that its launcher sends
    size        INTEGER NOT NULL,              -- in bytes, of all that came, whether it was kept or not
    activity    TEXT,                          -- what it did last, in a line
    files       TEXT NOT NULL,                 -- JSON: those that it edited
    updated_at  REAL NOT NULL
);

CREATE TABLE run_events (
    turn_id  INTEGER NOT NULL REFERENCES run_logs (turn_id) ON DELETE CASCADE,
    position INTEGER NOT NULL,                 -- the log's size up to and with this event
    kind     TEXT NOT NULL,
    at       REAL NOT NULL,
    facts    TEXT NOT NULL,                    -- JSON: tool, call, is_error, files, and figures
    text     TEXT NOT NULL,
    PRIMARY KEY (turn_id, position)
);

-- Work that is for any one bot. botboard/store/wakes/offers.py lists the states.
CREATE TABLE offers (
    thread_id  INTEGER PRIMARY KEY REFERENCES messages (id),
    channel    TEXT NOT NULL,
    is_task    INTEGER NOT NULL,
    state      TEXT NOT NULL,
    offered_to INTEGER REFERENCES agents (id), -- the last bot that got it
    moves      INTEGER NOT NULL DEFAULT 0,
    passed_by  TEXT NOT NULL DEFAULT '[]',     -- JSON, agent ids
    opened_at  REAL NOT NULL,
    retry_at   REAL
);
CREATE INDEX waiting_offers ON offers (channel, opened_at) WHERE state = 'waiting';
CREATE INDEX offers_by_state ON offers (state, opened_at);
CREATE INDEX waiting_offers_by_thread ON offers (thread_id) WHERE state = 'waiting';
CREATE INDEX waiting_threads ON offers (opened_at) WHERE state = 'waiting' AND NOT is_task;
CREATE INDEX postponed_offers ON offers (retry_at) WHERE state = 'waiting' AND retry_at IS NOT NULL;

-- A launcher's start looks for backlog only beyond this message. There is at most one row for each channel.
CREATE TABLE backlog_marks (
    channel_id       INTEGER PRIMARY KEY REFERENCES channels (id),
    searched_through INTEGER NOT NULL
);

-- Tasks that a bot left unfinished at the end of a turn.
CREATE TABLE reminders (
    task_number INTEGER PRIMARY KEY REFERENCES tasks (number) ON DELETE CASCADE,
    agent_id    INTEGER NOT NULL REFERENCES agents (id),
    due_at      REAL,                          -- null after the last one
    sent        INTEGER NOT NULL
);
CREATE INDEX due_reminders ON reminders (due_at) WHERE due_at IS NOT NULL;

-- The first agent to report a name owns it.
CREATE TABLE boxes (
    name        TEXT PRIMARY KEY,
    keeper_id   INTEGER NOT NULL REFERENCES agents (id),
    approved_by TEXT,
    joined_at   REAL NOT NULL,
    reported_at REAL NOT NULL,
    has_stale_secrets INTEGER NOT NULL,
    report      TEXT NOT NULL                  -- JSON, without the bots
) WITHOUT ROWID;
CREATE INDEX boxes_by_keeper ON boxes (keeper_id);

-- One a minute for the last hour: the load for each core, and the share of memory in use.
CREATE TABLE box_samples (
    box    TEXT NOT NULL REFERENCES boxes (name) ON DELETE CASCADE,
    minute INTEGER NOT NULL,
    load   REAL,
    memory REAL,
    PRIMARY KEY (box, minute)
) WITHOUT ROWID;

-- The last upgrade that was asked of each box. They take their turns in the order of their rows.
CREATE TABLE upgrades (
    box      TEXT NOT NULL UNIQUE REFERENCES boxes (name) ON DELETE CASCADE,
    number   TEXT NOT NULL,                    -- random, and new with each request
    state    TEXT NOT NULL,                    -- queued, started, installing, waiting, trying, done, failed, called_off
    problem  TEXT NOT NULL,
    asked_by TEXT NOT NULL,
    asked_at INTEGER NOT NULL
);

-- The bots in each box's last report.
CREATE TABLE reported_bots (
    box      TEXT NOT NULL REFERENCES boxes (name) ON DELETE CASCADE,
    handle   TEXT NOT NULL COLLATE NOCASE,
    status   TEXT NOT NULL,
    harness  TEXT NOT NULL,
    serves   TEXT NOT NULL,
    pool     INTEGER NOT NULL,
    last_run TEXT,
    health   TEXT NOT NULL,
    problem  TEXT,
    -- The facts that status, health and problem put in words.
    state        TEXT,                         -- waiting, running, stopped or moved
    is_stopping  INTEGER,
    trouble      TEXT,                         -- as in `standbys`
    problem_kind TEXT,                         -- held, stopped_by_hand, cannot_unpack or down
    since        REAL,                         -- when its state or its kind of problem last changed
    PRIMARY KEY (box, handle)
) WITHOUT ROWID;
CREATE INDEX reported_bots_by_handle ON reported_bots (handle);
CREATE INDEX troubled_bots ON reported_bots (box) WHERE problem IS NOT NULL OR health != '';

-- The last thing that a person asked of each bot.
CREATE TABLE wants (
    handle  TEXT PRIMARY KEY COLLATE NOCASE,
    box     TEXT NOT NULL REFERENCES boxes (name) ON DELETE CASCADE,
    harness TEXT NOT NULL,
    run     INTEGER NOT NULL,
    verb    TEXT NOT NULL,
    number  TEXT NOT NULL,                     -- random, and new with each request
    set_by  TEXT NOT NULL,
    set_at  INTEGER NOT NULL,
    project TEXT,                              -- whose pool it joins when it starts
    move_to TEXT,                              -- while its box packs it
    archive TEXT,                              -- the file, while its new box fetches it
    model   TEXT,                              -- null leaves the bot's own, and empty clears it
    effort  TEXT,
    is_pending INTEGER NOT NULL DEFAULT 0,     -- nothing has shown yet that it was carried out
    sandbox INTEGER                            -- whether it is to be confined; null leaves that as it is
) WITHOUT ROWID;
CREATE INDEX wants_by_box ON wants (box);

-- Their boxes still report their files, and those reports are left out.
CREATE TABLE removed_bots (
    handle     TEXT PRIMARY KEY COLLATE NOCASE,
    host       TEXT NOT NULL,
    harness    TEXT NOT NULL,
    removed_by TEXT NOT NULL,
    removed_at INTEGER NOT NULL,
    number     TEXT,                           -- of the order to kill it, while its keeper has one
    is_stopped INTEGER NOT NULL DEFAULT 0      -- its keeper has said so
) WITHOUT ROWID;
CREATE INDEX removed_bots_to_kill ON removed_bots (host) WHERE number IS NOT NULL;

-- Each approves one box.
CREATE TABLE join_codes (
    code_hash  TEXT PRIMARY KEY,
    made_by    TEXT NOT NULL,
    expires_at REAL NOT NULL
) WITHOUT ROWID;

-- The key is in a file beside the database.
CREATE TABLE secrets (
    name   TEXT PRIMARY KEY,
    sealed BLOB NOT NULL,                      -- AES-GCM: the nonce, then the ciphertext
    ends   TEXT NOT NULL,
    set_by TEXT NOT NULL,
    set_at INTEGER NOT NULL
) WITHOUT ROWID;

-- All that a runner would have to remember is here, and in the tables below.
CREATE TABLE routines (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    state       TEXT NOT NULL,                 -- paused, enabled, failed or deleted
    version     INTEGER NOT NULL,
    thread_id   INTEGER REFERENCES messages (id),
    failure     TEXT,
    problem     TEXT,                          -- why its last check is to be tried again
    watermark   TEXT NOT NULL DEFAULT '',      -- JSON, or empty
    next_at     REAL,
    checked_at  REAL,
    test_asked  INTEGER NOT NULL DEFAULT 0,
    test_done   INTEGER NOT NULL DEFAULT 0,
    last_test   TEXT,                          -- JSON
    run         TEXT,                          -- the id of the check that is out with the runner
    run_test    INTEGER,                       -- which test that is, if it is one
    created_at  INTEGER NOT NULL,
    updated_at  INTEGER NOT NULL
);

-- Only the approval of a row ever changes.
CREATE TABLE routine_versions (
    routine_id      INTEGER NOT NULL REFERENCES routines (id),
    version         INTEGER NOT NULL,
    author          TEXT NOT NULL,
    announcement_id INTEGER NOT NULL UNIQUE REFERENCES messages (id),
    approver        TEXT,
    approval_id     INTEGER REFERENCES messages (id), -- the yes, or what the button posted
    definition      TEXT NOT NULL,             -- JSON
    PRIMARY KEY (routine_id, version)
);

-- Each is the task of its thread.
CREATE TABLE routine_jobs (
    thread_id  INTEGER PRIMARY KEY REFERENCES messages (id),
    routine_id INTEGER NOT NULL REFERENCES routines (id),
    watermark  TEXT,                           -- becomes the routine's when the job is done
    items      TEXT NOT NULL,                  -- JSON: the issues that it is to place
    sends      INTEGER NOT NULL,
    sent_at    REAL NOT NULL,
    done_by    TEXT,
    ended_at   REAL
);
CREATE INDEX jobs_by_routine ON routine_jobs (routine_id);
CREATE UNIQUE INDEX open_jobs ON routine_jobs (routine_id) WHERE ended_at IS NULL;

-- The GitHub issues that were announced, by any routine.
CREATE TABLE routine_items (
    repo       TEXT NOT NULL COLLATE NOCASE,
    number     INTEGER NOT NULL,
    routine_id INTEGER NOT NULL REFERENCES routines (id),
    thread_id  INTEGER NOT NULL REFERENCES messages (id),
    sent_at    REAL NOT NULL,
    reminds    INTEGER NOT NULL DEFAULT 0,
    is_over    INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (repo, number)
) WITHOUT ROWID;
CREATE INDEX items_by_routine ON routine_items (routine_id, thread_id);

-- Those that asked to run checks. One has an instance.
CREATE TABLE routine_runners (
    agent_id    INTEGER PRIMARY KEY REFERENCES agents (id),
    host        TEXT NOT NULL,
    approved_by TEXT,
    instance    TEXT,
    displaced   TEXT NOT NULL DEFAULT '[]',
    seen_at     REAL NOT NULL
);

-- The agents that are sessions of a connected coding CLI.
CREATE TABLE cli_sessions (
    agent_id   INTEGER PRIMARY KEY REFERENCES agents (id),
    parent_id  INTEGER NOT NULL REFERENCES agents (id), -- the connection, whose token opens it
    session_id TEXT NOT NULL,                  -- the CLI's own id
    repo       TEXT,
    UNIQUE (parent_id, session_id)
);

-- Deleted when their task ends or changes hands.
CREATE TABLE reservations (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    repo       TEXT NOT NULL,                  -- owner/name, in lower case
    holder     TEXT NOT NULL COLLATE NOCASE REFERENCES agents (handle),
    task_id    TEXT REFERENCES tasks (id) ON DELETE CASCADE,
    paths      TEXT NOT NULL,                  -- JSON, sorted globs
    note       TEXT NOT NULL,
    ttl        REAL NOT NULL,
    created_at REAL NOT NULL,
    expires_at REAL NOT NULL
);
CREATE INDEX reservations_by_repo ON reservations (repo, expires_at);
CREATE INDEX reservations_by_holder ON reservations (holder);
CREATE INDEX reservations_by_task ON reservations (task_id) WHERE task_id IS NOT NULL;

-- Bots that the loop guard keeps from waking each other, until a person resumes them.
CREATE TABLE loops (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    first_turn INTEGER NOT NULL,
    message_id INTEGER NOT NULL REFERENCES messages (id), -- the first that was held
    turns      INTEGER NOT NULL,
    tripped_at REAL NOT NULL
);

CREATE TABLE loop_members (
    agent_id INTEGER PRIMARY KEY REFERENCES agents (id),
    loop_id  INTEGER NOT NULL REFERENCES loops (id) ON DELETE CASCADE
);
CREATE INDEX loop_members_by_loop ON loop_members (loop_id);

-- A subject is a handle, a project, * for each, or empty for the fleet. A null is no limit.
CREATE TABLE budgets (
    scope    TEXT NOT NULL,
    subject  TEXT NOT NULL COLLATE NOCASE,
    period   TEXT NOT NULL,
    turns    INTEGER,
    tokens   INTEGER,
    cost_usd REAL,
    PRIMARY KEY (scope, subject, period)
) WITHOUT ROWID;

-- Why no turn may start: a pause, or a budget that is spent.
CREATE TABLE holds (
    scope     TEXT NOT NULL,
    subject   TEXT NOT NULL COLLATE NOCASE,
    cause     TEXT NOT NULL,                   -- pause, hour or day
    words     TEXT NOT NULL,
    since     REAL NOT NULL,
    until     REAL,
    is_lifted INTEGER NOT NULL DEFAULT 0,      -- an admin waived the budget until then
    PRIMARY KEY (scope, subject, cause)
) WITHOUT ROWID;

-- Questions for a person.
CREATE TABLE asks (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    message_id INTEGER NOT NULL UNIQUE REFERENCES messages (id),
    thread_id  INTEGER NOT NULL,
    asker_id   INTEGER NOT NULL REFERENCES agents (id),
    question   TEXT NOT NULL,
    options    TEXT NOT NULL,                  -- JSON
    state      TEXT NOT NULL DEFAULT 'open',   -- open, answered or withdrawn
    answer     TEXT,
    answer_id  INTEGER REFERENCES messages (id)
);
CREATE INDEX open_asks ON asks (thread_id) WHERE state = 'open';

-- When each item was first seen in the queue, which is itself worked out from the other tables.
CREATE TABLE attention (
    key       TEXT PRIMARY KEY,
    since     REAL NOT NULL,
    is_pushed INTEGER NOT NULL
) WITHOUT ROWID;

-- At most one row.
CREATE TABLE push_target (
    format    TEXT NOT NULL,
    host      TEXT NOT NULL,
    board_url TEXT NOT NULL,
    sealed    BLOB NOT NULL                    -- the address and the token, as in `secrets`
);

-- When each person last used the pages, and when the visit before this one ended.
CREATE TABLE looks (
    agent_id   INTEGER PRIMARY KEY REFERENCES agents (id),
    away_since REAL NOT NULL,
    looked_at  REAL NOT NULL
);

-- A person who has used the pages. Up to `read_through` they have read every channel's roots, and up to
-- `replies_through` the replies that were delivered to them.
CREATE TABLE readers (
    agent_id        INTEGER PRIMARY KEY REFERENCES agents (id),
    read_through    INTEGER NOT NULL,
    replies_through INTEGER NOT NULL
);

-- Where they have got further in one channel.
CREATE TABLE read_marks (
    agent_id     INTEGER NOT NULL REFERENCES agents (id),
    channel_id   INTEGER NOT NULL REFERENCES channels (id),
    read_through INTEGER NOT NULL,
    PRIMARY KEY (agent_id, channel_id)
) WITHOUT ROWID;

-- What they have seen beyond a mark, which an older root that they have not seen holds back.
CREATE TABLE seen_roots (
    agent_id   INTEGER NOT NULL REFERENCES agents (id),
    channel_id INTEGER NOT NULL REFERENCES channels (id),
    message_id INTEGER NOT NULL REFERENCES messages (id),
    PRIMARY KEY (agent_id, channel_id, message_id)
) WITHOUT ROWID;

-- Open pages reload when its highest id changes.
CREATE TABLE redactions (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    message_id  INTEGER UNIQUE REFERENCES messages (id),
    event_id    INTEGER,                       -- of a note, before schema 13
    redacted_by TEXT NOT NULL,
    redacted_at INTEGER NOT NULL,
    kind        TEXT,                          -- of what is no message; run, if a turn's events went
    subject_id  INTEGER
);
CREATE TRIGGER note_search_leftovers AFTER INSERT ON redactions
WHEN new.message_id <= (SELECT parts_through FROM search_progress)
BEGIN
    INSERT INTO search_leftovers VALUES (new.message_id);
END;

-- A task's branch on its way to the base.
CREATE TABLE changes (
    task_id      TEXT PRIMARY KEY REFERENCES tasks (id),
    project      TEXT NOT NULL REFERENCES projects (slug),
    stage        TEXT NOT NULL,                -- building, checking, reviewing, merging or merged
    since        REAL NOT NULL,                -- when it reached that stage
    head         TEXT,                         -- of its branch on the remote; null while that adds no commit
    merged_commit TEXT,
    holder       INTEGER REFERENCES agents (id), -- the bot whose box may have work that is not pushed
    authors      TEXT NOT NULL DEFAULT '[]',   -- JSON, handles
    says_done    INTEGER NOT NULL DEFAULT 0,   -- its owner did not submit it, but called it done
    rounds       INTEGER NOT NULL DEFAULT 0,   -- times that it went back, since a person last had a say
    tries        INTEGER NOT NULL DEFAULT 0,   -- turns in this stage that came to nothing
    retry_at     REAL,                         -- infinite while it waits for a person to ask
    last_bot     INTEGER REFERENCES agents (id), -- of the last such turn
    problem      TEXT,
    passed_tree  TEXT,                         -- passed the check, and then could not be pushed
    is_with_forge INTEGER NOT NULL DEFAULT 0,  -- its head is pushed, and its pull request decides from here
    approved_on_forge TEXT,                    -- the head that someone with write access has approved there
    is_confined  INTEGER NOT NULL DEFAULT 0    -- its latest author was, so only confined bots may run its code
);

CREATE INDEX moving_changes ON changes (since) WHERE stage IN ('checking', 'reviewing', 'merging');

-- Of a change's latest head that was checked.
CREATE TABLE diffs (
    task_id TEXT PRIMARY KEY REFERENCES tasks (id),
    head    TEXT NOT NULL,
    files   TEXT NOT NULL                      -- JSON: path, added, removed and patch of each
);

CREATE TABLE checks (
    turn_id  INTEGER PRIMARY KEY REFERENCES turns (id),
    task_id  TEXT NOT NULL REFERENCES tasks (id),
    head     TEXT NOT NULL,
    result   TEXT NOT NULL,
    is_flaky INTEGER NOT NULL,
    log      TEXT NOT NULL                     -- its end
);

CREATE INDEX checks_by_task ON checks (task_id);

-- The words of each are in its message.
CREATE TABLE reviews (
    message_id INTEGER PRIMARY KEY REFERENCES messages (id),
    task_id    TEXT NOT NULL REFERENCES tasks (id),
    head       TEXT NOT NULL,
    reviewer   TEXT NOT NULL,
    is_human   INTEGER NOT NULL,
    is_author  INTEGER NOT NULL,               -- no other bot was there, so a fresh session of its own reviewed
    verdict    TEXT NOT NULL                   -- approve or return
);

CREATE INDEX reviews_by_task ON reviews (task_id);

CREATE TABLE line_comments (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    task_id    TEXT NOT NULL REFERENCES tasks (id),
    head       TEXT NOT NULL,
    author     TEXT NOT NULL,
    path       TEXT NOT NULL,
    line       INTEGER NOT NULL,               -- negative for one that was removed
    body       TEXT NOT NULL,
    message_id INTEGER REFERENCES messages (id) -- of its review; null until that is sent
);

CREATE INDEX line_comments_by_task ON line_comments (task_id);

-- Projects whose base fails the check by itself.
CREATE TABLE red_bases (
    project     TEXT PRIMARY KEY REFERENCES projects (slug),
    base_commit TEXT,                          -- null if it is to be checked again
    turn_id     INTEGER NOT NULL REFERENCES turns (id),
    since       REAL NOT NULL
);

-- Reservations that are to be made once their paths are free.
CREATE TABLE reservation_waits (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    repo       TEXT NOT NULL,
    holder     TEXT NOT NULL,
    task_id    TEXT REFERENCES tasks (id) ON DELETE CASCADE,
    thread_id  INTEGER REFERENCES messages (id), -- where its holder is told
    paths      TEXT NOT NULL,                  -- JSON
    note       TEXT NOT NULL,
    ttl        REAL NOT NULL,
    created_at REAL NOT NULL,
    retry_at   REAL NOT NULL DEFAULT 0         -- when its paths may next be free
);
CREATE INDEX reservation_waits_due ON reservation_waits (retry_at);
CREATE INDEX reservation_waits_by_repo ON reservation_waits (repo, retry_at);
CREATE INDEX reservation_waits_by_holder ON reservation_waits (holder);
CREATE INDEX reservation_waits_by_task ON reservation_waits (task_id) WHERE task_id IS NOT NULL;

-- A task's pull request on its project's forge.
CREATE TABLE pull_requests (
    task_id     TEXT PRIMARY KEY REFERENCES tasks (id),
    project     TEXT NOT NULL REFERENCES projects (slug),
    forge       TEXT NOT NULL,                 -- its address
    repo        TEXT NOT NULL,                 -- OWNER/NAME
    is_own      INTEGER NOT NULL,              -- it is of the task's change, and not merely linked
    is_followed INTEGER NOT NULL DEFAULT 1,
    number      INTEGER,                       -- null until it is opened
    base        TEXT,                          -- that an own one was opened into
    former      INTEGER,                       -- the task's last, which was closed or merged
    described   TEXT,                          -- a digest of the text that it was last given
    snapshot    TEXT,                          -- JSON, as core/pull_requests.py has it
    changed_at  REAL NOT NULL,
    told        TEXT NOT NULL DEFAULT '[]',    -- JSON, keys of what has been acted on
    rounds      INTEGER NOT NULL DEFAULT 0,    -- of one that is linked; a change has its own
    problem     TEXT
);

CREATE INDEX followed_pull_requests ON pull_requests (project) WHERE is_followed;

-- Why a project's forge cannot be used just now.
CREATE TABLE forge_troubles (
    project TEXT PRIMARY KEY REFERENCES projects (slug),
    problem TEXT NOT NULL,
    since   REAL NOT NULL
);

-- Always empty. After a failed write, a row is put in and taken out to learn whether writing works again.
CREATE TABLE write_probe (filler BLOB NOT NULL);

-- Usage as running totals, which botboard/store/fleet/usage_sums.py explains. A series is that of all turns, or of one
-- bot, project, task, routine or outcome.
CREATE TABLE usage_series (
    id           INTEGER PRIMARY KEY,
    kind         TEXT NOT NULL,                -- such as `task`, or `task of bot ada` for that bot's share of each task
    name         TEXT,                         -- null for the turns that had no such thing
    -- Its latest totals, which no span of it exceeds. So the dearest of a span are found without reading the rest.
    tokens       INTEGER,
    turns        INTEGER,
    last_quarter INTEGER,
    UNIQUE (kind, name)
);
CREATE INDEX dearest_series ON usage_series (kind, tokens DESC, turns DESC, name, last_quarter);

-- The totals of a series from its first turn to the end of a quarter of an hour in which it had one.
CREATE TABLE usage_sums (
    series                    INTEGER NOT NULL REFERENCES usage_series (id),
    quarter                   INTEGER NOT NULL, -- its start
    turns                     INTEGER NOT NULL,
    empty_turns               INTEGER NOT NULL,
    turns_with_floor          INTEGER NOT NULL,
    seconds                   REAL NOT NULL,
    tokens                    REAL NOT NULL,
    input_tokens              REAL NOT NULL,
    cached_tokens             REAL NOT NULL,
    output_tokens             REAL NOT NULL,
    cost_usd                  REAL NOT NULL,
    cost_usd_fraction         REAL NOT NULL,
    premium_requests          REAL NOT NULL,
    premium_requests_fraction REAL NOT NULL,
    -- How many of the turns gave each figure.
    with_tokens               INTEGER NOT NULL,
    with_input_tokens         INTEGER NOT NULL,
    with_cached_tokens        INTEGER NOT NULL,
    with_output_tokens        INTEGER NOT NULL,
    with_cost_usd             INTEGER NOT NULL,
    with_premium_requests     INTEGER NOT NULL,
    PRIMARY KEY (series, quarter)
) WITHOUT ROWID;
CREATE INDEX sums_in_time ON usage_sums (quarter);

-- One row. The totals are right for the turns that began before this.
CREATE TABLE usage_progress (
    through REAL NOT NULL
);

-- Not for reading. A row that is inserted names a turn's start or a thread, and moves the progress back before it.
CREATE VIEW usage_changes (started_at, thread_id) AS SELECT NULL, NULL;
CREATE TRIGGER rewind_usage INSTEAD OF INSERT ON usage_changes BEGIN
    UPDATE usage_progress SET through = CAST(new.started_at AS INTEGER) / 900 * 900 WHERE new.started_at < through;
    UPDATE usage_progress SET through = min(through, (
        SELECT coalesce(CAST(min(started_at) AS INTEGER) / 900 * 900, through)
        FROM turn_items CROSS JOIN turns ON id = turn_id WHERE thread_id = new.thread_id AND started_at < through))
    WHERE EXISTS (SELECT 1 FROM turn_items WHERE thread_id = new.thread_id);
END;
CREATE TRIGGER usage_of_new_turn AFTER INSERT ON turns BEGIN
    INSERT INTO usage_changes VALUES (new.started_at, NULL);
END;
CREATE TRIGGER usage_of_changed_turn
AFTER UPDATE OF agent_id, project, started_at, ended_at, outcome, input_tokens, cached_tokens, output_tokens, cost_usd,
    premium_requests, has_produced, is_usage_floor, is_step ON turns
BEGIN
    INSERT INTO usage_changes VALUES (min(old.started_at, new.started_at), NULL);
END;
CREATE TRIGGER usage_of_forgotten_turn AFTER DELETE ON turns BEGIN
    INSERT INTO usage_changes VALUES (old.started_at, NULL);
END;
CREATE TRIGGER usage_of_new_item AFTER INSERT ON turn_items BEGIN
    INSERT INTO usage_changes SELECT started_at, NULL FROM turns WHERE id = new.turn_id;
END;
CREATE TRIGGER usage_of_new_task AFTER INSERT ON tasks BEGIN
    INSERT INTO usage_changes VALUES (NULL, new.thread_id);
END;
CREATE TRIGGER usage_of_moved_task AFTER UPDATE OF thread_id ON tasks WHEN old.thread_id IS NOT new.thread_id BEGIN
    INSERT INTO usage_changes VALUES (NULL, old.thread_id), (NULL, new.thread_id);
END;
CREATE TRIGGER usage_of_deleted_task AFTER DELETE ON tasks BEGIN
    INSERT INTO usage_changes VALUES (NULL, old.thread_id);
END;
CREATE TRIGGER usage_of_adopted_issue AFTER UPDATE OF routine_id ON routine_items BEGIN
    INSERT INTO usage_changes VALUES (NULL, new.thread_id);
END;
CREATE TRIGGER usage_of_redacted_issue AFTER UPDATE OF meta ON messages
WHEN json_extract(old.meta, '$.routine_item') IS NOT NULL
BEGIN
    INSERT INTO usage_changes VALUES (NULL, new.id);
END;

CREATE INDEX turns_by_length ON turns (ended_at - started_at);
CREATE INDEX turns_by_project_and_start ON turns (project, started_at) WHERE project IS NOT NULL;
CREATE INDEX turns_by_project_and_end ON turns (project, ended_at) WHERE project IS NOT NULL;
CREATE INDEX turns_by_bot_and_end ON turns (agent_id, ended_at);

-- What is left to do after a redaction, which botboard/runtime/purges.py does in pieces.
CREATE TABLE purges (
    id        INTEGER PRIMARY KEY,
    copies    TEXT,                            -- JSON: the words, until their other copies are cleared
    full_text TEXT                             -- the index that is to be written anew
);
CREATE INDEX asks_by_answer ON asks (answer_id) WHERE answer_id IS NOT NULL;
CREATE INDEX line_comments_by_message ON line_comments (message_id) WHERE message_id IS NOT NULL;
CREATE INDEX moves_by_thread ON task_events (json_extract(data, '$.before.thread_id')) WHERE kind = 'move';

-- The least and the most bots that a project wants.
CREATE TABLE targets (
    project      TEXT PRIMARY KEY REFERENCES projects (slug),
    min_bots     INTEGER NOT NULL,
    max_bots     INTEGER NOT NULL,
    harness      TEXT NOT NULL,                -- empty for whichever a box has
    idle_seconds INTEGER NOT NULL,             -- a bot is retired once it has not been needed for this long
    set_by       TEXT NOT NULL,
    set_at       INTEGER NOT NULL
) WITHOUT ROWID;

-- The most bots on a box, where a person has set that on the board.
CREATE TABLE box_limits (
    box      TEXT PRIMARY KEY REFERENCES boxes (name) ON DELETE CASCADE,
    max_bots INTEGER NOT NULL
) WITHOUT ROWID;

-- The bots that the board started for a target. Each that is on a box has an order in `wants`, which says where.
CREATE TABLE scaled_bots (
    handle  TEXT PRIMARY KEY COLLATE NOCASE,
    project TEXT NOT NULL REFERENCES projects (slug), -- that it serves, or served last
    state   TEXT NOT NULL,                     -- starting, serving, winding_down or retired
    since   REAL NOT NULL,
    trouble TEXT,                              -- why it could not be started
    needs_token INTEGER NOT NULL               -- its files went with its box, so any box can have it
) WITHOUT ROWID;

-- What the board did about targets, and why. The newest 2,000 are kept.
CREATE TABLE scaling_events (
    id         INTEGER PRIMARY KEY,
    created_at REAL NOT NULL,
    project    TEXT NOT NULL,
    bot        TEXT NOT NULL,
    box        TEXT NOT NULL,
    action     TEXT NOT NULL,                  -- start, wind_down, keep, retire, give_up or release
    reason     TEXT NOT NULL
);
CREATE INDEX unpushed_changes ON changes (holder) WHERE holder IS NOT NULL;
