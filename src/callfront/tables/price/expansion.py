"""Expand one state of the search over a task's own sources: list its steps, and bound the states that follow.

A *state* is a set of candidate worlds and a number of verifications left. A *step* is a call of a test or a
verification of a response, and its *outcomes* are the states that it can lead to: one for each reply of the test, or
the one after a rejection. An *atom* is a set of worlds that no test tells apart. A state's *ceiling* is the mass that
it could solve after calling every test, which is the sum of its atoms' best lists.

The value of a policy is its expected cost plus the rate times the mass that it loses against the ceiling. Counting from
the ceiling keeps the value of a lossless policy small and exact, even at an enormous rate.

The kernels share these arrays:

- `table`: `accept` (worlds × responses); `weights`; `codes` (worlds × tests, each world's outcome); `starts` (each
  step's first outcome, tests before responses); each test's cost; each world's atom; two random 64-bit `words` for each
  world; and `begins` and `solvers`, the responses that each world accepts, as compressed sparse rows.
- `scratch`: `gains` (outcomes × present responses, the mass that each solves); `local` (each response's place among
  the present ones, or −1); `present` (the responses that some world of the state accepts); room for a list of
  worlds; and a one-element array with the most work that an expansion may take, which another thread may lower.
- `memo`: an open-addressing hash table. A key is the two sums of a state's random words, and a value is the state's
  lower bound, upper bound and best step.
- `frame`: the state's `steps`; their own costs, `charges`; and the `bounds` and hash `sums` of each outcome.
"""

import math
from typing import Any

import numpy as np

from callfront.jit.kernel import inner, lean
from callfront.tables.coverage.kernels import advance_search, start_search

# The entries of `settings`.
RATE = 0  # The cost of losing one unit of success.
VERIFICATION = 1  # The cost of a verification.
CHEAPEST_CALL = 2  # The least cost of a test.
COST_PER_NAT = 3  # The least cost of a test over the logarithm of its number of replies.
SLACK = 4  # The gap between a state's bounds, per unit of mass, that the current round accepts.
CHEAPEST_STEP = 5  # The least cost of a step that is not free. Rounding is measured by it.
USUAL_STEP = 6  # A typical cost of a step. The slack is measured by it.
MOST_VERIFICATIONS = 7  # The verifications left at the root.
INTERLEAVED = 8  # 1 if a call may follow a verification.
GREEDY = 9  # 1 in the first round, which finishes a step once it has begun it.

# The columns of a frame's `bounds`, which has a row for each outcome.
LOWER = 0  # A lower bound on the outcome's value.
UPPER = 1  # The value of the best policy known from there.
ESTIMATE = 2  # How far the value is likely to be above LOWER. It only orders the search.
MASS = 3  # The total weight of its worlds.
CEILING = 4  # The mass that it could solve after every test.
COUNT = 5  # The number of its worlds; 0 also marks an outcome that this round is done with.

ABANDONED = -1  # In place of a number of steps: the expansion passed its work limit.
_LIST_WORK = 2**20  # Cells that the search for an atom's best list visits between two looks at the work limit.
_ROUNDING = 1e-13
_SALT = np.uint64(0x9E3779B97F4A7C15)


@lean
def find(keys: Any, first: Any, second: Any, left: Any) -> Any:
    """The memo's slot for a state, given the two sums of its worlds' random words. A second key of 0 marks it empty."""
    first += _SALT * np.uint64(left)
    slot = np.int64(first >> np.uint64(24)) & (len(keys) - 1)
    while keys[slot, 1] and (keys[slot, 0] != first or keys[slot, 1] != second | np.uint64(1)):
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@lean
def occupy(keys: Any, slot: int, first: Any, second: Any, left: int) -> None:
    keys[slot, 0] = first + _SALT * np.uint64(left)
    keys[slot, 1] = second | np.uint64(1)


