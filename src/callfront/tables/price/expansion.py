"""Open one state of the search over a task's own sources: bounds for every set of worlds that a step can leave.

A state is a set of worlds and the verifications left. An atom is a set of worlds that no source tells apart, and
a state's ceiling is the success after every source: the sum of its atoms' best lists. A value is the cost plus
the rate times the success lost against that ceiling, so a policy that loses nothing has a small, exact value.
"""

import math
from typing import Any

import numpy as np

from callfront.jit.kernel import inner, lean
from callfront.tables.coverage.kernels import advance_search, start_search

# The entries of `rates`.
SLOPE, VERIFICATION, CHEAPEST, PER_NAT, SLACK, FINEST, USUAL, MOST, INTERLEAVED = range(9)
# The columns of a frame's `bounds`, which has a row for each outcome: a test's reply, or a response's rejection.
LOWER, UPPER, GUESS, MASS, CEILING, COUNT = range(6)
_ROUNDING = 1e-13
_SALT = np.uint64(0x9E3779B97F4A7C15)


@lean
def find(keys: Any, first: Any, second: Any, left: Any) -> Any:
    """The memo's slot for a state, given the two sums of its worlds' random words; it may be empty."""
    first += _SALT * np.uint64(left)
    slot = np.int64(first >> np.uint64(24)) & (len(keys) - 1)
    while keys[slot, 1] and (keys[slot, 0] != first or keys[slot, 1] != second | np.uint64(1)):
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@lean
def claim(keys: Any, slot: int, first: Any, second: Any, left: int) -> None:
    keys[slot, 0] = first + _SALT * np.uint64(left)
    keys[slot, 1] = second | np.uint64(1)


@lean
def _lost(loss: float, mass: float, rates: Any) -> float:
    return rates[SLOPE] * loss if loss > _ROUNDING * mass else 0.0


@lean
def _estimate(gains: Any, start: int, width: int, left: int, scale: float, rates: Any, bounds: Any) -> None:
    """Bounds on a state from the mass that each response solves in it. `scale` is its parent's mass."""
    mass, ceiling = bounds[MASS], bounds[CEILING]
    top = second = total = squares = 0.0
    for place in range(start, start + width):
        gain = gains[place]
        second = max(second, min(top, gain))
        top = max(top, gain)
        total += gain
        squares += gain * gain
    lower = bounds[UPPER] = _lost(ceiling - top, scale, rates)
    bounds[GUESS] = 0.0
    if lower and mass > 0 and squares > 0:
        listed = top + left * second
        if rates[INTERLEAVED] or left == rates[MOST]:
            lower = min(lower, rates[CHEAPEST] * mass)
        if left:
            after = _lost(ceiling - listed, scale, rates)
            if rates[INTERLEAVED]:
                after = min(after, rates[CHEAPEST] * max(0.0, mass - listed + second))
            lower = min(lower, rates[VERIFICATION] * mass + after)
        if 2 * listed < ceiling and rates[PER_NAT]:  # Lemma 3, at the success where it is weakest.
            unaided, highest = listed / mass, min(1.0, ceiling / mass)
            odds = unaided * math.exp(min(600.0, rates[SLOPE] / rates[PER_NAT]))
            success = min(highest, odds / (odds + 1 - unaided))
            nats = success * math.log(success / unaided)
            if success < 1:
                nats += (1 - success) * math.log((1 - success) / (1 - unaided))
            lower = max(lower, mass * (rates[PER_NAT] * nats + _lost(highest - success, 1.0, rates)))
        bounds[GUESS] = rates[CHEAPEST] * mass * math.log2(max(1.0, ceiling * total / squares)) / (1 + left)
    bounds[LOWER] = min(lower, bounds[UPPER])


@inner
def _best_list(table: Any, rows: Any, size: int) -> float:
    accept, weights, _, _, _, _, _, begins, _ = table
    if len(rows) > size:
        state = start_search(accept, weights, rows, size)
        return advance_search(accept, weights, state, 0.0, np.int64(2**62), np.empty(size, np.int32))[0]
    covered = 0.0
    for row in rows:
        covered += weights[row] if begins[row] < begins[row + 1] else 0.0
    return covered


@inner
def _ceilings(table: Any, rows: Any, left: int, spare: Any, present: Any, width: int, bounds: Any) -> Any:
    """Add up the ceiling of each outcome. Returns that of the state, that with a verification less, and the work."""
    accept, weights, codes, starts, _, atoms, _, begins, _ = table
    rejections = starts[codes.shape[1]]
    whole = shorter = 0.0
    start = work = 0
    while start < len(rows):
        end, row = start + 1, rows[start]
        while end < len(rows) and atoms[rows[end]] == atoms[row]:
            end += 1
        if end == start + 1:
            own = less = weights[row] if begins[row] < begins[row + 1] else 0.0
        else:
            own = _best_list(table, rows[start:end], left + 1)
            less = _best_list(table, rows[start:end], left) if left else 0.0
            work += 20 * (end - start + 8) * (width + 8) * (left + 1)
        for place in range(width if left else 0):
            kept = 0
            for other in range(start, end):
                spare[kept] = rows[other]
                kept += not accept[rows[other], present[place]]
            if kept < end - start:
                after = _best_list(table, spare[:kept], left) if kept else 0.0
                bounds[rejections + present[place], CEILING] += after - less
        for test in range(codes.shape[1]):
            bounds[codes[row, test], CEILING] += own
        whole, shorter, start = whole + own, shorter + less, end
    return whole, shorter, work


