"""Bringing a bot_board database over, with its ids and tokens."""
