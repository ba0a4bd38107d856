"""A greedy policy over every threshold, which calls until each row is solved or no call tells the rows apart."""

from functools import cache
from typing import Any

import numpy as np

from callfront.policies.building import Listing, Place, grown
from callfront.policies.tree import CallNode, Node, TreePolicy
from callfront.tables.candidates import THRESHOLD_REPLIES, Test, between, source_types
from callfront.tables.columns import Floats, Indices
from callfront.tables.costs import Costs
from callfront.tables.sources import Numeric, Source
from callfront.tables.stopping import SetupMeter
from callfront.tables.task import Task

MOST_GREEDY_CELLS = 2**22  # Rows × responses × sources.
_SPLIT_WORK = 2**12  # In array cells: the overhead of trying one source in one node.


def greedy_policy(task: Task, costs: Costs, meter: SetupMeter) -> tuple[TreePolicy, list[Test]]:
    """The most successful policy without verifications, and its tests. It raises `SetupStopped` at a stop.

    Rows of which the best response misses k are taken to need log2(1 + k) more calls, and each call is the one that
    lowers this estimate most for its cost. Unlike information gain, this halves a source whose answers alternate.
    """
    accept = task.pass_counts(np.arange(len(task)))
    sums = np.column_stack([task.weights, task.solvable, accept]).astype(np.float64, copy=False)
    called: list[Test] = []
    distinct = cache(lambda source: np.unique(source.values[~np.isnan(source.values)]))

    def answer(rows: Indices) -> Listing:
        return Listing([task.responses[int((task.weights[rows] @ accept[rows]).argmax())]])

    def state(rows: Indices, paid: int) -> Any:
        needed, offers = float(_calls_needed(sums[rows].sum(axis=0))), dict[Test, float]()
        if needed:
            for source in task.sources:
                meter.step(_SPLIT_WORK + 4 * len(rows) * sums.shape[1])
                if split := _best_split(source, rows, sums[rows]):
                    charge = costs.each(source.name) + costs.amount(costs.fees_of(source.name) & ~paid)
                    offers[split[1]] = (needed - split[0]) / max(charge, 1e-40)
        return (rows, paid, max(offers, key=offers.__getitem__)) if offers else answer(rows)

    def node(given: tuple[Indices, int, Test], place: Place) -> Node:
        rows, paid, test = given
        if test.threshold is not None:
            test.threshold = _threshold_above(test.threshold, distinct(test.source))
        called.append(test)
        codes, paid = Test(test.source.take(rows), (), test.threshold).codes(), paid | costs.fees_of(test.source.name)
        branches = tuple((test.replies[code], place(state(rows[codes == code], paid))) for code in np.unique(codes))
        return CallNode(test.source.name, branches, place(answer(rows)), test.threshold)

    return TreePolicy(tuple(grown(state(np.flatnonzero(task.weights), 0), node, id)), source_types(called)), called


def _threshold_above(value: float, distinct: Floats) -> float:
    """The threshold that `candidate_tests` puts next above a value. The highest value gets the one below it."""
    gap = min(int(np.searchsorted(distinct, value)), len(distinct) - 2)
    return between(*distinct[gap : gap + 2].tolist()) if gap >= 0 else value


def _calls_needed(sums: Floats) -> Any:
    """The estimate times the weight. The last axis has the weight, the solvable rows and those that each solves."""
    return sums[..., 0] * np.log2(1 + sums[..., 1] - sums[..., 2:].max(axis=-1))


def _best_split(source: Source, rows: Indices, sums: Floats) -> tuple[float, Test] | None:
    """The source's test that leaves the lowest estimate on these rows, and that estimate; None if none splits them."""
    if not isinstance(source, Numeric):
        test = Test(source, source.replies)
        seen, codes = np.unique(test.codes()[rows], return_inverse=True)
        np.add.at(parts := np.zeros((len(seen), sums.shape[1])), codes, sums)
        return (float(_calls_needed(parts).sum()), test) if len(seen) > 1 else None
    order = np.argsort(source.values[rows], kind="stable")  # Missing values come last.
    values, below = source.values[rows[order]], np.cumsum(sums[order], axis=0)
    known = int(np.count_nonzero(~np.isnan(values)))
    gaps = np.flatnonzero(values[1:] > values[:-1])
    if not len(gaps) and known in (0, len(rows)):
        return None
    gaps = gaps if len(gaps) else np.array([known - 1])
    left = _calls_needed(below[gaps]) + _calls_needed(below[known - 1] - below[gaps])
    threshold = float(values[gaps[left.argmin()]])
    missing = _calls_needed(below[-1] - below[known - 1])
    return float(left.min() + missing), Test(source, THRESHOLD_REPLIES[: 2 + (known < len(rows))], threshold)
