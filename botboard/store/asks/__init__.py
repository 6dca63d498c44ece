"""Questions that an agent puts to the people who run the board."""
