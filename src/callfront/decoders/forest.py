"""Token sequences with no padding, and with each shared prefix kept once."""

from dataclasses import dataclass

import numpy as np

from callfront.core.fields import Array


@dataclass(frozen=True)
class Forest:
    """A node for each distinct prefix. A causal model's output at a node is the same in every sequence through it."""

    paths: Array  # The node at each place of each sequence; 0 past its end.
    owners: Array  # For each node, a sequence through it,
    depths: Array  # and its place there.

    @classmethod
    def of(cls, tokens: Array, lengths: Array) -> "Forest":
        """Merge the first `lengths` of each row of `tokens`, which are not negative.

        >>> Forest.of(np.array([[7, 1, 2], [7, 3, 0], [7, 1, 4]]), np.array([3, 2, 3])).paths.tolist()
        [[0, 1, 2], [0, 4, 0], [0, 1, 3]]
        """
        inside = np.arange(tokens.shape[1]) < lengths[:, None]
        marked = np.where(inside, tokens, -1)
        order = np.lexsort(marked.T[::-1])
        marked, inside = marked[order], inside[order]
        new = inside.copy()
        new[1:] &= np.logical_or.accumulate(marked[1:] != marked[:-1], axis=1)
        # Numbers grow down a column, so the largest so far is that of the row which began the prefix.
        numbers = np.maximum.accumulate(np.where(new, new.cumsum().reshape(new.shape) - 1, 0), axis=0)
        paths = np.empty_like(numbers)
        paths[order] = numbers * inside
        rows, depths = new.nonzero()
        return cls(paths, order[rows], depths)
