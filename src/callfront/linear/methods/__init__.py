"""The kernels that race to answer one question: can sources that pay for u dimensions resolve t?

Put in terms of codes, each looks for a subcode of a given dimension whose support has at most `limit` sources.
On the *nuisance side* the code is that of the checks, and the sources off the support are the witness. On the
*dual side* it is that of the words that pass the checks, and the support itself is the witness.

Each exact method takes a stack of `nodes`, one a row, works on it for about `budget` processor cycles, and
returns what is left. A row starts with its share of the whole tree, from which the race judges who is ahead.
"""
