"""`bot`: keeps one coding CLI on standby, and runs it when the board has a turn for it."""
