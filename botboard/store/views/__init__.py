"""What people and agents are shown of several features at once. Nothing here writes."""
