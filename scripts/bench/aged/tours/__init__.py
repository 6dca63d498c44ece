"""Calls to every route and page. Each tour can be taken again, and prefers the board's busiest agent and project."""