@lean
def _penalty(loss: float, mass: float, settings: Any) -> float:
    """The rate times a lost mass. A loss within the rounding of sums near `mass` counts as none."""
    return settings[RATE] * loss if loss > _ROUNDING * mass else 0.0


@lean
def _bound_outcome(gains: Any, start: int, width: int, left: int, scale: float, settings: Any, bounds: Any) -> None:
    """Bound an outcome's value from the mass that each response solves in it. `scale` is its parent's mass.

    The upper bound is that of stopping at once. The lower bound is the least that stopping, calling or verifying first
    can cost, or the information bound where that is higher.
    """
    mass, ceiling = bounds[MASS], bounds[CEILING]
    top = second = total = squares = 0.0
    for place in range(start, start + width):
        gain = gains[place]
        second = max(second, min(top, gain))
        top = max(top, gain)
        total += gain
        squares += gain * gain
    lower = bounds[UPPER] = _penalty(ceiling - top, scale, settings)
    bounds[ESTIMATE] = 0.0
    if lower and mass > 0 and squares > 0:
        listed = top + left * second
        if settings[INTERLEAVED] or left == settings[MOST_VERIFICATIONS]:
            lower = min(lower, settings[CHEAPEST_CALL] * mass)
        if left:
            after = _penalty(ceiling - listed, scale, settings)
            if settings[INTERLEAVED]:
                after = min(after, settings[CHEAPEST_CALL] * max(0.0, mass - listed + second))
            lower = min(lower, settings[VERIFICATION] * mass + after)
        if 2 * listed < ceiling and settings[COST_PER_NAT]:  # Lemma 3, at the success that minimises the value.
            unaided, highest = listed / mass, min(1.0, ceiling / mass)
            odds = unaided * math.exp(min(600.0, settings[RATE] / settings[COST_PER_NAT]))
            success = min(highest, odds / (odds + 1 - unaided))
            nats = success * math.log(success / unaided)
            if success < 1:
                nats += (1 - success) * math.log((1 - success) / (1 - unaided))
            lower = max(lower, mass * (settings[COST_PER_NAT] * nats + _penalty(highest - success, 1.0, settings)))
        bounds[ESTIMATE] = settings[CHEAPEST_CALL] * mass * math.log2(max(1.0, ceiling * total / squares)) / (1 + left)
    bounds[LOWER] = min(lower, bounds[UPPER])


