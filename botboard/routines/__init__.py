"""The runner of routines, which is the same inside the board and on any box, and the recipes."""
