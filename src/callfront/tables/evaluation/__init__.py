"""The exact success and cost of a policy on a task."""
