"""Cascades that are chosen, and judged, on held-out problems.

A *list* is the attempts to make on one problem until the checker accepts one. A *rate* is the cost that one solved
problem is worth. A *candidate* is a way to fit policies to some rows; it gives a *front*, the policies that it finds
best at rising rates. Cross-validation says which candidate to use, and how far along its front to go.
"""
