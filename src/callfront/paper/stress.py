"""The span learner under label noise and biased worlds: Appendices R.3 to R.5, Tables 5 and 6, Figures 8 and 9."""

from collections.abc import Iterator
from itertools import pairwise, product
from statistics import mean
from typing import Any, NamedTuple

import numpy as np

import callfront as cf
from callfront.paper.gf2 import rank
from callfront.paper.intervals import SHARE, mean_interval, seeded_count, seeded_ends, seeded_mean
from callfront.paper.item import Parts, Setting
from callfront.paper.planner import confirmed_profiles
from callfront.paper.results import Chart, Series
from callfront.paper.rows import Row, exact, finding, holds, paper_only, unjudged
from callfront.paper.trials import (
    CLUSTERS,
    CONTEXTS,
    Case,
    Labelled,
    Trial,
    drawn_trial,
    learn_span,
    majority,
    other_clusters,
)

_THEIR_BANKS, _EXAMPLES = 24, 18
_MAX_NUISANCE = 6  # The learner abstains if the examples show more.
_SHAPE = (8, 3, 24)
_NOISES, _REPEATS = (0, 0.001, 0.01, 0.03, 0.1), (1, 3, 9)
_BIASES, _SIZES = (0.05, 0.2, 0.5), (18, 22, 44)

# For each noise and repeats: recovered, planned, yield, conditional accuracy, online cap, training calls.
_TABLE_5 = {
    (0, 1): (24, 24, "1.0000", "1.0000", "9.25", 432),
    (0, 3): (24, 24, "1.0000", "1.0000", "25.25", 1296),
    (0, 9): (24, 24, "1.0000", "1.0000", "73.25", 3888),
    (0.001, 1): (14, 24, "0.9914", "0.9914", "9.25", 432),
    (0.001, 3): (24, 24, "1.0000", "1.0000", "25.25", 1296),
    (0.001, 9): (24, 24, "1.0000", "1.0000", "73.25", 3888),
    (0.01, 1): (0, 11, "0.4020", "0.8771", "9.18", 432),
    (0.01, 3): (20, 24, "0.9979", "0.9979", "25.25", 1296),
    (0.01, 9): (24, 24, "1.0000", "1.0000", "73.25", 3888),
    (0.03, 1): (0, 0, "0.0000", "", "", 432),
    (0.03, 3): (5, 24, "0.9705", "0.9705", "25.17", 1296),
    (0.03, 9): (24, 24, "1.0000", "1.0000", "73.25", 3888),
    (0.1, 1): (0, 0, "0.0000", "", "", 432),
    (0.1, 3): (0, 0, "0.0000", "", "", 1296),
    (0.1, 9): (18, 24, "0.9931", "0.9931", "73.25", 3888),
}
# For each bias and examples: recovered, planned, yield under that prior and under the uniform one, training calls.
_TABLE_6 = {
    (0.05, 18): (0, 4, "0.1436", "0.0405", 432),
    (0.05, 22): (0, 8, "0.2834", "0.0731", 528),
    (0.05, 44): (9, 22, "0.8761", "0.6416", 1056),
    (0.2, 18): (17, 24, "0.9213", "0.8516", 432),
    (0.2, 22): (22, 24, "0.9836", "0.9563", 528),
    (0.2, 44): (24, 24, "1.0000", "1.0000", 1056),
    (0.5, 18): (24, 24, "1.0000", "1.0000", 432),
    (0.5, 22): (24, 24, "1.0000", "1.0000", 528),
    (0.5, 44): (24, 24, "1.0000", "1.0000", 1056),
}

Key = tuple[float, ...]  # (noise, repeats), or (training bias, examples, test bias).
Cases = Iterator[tuple[Key, Case]]


class Cell(NamedTuple):
    """The outcome for one bank under one condition."""

    recovered: bool
    planned: bool
    share: float  # The fraction of test contexts that succeed, which the paper calls the yield.
    cap: int  # The plan's verifications plus its calls, with each repeated measurement as a call.
    training_calls: int


def _trials(setting: Setting) -> list[Trial]:
    count = _THEIR_BANKS * setting.size(20, 2)
    return [drawn_trial(setting, "stress", index, _SHAPE, index % 2 == 1) for index in range(count)]


def _case(training: Labelled, test: Labelled, total: int) -> Case:
    learned = learn_span(*training, max_nuisance=_MAX_NUISANCE)
    return Case(training, learned, learned.bank and cf.plan(learned.bank, total=total, threads=1), test)


