"""Large inputs for `schedule`, `schedule_table`, `policy_bound` and `frontier`."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial

import numpy as np

import callfront as cf
from benchmarks.limits.prices import table, zipf

named = cf.Oracle.named


def many_rates(pairs: int, components: int) -> cf.Oracle:
    """Rates whose denominators all differ, so that the exact numbers are long."""
    rates = [Fraction(1 + place // 3, 3 + place) for place in range(components)]
    return cf.Oracle(pairs, "1/7", [Fraction(1, components)] * components, rates)


def decimals(pairs: int) -> cf.Oracle:
    """Rates of 17 digits, as a fit in floats gives them."""
    tau, *rates = np.random.default_rng(0).random(3).tolist()
    return cf.Oracle(pairs, tau, [0.5, 0.5], rates)


JOBS: dict[str, Callable[[], Callable[..., object]]] = {
    "schedule, 1,000 pairs": lambda: partial(cf.schedule, named("straddling", 1000), 4),
    "schedule, 60 rounds": lambda: partial(cf.schedule, named("three-scales", 500), 60),
    "schedule, all tied": lambda: partial(cf.schedule, named("biased", 4096), 4),
    "schedule, many rates": lambda: partial(cf.schedule, many_rates(2000, 400), batches=[1000, 1000]),
    "schedule, long decimals": lambda: partial(cf.schedule, decimals(4096), batches=[1, 4095]),
    "schedule, many paths": lambda: partial(cf.schedule, decimals(2000), batches=[998, 998, 4]),
    "schedule, mixture": lambda: partial(cf.schedule, named("straddling", 300), 4, mixture=True),
    "schedule, samplers": lambda: partial(cf.schedule, named("three-scales", 64), 8, sampler="all"),
    "schedule-table": lambda: partial(cf.schedule_table, named("even-odds", 64), (4, 5), samplers=True),
    "policy-bound, 200 rounds": lambda: partial(cf.policy_bound, named("straddling", 96), 200, certificate=True),
    "policy-bound, many rates": lambda: partial(cf.policy_bound, many_rates(96, 1000), 4),
    "policy-bound, optimum 0": lambda: partial(cf.policy_bound, named("rare-mismatch", 40), 12, certificate=True),
    "frontier, unique answers": lambda: partial(cf.frontier, zipf(2_000_000), verifications=1000, points=10_000),
    "frontier, long lists": lambda: partial(cf.frontier, table(5000, 60, 0, 0.15), verifications=12),
    "frontier, many rows": lambda: partial(cf.frontier, table(500_000, 100, 0, 0.05), verifications=3),
    "frontier, wide": lambda: partial(cf.frontier, table(20_000, 3000, 0, 0.0007), verifications=1, success="max"),
    "frontier, fewest": lambda: partial(cf.frontier, table(20_000, 2000, 0, 0.002), bits=1),
}
