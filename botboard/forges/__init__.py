"""Talking to GitHub, Gitea and Forgejo. The rules for what they say are in the store."""