@inner
def _best_list(table: Any, rows: Any, size: int, work: int, work_limit: Any) -> Any:
    """The most weight of `rows` that `size` responses cover, and `work` with that of a long search added."""
    accept, weights, _, _, _, _, _, begins, _ = table
    covered = 0.0
    if len(rows) <= size:
        for row in rows:
            covered += weights[row] if begins[row] < begins[row + 1] else 0.0
        return covered, work
    state, chosen = start_search(accept, weights, rows, size), np.empty(size, np.int32)
    while work <= work_limit[0]:
        covered, ended = advance_search(accept, weights, state, covered, 1 + _LIST_WORK // accept.shape[1], chosen)
        if ended:
            break
        work += _LIST_WORK
    return covered, work


@inner
def _ceilings(table: Any, scratch: Any, rows: Any, left: int, width: int, bounds: Any) -> Any:
    """Add up the ceiling of each outcome, an atom at a time. The worlds of an atom lie side by side in `rows`.

    Returns the state's ceiling, its ceiling with one verification fewer, and the work done.
    """
    accept, weights, codes, starts, _, atoms, _, begins, _ = table
    _, _, present, spare, work_limit = scratch
    rejections = starts[codes.shape[1]]
    whole = shorter = 0.0
    start, work = 0, np.int64(0)
    while start < len(rows) and work <= work_limit[0]:
        end, row = start + 1, rows[start]
        while end < len(rows) and atoms[rows[end]] == atoms[row]:
            end += 1
        if end == start + 1:
            own = less = weights[row] if begins[row] < begins[row + 1] else 0.0
        else:
            own, work = _best_list(table, rows[start:end], left + 1, work, work_limit)
            less = 0.0
            if left:
                less, work = _best_list(table, rows[start:end], left, work, work_limit)
            work += 20 * (end - start + 8) * (width + 8) * (left + 1)
        if left:
            for place in range(width):
                if work > work_limit[0]:
                    break
                kept = 0
                for other in range(start, end):
                    spare[kept] = rows[other]
                    kept += not accept[rows[other], present[place]]
                if kept < end - start:
                    after = 0.0
                    if kept:
                        after, work = _best_list(table, spare[:kept], left, work + kept * width, work_limit)
                    bounds[rejections + present[place], CEILING] += after - less
        for test in range(codes.shape[1]):
            bounds[codes[row, test], CEILING] += own
        whole, shorter, start = whole + own, shorter + less, end
    return whole, shorter, work


@inner
def expand(table: Any, scratch: Any, memo: Any, settings: Any, rows: Any, left: int, frame: Any) -> Any:
    """Fill `frame` with the state's steps, their own costs and their outcomes.

    Returns the number of steps, the state's mass, the value of stopping there, and the work done. Past the work limit
    it returns `ABANDONED` steps, and the caller must reset `local`.
    """
    _, weights, codes, starts, costs, _, words, begins, solvers = table
    gains, local, present, _, work_limit = scratch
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
    additions = 0
    for row in rows:
        weight, begin, end = weights[row], begins[row], begins[row + 1]
        additions += (end - begin + 1) * (tests + end - begin)
        if additions > work_limit[0]:
            return ABANDONED, 0.0, 0.0, additions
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
    ceiling, shorter, work = _ceilings(table, scratch, rows, left, width, bounds)
    if work > work_limit[0]:
        return ABANDONED, 0.0, 0.0, work

    count, top = 0, 0.0
    for place in range(tests + width):
        if place < tests:
            step, after = place, left
            if (not settings[INTERLEAVED] and left < settings[MOST_VERIFICATIONS]) or bounds[
                codes[rows[0], step], COUNT
            ] == len(rows):
                continue
            charges[count] = costs[step] * mass
        else:
            step, after, solved = tests + present[place - tests], left - 1, gains[own + place - tests]
            local[step - tests], top, outcome = -1, max(top, solved), starts[step]
            if not left:
                continue
            # So far this row describes the worlds that accept the response. The outcome is all the other worlds.
            bounds[outcome, MASS] = max(0.0, mass - solved)
            bounds[outcome, COUNT] = len(rows) - bounds[outcome, COUNT]
            bounds[outcome, CEILING] += shorter
            sums[outcome, 0], sums[outcome, 1] = first - sums[outcome, 0], second - sums[outcome, 1]
            for column in range(width):
                gains[(rejections + place - tests) * width + column] += gains[own + column]
            charges[count] = settings[VERIFICATION] * mass + _penalty(
                ceiling - solved - bounds[outcome, CEILING], mass, settings
            )
        steps[count] = step
        count += 1
        for outcome in range(starts[step], starts[step + 1]):
            bounds[outcome, LOWER] = bounds[outcome, UPPER] = bounds[outcome, ESTIMATE] = 0.0
            if bounds[outcome, COUNT]:
                start = (outcome if place < tests else rejections + place - tests) * width
                _bound_outcome(gains, start, width, after, mass, settings, bounds[outcome])
            if bounds[outcome, LOWER] < bounds[outcome, UPPER]:
                slot = find(memo[0], sums[outcome, 0], sums[outcome, 1], after)
                if memo[0][slot, 1]:
                    bounds[outcome, LOWER] = max(bounds[outcome, LOWER], memo[1][slot, 0])
                    bounds[outcome, UPPER] = min(bounds[outcome, UPPER], memo[1][slot, 1])
    work += max(additions, len(rows) * (tests + width) * 6) + (rejections + width) * (2 * width + 30)
    return count, mass, _penalty(ceiling - top, mass, settings), work
