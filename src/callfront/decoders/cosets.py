"""The labels that a set of sources can give, and the targets that agree with each."""

from collections.abc import Sequence

import numpy as np

from callfront.banks.bank import Bank, linear_policy
from callfront.core.fields import Array, field_of
from callfront.decoders.binary import as_numbers, span_of
from callfront.linear.algebra import basis, beyond


class Cosets:
    """A uniform secret gives uniform labels among 2^rank patterns, and then a uniform target in a coset.

    `rank` is that of the sources, `resolved` the bits ρ(S) that they deliver, and `free_bits` the coset's dimension.

    >>> cosets = Cosets(Bank(["1000", "0100"], ["1010", "0110", "0010"]), [0, 2])
    >>> cosets.rank, cosets.resolved, cosets.targets(np.array([[1, 0]])).tolist()
    (2, 1, [[1, 3]])
    """

    def __init__(self, bank: Bank, sources: Sequence[int]) -> None:
        self.bank, self.sources, self.bits = bank, tuple(sources), len(bank.target)
        policy, field = linear_policy(bank, self.sources, 0), field_of(2)
        self._patterns = basis(bank.sources[list(sources)].T, field)  # A basis of the possible label vectors.
        # The XOR of the gains of the sources whose label is 1 is one target of the coset. XOR with each of
        # the differences gives them all.
        self._gains, self.free_bits = as_numbers(policy.gains), len(policy.free)
        self._differences = span_of(as_numbers(policy.free))
        self.rank = len(self._patterns)
        # 1 for each target bit whose row is independent of the earlier target rows, else 0.
        independent = beyond(bank.target[:0], bank.target, field)[1]
        self.independent_bits = np.isin(np.arange(self.bits), independent).astype(int)
        self.target_rank = int(self.independent_bits.sum())
        self.resolved = self.target_rank - self.free_bits

    def labels(self, coordinates: Array) -> Array:
        """The label vectors with these coordinates, rows of `rank` bits, in a basis of the possible ones."""
        # Sums of bytes wrap around at 256, which keeps their parity.
        return (coordinates.astype(np.uint8) @ self._patterns & 1).astype(np.int64)

    def observed(self, labels: Array) -> list[tuple[int, ...]]:
        """Each row of `labels` as the sources really reply, with those that the bank's offsets invert flipped.

        The labels elsewhere are linear in the secret, and our own networks are trained and scored on those.
        """
        return list(map(tuple, (labels ^ self.bank.offsets[list(self.sources)]).tolist()))

    def targets(self, labels: Array) -> Array:
        """For each row of labels, the targets that agree with it, as numbers."""
        return np.bitwise_xor.reduce(labels * self._gains, axis=1)[:, None] ^ self._differences
