"""The workboard workflow, in which a parent hands bounded tasks to its children: a vocabulary on the task engine."""
