"""Jump along a list to each world's own answer, so that a list of M answers on M worlds takes one step."""

import numpy as np

from callfront.policies.tree import TreePolicy, VerifyNode
from callfront.tables.columns import Indices


class Lists:
    """Each verification lies in one run, whose nodes follow each other on rejections."""

    def __init__(self, policy: TreePolicy, responses: Indices) -> None:
        places = dict[int, int]()
        ends: list[int] = []
        for index in policy.order:
            while index not in places and isinstance(node := policy.nodes[index], VerifyNode):
                places[index] = len(places)
                index = node.rejected
            ends += [len(places) - 1] * (len(places) - len(ends))
        self._nodes, self._ends = np.array(list(places), dtype=np.int64), np.array(ends, dtype=np.int64)
        self._places = np.full(len(responses), -1)
        self._places[self._nodes] = np.arange(len(ends))
        self._keys = np.append(np.sort(responses[self._nodes] * len(ends) + np.arange(len(ends))), 2**62)

    def skip(self, nodes: Indices, answers: Indices) -> tuple[Indices, Indices]:
        """The first node of the run that verifies the answer, or else its last, and the rejections on the way."""
        places = self._places[nodes]
        first = answers.astype(np.int64) * len(self._ends)
        found = np.minimum(
            self._keys[np.searchsorted(self._keys, first + np.maximum(places, 0))] - first, self._ends[places]
        )
        return np.where(places < 0, nodes, self._nodes[found]), np.where(places < 0, 0, found - places)
