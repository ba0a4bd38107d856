"""A batch of token sequences as a trie, which has no padding and holds each shared prefix once."""

from dataclasses import dataclass

import numpy as np

from callfront.core.fields import Array


@dataclass(frozen=True)
class Trie:
    """A node for each distinct prefix. A causal model's output at a node is the same in every sequence through it."""

    paths: Array  # [sequence, position]: the node there, or 0 past the sequence's end.
    owners: Array  # [node]: one of the sequences that pass through it.
    depths: Array  # [node]: its position in those sequences.

    @classmethod
    def of(cls, tokens: Array, lengths: Array) -> "Trie":
        """Merge the rows of `tokens`, each cut to its length. No token may be negative.

        >>> Trie.of(np.array([[7, 1, 2], [7, 3, 0], [7, 1, 4]]), np.array([3, 2, 3])).paths.tolist()
        [[0, 1, 2], [0, 4, 0], [0, 1, 3]]
        """
        inside = np.arange(tokens.shape[1]) < lengths[:, None]
        marked = np.where(inside, tokens, -1)
        order = np.lexsort(marked.T[::-1])
        marked, inside = marked[order], inside[order]
        # In sorted order, a row has new nodes from the first position at which it differs from the row above.
        new = inside.copy()
        new[1:] &= np.logical_or.accumulate(marked[1:] != marked[:-1], axis=1)
        # Nodes are numbered row by row, so a running maximum down a column copies each to the rows that share it.
        numbers = np.maximum.accumulate(np.where(new, new.cumsum().reshape(new.shape) - 1, 0), axis=0)
        paths = np.empty_like(numbers)
        paths[order] = np.where(inside, numbers, 0)
        rows, depths = new.nonzero()
        return cls(paths, order[rows], depths)
