"""Optimal plans for a task under hard caps: decision trees whose leaves hold lists."""
