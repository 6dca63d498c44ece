class Problem(Exception):
    """Why a command cannot go on, in a sentence that says what to do about it."""
