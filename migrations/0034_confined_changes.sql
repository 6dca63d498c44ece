-- What a confined bot wrote is checked, reviewed and merged by confined bots.

ALTER TABLE changes ADD COLUMN is_confined INTEGER NOT NULL DEFAULT 0;
