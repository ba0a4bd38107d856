"""Linear banks: their profiles, their plans, and learning one from examples."""
