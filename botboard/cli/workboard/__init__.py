"""`workboard`: a parent hands bounded tasks to its children, through a private file or a shared board."""
