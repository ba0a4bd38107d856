"""The planner against source-aware heuristics on fitted banks: Appendix P.2, and Tables 3 and 4."""

from dataclasses import dataclass
from functools import partial
from statistics import mean
from typing import Any

import numpy as np

import callfront as cf
from callfront.banks.families import labels_of
from callfront.paper.intervals import SHARE, seeded_count, seeded_ends, seeded_mean
from callfront.paper.item import Parts, Setting, timed
from callfront.paper.rows import OTHER_MACHINE, common_value, exact, holds, paper_only, quoted
from callfront.paper.trials import CLUSTERS, drawn_trial, learn_span, other_clusters

_THEIR_BANKS = {"independent": 16, "clustered": 16, "coded": 8}
_SHAPE, _SPARE_EXAMPLES = (16, 4, 48), 12
# One-exchange improves on the best of both lookaheads and the random bases, so those three need no run of their own.
_RANDOM_METHODS = ("one-exchange",)
_CODED_METHODS = ("one-exchange", "lookahead-4", "lookahead-2-restarts", "two-exchange")

# Two-exchange's accuracy at C* and its gap, then the same for the best baseline.
_TABLE_3 = {
    "independent": ("0.734", "2.83", "0.750", "2.28"),
    "clustered": ("0.812", "2.36", "0.875", "1.10"),
    "coded": ("1.000", "0.01", "1.000", "0.00"),
}
# Intervals for two-exchange's accuracy and gap, then the milliseconds of the planner and of two-exchange.
_TABLE_4 = {
    "independent": (("0.625", "0.844"), ("2.13", "3.50"), "10.56", "500.65"),
    "clustered": (("0.688", "0.938"), ("1.34", "3.40"), "8.70", "480.65"),
    "coded": (("1.000", "1.000"), ("0.00", "0.03"), "18.33", "76.81"),
}


@dataclass(frozen=True)
class Comparison:
    """One fitted bank. A pair is an accuracy at C* and a mean gap in percentage points."""

    recovered: bool
    rank: int
    nuisance: int
    basis_calls: int
    total: int  # C*, the least total cap with zero error.
    exact: float  # The planner's accuracy at C*.
    dominates: bool  # Whether the planner is at least as good as every baseline at every cap.
    lookahead: float  # Lookahead-1's accuracy at C*.
    two_exchange: tuple[float, float]
    best: tuple[float, float]
    planner_ms: float
    two_exchange_ms: float


def _comparisons(setting: Setting, family: str) -> list[Comparison]:
    return [_compare(setting, family, index) for index in range(_THEIR_BANKS[family] * setting.size(16, 1))]


def _compare(setting: Setting, family: str, index: int) -> Comparison:
    rng = setting.rng(f"examples of {family}", index)
    if family == "coded":
        true = cf.generate("coded", seed=int(rng.integers(2**62)))
    else:
        true = drawn_trial(setting, family, index, _SHAPE, family == "clustered").bank
    width = true.target.shape[1]
    learned = learn_span(*labels_of(true, rng.integers(2, size=(width + _SPARE_EXAMPLES, width))))
    bank = learned.fitted()
    # The paper's two-exchange run (R.2) breaks ties differently from its baselines (P.2). Shuffling does the same here.
    reordered = cf.Bank(bank.target, rng.permutation(bank.sources))
    total, basis = cf.plan(bank, threads=1).total, cf.plan(bank, method="whole-basis").calls
    exact_curve, own = _curve(setting, bank, "exact", basis), _curve(setting, reordered, "two-exchange", basis)
    methods = _CODED_METHODS if family == "coded" else _RANDOM_METHODS
    curves = [own, *(_curve(setting, bank, method, basis) for method in methods)]
    pairs = [(curve[total], 100 * float(np.mean(exact_curve - curve))) for curve in curves]
    return Comparison(
        recovered=bank.target.shape[1] == width,
        rank=bank.target.shape[1],
        nuisance=bank.target.shape[1] - len(bank.target),
        basis_calls=basis,
        total=total,
        exact=exact_curve[total],
        dominates=bool((exact_curve >= curves).all()),
        lookahead=float(cf.plan(bank, total=total, method="lookahead-1").success),
        two_exchange=pairs[0],
        best=(max(accuracy for accuracy, _ in pairs), min(gap for _, gap in pairs)),
        planner_ms=1000 * timed(partial(cf.profile, bank, threads=1))[1],
        two_exchange_ms=1000 * timed(partial(cf.plan, bank, method="two-exchange"))[1],
    )


