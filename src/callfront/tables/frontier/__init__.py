"""The information frontier R_n(q, s) of *Verification with Transfer*, Theorem 2.

A *list* is the n + 1 responses to verify, and it *covers* a world that accepts one of them. A *mixture* μ is a law on
lists; it gives a channel, and so an upper bound. A *reference prior* r on the worlds gives a lower bound. A list's
*weight* is that of the worlds that it covers, and *pricing* is column generation's search for heavier lists.
"""