@inner
def expand(table: Any, scratch: Any, memo: Any, rates: Any, rows: Any, left: int, frame: Any) -> Any:
    """Fill `frame` with the state's steps, their own costs and their outcomes.

    Returns the number of steps, the state's mass, the value of stopping there, and the work done.
    """
    _, weights, codes, starts, costs, _, words, begins, solvers = table
    gains, local, present, spare = scratch
    steps, charges, bounds, sums = frame
    tests = codes.shape[1]
    rejections, width = starts[tests], 0
    for row in rows:
        for entry in range(begins[row], begins[row + 1]):
            if local[solvers[entry]] < 0:
                local[solvers[entry]], present[width] = width, solvers[entry]
                width += 1
    for place in range(rejections + width):
        outcome = place if place < rejections else rejections + present[place - rejections]
        bounds[outcome, MASS] = bounds[outcome, CEILING] = bounds[outcome, COUNT] = 0.0
        sums[outcome, 0] = sums[outcome, 1] = 0
    own = (rejections + width) * width  # `gains` has a row for each outcome, and then the state's.
    for place in range(own + width):
        gains[place] = 0.0
    mass, first, second = 0.0, np.uint64(0), np.uint64(0)
    for row in rows:
        weight, begin, end = weights[row], begins[row], begins[row + 1]
        mass, first, second = mass + weight, first + words[row, 0], second + words[row, 1]
        for place in range(tests + end - begin):
            outcome = codes[row, place] if place < tests else rejections + solvers[begin + place - tests]
            bounds[outcome, MASS] += weight
            bounds[outcome, COUNT] += 1
            sums[outcome, 0] += words[row, 0]
            sums[outcome, 1] += words[row, 1]
        for entry in range(begin, end):
            column = local[solvers[entry]]
            gains[own + column] += weight
            for test in range(tests):
                gains[codes[row, test] * width + column] += weight
            for other in range(begin, end if left else begin):
                gains[(rejections + local[solvers[other]]) * width + column] -= weight
    ceiling, shorter, work = _ceilings(table, rows, left, spare, present, width, bounds)

    count, top = 0, 0.0
    for place in range(tests + width):
        if place < tests:
            step, after = place, left
            if (not rates[INTERLEAVED] and left < rates[MOST]) or bounds[codes[rows[0], step], COUNT] == len(rows):
                continue
            charges[count] = costs[step] * mass
        else:
            step, after, solved = tests + present[place - tests], left - 1, gains[own + place - tests]
            local[step - tests], top, outcome = -1, max(top, solved), starts[step]
            if not left:
                continue
            # So far these describe the worlds that accept; the state that follows is the rest.
            bounds[outcome, MASS] = max(0.0, mass - solved)
            bounds[outcome, COUNT] = len(rows) - bounds[outcome, COUNT]
            bounds[outcome, CEILING] += shorter
            sums[outcome, 0], sums[outcome, 1] = first - sums[outcome, 0], second - sums[outcome, 1]
            for column in range(width):
                gains[(rejections + place - tests) * width + column] += gains[own + column]
            charges[count] = rates[VERIFICATION] * mass + _lost(
                ceiling - solved - bounds[outcome, CEILING], mass, rates
            )
        steps[count] = step
        count += 1
        for outcome in range(starts[step], starts[step + 1]):
            bounds[outcome, LOWER] = bounds[outcome, UPPER] = bounds[outcome, GUESS] = 0.0
            if bounds[outcome, COUNT]:
                start = (outcome if place < tests else rejections + place - tests) * width
                _estimate(gains, start, width, after, mass, rates, bounds[outcome])
            if bounds[outcome, LOWER] < bounds[outcome, UPPER]:
                slot = find(memo[0], sums[outcome, 0], sums[outcome, 1], after)
                if memo[0][slot, 1]:
                    bounds[outcome, LOWER] = max(bounds[outcome, LOWER], memo[1][slot, 0])
                    bounds[outcome, UPPER] = min(bounds[outcome, UPPER], memo[1][slot, 1])
    work += len(rows) * (tests + width) * 6 + (rejections + width) * (2 * width + 30)
    return count, mass, _lost(ceiling - top, mass, rates), work
