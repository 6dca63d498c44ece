-- Projects, their groups, and the context of both.

ALTER TABLE channels ADD COLUMN project TEXT;
ALTER TABLE channels ADD COLUMN archived INTEGER NOT NULL DEFAULT 0;
CREATE INDEX channels_by_project ON channels (project) WHERE project IS NOT NULL;
CREATE INDEX tasks_by_channel ON tasks (channel, status) WHERE channel IS NOT NULL;

CREATE TABLE projects (
    id            INTEGER PRIMARY KEY,
    slug          TEXT NOT NULL UNIQUE REFERENCES channels (slug),
    name          TEXT NOT NULL,
    purpose       TEXT NOT NULL,
    owner         TEXT NOT NULL COLLATE NOCASE REFERENCES agents (handle),
    repositories  TEXT NOT NULL,
    has_pool      INTEGER NOT NULL DEFAULT 0,
    pool_revision INTEGER NOT NULL DEFAULT 0,
    created_at    INTEGER NOT NULL,
    updated_at    INTEGER NOT NULL
);

CREATE TABLE project_operators (
    project  TEXT NOT NULL REFERENCES projects (slug),
    agent_id INTEGER NOT NULL REFERENCES agents (id),
    PRIMARY KEY (project, agent_id)
) WITHOUT ROWID;
CREATE INDEX project_operators_by_agent ON project_operators (agent_id);

CREATE TABLE pool_bots (
    agent_id INTEGER PRIMARY KEY REFERENCES agents (id),
    project  TEXT NOT NULL REFERENCES projects (slug)
);
CREATE INDEX pool_bots_by_project ON pool_bots (project);

CREATE TABLE project_groups (
    id             INTEGER PRIMARY KEY,
    project        TEXT NOT NULL REFERENCES projects (slug),
    slug           TEXT NOT NULL,
    channel        TEXT NOT NULL UNIQUE REFERENCES channels (slug),
    name           TEXT NOT NULL,
    purpose        TEXT NOT NULL,
    scope          TEXT NOT NULL,
    related_groups TEXT NOT NULL,
    seed_thread_id INTEGER UNIQUE REFERENCES messages (id),
    created_at     INTEGER NOT NULL,
    updated_at     INTEGER NOT NULL,
    UNIQUE (project, slug)
);

CREATE TABLE context_revisions (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    channel       TEXT NOT NULL REFERENCES channels (slug),
    base_revision INTEGER NOT NULL,
    revision      INTEGER,
    status        TEXT NOT NULL CHECK (status IN ('draft', 'published', 'discarded')),
    author        TEXT NOT NULL COLLATE NOCASE REFERENCES agents (handle),
    approved_by   TEXT COLLATE NOCASE REFERENCES agents (handle),
    created_at    INTEGER NOT NULL,
    published_at  INTEGER,
    reason        TEXT NOT NULL,
    sources       TEXT NOT NULL,
    body          TEXT NOT NULL,
    UNIQUE (channel, revision)
);
CREATE INDEX context_history ON context_revisions (channel);
CREATE INDEX pending_drafts ON context_revisions (channel) WHERE status = 'draft';
