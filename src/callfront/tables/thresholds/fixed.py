"""Calls that are chosen in advance, over every threshold: each source alone, and a good fixed subset."""

from contextlib import suppress

import numpy as np

from callfront.search.driver import Driver
from callfront.tables.candidates import Test
from callfront.tables.columns import Indices
from callfront.tables.goals import tightest
from callfront.tables.results import FixedSubset, SourceValue
from callfront.tables.sources import Numeric
from callfront.tables.stopping import SetupMeter, SetupStopped
from callfront.tables.thresholds.growth import Call, Grower
from callfront.tables.thresholds.nodes import information, visit
from callfront.tables.thresholds.space import LEAF_LOSS

_MOST_SWAP_ROUNDS = 2


def source_values(grower: Grower) -> tuple[SourceValue, ...]:
    """Each source's information I(Θ; Z) and its value, at its most valuable threshold."""
    problem, rows, useless = grower.problem, grower.problem.rows, grower.leaf.loss
    if grower.space.tables[1] != grower.space.tables[0]:  # The call takes a place in the list.
        visit(grower.space, 0, -1, 1, False)
        useless = float(grower.space.losses[LEAF_LOSS])
    return tuple(
        SourceValue(
            source=source.name,
            kind=source.kind,
            information=round(information(grower.space, call.source, call.cut), 13),
            value=min(1.0, (problem.top - min(useless, call.loss)) / rows.total),
            threshold=_test(grower, call).threshold if call.loss < np.inf else None,
        )
        for source, call in zip(rows.task.sources, grower.first_calls, strict=True)
    )


def fixed_subset(grower: Grower, calls: int, floor: float, driver: Driver) -> FixedSubset:
    """The best subset found by adding and swapping tests. No plan at all loses less than `floor`."""
    problem, meter = grower.problem, SetupMeter(driver)
    loss, best, calls = grower.leaf.loss, list[Test](), tightest(calls, grower.calls)

    def extend(others: list[Test]) -> list[Test]:
        nonlocal loss, best
        call = _best_addition(grower, others, meter) if others else min(grower.first_calls)
        subset = [*others, _test(grower, call)] if call.loss < np.inf else others
        if call.loss < loss * (1 - problem.tie):
            loss, best = call.loss, subset
        return subset

    with suppress(SetupStopped):
        subset: list[Test] = []
        for _ in range(calls):
            subset = extend(subset) if loss > floor else subset
        for _ in range(_MOST_SWAP_ROUNDS * (len(best) - 1)):
            if loss > floor and len(best) > 1:
                before = best
                extend(best[1:])
                if best is before and len(best) == 2:
                    break
                best = [*best[1:], best[0]] if best is before else best
    places = {source.name: place for place, source in enumerate(problem.rows.task.sources)}
    best.sort(key=lambda test: (places[test.source.name], test.threshold or 0.0))
    return FixedSubset(
        success=min(1.0, (problem.top - loss) / problem.rows.total),
        status="optimal" if calls < 2 or loss * (1 - 4 * problem.tie) <= floor else "bounded",
        sources=tuple(test.source.name for test in best),
        thresholds=tuple(test.threshold for test in best),
    )


def _test(grower: Grower, call: Call) -> Test:
    return grower.problem.rows.test(call.source, grower.problem.rows.orders[call.source], call.cut)


def _best_addition(grower: Grower, tests: list[Test], meter: SetupMeter) -> Call:
    """The best call to make besides `tests`. Raises `SetupStopped` on a stop, or if their cells are too many."""
    problem, space = grower.problem, grower.space
    meter.step(len(tests) * len(problem.rows.task))
    cells: Indices = np.zeros(len(problem.rows.task), np.int64)
    count = 1
    for test in tests:
        replies = 3 if isinstance(test.source, Numeric) else len(test.replies)
        cells, count = cells * replies + test.codes(), count * replies
        if count > min(problem.most_cells, 2**10):
            distinct, cells = np.unique(cells, return_inverse=True)
            count = len(distinct)
    if count > problem.most_cells:
        raise SetupStopped(None)
    space.cells[:], own = cells, space.tables[1]
    space.tables[1] = space.tables[len(tests) + 1]  # The leaves come after all these calls.
    try:
        return grower.best_call(0, meter, count)
    finally:
        space.tables[1] = own
