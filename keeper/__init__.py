"""All that runs on a box with bots: the launcher (`bot`) and the keeper."""
