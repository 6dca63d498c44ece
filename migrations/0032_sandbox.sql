-- Bots can be confined, and a project can require that and list the secrets that they get.

ALTER TABLE standbys ADD COLUMN is_confined INTEGER NOT NULL DEFAULT 0;
ALTER TABLE wants ADD COLUMN sandbox INTEGER;
ALTER TABLE projects ADD COLUMN requires_sandbox INTEGER NOT NULL DEFAULT 0;
ALTER TABLE projects ADD COLUMN secrets TEXT NOT NULL DEFAULT '[]';
