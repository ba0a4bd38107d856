"""Stabilizer and subsystem codes."""
