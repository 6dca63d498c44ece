"""The one engine for ownership: a task has a status, one owner, a lease, a revision, events and a thread."""
