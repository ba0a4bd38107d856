"""The benchmark on one oracle: the named schedules, and the best of each kind with every tie."""

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from math import comb
from typing import TYPE_CHECKING, Any

from callfront.schedules import batches as sizes
from callfront.schedules.batches import Batches
from callfront.schedules.ratios import below
from callfront.schedules.results import Best, BestSchedules, Interval, Score
from callfront.schedules.scorer import Scorer
from callfront.search.driver import Driver

if TYPE_CHECKING:
    from callfront.schedules.screen import Candidates

MOST_PAIRS = 1000  # Past 1,020, binomial coefficients overflow a float.
MOST_GROUPS = 64
MOST_TIE_ENTRIES, _TIE_ENTRIES_PER_CHECK = 3_000_000, 30_000

# Up to these sizes, scoring every schedule exactly takes less time than loading Numba for the screen.
_FEW_SCHEDULES, _FEW_PAIRS = 128, 40


def score(scorer: Scorer, batches: Batches) -> Score:
    fixed, permuted = scorer(batches)
    return Score(**tokens(batches), fixed_tv=fixed, permuted_tv=permuted)


def bracketed(scorer: Scorer, batches: Batches) -> Score:
    """The score, with the screen's proved bounds in place of a distance that is past the size limit."""
    scored, model, sized = score(scorer, batches), scorer.model, sizes.nonempty(batches)
    exact = scored.fixed_tv is not None and scored.permuted_tv is not None
    if exact or scorer.driver.stopped or model.pairs > MOST_PAIRS or len(sized) > MOST_GROUPS:
        return scored
    from callfront.schedules.screen import Screen

    screen = Screen(model, len(sized), [sized], scorer.driver)
    if not screen.seed():
        return scored
    permuted = Interval(lower=screen.permuted.least_distance, upper=screen.permuted.incumbent_distance)
    fixed = Interval(lower=max(permuted.lower, screen.fixed.least_distance), upper=screen.fixed.incumbent_distance)
    return replace(
        scored,
        fixed_bounds=fixed if scored.fixed_tv is None else None,
        permuted_bounds=permuted if scored.permuted_tv is None else None,
    )


def tokens(batches: Batches) -> dict[str, Any]:
    """The two fields in which a result states a schedule."""
    return {"batches": batches, "tokens_per_step": (sum(batches), *batches)}


def compare(scorer: Scorer, groups: int, driver: Driver) -> BestSchedules:
    pairs = scorer.model.pairs
    named = sizes.geometric(pairs, groups), sizes.equal(pairs, groups)
    if groups == 1 or scorer.model.oracle.constant_head:
        best = [_all_tied(scorer, groups)] * 2
    elif pairs <= _FEW_PAIRS and sizes.count_nonempty(pairs, groups) <= _FEW_SCHEDULES:
        every = [
            sizes.from_cuts(cuts, pairs)
            for used in range(1, min(groups, pairs) + 1)
            for cuts in sizes.cuts_by_last(pairs, used)
        ]
        best = [
            _winners(scorer, groups, objective, every, driver) or _unproved(scorer, groups, objective, (pairs,))
            for objective in (0, 1)
        ]
    else:
        from callfront.schedules.screen import Screen

        screen = Screen(scorer.model, groups, [*named, (pairs,)], driver)
        complete = screen.run()
        best = [
            _from_screen(scorer, groups, objective, candidates, complete, driver)
            for objective, candidates in enumerate((screen.fixed, screen.permuted))
        ]
    geometric, equal = (bracketed(scorer, batches) for batches in named)
    values = [best[0].tv, best[1].tv, geometric.fixed_tv, geometric.permuted_tv, equal.fixed_tv, equal.permuted_tv]
    proved = all(value is not None for value in values)
    return BestSchedules(
        status="optimal" if proved else "bounded",
        stopped=None if proved else driver.stopped or scorer.stopped,
        pairs=pairs,
        rounds=groups + 1,
        geometric=geometric,
        equal=equal,
        best_fixed=best[0],
        best_permuted=best[1],
        lower=best[0].lower,
        upper=best[0].upper,
        _problem=scorer.model.oracle,
    )


def _from_screen(
    scorer: Scorer, groups: int, objective: int, candidates: "Candidates", complete: bool, driver: Driver
) -> Best:
    if complete and (best := _winners(scorer, groups, objective, candidates.survivors(), driver)):
        return best
    lower = candidates.least_distance if complete else Fraction(0)
    return _unproved(scorer, groups, objective, candidates.incumbent, lower, candidates.incumbent_distance)


def _winners(scorer: Scorer, groups: int, objective: int, candidates: Iterable[Batches], driver: Driver) -> Best | None:
    """The exact best of `candidates`, or None if one could not be scored. `objective` indexes `Distances`."""
    least, winners = Fraction(2), set()
    for scored, batches in enumerate(candidates):
        if scored > _FEW_SCHEDULES and driver.should_stop(lambda: "scoring near ties exactly"):
            return None
        value = scorer(batches)[objective]
        if value is None:
            return None
        if below(value, least):
            least, winners = value, {batches}
        elif value == least:
            winners.add(batches)
    count = sum(comb(groups, len(batches)) for batches in winners)
    return _proved(least, sizes.with_empty_groups(winners, groups), count, groups, driver)


def _all_tied(scorer: Scorer, groups: int) -> Best:
    """Every schedule generates the law of a single group, for which the labels make no difference."""
    pairs = scorer.model.pairs
    value = scorer((pairs,)).fixed
    if value is None:
        return _unproved(scorer, groups, 0, (pairs,))
    return _proved(
        value, sizes.compositions(pairs, groups), sizes.count_compositions(pairs, groups), groups, scorer.driver
    )


def _proved(value: Fraction, ties: Iterable[Batches], count: int, groups: int, driver: Driver) -> Best:
    listed: list[Batches] = []
    ties = islice(ties, MOST_TIE_ENTRIES // groups)
    while some := list(islice(ties, _TIE_ENTRIES_PER_CHECK // groups)):
        listed += some
        if len(listed) < count and driver.should_stop():
            break
    return Best(tv=value, **tokens(listed[0]), tie_count=count, ties=tuple(listed), lower=value, upper=value)


def _unproved(
    scorer: Scorer,
    groups: int,
    objective: int,
    incumbent: Batches,
    lower: Fraction = Fraction(0),
    upper: Fraction = Fraction(1),
) -> Best:
    value = scorer(incumbent)[objective]
    return Best(
        tv=None,
        **tokens((0,) * (groups - len(incumbent)) + incumbent),
        tie_count=None,
        ties=(),
        lower=max(lower, scorer.bound),
        upper=upper if value is None else value,
    )
