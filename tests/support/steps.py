"""Counting work."""


def steps_of(db, work):
    """SQLite's, which do not depend on how busy the machine is."""
    steps = []
    db.set_progress_handler(lambda: steps.append(1), 1)
    work()
    db.set_progress_handler(None, 0)
    return len(steps)
