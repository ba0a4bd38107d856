"""A numeric source that is paid for once, as one test with a reply for each interval between its thresholds.

Without a cap on calls its later thresholds are free, so a best policy that pays for it learns the whole interval.
"""

from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from callfront.policies.building import Listing, Place
from callfront.policies.tree import HIGH, LOW, CallNode
from callfront.tables.candidates import Test
from callfront.tables.costs import Costs
from callfront.tables.sources import Categorical, Numeric


class Measurement(NamedTuple):
    """Reply i is the interval that ends at the i-th of `tests`. Then come the top interval and a missing value."""

    tests: list[Test]

    def joined(self) -> Test:
        source, cuts = self.tests[0].source, [test.threshold or 0.0 for test in self.tests]
        assert isinstance(source, Numeric)
        codes = np.where(np.isnan(source.values), len(cuts) + 1, np.searchsorted(cuts, source.values))
        replies = tuple(range(len(cuts) + 2))
        return Test(Categorical(source.name, replies, codes.astype(np.int32)), replies)

    def bisection(self, following: dict[int, Any], otherwise: Listing) -> "Bisection":
        """The tests that lead to the state `following` each reply. Neighbours with the same list are not told apart."""
        missing = following.pop(len(self.tests) + 1, None)
        runs = groupby(following.items(), lambda item: item[1] if isinstance(item[1], Listing) else id(item[1]))
        return Bisection(self.tests, [list(run)[-1] for _, run in runs], missing, otherwise)


class Bisection(NamedTuple):
    """A state of `grown`: find out which of `intervals`, each a reply and the state after it, holds the value."""

    tests: list[Test]
    intervals: list[tuple[int, Any]]
    missing: Any  # The state after a missing value, if one can occur here.
    otherwise: Listing

    def node(self, place: Place, note_call: Callable[[Test], None]) -> CallNode:
        middle = (len(self.intervals) + 1) // 2
        note_call(test := self.tests[min(self.intervals[middle - 1][0], len(self.tests) - 1)])
        low = self._among(self.intervals[:middle])
        high = self._among(self.intervals[middle:]) or low
        branches: list[tuple[str | None, int]] = [(LOW, place(low)), (HIGH, place(high))]
        if self.missing is not None:
            branches.append((None, place(self.missing)))
        return CallNode(test.source.name, tuple(branches), place(self.otherwise), test.threshold)

    def _among(self, intervals: list[tuple[int, Any]]) -> Any:
        if len(intervals) > 1:
            return self._replace(intervals=intervals, missing=None)
        return intervals[0][1] if intervals else None


def with_measurements(tests: list[Test], costs: Costs) -> tuple[list[Test], dict[int, Measurement]]:
    """`tests` with one in place of the thresholds of each source that is paid for once, and those by their places."""
    steps, measurements = list[Test](), {}
    for source, own in groupby(tests, lambda test: test.source):
        if isinstance(source, Numeric) and costs.fees_of(source.name):
            measurements[len(steps)] = Measurement(list(own))
            steps.append(measurements[len(steps)].joined())
        else:
            steps += own
    return steps, measurements
