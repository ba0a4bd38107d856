"""Cascades: policies that draw responses at a cost, and may draw one again."""
