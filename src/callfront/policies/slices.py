"""Divide a time limit among solvers, given weighted instances whose run times are known. It needs only NumPy.

Times here are shares of the cutoff, and infinite for a run that fails. A schedule that fits the known times exactly
ends each slice just after some instance, and misses the next one like it. So each run time is blurred: a run that took
t is taken to end within x with the log-logistic chance x^p / (x^p + t^p).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Slices = list[tuple[int, float]]  # A solver's index, and its time.

PENALTY = 10  # PAR10 charges an unsolved instance this many cutoffs.
_MOVED = np.array([0.02, 0.1, 0.2, 0.35, 0.5, 0.7, 1], np.float32)  # The shares of a slice that one move may hand over.
_QUICK = np.array([0.0003, 0.001, 0.003, 0.01, 0.03], np.float32)  # The lengths of a quick first try.
# The factors by which `with_harder_copies` multiplies each run time, and the weight of each copy.
_HARDER, _HARDER_WEIGHTS = (1, 3, 10, 50), (1, 0.25, 0.1, 0.05)
_LEAST_GAIN = 1e-4  # In the share of instances solved.
_SURE = np.float32(1 - 1e-5)  # No run is quite certain to succeed, so that its chance of failure can be divided by.


class Style(NamedTuple):
    """How far to trust the known run times, and how hard to search."""

    power: float  # The blur's p. A higher one blurs less.
    within_cutoff: bool  # Whether the blur is conditioned on the run's still ending within the cutoff.
    caution: float  # A move must gain this many of its own standard errors.
    moves: int
    instances: int  # More are thinned to this many.
    solvers: int  # Only this many of the best are considered.
    restarts: bool  # Whether a solver may have a quick try as well as a longer slice.


FOR_ONE_INSTANCE = Style(3.5, False, 0.0, 4, 700, 16, True)
FOR_ALL_INSTANCES = Style(4.0, True, 0.15, 8, 10_000, 100, False)


def with_harder_copies(times: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """`times`, instances × runs × solvers, with copies of each run that take 3, 10 and 50 times as long; and weights.

    A new instance may be a harder relative of a known one. The copies let easy instances say which solver does best.
    """
    copies = np.hstack([times * factor for factor in _HARDER])
    return copies, np.outer(weights / weights.max(), np.repeat(_HARDER_WEIGHTS, times.shape[1]))


def split_time(times: Floats, weights: Floats, room: float, style: Style) -> Slices:
    """Slices that add up to `room`, with a low weighted PAR10 on `times`, which is instances × solvers."""
    rows, weights = _thinned(weights, style.instances)
    times = np.ascontiguousarray(times[rows].T, np.float32)
    finished = times <= 1 if style.within_cutoff else times < np.inf
    # A blurred run ends within x with the chance height × x^p / (x^p + scale).
    scale = np.clip(times, 1e-5, 30) ** np.float32(style.power)
    height = finished * _SURE * (1 + scale if style.within_cutoff else 1)
    alone = _failing(scale, height, np.float32(room**style.power)) * (PENALTY - 1) + np.minimum(times, np.float32(room))
    best = np.argsort(alone @ weights, kind="stable")[: style.solvers]
    times = times[best]
    slices = _ordered(times, weights, _shares(scale[best], height[best], weights, room, style))
    for _ in range(2):
        if (first := _quick_try(times, weights, slices, style.restarts)) is None:
            break
        slices = [first, *((solver, share * (1 - first[1] / room)) for solver, share in slices)]
    return [(int(best[solver]), share) for solver, share in slices]


def finish_times(times: Floats, slices: Sequence[tuple[int, float]], start: float = 0.0) -> Floats:
    """When each row of `times`, instances × solvers, is solved; infinite if never. A failed run uses up its slice."""
    finish = np.full(len(times), np.inf)
    for solver, length in slices:
        own = times[:, solver]
        finish = np.minimum(finish, np.where(own <= length, start + own, np.inf))
        start += length
    return finish


def _thinned(weights: Floats, most: int) -> tuple[NDArray[np.intp], Floats]:
    """About `most` rows or fewer, and their weights, which sum to 1. Light rows are resampled systematically."""
    if len(weights) > most:
        weights = weights * (most / weights.sum())
        heavy = np.where(weights >= 1, weights, 0)
        weights = heavy + np.diff(np.floor(np.cumsum(weights - heavy) + 0.5), prepend=0)
    rows = np.flatnonzero(weights)
    return rows, (weights[rows] / weights.sum()).astype(np.float32)


def _failing(scale: Floats, height: Floats, powered: Any) -> Floats:
    """The chance that a blurred run has not ended within a time whose p-th power is `powered`."""
    return 1 - height * powered / (scale + powered)


def _shares(scale: Floats, height: Floats, weights: Floats, room: float, style: Style) -> Floats:
    """Each solver's time. The first starts with all, and each move hands part of one slice to another solver."""
    shares, power = np.zeros(len(scale), np.float32), np.float32(style.power)
    shares[0] = room
    for _ in range(style.moves):
        givers = np.flatnonzero(shares)
        failing = _failing(scale, height, shares[:, None] ** power)
        unsolved = weights * failing[givers].prod(axis=0)
        moved = shares[givers, None] * _MOVED  # The arrays below are givers × amounts × takers × instances.
        kept = (shares[givers, None] - moved)[..., None] ** power
        given = _failing(scale[givers, None], height[givers, None], kept) * (unsolved / failing[givers])[:, None]
        grown = (moved[..., None] + shares) ** power
        # Taking turns the chance of failure f into 1 − height × grown / (scale + grown), which is split in two terms.
        solving = scale + grown[..., None]
        np.divide(height / failing, solving, out=solving)
        after = given @ (1 / failing).T - grown * (solving @ given[..., None])[..., 0]
        if style.caution:
            changes = given[:, :, None] * (1 / failing - grown[..., None] * solving) - unsolved
            after += style.caution * np.sqrt(np.square(changes).sum(axis=-1))
        after[np.arange(len(givers)), :, givers] = np.inf
        giver, amount, taker = np.unravel_index(after.argmin(), after.shape)
        if after[giver, amount, taker] > unsolved.sum() - _LEAST_GAIN:
            break
        shares[givers[giver]] -= moved[giver, amount]
        shares[taker] += moved[giver, amount]
    return shares


