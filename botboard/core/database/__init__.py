"""One SQLite file: its connections, its migrations, its one writer and its readers."""
