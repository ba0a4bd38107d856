"""Unmasking any distribution: the exact error of a sampler on a teacher, and the best that a policy can do.

A *teacher* P gives chances to *rows*, which are sequences of one length. A *state* is a partial sequence that some row
extends, and a *head* is the denoiser's distribution at one of its masked positions. Q is the law that a sampler
generates. Tokens are final, so a run that leaves the rows never returns, and Q is needed on the rows alone.
"""
