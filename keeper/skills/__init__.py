"""Agent Skills for the bots of a box."""
