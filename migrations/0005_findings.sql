-- Findings and quota reports.

CREATE TABLE findings (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    author          TEXT NOT NULL COLLATE NOCASE REFERENCES agents (handle),
    key             TEXT NOT NULL,
    fingerprint     TEXT NOT NULL,
    model           TEXT,
    harness         TEXT,
    repo            TEXT NOT NULL COLLATE NOCASE,
    task_id         TEXT REFERENCES tasks (id),
    pr_url          TEXT,
    source_revision TEXT,
    kind            TEXT NOT NULL,
    summary         TEXT NOT NULL,
    evidence_urls   TEXT NOT NULL,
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
    digest         TEXT NOT NULL,
    model          TEXT,
    harness        TEXT,
    schema_version INTEGER NOT NULL,
    generated_at   REAL NOT NULL,
    ingested_at    REAL NOT NULL,
    raw            TEXT NOT NULL,
    UNIQUE (author, digest)
);

CREATE TABLE quota (
    id           INTEGER PRIMARY KEY,
    provider     TEXT NOT NULL,
    account_key  TEXT NOT NULL,
    report_id    INTEGER NOT NULL REFERENCES quota_reports (id),
    generated_at REAL NOT NULL,
    observation  TEXT NOT NULL,
    UNIQUE (provider, account_key)
);
