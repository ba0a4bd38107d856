"""The benchmark on one oracle: the named schedules, and the best of each kind with every tie."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import islice
from math import comb
from typing import TYPE_CHECKING, Any

from callfront.core.driver import Driver
from callfront.core.errors import InputError
from callfront.schedules import batches as sizes
from callfront.schedules.batches import Batches
from callfront.schedules.distance import Scorer
from callfront.schedules.oracle import Oracle
from callfront.schedules.ratios import below
from callfront.schedules.results import Best, ScheduleResult, Score

if TYPE_CHECKING:
    from callfront.schedules.screen import Contenders

MOST_PAIRS = 1000  # Past 1,020, binomial coefficients overflow a float.
MOST_GROUPS = 64
MOST_SCHEDULES = 10**9
MOST_TIE_ENTRIES = 3_000_000

# So few schedules of so few pairs are scored sooner than Numba loads.
_FEW_SCHEDULES, _FEW_PAIRS = 128, 40


def require_searchable(oracle: Oracle, groups: int, limited: bool) -> None:
    if groups == 1 or oracle.constant_head:
        return
    if oracle.pairs > MOST_PAIRS or min(groups, oracle.pairs) > MOST_GROUPS:
        raise InputError(
            f"the search takes up to {MOST_PAIRS:,} pairs, and past {MOST_GROUPS} pairs up to {MOST_GROUPS + 1} "
            "rounds; give fewer, or score one schedule with batches= (--batches)"
        )
    if not limited and sizes.count_nonempty(oracle.pairs, groups) > MOST_SCHEDULES:
        raise InputError(
            f"{oracle.pairs} pairs in {groups + 1} rounds make over {MOST_SCHEDULES:,} schedules; give fewer "
            "rounds, or time_limit= (--time-limit) for the best that can be found in that time"
        )


def score(scorer: Scorer, batches: Batches) -> Score:
    fixed, permuted = scorer(batches)
    return Score(**tokens(batches), fixed_tv=fixed, permuted_tv=permuted)


def tokens(batches: Batches) -> dict[str, Any]:
    return {"batches": batches, "tokens_per_step": (sum(batches), *batches)}


def compare(scorer: Scorer, groups: int, driver: Driver) -> ScheduleResult:
    pairs = scorer.model.pairs
    named = sizes.geometric(pairs, groups), sizes.equal(pairs, groups)
    if groups == 1 or scorer.model.oracle.constant_head:
        best = [_all_tied(scorer, groups, objective) for objective in (0, 1)]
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
        from callfront.schedules.screen import Floats, Screen

        screen = Screen(Floats(scorer.model, groups), [*named, (pairs,)])
        whole = screen.run(driver)
        best = [
            _from_screen(scorer, groups, objective, contenders, whole, driver)
            for objective, contenders in enumerate((screen.fixed, screen.permuted))
        ]
    geometric, equal = (score(scorer, batches) for batches in named)
    values = [best[0].tv, best[1].tv, geometric.fixed_tv, geometric.permuted_tv, equal.fixed_tv, equal.permuted_tv]
    proved = all(value is not None for value in values)
    return ScheduleResult(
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
    )


def _from_screen(
    scorer: Scorer, groups: int, objective: int, contenders: "Contenders", whole: bool, driver: Driver
) -> Best:
    if whole and (best := _winners(scorer, groups, objective, contenders.survivors(), driver)):
        return best
    lower = 1 - Fraction(contenders.ceiling) if whole else Fraction(0)
    return _unproved(scorer, groups, objective, contenders.leader, lower, 1 - Fraction(contenders.best))


def _winners(scorer: Scorer, groups: int, objective: int, candidates: Iterable[Batches], driver: Driver) -> Best | None:
    """The exact best of `candidates`, or None if one of them could not be scored."""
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
    return _proved(least, sizes.with_empty_groups(winners, groups), count, groups)


def _all_tied(scorer: Scorer, groups: int, objective: int) -> Best:
    pairs = scorer.model.pairs
    value = scorer((pairs,))[objective]
    if value is None:
        return _unproved(scorer, groups, objective, (pairs,))
    return _proved(value, sizes.compositions(pairs, groups), sizes.count_compositions(pairs, groups), groups)


def _proved(value: Fraction, ties: Iterable[Batches], count: int, groups: int) -> Best:
    listed = tuple(islice(ties, MOST_TIE_ENTRIES // groups))
    return Best(tv=value, **tokens(listed[0]), tie_count=count, ties=listed, lower=value, upper=value)


def _unproved(
    scorer: Scorer,
    groups: int,
    objective: int,
    leader: Batches,
    lower: Fraction = Fraction(0),
    upper: Fraction = Fraction(1),
) -> Best:
    value = scorer(leader)[objective]
    return Best(
        tv=None,
        **tokens((0,) * (groups - len(leader)) + leader),
        tie_count=None,
        ties=(),
        lower=max(lower, scorer.bound),
        upper=upper if value is None else value,
    )
