"""What a running board keeps in memory, and the waiting that a plain store function cannot do."""
