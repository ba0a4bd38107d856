"""The baselines by name. The exact search also starts from what the cheap ones find."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from callfront.banks.bank import Bank
from callfront.banks.heuristics.columns import Columns
from callfront.banks.heuristics.orders import Stop, exchange, lookahead
from callfront.core.fields import Array
from callfront.linear.algebra import reduced
from callfront.linear.bounds import ProfileBounds
from callfront.linear.elimination import ReductionStopped

_RESTARTS, _RANDOM_BASES = 8, 32
_START_WORK = 3e9  # Operations on limbs, about a quarter of a second, that the cheap baselines may run past a stop.
_LOOKAHEAD_PASSES = 16  # Row reductions that cost as much as the columns and both lookaheads do.


class Shortlist:
    """The fewest sources seen to resolve t dimensions: t + `upper[t]` of them, as in a `ProfileBounds`."""

    def __init__(self, bank: Bank, stop: Stop) -> None:
        self.columns, self.stop = Columns(bank), stop
        self.quick = _affordable_bases(bank) >= _RANDOM_BASES  # Whether the cheap baselines can ignore a stop.
        self.top = self.columns.rows.shape[1] - self.columns.nuisance
        self.upper = [0] + [self.columns.nuisance + 1] * self.top
        self.orders: list[Array] = [np.zeros(0, np.int64)] * (self.top + 1)

    def record(self, order: Array) -> None:
        """Keep each prefix of `order` that resolves its number of dimensions with fewer sources than any before."""
        order, gains = self.columns.useful(order)
        for t, place in enumerate(gains.nonzero()[0].tolist(), 1):
            if place + 1 - t < self.upper[t]:
                self.upper[t], self.orders[t] = place + 1 - t, order

    def subset(self, t: int) -> tuple[int, ...]:
        return tuple(sorted(self.orders[t][: t + self.upper[t]].tolist()))


def _look_ahead(steps: int, runs: int, found: Shortlist) -> None:
    for seed in range(runs):
        if not seed or not found.stop():
            found.record(lookahead(found.columns, steps, seed, found.stop))


def _random_bases(found: Shortlist, count: int = _RANDOM_BASES) -> None:
    for seed in range(count):
        if seed and not found.quick and found.stop():
            break
        found.record(found.columns.priority(seed))


def _cheap(found: Shortlist, bases: int = _RANDOM_BASES) -> None:
    """Except on a large bank these run to their end, so that their results do not depend on the clock."""
    _look_ahead(1, 1, found)
    if found.quick or not found.stop():
        _look_ahead(2, 1, found)
        _random_bases(found, bases)


def _exchange(width: int, found: Shortlist) -> None:
    _cheap(found)
    sizes = [t + paid for t, paid in enumerate(found.upper)]
    starts = list(found.orders)
    for size in range(1, sizes[-1]):
        t = int(np.searchsorted(sizes, size, "right")) - 1
        if t < size and not found.stop():
            found.record(exchange(found.columns, starts[max(t, 1)][:size], width, found.stop))


BASELINES: dict[str, Callable[[Shortlist], None]] = {
    **{f"lookahead-{steps}": partial(_look_ahead, steps, 1) for steps in (1, 2, 4)},
    **{f"lookahead-{steps}-restarts": partial(_look_ahead, steps, _RESTARTS) for steps in (1, 2, 4)},
    "random-bases": _random_bases,
    "one-exchange": partial(_exchange, 1),
    "two-exchange": partial(_exchange, 2),
}


def run_baseline(bank: Bank, method: str, stop: Stop) -> Shortlist:
    found = Shortlist(bank, stop)
    try:
        BASELINES[method](found)
    except ReductionStopped:
        if found.upper[-1] > found.columns.nuisance:  # No order was complete.
            raise
    return found


def _affordable_bases(bank: Bank) -> int:
    """The random bases that fit in `_START_WORK` beside both lookaheads; negative if not even those fit."""
    rows, width = len(bank.target) + len(bank.sources), bank.target.shape[1]
    # The operations in one row reduction. A step on a row costs 24 besides those on its limbs.
    work = 1 + rows * min(rows, width) * (24 + (width // 64 if bank.field == 2 else 4 * width))
    return int(_START_WORK / work) - _LOOKAHEAD_PASSES


def start_from_baselines(bank: Bank, known: ProfileBounds) -> None:
    """Give the exact search witnesses as good as those of one- and two-step lookahead and of random bases.

    This runs even after a time limit, so a large bank gets fewer random bases, and a larger one nothing.
    """
    bases = _affordable_bases(bank)
    if bases >= 0:
        with suppress(ReductionStopped):
            found = Shortlist(bank, lambda: False)
            _cheap(found, min(bases, _RANDOM_BASES))
            _hand_over(found, known)


def _hand_over(found: Shortlist, known: ProfileBounds) -> None:
    columns = found.columns
    for t in range(known.top, 0, -1):
        if found.upper[t] < known.upper[t]:
            # The exact search works with only some of the sources. Sort those by how soon the baseline's order has
            # paid for their nuisance, which resolves at least as much with as few payments.
            order, gains = columns.useful(found.orders[t])
            images = columns.images[np.concatenate((order[~gains], known.pair.kept))]
            echelon, pivots = reduced(images.T, columns.field)
            last_needed = ((echelon != 0) * pivots[:, None]).max(axis=0)[(~gains).sum() :]
            known.record(np.argsort(last_needed, kind="stable"))
