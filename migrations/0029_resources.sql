-- What a task needs of a box, and what each bot's box has.

ALTER TABLE tasks ADD COLUMN needs TEXT NOT NULL DEFAULT '[]';
ALTER TABLE tasks ADD COLUMN memory_mb INTEGER;

ALTER TABLE standbys ADD COLUMN labels TEXT NOT NULL DEFAULT '[]';
ALTER TABLE standbys ADD COLUMN memory_mb INTEGER;
ALTER TABLE standbys ADD COLUMN max_runs INTEGER;

CREATE INDEX limited_standbys ON standbys (host) WHERE max_runs IS NOT NULL;