def noise_cases(trial: Trial) -> Cases:
    total = cf.plan(trial.bank, threads=1).total
    for noise in _NOISES:
        both = trial.examples(_EXAMPLES, noise, max(_REPEATS)), trial.examples(CONTEXTS, noise, max(_REPEATS), stream=1)
        for repeats in _REPEATS:
            training, test = ((targets, labels[:, :, :repeats]) for targets, labels in both)
            yield (noise, repeats), _case(training, test, total)


def shift_cases(trial: Trial) -> Cases:
    total = cf.plan(trial.bank, threads=1).total
    tests = {bias: trial.examples(CONTEXTS, stream=3, bias=bias) for bias in _BIASES}
    for bias, size in _TABLE_6:
        training = trial.examples(size, stream=2, bias=bias)
        for tested in sorted({bias, 0.5}):
            yield (bias, size, tested), _case(training, tests[tested], total)


def _cells(setting: Setting, cases: Any) -> dict[Key, list[Cell]]:
    cells: dict[Key, list[Cell]] = {}
    for trial in setting.each(setting.once(_trials)):
        for key, case in cases(trial):
            plan, evidence = case.plan, case.learned.evidence
            cap = 0 if plan is None else evidence.repeats * plan.calls + plan.verifications
            share, recovered = float(case.successes().mean()), trial.recovered_by(case.learned)
            cells.setdefault(key, []).append(Cell(recovered, plan is not None, share, cap, evidence.training_calls))
    return cells


def _counts(name: str, cells: list[Cell], recovered: int, planned: int, calls: int) -> Iterator[Row]:
    yield seeded_count(f"{name}: recovered, of 24", recovered, _THEIR_BANKS, [cell.recovered for cell in cells])
    yield seeded_count(f"{name}: planned, of 24", planned, _THEIR_BANKS, [cell.planned for cell in cells])
    yield paper_only(exact(f"{name}: training calls", calls, mean(cell.training_calls for cell in cells)))


def _shares(cells: list[Cell]) -> list[float]:
    return [cell.share for cell in cells]


def _noise_name(noise: float, repeats: int) -> str:
    return f"{100 * noise:g}% noise × {repeats}"


def table_5(setting: Setting) -> Parts:
    for key, (recovered, planned, share, conditional, cap, calls) in _TABLE_5.items():
        name, cells = _noise_name(*key), setting.once(_cells, noise_cases)[key]
        yield from _counts(name, cells, recovered, planned, calls)
        yield seeded_mean(f"{name}: yield", share, _THEIR_BANKS, _shares(cells), limits=SHARE)
        plans = [cell for cell in cells if cell.planned]
        if planned and plans:
            yield seeded_mean(f"{name}: accuracy given a plan", conditional, planned, _shares(plans), limits=SHARE)
            yield seeded_mean(f"{name}: online cap", cap, planned, [cell.cap for cell in plans], note=CLUSTERS)
        elif planned:
            yield unjudged(f"{name}: accuracy given a plan; online cap", f"{conditional}; {cap}", "no plan")


def table_6(setting: Setting) -> Parts:
    for (bias, size), (recovered, planned, same, uniform, calls) in _TABLE_6.items():
        name, cells = f"p = {bias}, m = {size}", setting.once(_cells, shift_cases)
        yield from _counts(name, cells[bias, size, bias], recovered, planned, calls)
        for what, theirs, tested in (("same-prior", same, bias), ("uniform-test", uniform, 0.5)):
            shares = _shares(cells[bias, size, tested])
            yield seeded_mean(f"{name}: {what} yield", theirs, _THEIR_BANKS, shares, limits=SHARE)


def _yields(name: str, x: Any, groups: list[list[Cell]], printed: list[str]) -> Series:
    shares = list(map(_shares, groups))
    band = tuple(mean_interval(values, _THEIR_BANKS, limits=SHARE) for values in shares)
    theirs = tuple(map(float, printed))
    return Series(name=name, x=tuple(x), y=tuple(map(mean, shares)), band=band, theirs=theirs, style="joined")


def figure_8(setting: Setting) -> Parts:
    cells, series = setting.once(_cells, noise_cases), []
    for repeats in _REPEATS:
        keys = [(noise, repeats) for noise in _NOISES]
        groups, printed = [cells[key] for key in keys], [_TABLE_5[key][2] for key in keys]
        series.append(_yields(f"measured × {repeats}", (100 * noise for noise in _NOISES), groups, printed))
    yield finding("one measurement at 3% noise yields under 0.05", True, series[0].y[3] < 0.05)
    yield finding("three measurements at 3% yield over 0.9", True, series[1].y[3] > 0.9)
    title = "The span learner under noise; bands hold 95% of means of 24 banks"
    yield Chart(title=title, x_label="labels flipped, %", y_label="yield", series=tuple(series))


