"""Measure any policy on a task, and reorder it."""
