"""Boxes, their keepers, and the bots that people ask them to run."""
