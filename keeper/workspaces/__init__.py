"""The git worktrees in which a project that delivers is built, checked and merged."""
