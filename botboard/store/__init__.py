"""The rules of the board and their SQL, as plain synchronous functions on a connection."""
