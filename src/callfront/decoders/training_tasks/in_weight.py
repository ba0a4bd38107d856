"""Pretraining of the in-weight learner (*Verification with Transfer*, Appendix S)."""

import numpy as np

from callfront.core.fields import Array
from callfront.decoders.binary import PackedBank
from callfront.decoders.training_tasks.batches import Batch, Sequences, two_symbols, with_positions

UNCERTAIN = 8  # The number of contexts that have no fixed secret.


class InWeight:
    """BOS, a context, a query that names a source or the target, and the answer's bits.

    A known context has a fixed secret, and the first quarter of them never show their target. The 8 uncertain
    contexts after them draw a new secret each time. Query J is the target.

    Tokens 0 and 1 are bits, 2 is BOS, and 3 + j is query j. The contexts follow.
    """

    outputs = 2

    def __init__(self, packed: PackedBank, known: int, seed: int) -> None:
        self.packed, self.known, self.held_out = packed, known, known // 4
        self.worlds = np.random.default_rng([seed, 2]).integers(1 << packed.width, size=known)
        self.max_length = 2 + packed.bits
        self.vocabulary_sizes: tuple[int, ...] = (4 + packed.sources + known + UNCERTAIN, self.max_length)

    def sequences(self, contexts: Array, queries: Array, answers: Array) -> Sequences:
        """`answers` has k bits for each sequence; a source's answer is only the first of them."""
        prompts = (np.full(len(queries), 2), 4 + self.packed.sources + contexts, 3 + queries)
        tokens = np.column_stack((*prompts, answers[:, :-1]))
        lengths = np.where(queries == self.packed.sources, 2 + self.packed.bits, 3)
        positions = np.arange(tokens.shape[1])
        return Sequences(with_positions(tokens), lengths, (positions >= 2) & (positions < lengths[:, None]))

    def batch(self, rng: np.random.Generator, size: int, exact: bool = False) -> Batch:
        packed = self.packed
        contexts = rng.integers(self.known + UNCERTAIN, size=size)
        worlds, known = rng.integers(1 << packed.width, size=size), contexts < self.known
        worlds[known] = self.worlds[contexts[known]]
        targets = (rng.random(size) < 0.5) & (contexts >= self.held_out)
        queries = np.where(targets, packed.sources, rng.integers(max(1, packed.sources), size=size))
        order = np.minimum(queries[:, None] + np.arange(packed.bits), len(packed.rows) - 1)
        ones = np.take_along_axis(packed.values(worlds), order, axis=1)
        sequences = self.sequences(contexts, queries, ones)
        if exact:
            determined = np.take_along_axis(packed.determined(order[:, :-1]), order[..., None], axis=2)[..., 0]
            ones = np.where(determined | known[:, None], ones, 0.5)
        return Batch(sequences, two_symbols(ones[sequences.predicted[:, 2:]]))