def figure_9(setting: Setting) -> Parts:
    cells, series = setting.once(_cells, shift_cases), []
    for bias in _BIASES:
        groups, printed = [cells[bias, size, 0.5] for size in _SIZES], [_TABLE_6[bias, size][3] for size in _SIZES]
        series.append(_yields(f"p = {bias}", _SIZES, groups, printed))
    for bias, one, theirs in zip(_BIASES, series, (False, True, True), strict=True):
        yield finding(f"p = {bias}: 44 contexts yield over 0.99", theirs, one.y[-1] > 0.99)
    title = "Biased training worlds; bands hold 95% of means of 24 banks"
    yield Chart(title=title, x_label="training contexts m", y_label="uniform-test yield", series=tuple(series))


def study_r3(setting: Setting) -> Parts:
    cells = setting.once(_cells, noise_cases)
    yield paper_only(exact("cells of 24 banks", 360, _THEIR_BANKS * len(cells)))
    totals = [cf.plan(trial.bank, threads=1).total for trial in setting.each(setting.once(_trials))]
    yield seeded_mean("mean clean cap C*", "9.25", _THEIR_BANKS, totals, strata=2, note=CLUSTERS)
    yield from other_clusters(setting, _SHAPE, 2, "9.25")
    for key, ends in (
        ((0.01, 1), ("0.2292", "0.5781")),
        ((0.01, 3), ("0.9972", "0.9986")),
        ((0.03, 3), ("0.9484", "0.9829")),
    ):
        name, shares = _noise_name(*key), _shares(cells[key])
        yield seeded_mean(f"{name}: yield", _TABLE_5[key][2], _THEIR_BANKS, shares, limits=SHARE)
        yield from seeded_ends(f"{name}: its interval", ends, _THEIR_BANKS, shares, limits=SHARE)
    yield holds("without noise a recovered bank never errs", (c.share == 1 for c in cells[0, 1] if c.recovered))


def study_r4(setting: Setting) -> Parts:
    cells = setting.once(_cells, shift_cases)
    yield paper_only(exact("fitted models of 24 banks", 216, _THEIR_BANKS * len({key[:2] for key in cells})))
    yield paper_only(exact("evaluation cells of 24 banks", 360, _THEIR_BANKS * len(cells)))
    recovered = (cell for group in cells.values() for cell in group if cell.recovered)
    yield holds("a recovered bank never errs, under any prior", (cell.share == 1 for cell in recovered))
    kept = (
        later.recovered
        for bias, (fewer, more) in product(_BIASES, pairwise(_SIZES))
        for earlier, later in zip(cells[bias, fewer, bias], cells[bias, more, bias], strict=True)
        if earlier.recovered
    )
    yield holds("more contexts never undo a recovery", kept)


def study_r5(setting: Setting) -> Parts:
    trials = setting.once(_trials)[: setting.size(_THEIR_BANKS, 2)]
    cases = [case for trial in setting.each(trials) for kind in (noise_cases, shift_cases) for _, case in kind(trial)]
    planned = [case for case in cases if case.plan is not None]
    cells = [group for kind in (noise_cases, shift_cases) for group in setting.once(_cells, kind).values()]
    plans = [_THEIR_BANKS * sum(cell.planned for cell in bank) for bank in zip(*cells, strict=True)]
    yield paper_only(exact("outcomes of 24 banks", 368_640, _THEIR_BANKS * len(cells) * CONTEXTS))
    yield seeded_mean("cells with a plan, of 720", "559", _THEIR_BANKS, plans, strata=2)
    yield holds("a fitted support is the span of its labels", map(_is_span, setting.each(planned)), theirs="559 of 559")
    replays = np.concatenate([case.successes() == list(case.replayed()) for case in setting.each(planned)])
    yield holds("running the plan gives the outcome counted", replays, theirs="286,208 of 286,208")
    yield holds("external profiles that the checker confirms", confirmed_profiles(setting), theirs="27 of 27")


def _is_span(case: Case) -> bool:
    """The rank identity: neither the examples nor the fitted support adds a dimension to the other."""
    examples = np.column_stack((case.training[0], majority(case.training[1])))
    support = np.concatenate((case.learned.bank.target, case.learned.bank.sources)).T
    return rank(examples) == rank(support) == rank(np.concatenate((examples, support)))
