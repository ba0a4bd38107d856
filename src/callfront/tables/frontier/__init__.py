"""The information frontier R_n(q, s) of *Verification with Transfer*, Theorem 2."""
