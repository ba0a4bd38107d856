"""The rules for a fixed schedule of solvers: its PAR10, and a lower bound on that of every schedule.

The proof divides the set of all schedules into boxes. The rules are in `docs/formats/portfolio-certificates.md`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from callfront.certify.findings import Findings, TooLarge, fraction, integer, integers, keyed, listed, require

_PENALTY = 10
_MOST_ENTRIES = 5 * 10**7  # Over all boxes.
_BATCH = 2**16  # Boxes × runs that are bounded at once.


class _Table(NamedTuple):
    cutoff: int
    weights: NDArray[np.int64]
    times: NDArray[np.int64]  # Solvers × runs. A failure is one tick past the cutoff.


class _Box(NamedTuple):
    """The schedules that begin with the solvers of `order`, and whose slices are within these ranges."""

    shortest: tuple[int, ...]
    longest: tuple[int, ...]
    order: tuple[int, ...]


def check(problem: Any, claim: Any, proof: Any, findings: Findings) -> None:
    stated = keyed(problem, "the problem", "solvers ticks_a_second cutoff weights times")
    table, per_second = _table(stated, findings), fraction(stated["ticks_a_second"], "ticks_a_second")
    require(per_second > 0, "ticks_a_second is not positive")
    scale = per_second * int(table.weights.sum())
    claim = keyed(claim, "the claim", "status schedule lower upper")
    lower, upper = fraction(claim["lower"], "lower"), fraction(claim["upper"], "upper")
    require(claim["status"] in ("optimal", "bounded"), "the status is neither optimal nor bounded")
    require(claim["status"] == "bounded" or lower == upper, "the status is optimal, but the bounds differ")
    require(_total(table, claim["schedule"]) == upper * scale, "the schedule's PAR10 is not upper")
    findings.proved.append(f"the schedule keeps the cutoff, and its PAR10 is {_seconds(upper)}")
    boxes = _undivided(table, keyed(proof, "the proof", "divisions")["divisions"], findings)
    size = max(1, _BATCH // len(table.weights))
    for start in findings.each(range(0, len(boxes), size), 1):
        least = _least_total(table, boxes[start : start + size], findings)
        require(
            least is None or least >= lower * scale, "an undivided box may hold a schedule whose PAR10 is below lower"
        )
    findings.proved.append(f"no schedule that runs each solver at most once has a PAR10 below {_seconds(lower)}")


def _seconds(value: Any) -> str:
    return f"{float(value):.6g} s" if abs(value) < 10**300 else "that stated"


def _table(stated: dict[str, Any], findings: Findings) -> _Table:
    cutoff = integer(stated["cutoff"], "the cutoff", 1, 2**58)
    weights = integers(stated["weights"], "weights", "a weight", 2**58)
    require(0 < _PENALTY * cutoff * sum(weights) < 2**62, "the weights are all 0, or the total time may reach 2^62")
    rows = listed(stated["times"], "times", len(listed(stated["solvers"], "solvers")))
    require(rows, "there are no solvers")
    if len(rows) * cutoff >= 2**62:
        raise TooLarge
    times = np.array(
        [integers(row, "a solver's times", "a time", cutoff, len(weights)) for row in findings.each(rows, 1)]
    )
    return _Table(cutoff, np.array(weights, np.int64), np.where(times == 0, cutoff + 1, times).astype(np.int64))


def _total(table: _Table, schedule: Any) -> int:
    """The weighted sum of a schedule's finishing times and penalties."""
    costs, waiting = np.full(len(table.weights), _PENALTY * table.cutoff), np.ones(len(table.weights), bool)
    now, used = 0, set()
    for entry in listed(schedule, "the schedule"):
        solver, length = listed(entry, "a slice", 2)
        integer(solver, "a slice's solver", 0, len(table.times) - 1)
        require(solver not in used, "the schedule runs a solver twice")
        require(now + integer(length, "a slice's length", 1) <= table.cutoff, "the schedule outlasts the cutoff")
        ends = waiting & (table.times[solver] <= length)
        costs[ends], waiting = now + table.times[solver, ends], waiting & ~ends
        now += length
        used.add(solver)
    return int(costs @ table.weights)


def _undivided(table: _Table, divisions: Any, findings: Findings) -> list[_Box]:
    """The boxes that are left after all divisions. Between them they hold every schedule."""
    solvers = len(table.times)
    boxes, made = {0: _Box((0,) * solvers, (table.cutoff,) * solvers, ())}, 1
    for entry in findings.each(listed(divisions, "divisions"), 16):
        number, solver, at = listed(entry, "a division", 3)
        require(
            integer(number, "a divided box") in boxes, "a division is of a box that is not there, or is divided twice"
        )
        box = boxes.pop(number)
        if integer(solver, "a division's solver", -1, solvers - 1) >= 0:
            integer(at, "a division's cut", box.shortest[solver] + 1, box.longest[solver])
            parts = [box._replace(longest=_with(box.longest, solver, at - 1))]
            parts.append(box._replace(shortest=_with(box.shortest, solver, at)))
        else:
            integer(at, "the cut of a division by the next solver", 0, 0)
            if solvers * solvers > _MOST_ENTRIES:
                raise TooLarge
            parts = [
                _Box(_with(box.shortest, first, max(1, box.shortest[first])), box.longest, (*box.order, first))
                for first in range(solvers)
                if first not in box.order and box.longest[first]
            ]
            ended = tuple(length if other in box.order else 0 for other, length in enumerate(box.longest))
            parts.append(box._replace(longest=ended))
        boxes.update(enumerate(parts, made))
        made += len(parts)
        if len(boxes) * solvers > _MOST_ENTRIES:
            raise TooLarge
    return list(boxes.values())


def _with(values: tuple[int, ...], index: int, value: int) -> tuple[int, ...]:
    return (*values[:index], value, *values[index + 1 :])


def _least_total(table: _Table, boxes: list[_Box], findings: Findings) -> int | None:
    """The least of the boxes' bounds, or None if they hold no schedule."""
    shortest, longest = (np.array([box[side] for box in boxes], np.int64) for side in (0, 1))
    spare = table.cutoff - shortest.sum(axis=1)
    possible = (spare >= 0) & (shortest <= longest).all(axis=1)
    if not possible.any():
        return None
    starts = np.array([_earliest_starts(box) for box in boxes], np.int64)
    longest = np.minimum(longest, shortest + spare[:, None])
    costs = np.full((int(possible.sum()), len(table.weights)), _PENALTY * table.cutoff)
    for times, start, length in findings.each(zip(table.times, starts[possible].T, longest[possible].T, strict=True)):
        np.minimum(costs, np.where(times <= length[:, None], start[:, None] + times, costs), out=costs)
    return int((costs @ table.weights).min())


def _earliest_starts(box: _Box) -> list[int]:
    starts, now = {}, 0
    for solver in box.order:
        starts[solver], now = now, now + box.shortest[solver]
    return [starts.get(solver, now) for solver in range(len(box.shortest))]
