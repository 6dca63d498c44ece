"""The soak of delivery: changes on their way to main, under faults."""