def _curve(setting: Setting, bank: Any, method: str, rank: int) -> Any:
    """The accuracy at each total cap from 0 to the sources' rank plus one."""
    curve = np.ones(rank + 2)
    for total in setting.each(range(len(curve))):
        curve[total] = cf.plan(bank, total=total, method=method, threads=1).success
        if curve[total] == 1:
            break
    return curve


def study_p2(setting: Setting) -> Parts:
    banks = {family: setting.once(_comparisons, family) for family in _THEIR_BANKS}
    every = [one for group in banks.values() for one in group]
    yield seeded_count("fits from ℓ + 12 contexts that recover, of 40", 40, 40, [one.recovered for one in every])
    for family, total, lost in (("independent", "18.4375", 1), ("clustered", "17.6875", 2)):
        group, size = banks[family], _THEIR_BANKS[family]
        yield seeded_mean(f"{family}: calls of a whole basis", "20.00", size, [one.basis_calls for one in group])
        yield seeded_mean(f"{family}: mean optimal total C*", total, size, [one.total for one in group], note=CLUSTERS)
        losses = [one.lookahead == 1 > one.two_exchange[0] for one in group]
        yield seeded_count(f"{family}: lookahead-1 beats two-exchange, of {size}", lost, size, losses)
    yield from other_clusters(setting, _SHAPE, 1, "17.6875")
    coded = [one for one in banks["coded"] if one.recovered]
    for what, theirs, values in (
        ("joint rank", 17, {one.rank for one in coded}),
        ("nuisance h", 6, {one.nuisance for one in coded}),
        ("calls of a whole basis", 17, {one.basis_calls for one in coded}),
        ("optimal total C*", 15, {one.total for one in coded}),
    ):
        yield exact(f"coded: {what}", theirs, common_value(values))
    yield holds("no baseline beats the planner at any cap", (one.dominates for one in every))


def table_3(setting: Setting) -> Parts:
    for family, printed in _TABLE_3.items():
        group, size = setting.once(_comparisons, family), _THEIR_BANKS[family]
        for name, pairs, (accuracy, gap) in (
            ("two-exchange", [one.two_exchange for one in group], printed[:2]),
            ("best baseline", [one.best for one in group], printed[2:]),
        ):
            accuracies, gaps = zip(*pairs, strict=True)
            yield seeded_mean(f"{family}: {name}, accuracy at C*", accuracy, size, accuracies, limits=SHARE)
            yield seeded_mean(f"{family}: {name}, gap in points", gap, size, gaps, note=CLUSTERS)
        # C* is defined as the total at which the planner reaches 1.
        yield paper_only(exact(f"{family}: planner, accuracy at C*", "1.000", mean(one.exact for one in group)))


def table_4(setting: Setting) -> Parts:
    for family, (accuracy, gap, planner_ms, two_exchange_ms) in _TABLE_4.items():
        group, size = setting.once(_comparisons, family), _THEIR_BANKS[family]
        accuracies, gaps = zip(*(one.two_exchange for one in group), strict=True)
        yield from seeded_ends(f"{family}: accuracy", accuracy, size, accuracies, limits=SHARE)
        yield from seeded_ends(f"{family}: gap", gap, size, gaps)
        for name, theirs, times in (
            ("planner", planner_ms, [one.planner_ms for one in group]),
            ("two-exchange", two_exchange_ms, [one.two_exchange_ms for one in group]),
        ):
            yield quoted(f"{family}: {name}, ms", theirs, round(mean(times), 2), note=OTHER_MACHINE)
