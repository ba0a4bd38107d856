"""A bank's sources as the baselines see them: all of them, where the exact search first drops some."""

import numpy as np

from callfront.banks.bank import Bank
from callfront.core.fields import Array, field_of
from callfront.linear.algebra import beyond, pack, reduced
from callfront.linear.vectors import tables_of


class Columns:
    """Each source as its nuisance coordinates (its *image*) followed by its target coordinates (its *payload*).

    Reduced modulo the sources already called, a source *gains* a target dimension if only its image is zero,
    *pays* for a nuisance dimension if its image is not, and is useless if nothing of it is left.
    """

    def __init__(self, bank: Bank) -> None:
        self.field, k = field_of(bank.field), len(bank.target)
        self.tables = tables_of(self.field)
        echelon, pivots = reduced(np.concatenate((bank.target, bank.sources)).T, self.field)
        self.images = echelon[pivots >= k, k:].T
        payloads = beyond(self.images.T, echelon[(pivots >= 0) & (pivots < k), k:], self.field)[0].T
        self.rows = np.concatenate((self.images, payloads), axis=1)
        self.count, self.nuisance = self.images.shape
        images = pack(self.images, self.field)
        self.image_limbs = len(images)
        # The same rows, packed for the kernels: a column for each source, with the image in the first limbs.
        self.block = np.concatenate((images, pack(payloads, self.field)))

    def useful(self, order: Array) -> tuple[Array, Array]:
        """The sources of `order` that are independent of those before them, and which of these gain."""
        pivots = reduced(self.rows[order], self.field)[1]
        return order[pivots >= 0], pivots[pivots >= 0] >= self.nuisance

    def priority(self, seed: int) -> Array:
        """The seeded order in which ties are broken."""
        return np.random.default_rng(seed).permutation(self.count)
