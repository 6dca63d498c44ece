class Problem(Exception):
    """Why a command cannot go on, in a sentence that says what to do about it."""


class Outage(Problem):
    """It will pass, so it uses up none of the work's tries."""
