"""Starting bots when work waits and retiring them when it does not, within each project's target."""
