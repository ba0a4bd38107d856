"""Jump along a list to each world's own answer, so that a list of M answers on M worlds takes one step."""

from itertools import accumulate

import numpy as np

from callfront.policies.tree import TreePolicy, VerifyNode
from callfront.tables.columns import Floats, Indices


class Lists:
    """The policy's verifications in *chains*, whose nodes follow each other on rejections. Each lies in one chain."""

    def __init__(self, policy: TreePolicy, responses: Indices, costs: Floats | None) -> None:
        """`responses` has each node's response, and `costs` the cost of a draw of each response, if they have any."""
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
        self._spent = None
        if costs is not None:  # Running sums as exact integers, so that their differences lose no digits.
            ratios = [cost.as_integer_ratio() for cost in costs[responses[self._nodes]].tolist()]
            self._scale = max(bottom for _, bottom in ratios)
            sums = accumulate((top * (self._scale // bottom) for top, bottom in ratios), initial=0)
            self._spent = np.array(list(sums), dtype=object)

    def skip(self, nodes: Indices, answers: Indices) -> tuple[Indices, Indices]:
        """The first node of the chain that verifies the answer, or else its last, and the rejections on the way."""
        places = self._places[nodes]
        first = answers.astype(np.int64) * len(self._ends)
        found = np.minimum(
            self._keys[np.searchsorted(self._keys, first + np.maximum(places, 0))] - first, self._ends[places]
        )
        return np.where(places < 0, nodes, self._nodes[found]), np.where(places < 0, 0, found - places)

    def drawn(self, nodes: Indices, rejections: Indices) -> Floats:
        """The cost of the draws that were skipped on the way to `nodes`."""
        if self._spent is None:
            return np.zeros(len(nodes))
        ends = np.maximum(self._places[nodes], 0)
        return np.asarray((self._spent[ends] - self._spent[ends - rejections]) / self._scale, dtype=np.float64)
