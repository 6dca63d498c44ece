"""Full-text search over message bodies."""
