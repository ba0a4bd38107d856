"""The best fixed order for a Markov chain. A revealed token splits the chain into gaps that are independent."""

from functools import cache

import numpy as np

from callfront.core.fields import Array
from callfront.schedules.stopping import SIZE_LIMIT, Stopped
from callfront.schedules.teachers.markov import Information
from callfront.schedules.teachers.optima_kernels import fill_gaps
from callfront.schedules.teachers.results import Groups

MOST_STEPS = 10**11  # About a minute.
_SLICE = 2**25
_LONGEST_CURVE = 4096


def steps(length: int, rounds: int, reach: int) -> int:
    """The work of the search."""
    return rounds * length * (2 * length + min(reach, length) ** 2 // 2)


def halving(length: int) -> Groups:
    """The middle of every gap in each round. That is exact, since no two of a round's tokens share a gap."""
    gaps, groups = np.array([[0, length]]), []
    while len(gaps):
        middles = gaps.sum(axis=1) // 2
        groups.append(tuple(middles.tolist()))
        gaps = np.column_stack((gaps[:, 0], middles, middles + 1, gaps[:, 1])).reshape(-1, 2)
        gaps = gaps[gaps[:, 0] < gaps[:, 1]]
    return tuple(groups)


def best_order(information: Information, rounds: int, most_steps: float) -> tuple[list[float | None], Groups]:
    """The least KL in each number of rounds from 1, where it is known, and the order that has the last."""
    length, reach = information.length, information.reach
    if steps(length, rounds, reach) > most_steps:
        raise Stopped(SIZE_LIMIT)
    unfilled = np.full((2, length + 1), -np.inf)
    unfilled[:, 0] = 0
    gains = [unfilled]  # By rounds left, revealed neighbours less one, and the gap's size.
    for _ in range(rounds - 1):
        after, chains = unfilled.copy(), np.r_[-np.inf, gains[-1][1]]
        for first in range(1, length + reach + 1, step := max(1, _SLICE // (2 * length + reach**2))):
            last = min(first + step, length + reach + 1)
            fill_gaps(information.at, reach, gains[-1], after, chains, first, last)
            information.meter(_SLICE // 4)
        gains.append(after)

    @cache
    def choose(left: int, size: int, first: bool, last: bool) -> tuple[float, list[int]]:
        return _best_choice(information, gains[left - 1], size, first, last)

    gaps, groups = [(0, length)], []
    for left in range(rounds, 0, -1):
        group, later = list[int](), list[tuple[int, int]]()
        for start, end in gaps:
            places = range(end - start) if left == 1 else choose(left, end - start, start == 0, end == length)[1]
            group += (chosen := [start + at for at in places])
            later += zip([start, *(at + 1 for at in chosen)], [*chosen, end], strict=True)
        groups.append(tuple(group))
        gaps = [(start, end) for start, end in later if start < end]
    known = [left == rounds or length <= _LONGEST_CURVE for left in range(1, rounds + 1)]
    losses = [information.kl(choose(k, length, True, True)[0]) if wanted else None for k, wanted in enumerate(known, 1)]
    return losses, tuple(filter(None, groups))


def _best_choice(information: Information, later: Array, size: int, first: bool, last: bool) -> tuple[float, list[int]]:
    """The greatest gain of one gap, and the places to reveal now. The `first` or `last` gap lacks that neighbour."""
    places, at = np.arange(1, size + 1), information.at
    own = at[places] * (not first) + at[places[::-1]] * (not last) - at[size + 1] * (not (first or last))
    best, previous, between = later[0 if first else 1, :size] + own, np.full(size, -1), later[1, size::-1].copy()
    for place in range(1, size):
        information.meter(place + 2**11)
        options = best[:place] + between[size - place + 1 :]
        if (gain := options[earlier := options.argmax()] + own[place]) > best[place]:
            best[place], previous[place] = gain, earlier
    totals = best + later[0 if last else 1, size - 1 :: -1]
    chosen = [int(totals.argmax())]
    while previous[chosen[-1]] >= 0:
        chosen.append(int(previous[chosen[-1]]))
    return float(totals.max()), chosen[::-1]
