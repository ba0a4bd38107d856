"""A direct sum is searched a part at a time. The cost of t dimensions is that of their best split among the parts."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from callfront.core.fields import Array
from callfront.linear.algebra import basis
from callfront.linear.bounds import ProfileBounds
from callfront.linear.codes import Code
from callfront.linear.elimination import ReductionStopped
from callfront.linear.pair import EASY, AnyPair, Pair, pair_of_codes
from callfront.linear.selection import ProfileSearch, whole_profile
from callfront.search.driver import Driver

DIRECT_SUM = "direct sum"
_FIRST_WORK = 4e6  # Cycles of search that justify looking for parts.
_MOST_WORK_ON_PARTS = 1e9  # Cycles for all the parts, where only some steps of the whole are wanted.
_LARGEST_PART = 0.9  # A part with this share of the sources is not worth that.
_QUICKLY_MEASURED = 1000  # Sources.


def search_profile(search: ProfileSearch, driver: Driver, name: str, progress: Callable[[], str]) -> bool:
    """Close every gap in the bounds, from the driver's checkpoint if there is one; False if stopped."""
    known = search.known
    search.resume(driver, name)
    if search.spent < _FIRST_WORK and not search.run(driver, whole_profile, progress, _FIRST_WORK - search.spent):
        return False
    if not known.open_steps():
        return True
    search_parts(search, driver, name, known.top == known.pair.most_resolved)
    return search.run(driver, whole_profile, progress)


def search_parts(search: ProfileSearch, driver: Driver, name: str, every_step: bool) -> None:
    """Tighten the bounds by those of the pair's parts, if it has any."""
    with suppress(ReductionStopped):
        _search_parts(search, driver, name, every_step)


def _search_parts(search: ProfileSearch, driver: Driver, name: str, every_step: bool) -> None:
    known, pair = search.known, search.known.pair
    if min(pair.nuisance, pair.length - pair.nuisance) <= EASY or driver.should_stop():
        return
    groups = _components(np.concatenate([basis(rows, pair.field) for rows in pair.codes]) != 0)
    if len(groups[-1]) > (pair.length - 1 if every_step else _LARGEST_PART * pair.length):
        return
    top, parts, methods = known.top - known.base, [], dict[str, None]()
    allowance = math.inf if every_step else _MOST_WORK_ON_PARTS / len(groups)
    for index, columns in enumerate(groups):
        if driver.should_stop() and pair.length > _QUICKLY_MEASURED:
            return search.suspend(driver)
        part = ProfileSearch(ProfileBounds(_part(pair, columns), top))
        part.resume(driver, f"part {index + 1} of {name}")
        progress = partial("part {} of {}, with {} columns".format, index + 1, len(groups), len(columns))
        part.run(driver, whole_profile, progress, allowance - part.spent)
        methods |= part.methods
        parts.append(part.known)
    if driver.stopped:
        search.suspend(driver)
    search.methods |= methods | {DIRECT_SUM: None}

    least = _cheapest_splits([part.lower for part in parts], top)[0]
    for gain in range(1, top + 1):
        if least[gain] > least[gain - 1]:
            known.refute(least[gain] - 1, known.base + gain, DIRECT_SUM)
    most, shares = _cheapest_splits([part.upper for part in parts], top)
    for gain in range(top, 0, -1):
        if most[gain] < known.upper[known.base + gain]:
            if pair.length > _QUICKLY_MEASURED and driver.should_stop():
                return
            order, left = [], gain
            for columns, part_bounds, share in zip(groups[::-1], parts[::-1], shares[::-1], strict=True):
                order.append(columns[part_bounds.ordered(share[left])])
                left -= share[left]
            known.record(np.concatenate(order))


def _components(supports: Array) -> list[Array]:
    """The sets of columns that rows of echelon forms link, smallest first. A column alone resolves nothing."""
    rows_left, columns_left, groups = np.ones(len(supports), bool), np.asarray(supports.any(axis=0)), []
    while columns_left.any():
        group = [new := np.array([columns_left.argmax()])]
        while len(new):
            columns_left[new] = False
            rows = supports[:, new].any(axis=1) & rows_left
            rows_left &= ~rows
            group.append(new := np.flatnonzero(supports[rows].any(axis=0) & columns_left))
        if len(columns := np.sort(np.concatenate(group))) > 1:
            groups.append(columns)
    return sorted(groups, key=len)


def _part(pair: AnyPair, columns: Array) -> AnyPair:
    field = pair.field
    if not isinstance(pair, Pair):
        code, subcode = (Code(field, basis(rows[:, columns], field), False) for rows in pair.codes)
        return pair_of_codes(code, subcode if subcode.dimension else None)
    checks, sparse = basis(pair.checks[:, columns], field), pair.sparse_checks
    logicals = None if pair.all_words_count else pair.logicals[:, columns]
    return Pair(field, checks, logicals, None if sparse is None else sparse[:, columns][sparse[:, columns].any(axis=1)])


def _cheapest_splits(costs: list[list[int]], top: int) -> tuple[list[int], list[list[int]]]:
    """The least total cost of each gain up to `top`, and each part's share of each gain among it and those before."""
    totals, shares = np.r_[0, np.full(top, np.inf)], []
    for part in costs:
        before, share = totals.copy(), np.zeros(top + 1, np.int64)
        for gain, cost in enumerate(part[1:], 1):
            (cheaper,) = (before[:-gain] + cost < totals[gain:]).nonzero()
            totals[cheaper + gain], share[cheaper + gain] = before[cheaper] + cost, gain
        shares.append(share.tolist())
    return totals.astype(np.int64).tolist(), shares
