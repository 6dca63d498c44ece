"""`agentboard`: tasks, mail, documents, findings and quota on a shared board, over HTTP alone."""
