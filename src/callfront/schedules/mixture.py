"""The best random mixture of batch vectors.

Permuting the labels never raises a mixture's distance, so the best one is judged by its count law alone.
"""

from fractions import Fraction
from typing import Any

import numpy as np
from gmpy2 import mpq

from callfront.core.memory import require
from callfront.schedules.batches import Batches, count_nonempty
from callfront.schedules.floats import Floats
from callfront.schedules.master import TEST_BITS, nearest_mixture
from callfront.schedules.model import Model, rounding_down
from callfront.schedules.ratios import Big, below
from callfront.schedules.results import Best, Mixture, Share
from callfront.schedules.screen import sizes_of
from callfront.schedules.search import tokens
from callfront.schedules.stopping import Stopped, WorkMeter
from callfront.search.driver import Driver

Array = Any

_UNIT = 2**62


def best_mixture(model: Model, groups: int, single: Best, driver: Driver) -> tuple[Mixture, list[Fraction] | None]:
    """The mixture, and the test that proves its lower end: None if all schedules generate one law."""
    alone = (Share(weight=Fraction(1), **tokens(single.batches)),)
    if groups == 1 or model.oracle.constant_head:
        return Mixture(lower=single.lower, upper=single.upper, parts=alone), None
    try:
        lower, upper, parts, test = _solve(model, groups, driver)
    except Stopped:
        return Mixture(lower=Fraction(0), upper=single.upper, parts=alone), None
    if below(single.upper, upper):
        upper, parts = single.upper, alone
    return Mixture(lower=lower, upper=upper, parts=parts), test


def _solve(model: Model, groups: int, driver: Driver) -> tuple[Fraction, Fraction, tuple[Share, ...], list[Fraction]]:
    meter = WorkMeter(driver, "mixing schedules")
    floats = Floats(model, groups, meter)
    total = count_nonempty(model.pairs, groups)
    require(8 * total * (floats.groups + model.pairs + 4), "the mixture", "give fewer pairs or rounds")
    cuts, laws = np.empty((total, floats.groups + 1), np.int64), np.empty((total, model.pairs + 1))
    filled = 0
    for part in map(floats.cuts_in, floats.stretches()):
        cuts[filled : filled + len(part)], laws[filled : filled + len(part)] = part, floats.laws(part)
        filled += len(part)
        meter(len(part) * model.pairs**2)

    def price(test: Array) -> tuple[Array, Batches]:
        index = (laws @ test.astype(float)).argmin()
        return laws[index], sizes_of(cuts[index])

    def law_of(batches: Batches) -> list[Big]:
        with rounding_down():
            return [mpq(mass) for mass in model.rounded_law(batches, meter)]

    solution = nearest_mixture(floats.teacher[0, -1, :-1], price, [(laws[0], sizes_of(cuts[0]))], driver)
    test = [mpq(int(value), 2**TEST_BITS) for value in solution.test]
    least = mean = sum(mass * value for mass, value in zip(model.teacher, test, strict=True))
    if solution.test.any():
        # Floats discard the schedules whose mean is provably not the least.
        means = laws @ (solution.test / 2**TEST_BITS)
        near = cuts[means <= means.min() * (1 + 4 * floats.error) + 4 * floats.underflow]
        least = min(sum(q * g for q, g in zip(law_of(sizes_of(row)), test, strict=True)) for row in near)
    mixed = [(mpq(weight), law_of(batches)) for weight, batches in solution.mixture]
    shortfall = sum(max(0, mass - sum(x * law[m] for x, law in mixed)) for m, mass in enumerate(model.teacher))
    parts = tuple(
        Share(weight=weight, **tokens((0,) * (groups - len(batches)) + batches))
        for weight, batches in sorted(solution.mixture, reverse=True)
    )
    # As in the all-policy bound, each bound is loosened by one unit to allow for a checker's own rounding.
    lower = Fraction(max(0, int((least - mean) * _UNIT) - 1), _UNIT)
    upper = Fraction(int(shortfall * _UNIT) + 2, _UNIT)
    return lower, upper, parts, [1 - Fraction(int(value), 2**TEST_BITS) for value in solution.test]
