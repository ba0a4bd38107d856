"""What a protocol is, and the one runner. Nothing here loads Numba."""
