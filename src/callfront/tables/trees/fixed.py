"""Calls that are chosen in advance: each source alone, and the best fixed subset."""

import math
from collections.abc import Iterable
from itertools import combinations, combinations_with_replacement, islice

import numpy as np

from callfront.jit.vectors import WIDTH
from callfront.tables.columns import Indices
from callfront.tables.goals import Caps
from callfront.tables.results import FixedSubset, SourceValue
from callfront.tables.trees.growth import GRACE
from callfront.tables.trees.planner import TreePlanner
from callfront.tables.trees.space import FRAME_SIZE, SHIFT
from callfront.tables.trees.sweep import sweep

_SWEEP_WORK = 2**26  # The work limit of one prefix, which is well under a second.
_BATCH = 2**16  # Values computed between two looks at the clock.
# Without `thorough`, all subsets are tried if that takes at most this work: for up to three calls, and for more.
# The second is lower because a deep tree search prunes well, so trying all subsets would take most of the time.
_SHALLOW_WORK, _DEEP_WORK = 2**24, 2**18
_MOST_SWAP_ROUNDS = 2


def source_values(planner: TreePlanner, caps: Caps, no_calls: int) -> tuple[SourceValue, ...]:
    """Each source's information I(Θ; Z) and its value; `no_calls` is the value of a list without any call."""
    layout, solver = planner.layout, planner.solver
    solver.set_caps(caps.verifications, 1 if caps.total == 0 else caps.total)
    swept = _values(planner, [()], later=False)
    values = swept[0].tolist() if len(swept) else [_slow_value(planner, test) for test in range(len(layout.tests))]
    if solver.list_size(1) < solver.list_size(0):
        no_calls = solver.node_list(0, solver.list_size(1))[1]
    bits = layout.information.tolist()
    ranked: dict[object, tuple[int | None, float, float | None]] = {}
    for test, index in zip(layout.candidates, layout.test_of, strict=True):
        entry = (no_calls, 0.0, None) if index is None else (values[index], bits[index], test.threshold)
        name = test.source.name
        if name not in ranked or (entry[0] or 0) > (ranked[name][0] or 0):
            ranked[name] = entry
    found = ((source, *ranked.get(source.name, (no_calls, 0.0, None))) for source in planner.task.sources)
    return tuple(
        SourceValue(
            source=source.name,
            kind=source.kind,
            information=information,
            value=None if value is None else layout.success(value),
            threshold=threshold,
        )
        for source, value, information, threshold in found
    )


def fixed_subset(planner: TreePlanner, caps: Caps, no_calls: int, upper_bound: int, thorough: bool) -> FixedSubset:
    """The best subset, by trying all where that is quick or `thorough`; else by adding and swapping tests.

    `upper_bound` bounds every plan's value, so a subset that attains it is the best.
    """
    layout, solver = planner.layout, planner.solver
    solver.set_caps(caps.verifications, caps.total)
    most = min(caps.calls, solver.total, caps.calls if layout.noisy and planner.task.repeat else len(layout.tests))
    # Another call can only help, until it takes a place in the list.
    sizes = range(max(1, min(most, solver.total + 1 - solver.longest)), most + 1)
    allowed = math.inf if thorough else _SHALLOW_WORK if most <= 3 else _DEEP_WORK
    exhaustive = sum(_work(planner, size) for size in sizes) <= allowed
    best = _BestSubset(planner, no_calls, upper_bound - layout.rounding)
    subset: tuple[int, ...] = ()
    while len(subset) < most and not best.done:
        subset = best.extend([subset], later=False)
    if exhaustive:
        choose = combinations_with_replacement if layout.noisy and planner.task.repeat else combinations
        for size in sizes:
            prefixes = choose(range(len(layout.tests)), size - 1)
            while not best.done and (batch := list(islice(prefixes, _BATCH // len(layout.tests) + 1))):
                best.extend(batch, later=True)
    else:
        for _ in range(_MOST_SWAP_ROUNDS):
            if (subset := best.subset) and not best.done:
                best.extend(list(combinations(subset, len(subset) - 1)), later=False)
            if best.subset == subset:
                break
    tests = [layout.tests[test] for test in sorted(best.subset)]
    return FixedSubset(
        success=layout.success(best.value),
        status="optimal" if best.value >= best.upper_bound or (exhaustive and not best.cut_short) else "bounded",
        sources=tuple(test.source.name for test in tests),
        thresholds=tuple(test.threshold for test in tests),
    )


class _BestSubset:
    """The best subset found so far, with its value."""

    def __init__(self, planner: TreePlanner, value: int, upper_bound: int) -> None:
        self.planner, self.value, self.upper_bound = planner, value, upper_bound
        self.subset: tuple[int, ...] = ()
        self.cut_short = False

    @property
    def done(self) -> bool:
        return self.cut_short or self.value >= self.upper_bound

    def extend(self, prefixes: list[tuple[int, ...]], later: bool) -> tuple[int, ...]:
        """The best subset that adds one test to one of `prefixes`; with `later`, only a test of a higher index."""
        layout = self.planner.layout
        values = _values(self.planner, prefixes, later)
        self.cut_short = len(values) < len(prefixes)
        if not len(values):
            return ()
        used = np.array(prefixes[: len(values)], dtype=np.int64).reshape(len(values), -1)
        rows, places = np.nonzero(used < (layout.noiseless if self.planner.task.repeat else len(layout.tests)))
        values[rows, used[rows, places]] = -1  # A test that cannot be repeated.
        index, test = divmod(int(values.argmax()), values.shape[1])
        if values[index, test] > self.value + layout.rounding:
            self.value, self.subset = int(values[index, test]), (*prefixes[index], test)
        return (*prefixes[index], test)


def _values(planner: TreePlanner, prefixes: Iterable[tuple[int, ...]], later: bool) -> Indices:
    """`sweep`'s values for as many of the prefixes as there is time for."""
    given = np.array(prefixes, dtype=np.int64)
    values = np.full((len(given), len(planner.layout.tests)), -1)
    done = 0
    while done < len(given) and planner.grower.overtime() < GRACE:
        work = _SWEEP_WORK // 8 if planner.driver.stopped else _SWEEP_WORK
        finished = sweep(planner.solver.space, given[done:], later, values[done:], work)
        done += finished
        if not finished:
            break
    return values[:done]


def _work(planner: TreePlanner, size: int) -> int:
    """About how many vector operations it takes to try every subset of `size` tests."""
    layout, solver = planner.layout, planner.solver
    tests, replies = len(layout.tests), len(layout.branches)
    prefixes = math.comb(tests + (size - 2 if layout.noisy and size > 1 else 0), size - 1)
    cells = -(-(replies ** (size - 1)) // tests ** (size - 1))
    rows = layout.live * (solver.response_count if layout.overlapping else 1)
    if layout.noisy:
        return prefixes * cells * replies * rows // size
    if layout.overlapping and solver.list_size(size) > 1:
        return prefixes * replies * rows // (8 * size)
    return prefixes * (rows * layout.lanes // WIDTH + min(cells, layout.live) * replies)


def _slow_value(planner: TreePlanner, test: int) -> int | None:
    """A test's value where its lists are too slow for `sweep`, which does not watch the clock."""
    layout, solver = planner.layout, planner.solver
    value = 0
    for branch in layout.branches[layout.starts[test] : layout.starts[test + 1]]:
        if planner.driver.should_stop():
            return None
        if solver.enter(0, branch):
            value += solver.node_list(1, solver.list_size(1))[1] >> int(solver.space.frames[FRAME_SIZE + SHIFT])
    return None if planner.driver.stopped else value
