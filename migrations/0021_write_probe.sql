CREATE TABLE write_probe (filler BLOB NOT NULL);
