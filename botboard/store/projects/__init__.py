"""Projects, their focus groups, and the context that both keep."""
