"""`keeper`: reports its box to the board, and runs the bots that people ask for there."""
