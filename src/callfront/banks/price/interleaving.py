"""What verifying before the last calls saves at zero error: a lower bound, and schemes that usually meet it.

Let t dimensions take at least b_t calls and leave L_t = q^(k−t) candidates, and let N = n + 1. Let Z be the lower
convex hull of the points (L_t, b_t), read at N. Then no policy lies below the hull of the source-first points and the
point of success 1 at Z calls. A scheme meets Z if the sets at the two ends of that edge can be chosen one inside the
other.

Proof. Fix a rate λ ≥ 0, and let g be the most of λ · success − calls over those points. Let −β be the slope of the
first hull at N, T the first t with L_t ≤ N, and α = max(g − βN, −b_T). Follow a policy as if every verdict were a
rejection, and count its output as a try. With j tries left and a share y of the L_t candidates untried, put

    F = (g + b_t) j / N + max(0, α + b_t) (y − j / N).

F starts at g. It is never negative, since y ≥ j / N while L_t ≥ N, and afterwards α + b_t ≥ 0 and α ≤ g. A try gains
at most λ / L_t, and lowers F by at least its gain. A call keeps the mean of y, and raises the mean of F by at most y
times the rise in b_t, which the runs that are still going have to pay. So λ · success − calls ≤ g. If there is no T,
drop Z and the second term of F.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import product

from callfront.banks.bank import Bank
from callfront.banks.price.schemes import (
    Scheme,
    cost_at,
    early_verifications,
    expected_calls,
    lower_hull,
    verifying_early,
)
from callfront.banks.profile import profile_bank
from callfront.core.fields import field_of
from callfront.linear.algebra import null_space
from callfront.search.driver import Driver

_REACH = 3  # Steps of the profile, on each side of n + 1 candidates, at which a stage may end.
_MOST_PAIRS = 3  # The most promising pairs of such steps, for which nested sets are sought.


def fewest_calls(calls: Sequence[int], left: Sequence[int], verifications: int) -> Fraction:
    """The lower bound. Step t takes `calls[t]` and leaves `left[t]`; the last leaves at most `verifications` + 1."""
    # The hull wants costs that rise, so the candidates are negated.
    points = ((Fraction(-size), Fraction(cost)) for size, cost in zip(left, calls, strict=False))
    return cost_at(lower_hull(points), Fraction(-verifications - 1))


def early_schemes(
    bank: Bank, subsets: Sequence[tuple[int, ...]], left: Sequence[int], verifications: int, driver: Driver
) -> Iterator[Scheme]:
    """Schemes of two stages, until none could beat the best so far. `subsets[t]` leaves `left[t]` candidates."""
    enough = next((t for t in range(len(subsets)) if left[t] <= verifications + 1), 0)
    if not enough:
        return

    def scheme(steps: tuple[int, int], first: tuple[int, ...], both: tuple[int, ...]) -> Scheme:
        ordered = first + tuple(sorted({*both} - {*first}))
        return verifying_early(first, ordered, left[steps[0]], left[steps[1]], verifications)

    def at_best(steps: tuple[int, int]) -> Fraction:
        """The expected calls if the two best sets were nested."""
        start, end = steps
        early = early_verifications(left[start], left[end], verifications)
        return expected_calls(len(subsets[start]), len(subsets[end]), left[start], early)

    starts = {0, *range(max(0, enough - _REACH), enough)}
    pairs = sorted(product(starts, range(enough, min(len(subsets), enough + _REACH))), key=at_best)
    best = Fraction(len(subsets[enough]))
    for steps in pairs[:_MOST_PAIRS]:
        options = _nested_sets(bank, subsets, *steps, driver)
        while at_best(steps) < best and (nested := next(options, None)):
            yield (found := scheme(steps, *nested))
            best = min(best, found.calls)


def _nested_sets(
    bank: Bank, subsets: Sequence[tuple[int, ...]], start: int, end: int, driver: Driver
) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    """Sets that resolve `start` and `end` dimensions, one inside the other. One of each pair is a best set."""
    small, large = subsets[start], subsets[end]
    if {*small} <= {*large}:
        yield small, large
        return
    if part := _fewest(Bank(bank.target, bank.sources[list(large)], bank.field), start, driver):
        yield tuple(large[index] for index in part), large
    if not driver.should_stop():
        # Given the replies of `small`, the latent vector is free only in their null space, which is another bank.
        field = field_of(bank.field)
        unknown = null_space(bank.sources[list(small)], field).T
        rest = Bank(field.product(bank.target, unknown), field.product(bank.sources, unknown), bank.field)
        if more := _fewest(rest, end - start, driver):
            yield small, small + more


def _fewest(bank: Bank, resolved: int, driver: Driver) -> tuple[int, ...] | None:
    """The fewest sources found that resolve so many dimensions."""
    if driver.should_stop():
        return None
    profile = profile_bank(bank, driver, False)
    return profile.subsets[profile.resolved.index(resolved)] if resolved in profile.resolved else None
