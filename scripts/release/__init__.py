"""Building, trying and swapping versions of a board. It runs before anything is installed, on the standard library."""
