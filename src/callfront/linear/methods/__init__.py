"""The exact methods. Each answers: can sources that span u dimensions of nuisance resolve t of the target?

In terms of codes, each looks for a subcode of a given dimension whose support has at most `limit` sources.
On the *nuisance side* the code is that of the checks, and the sources off the support are the witness. On the
*dual side* it is that of the words that pass the checks, and the support itself is the witness.

Each takes a stack of `nodes`, one a row, works on it for about `work_limit` processor cycles, and returns what is
left. A row starts with its share of the whole tree, from which the work that remains is estimated.
"""
