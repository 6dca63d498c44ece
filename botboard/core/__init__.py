"""What every feature stands on: the database, the bus, errors, settings, paging and time."""
