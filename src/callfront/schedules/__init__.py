"""A solvable model of masked diffusion: exact distances of schedules and samplers, and the best possible.

The terms are those of docs/schedules.md. A *pair* of bits (A, B) is a *mismatch* if they differ. The *teacher* P is the
true law, and the *oracle* stands in for the denoiser. Its *head* p(c, m) is the chance that it gives a mismatch once c
pairs (`done`) are finished, m of them (`mismatches`) mismatched. Q is the law that a schedule generates. A *group* is
the B bits of one round, and *cuts* are the running totals of the groups' sizes. A *path* is one outcome of the groups'
mismatch counts, and a *count law* is the law of their sum. A *distance* is the total variation between P and Q.
"""