def _ordered(times: Floats, weights: Floats, shares: Floats) -> Slices:
    """The slices, greedily by instances solved for the time used."""
    solvers = np.flatnonzero(shares)
    own, lengths = times[solvers], shares[solvers, None]
    solved, used = (own <= lengths).astype(np.float32), np.minimum(own, lengths)
    left, slices = list(range(len(solvers))), []
    while left:
        rates = (solved @ weights / (used @ weights + 1e-20)).tolist()
        left.remove(at := max(left, key=rates.__getitem__))
        slices.append((int(solvers[at]), float(lengths[at, 0])))
        weights = weights * (1.02 - solved[at])  # A solved instance keeps a little weight.
    return slices


def _quick_try(times: Floats, weights: Floats, slices: Slices, restarts: bool) -> tuple[int, float] | None:
    """The short first slice that saves the most time, if any does. It counts double, as it also shortens the others."""
    room = sum(share for _, share in slices)
    waits = np.minimum(finish_times(times.T, slices), room).astype(np.float32)
    lengths = _QUICK * np.float32(room)
    solved = (times <= 0.7 * lengths[:, None, None]).astype(np.float32)
    saved = solved @ (weights * waits) - lengths[:, None] * (2 - 1.5 * (solved @ weights))
    if not restarts:
        saved[:, [solver for solver, _ in slices]] = 0
    length, solver = np.unravel_index(saved.argmax(), saved.shape)
    return (int(solver), float(lengths[length])) if saved[length, solver] > 2e-4 else None
