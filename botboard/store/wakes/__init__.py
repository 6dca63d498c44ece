"""Which standby bot runs, for what, and what follows from how the run went."""
