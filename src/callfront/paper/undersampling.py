"""Learning a bank from too few examples, and from just enough: Appendix P.3."""

from typing import NamedTuple

import numpy as np

import callfront as cf
from callfront.banks.learning import evidence
from callfront.paper.intervals import seeded_count, seeded_mean
from callfront.paper.item import Parts, Setting
from callfront.paper.rows import exact, paper_only
from callfront.paper.trials import CONTEXTS, Case, Shape, drawn_trial, learn_span

_THEIR_BANKS = 80
# The paper alternates k and cycles h. Its expected counts come out only if every k is paired with every h.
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
    source_calls: int


def _fits(setting: Setting, index: int) -> dict[int, Fit]:
    """One bank's fits, by the number of spare examples m − ℓ."""
    turn, kind = divmod(index, len(_SHAPES))
    trial = drawn_trial(setting, "undersampling", index, _SHAPES[kind], turn % 2 == 1)
    rank = sum(trial.shape[:2])
    targets, labels = trial.examples(rank + max(_PRINTED))
    # Test only on worlds outside the training pool. The pool is at most 19 in 512 of them, so drawing double suffices.
    test = trial.examples(2 * CONTEXTS, stream=1)
    seen = {row.tobytes() for row in np.column_stack((targets, labels[:, :, 0]))}
    fresh = [i for i, row in enumerate(np.column_stack((test[0], test[1][:, :, 0]))) if row.tobytes() not in seen]
    test = test[0][fresh[:CONTEXTS]], test[1][fresh[:CONTEXTS]]
    fits = {}
    for spare in _PRINTED:
        training = targets[: rank + spare], labels[: rank + spare]
        learned = learn_span(*training)
        case = Case(training, learned, learned.bank and cf.plan(learned.bank, threads=1), test)
        errors, calls = CONTEXTS - int(case.successes().sum()), learned.evidence.training_calls
        fits[spare] = Fit(trial.recovered_by(learned), learned.bank is None, errors, calls)
    return fits


def study_p3(setting: Setting) -> Parts:
    banks = [_fits(setting, index) for index in range(_THEIR_BANKS * setting.size(20, 1))]
    for spare, (recovered, expected, abstentions, errors) in _PRINTED.items():
        name, fits = f"m − ℓ = {spare}", [bank[spare] for bank in banks]
        yield seeded_count(f"{name}: recovered, of 80", recovered, _THEIR_BANKS, [fit.recovered for fit in fits])
        chances = [evidence.recovery_chance(k + h, k + h + spare) for k, h, _ in _SHAPES]
        yield exact(f"{name}: expected by equation (33)", expected, _THEIR_BANKS * float(np.mean(chances)))
        for what, theirs, most, values in (
            ("abstentions, of 80", abstentions, 1, [fit.abstained for fit in fits]),
            ("test errors, of 40,960", errors, CONTEXTS, [fit.errors for fit in fits]),
        ):
            totals, limits = _THEIR_BANKS * np.array(values), (0, _THEIR_BANKS * most)
            yield seeded_mean(f"{name}: {what}", theirs, _THEIR_BANKS, totals, limits=limits, strata=len(_SHAPES))
    needed = [evidence.examples_needed(k + h, 0.99) for k, h, _ in _SHAPES]
    yield exact("demonstrations that (32) asks for at δ = 0.01, least and most", (16, 27), (min(needed), max(needed)))
    calls = [bank[7].source_calls for bank in banks]
    yield paper_only(exact("m − ℓ = 7: source calls, least and most", (512, 1728), (min(calls), max(calls))))
