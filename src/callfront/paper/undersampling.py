"""Learning a bank from too few examples, and from just enough: Appendix P.3."""

from typing import NamedTuple

import numpy as np

import callfront as cf
from callfront.paper.intervals import seeded_count, seeded_mean
from callfront.paper.item import Parts, Setting
from callfront.paper.ranks import recovery_chance
from callfront.paper.rows import exact
from callfront.paper.trials import CONTEXTS, Case, Shape, drawn_trial

_THEIR_BANKS = 80
# Every k with every h: only this crossing gives the paper's expected counts.
_SHAPES: tuple[Shape, ...] = tuple((k, h, 4 * k) for h in (1, 2, 3, 4) for k in (8, 16))
# For each m − ℓ: the banks recovered, those expected, the abstentions and the test errors.
_PRINTED = {
    -2: (0, "0.00", "45", "36544"),
    0: (18, "23.11", "19", "20480"),
    2: (59, "61.62", "6", "7008"),
    4: (75, "75.11", "2", "1799"),
    7: (80, "79.38", "0", "0"),
    10: (80, "79.92", "0", "0"),
}


class Fit(NamedTuple):
    recovered: bool
    abstained: bool
    errors: int
    examples: int
    source_calls: int


def _fits(setting: Setting, index: int) -> dict[int, Fit]:
    turn, kind = divmod(index, len(_SHAPES))
    trial = drawn_trial(setting, "undersampling", index, _SHAPES[kind], turn % 2 == 1)
    rank = sum(trial.shape[:2])
    targets, labels = trial.examples(rank + max(_PRINTED))
    # At most 19 of 512 worlds or more are in the pool, so twice the contexts leave enough that are not.
    test = trial.examples(2 * CONTEXTS, stream=1)
    seen = {one.tobytes() + other.tobytes() for one, other in zip(targets, labels, strict=True)}
    fresh = [
        row for row, (one, other) in enumerate(zip(*test, strict=True)) if one.tobytes() + other.tobytes() not in seen
    ]
    test = test[0][fresh[:CONTEXTS]], test[1][fresh[:CONTEXTS]]
    fits = {}
    for spare in _PRINTED:
        training = targets[: rank + spare], labels[: rank + spare]
        learned = cf.learn(*training, noise=0)
        case = Case(training, learned, learned.bank and cf.plan(learned.bank, threads=1), test)
        errors, calls = CONTEXTS - int(case.successes().sum()), learned.evidence.training_calls
        fits[spare] = Fit(trial.recovered_by(learned), learned.bank is None, errors, rank + spare, calls)
    return fits


def study_p3(setting: Setting) -> Parts:
    banks = [_fits(setting, index) for index in setting.each(range(_THEIR_BANKS * setting.size(20, 1)))]
    for spare, (recovered, expected, abstentions, errors) in _PRINTED.items():
        name, fits = f"m − ℓ = {spare}", [bank[spare] for bank in banks]
        yield seeded_count(f"{name}: recovered, of 80", recovered, _THEIR_BANKS, [fit.recovered for fit in fits])
        chances = [float(recovery_chance(k + h, k + h + spare)) for k, h, _ in _SHAPES]
        yield exact(f"{name}: expected by equation (33)", expected, _THEIR_BANKS * float(np.mean(chances)))
        for what, theirs, most, values in (
            ("abstentions, of 80", abstentions, 1, [fit.abstained for fit in fits]),
            ("test errors, of 40,960", errors, CONTEXTS, [fit.errors for fit in fits]),
        ):
            totals, limits = _THEIR_BANKS * np.array(values), (0, _THEIR_BANKS * most)
            yield seeded_mean(f"{name}: {what}", theirs, _THEIR_BANKS, totals, limits=limits, strata=len(_SHAPES))
    examples, calls = zip(*((bank[7].examples, bank[7].source_calls) for bank in banks), strict=True)
    yield exact("m − ℓ = 7: demonstrations, least and most", (16, 27), (min(examples), max(examples)))
    yield exact("m − ℓ = 7: source calls, least and most", (512, 1728), (min(calls), max(calls)))
