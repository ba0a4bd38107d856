"""The labels that a set of sources can give, and the targets that agree with each."""

from collections.abc import Sequence

import numpy as np

from callfront.banks.bank import Bank
from callfront.banks.decoding import linear_policy
from callfront.core.fields import Array, field_of
from callfront.decoders.binary import as_bits, as_numbers
from callfront.linear.algebra import basis, beyond


class Cosets:
    """A uniform secret gives uniform labels among 2^rank patterns, and then a uniform target in a coset.

    >>> cosets = Cosets(Bank(["1000", "0100"], ["1010", "0110", "0010"]), [0, 2])
    >>> cosets.rank, cosets.resolved, cosets.targets(np.array([[1, 0]])).tolist()
    (2, 1, [[1, 3]])
    """

    def __init__(self, bank: Bank, sources: Sequence[int]) -> None:
        self.bank, self.sources, self.bits = bank, tuple(sources), len(bank.target)
        policy, field = linear_policy(bank, self.sources, 0), field_of(2)
        self._patterns = basis(bank.sources[list(sources)].T, field).astype(np.int64)
        self._gains, self.free_bits = as_numbers(policy.gains), len(policy.free)
        self._offsets = np.zeros(1, np.int64)
        for direction in as_numbers(policy.free):
            self._offsets = np.concatenate((self._offsets, self._offsets ^ direction))
        self.rank = len(self._patterns)
        # 1 for a target bit that those before it leave open; all are, unless the target's rows are dependent.
        self.open_bits = np.isin(np.arange(self.bits), beyond(bank.target[:0], bank.target, field)[1]).astype(int)
        self.target_rank = int(self.open_bits.sum())
        self.resolved = self.target_rank - self.free_bits

    def all_labels(self) -> Array:
        return as_bits(np.arange(1 << self.rank), self.rank) @ self._patterns & 1

    def drawn_labels(self, draws: np.random.Generator, count: int) -> Array:
        return draws.integers(2, size=(count, self.rank)) @ self._patterns & 1

    def targets(self, labels: Array) -> Array:
        """For each row of labels, the targets that agree with it, as numbers."""
        return np.bitwise_xor.reduce(labels * self._gains, axis=1)[:, None] ^ self._offsets
