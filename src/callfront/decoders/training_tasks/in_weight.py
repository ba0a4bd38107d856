"""Pretraining of the in-weight learner (*Verification with Transfer*, Appendix S)."""

import numpy as np

from callfront.core.fields import Array
from callfront.decoders.binary import Words
from callfront.decoders.training_tasks.course import Lesson, Sequences, two_symbols, with_places

UNCERTAIN = 8


class InWeight:
    """BOS, a context, a query that names a source or the target, and the answer's bits.

    A known context has a fixed world, and the first quarter of them never show their target. The 8 uncertain
    contexts after them draw a new world each time. Query J is the target.
    """

    outputs = 2

    def __init__(self, words: Words, known: int, seed: int) -> None:
        self.words, self.known, self.held_out = words, known, known // 4
        self.worlds = np.random.default_rng([seed, 2]).integers(1 << words.width, size=known)
        self.alphabets: tuple[int, ...] = (4 + words.sources + known + UNCERTAIN, 2 + words.bits)

    def sequences(self, contexts: Array, queries: Array, answers: Array) -> Sequences:
        """`answers` has k bits for each sequence; a source's answer is only the first of them."""
        prompts = (np.full(len(queries), 2), 4 + self.words.sources + contexts, 3 + queries)
        tokens = np.column_stack((*prompts, answers[:, :-1]))
        lengths = np.where(queries == self.words.sources, 2 + self.words.bits, 3)
        places = np.arange(tokens.shape[1])
        return Sequences(with_places(tokens), lengths, (places >= 2) & (places < lengths[:, None]))

    def lesson(self, draws: np.random.Generator, size: int, exact: bool = False) -> Lesson:
        words = self.words
        contexts = draws.integers(self.known + UNCERTAIN, size=size)
        worlds, known = draws.integers(1 << words.width, size=size), contexts < self.known
        worlds[known] = self.worlds[contexts[known]]
        targets = (draws.random(size) < 0.5) & (contexts >= self.held_out)
        queries = np.where(targets, words.sources, draws.integers(max(1, words.sources), size=size))
        order = np.minimum(queries[:, None] + np.arange(words.bits), len(words.rows) - 1)
        ones = np.take_along_axis(words.values(worlds), order, axis=1)
        sequences = self.sequences(contexts, queries, ones)
        if exact:
            settled = np.take_along_axis(words.determined(order[:, :-1]), order[..., None], axis=2)[..., 0]
            ones = np.where(settled | known[:, None], ones, 0.5)
        return Lesson(sequences, two_symbols(ones[sequences.asked[:, 2:]]))
