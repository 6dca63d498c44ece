"""What work waits for, and what would get it going."""
