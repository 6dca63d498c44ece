"""What keeps a fleet from running away: the loop guard, budgets and pauses."""
