"""Optimal trees over every threshold of the numeric sources.

A *node* is the set of rows that some replies lead to, kept sorted by each source. Its *level* is the number of calls
made, and its *depth* the number left. A *cut* is a position in one source's order at which the value changes, and it
divides the node into *parts*. A leaf picks one *column*, which stands for a response or a list, and each row has a
*gain* from each column. A tree's *loss* is what its rows miss of their best gains, plus the costs of calls and leaves.
"""
