"""Messages: their shape, posting them, and reading them back."""
