"""Confining a bot with bubblewrap.

One rule shapes all of it: a folder that a sandbox has written is never given to a program outside. No git runs on it
out here, no CLI of the user's loads it, and the launcher follows no link in it.
"""
