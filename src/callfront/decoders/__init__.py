"""Learners that decode a bank's target from its labels, and the ruler that measures how many bits they use."""
