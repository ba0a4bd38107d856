"""A nested pair held by its generators, for a code so long that its checks would take far more memory."""

from functools import cached_property

import numpy as np

from callfront.core.fields import Array, Field
from callfront.linear.algebra import basis, beyond, pack, reduced
from callfront.linear.elimination import LONGEST_STEP, elimination_work
from callfront.linear.vectors import tables_of

_MOST_ORDERS = 8  # That one call of `random_orders` returns.


class LongPair:
    """Stands in for a `Pair`, in time and memory that are linear in the length. Only the dual side can be searched.

    A set of positions resolves the dimension of the code's words on it, less that of the subcode's. Words of
    weight 1 cost nothing, and `free` lists a basis of them. `words` and `subcode` are on the `kept` positions.
    """

    sparse_checks = stabilizers = None

    def __init__(self, field: Field, generator: Array, subcode: Array | None) -> None:
        """Both matrices are in reduced echelon form, with no zero row."""
        self.field, self.tables = field, tables_of(field)
        self._generator = generator
        subcode = generator[:0] if subcode is None else subcode
        self.whole_codes = generator, subcode  # On all positions, for listing every word.
        self.nuisance = generator.shape[1] - len(generator)
        self.most_resolved = len(generator) - len(subcode)
        is_unit = np.count_nonzero(generator, axis=1) == 1
        units = generator[is_unit].argmax(axis=1)
        self.kept = np.delete(np.arange(generator.shape[1]), units)
        self.length = len(self.kept)
        self.words, self.subcode = generator[~is_unit][:, self.kept], basis(subcode[:, self.kept], field)
        hidden = reduced(subcode[:, np.concatenate((self.kept, units))], field)[1] - self.length
        self.free = np.delete(units, hidden[hidden >= 0])
        self.rank_block, self.subcode_rank = pack(self.subcode.T, field), len(self.subcode)
        self.large = elimination_work(field.size, len(generator), self.length) > LONGEST_STEP

    @property
    def codes(self) -> list[Array]:
        return [self.words, self.subcode]

    @cached_property
    def even(self) -> bool:
        return self.field.size == 2 and not np.bitwise_xor.reduce(self.words, axis=1).any()

    def words_on(self, order: list[int]) -> Array:
        columns = _last_first(np.array(order, np.int64), self._generator.shape[1])
        echelon, pivots = reduced(self._generator.take(columns, axis=1), self.field)
        inside = np.argsort(-pivots)[: np.count_nonzero(pivots >= len(columns) - len(order))]
        return echelon[inside].take(np.argsort(columns), axis=1)

    def measure(self, order: Array, top: int) -> tuple[Array, Array]:
        # With the columns reversed, a word's pivot is its last position in `order`. The prefix that ends there gains
        # a dimension, unless a word of the subcode ends there too.
        columns = _last_first(order, self.length)
        ends, in_subcode = (self.length - 1 - reduced(rows.take(columns, axis=1), self.field)[1] for rows in self.codes)
        gains = np.setdiff1d(ends[ends < len(order)], in_subcode)[:top]
        in_subcode = np.sort(in_subcode[in_subcode < len(order)])
        gains -= np.searchsorted(in_subcode, gains)
        return np.delete(order, in_subcode)[: gains.max(initial=-1) + 1], gains - np.arange(len(gains))

    def random_orders(self, to_beat: Array, seed: int, work_limit: int) -> tuple[Array, int]:
        """Take the rows of a random information set in turn, each time the one that adds the fewest positions."""
        draws, orders, work = np.random.default_rng(seed), list[Array](), 0
        while not work or (work < work_limit and len(orders) < _MOST_ORDERS):
            shuffled = draws.permutation(self.length)
            rows = reduced(self._labelled.take(np.r_[shuffled, self._labels], axis=1), self.field)[0]
            supports = rows[rows[:, self.length :].any(axis=1) | (not self.subcode_rank), : self.length] != 0
            order = shuffled[_greedy_order(supports, 1 if len(to_beat) == 1 else len(to_beat) + self.subcode_rank)]
            costs = self.measure(order, len(to_beat))[1]
            if (costs < to_beat).any():
                to_beat[:] = np.minimum(to_beat, costs)
                orders.append(np.r_[order, np.full(self.length - len(order), -1)])
            work += 300_000 + self.words.size * (30 + (len(self.words) // 100 if self.tables is None else len(rows)))
        return np.array(orders, np.int64), work

    @cached_property
    def _labelled(self) -> Array:
        """The words, each followed by its coordinates modulo the subcode, if there is one."""
        if not self.subcode_rank:
            return self.words
        rows = np.concatenate((self.subcode, beyond(self.subcode, self.words, self.field)[0]))
        return np.concatenate((rows, np.eye(len(rows), dtype=rows.dtype)[:, self.subcode_rank :]), axis=1)

    @property
    def _labels(self) -> Array:
        return np.arange(self.length, self._labelled.shape[1])


def _last_first(order: Array, length: int) -> Array:
    """All the positions: those outside `order`, and then its own in reverse."""
    return np.concatenate((np.delete(np.arange(length), order), order[::-1]))


def _greedy_order(supports: Array, rows: int) -> Array:
    unused, needs, order = np.ones(supports.shape[1], bool), np.count_nonzero(supports, axis=1), []
    for _ in range(min(rows, len(supports))):
        row = needs.argmin()
        (new,) = (supports[row] & unused).nonzero()
        needs -= np.count_nonzero(supports.take(new, axis=1), axis=1)
        unused[new], needs[row] = False, supports.shape[1] + 1
        order.append(new)
    return np.concatenate(order)
