"""Cascades: policies that draw responses at a cost, and may draw one again.

A state of the search is a *cell*, the rows that agree with the replies so far, and the *multiset* of draws that have
failed. A multiset is *extendable* if the cap on verifications allows another draw after it. The *table* has a column
for each cell. Its *layers* are the mass that fails each multiset, and then, for each response whose cost varies by row
and each extendable multiset, what that mass would pay for a draw of the response.
"""
