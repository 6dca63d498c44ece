"""Paths that an agent has said it is working on, so that no other edits them meanwhile."""
