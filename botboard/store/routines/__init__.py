"""Recurring work: a check that costs no tokens, and a job for one bot when it finds something."""
