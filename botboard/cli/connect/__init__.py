"""`botboard connect` and `disconnect`: adding the board to a coding CLI's own files, and taking it out again."""
