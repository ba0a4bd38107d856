"""The kinds of policy, and the runner that follows any of them. Nothing here loads Numba."""
