"""Depth-first branch and bound on expected cost, with a memo of both bounds for each state.

A state is *closed* when its bounds differ by at most the round's slack times its mass. The masses of a step's outcomes
add up to at most that of their state, so a step whose outcomes are closed is closed too. The first round has a large
slack and builds a greedy policy. Each later one has less, and the last has none and so ends with a proof.

`expansion` defines the terms and the shared arrays. The `stack` has the worlds of all open states, one state after
another, and for each depth a frame, the state's hash, and a row of `integers` and of `floats`.
"""

from typing import Any

import numpy as np

from callfront.jit.kernel import kernel, lean
from callfront.tables.price.expansion import (
    ABANDONED,
    CHEAPEST_STEP,
    COUNT,
    ESTIMATE,
    GREEDY,
    LOWER,
    MASS,
    SLACK,
    UPPER,
    USUAL_STEP,
    expand,
    find,
    occupy,
)

# The columns of `integers`.
START = 0  # Where the state's worlds begin in the stack's list of worlds.
END = 1  # Where they end.
LEFT = 2  # The verifications left.
STEPS = 3  # The number of its steps; −1 until it is expanded.
CHOSEN = 4  # The first step of the best policy known, or STOP.
OUTCOME = 5  # The outcome that the next depth is working on.
CURRENT = 6  # The step of that outcome; −1 before the first.

# The columns of `floats`.
PROVED = 0  # A lower bound on the state's value.
BEST = 1  # The value of the best policy known.
STATE_MASS = 2  # The total weight of its worlds.
CUTOFF = 3  # The search returns to the parent once PROVED reaches this, since another step then looks better.

STOP = -1  # In place of a step: output the best response.
_STEP_ROUNDING = 1e-12
_VALUE_ROUNDING = 1e-15


@lean
def _review(starts: Any, frame: Any, integers: Any, floats: Any, settings: Any) -> Any:
    """Update a state's bounds from its outcomes, and choose what to search next.

    Returns the most promising open step, its heaviest open outcome and a cutoff for that; the step is −1 if the state
    is closed or has reached its own cutoff.
    """
    steps, charges, bounds, _ = frame
    slack = settings[SLACK]
    for place in range(integers[STEPS]):
        upper = charges[place]
        for outcome in range(starts[steps[place]], starts[steps[place] + 1]):
            upper += bounds[outcome, UPPER]
        if upper < floats[BEST]:
            floats[BEST], integers[CHOSEN] = upper, steps[place]
    limit = min(floats[CUTOFF], floats[BEST] - slack * floats[STATE_MASS])
    rounding = max(_STEP_ROUNDING * settings[CHEAPEST_STEP] * floats[STATE_MASS], _VALUE_ROUNDING * limit)
    # The estimates count for less as the slack shrinks, since the last rounds must raise the lower bounds anyway.
    trust = min(1.0, 0.1 + 2 * slack / settings[USUAL_STEP])
    least, first, second, own = floats[BEST], np.inf, np.inf, 0.0
    step = picked = -1
    for place in range(integers[STEPS]):
        lower, estimate, heaviest = charges[place], 0.0, -1
        for outcome in range(starts[steps[place]], starts[steps[place] + 1]):
            lower += bounds[outcome, LOWER]
            if (
                bounds[outcome, COUNT]
                and bounds[outcome, UPPER] - bounds[outcome, LOWER] > slack * bounds[outcome, MASS]
            ):
                estimate += bounds[outcome, ESTIMATE]
                if heaviest < 0 or bounds[outcome, MASS] > bounds[heaviest, MASS]:
                    heaviest = outcome
        least = min(least, lower)
        if heaviest >= 0 and lower < limit - rounding:
            rank = lower + trust * estimate
            if settings[GREEDY] and steps[place] == integers[CURRENT]:
                # Searching an outcome raises its step's lower bound, so by rank alone the search would begin every
                # step before it finished one, at every depth.
                rank = -np.inf
            second = min(second, max(first, rank))
            if rank < first:
                first, own, step, picked = rank, lower, steps[place], heaviest
    floats[PROVED] = max(floats[PROVED], least)
    if step < 0 or floats[PROVED] >= limit - rounding:
        return -1, -1, 0.0
    if settings[GREEDY]:
        return step, picked, bounds[picked, LOWER] + (limit - own)
    # Stay with this step until it looks somewhat worse than the second best, since returning costs a new expansion.
    margin = second - first + max(slack, 0.25 * settings[USUAL_STEP]) * floats[STATE_MASS]
    return step, picked, bounds[picked, LOWER] + min(limit - own, margin)


@kernel
def descend(table: Any, scratch: Any, memo: Any, settings: Any, stack: Any, depth: int, work: int, room: int) -> Any:
    """Search on from `depth` until the root is closed (depth −1), or the `work` or the memo's `room` is used up.

    Returns what is left of all three, and whether it stopped because one expansion passed its own work limit.
    """
    accept, _, codes, starts = table[:4]
    rows, steps, charges, bounds, sums, hashes, integers, floats = stack
    keys, values = memo
    tests = codes.shape[1]
    while depth >= 0 and work > 0 and room > 0:
        frame = steps[depth], charges[depth], bounds[depth], sums[depth]
        start, end, left = integers[depth, START], integers[depth, END], integers[depth, LEFT]
        slot = find(keys, hashes[depth, 0], hashes[depth, 1], left)
        if integers[depth, STEPS] < 0:
            count, mass, stopping, spent = expand(table, scratch, memo, settings, rows[start:end], left, frame)
            work -= spent
            if count == ABANDONED:
                return depth, work, room, True
            integers[depth, STEPS], integers[depth, CHOSEN], integers[depth, CURRENT] = count, STOP, -1
            floats[depth, STATE_MASS], floats[depth, BEST] = mass, stopping
            if not keys[slot, 1]:
                occupy(keys, slot, hashes[depth, 0], hashes[depth, 1], left)
                room -= 1
            elif values[slot, 1] < stopping:
                floats[depth, BEST], integers[depth, CHOSEN] = values[slot, 1], values[slot, 2]
        step, outcome, cutoff = _review(starts, frame, integers[depth], floats[depth], settings)
        values[slot, 0] = floats[depth, PROVED]
        values[slot, 1] = floats[depth, BEST]
        values[slot, 2] = integers[depth, CHOSEN]
        work -= 12 * integers[depth, STEPS] + 100
        if step < 0:
            if depth:
                above = bounds[depth - 1, integers[depth - 1, OUTCOME]]
                if floats[depth, PROVED] <= above[LOWER]:
                    above[COUNT] = 0  # Its lower bound did not rise, so searching it again in this round would not end.
                above[LOWER], above[UPPER] = floats[depth, PROVED], min(above[UPPER], floats[depth, BEST])
            depth -= 1
            continue
        top = end
        for place in range(start, end):
            row = rows[place]
            rows[top] = row
            top += codes[row, step] == outcome if step < tests else not accept[row, step - tests]
        integers[depth, OUTCOME], integers[depth, CURRENT] = outcome, step
        hashes[depth + 1, 0], hashes[depth + 1, 1] = sums[depth, outcome, 0], sums[depth, outcome, 1]
        floats[depth + 1, PROVED], floats[depth + 1, CUTOFF] = bounds[depth, outcome, LOWER], cutoff
        depth += 1
        integers[depth, START], integers[depth, END], integers[depth, STEPS] = end, top, -1
        integers[depth, LEFT] = left - (step >= tests)
    return depth, work, room, False


@kernel
def chosen_step(memo: Any, words: Any, rows: Any, left: int) -> Any:
    """The step of the best policy known from a state."""
    first = second = np.uint64(0)
    for row in rows:
        first, second = first + words[row, 0], second + words[row, 1]
    slot = find(memo[0], first, second, left)
    return np.int64(memo[1][slot, 2]) if memo[0][slot, 1] else STOP


@kernel
def copy_memo(old: Any, new: Any, start: int, end: int) -> None:
    """Insert the entries in the slots from `start` up to `end` of the `old` memo into the `new` one."""
    for source in range(start, end):
        if old[0][source, 1]:
            slot = find(new[0], old[0][source, 0], old[0][source, 1], np.int64(0))
            new[0][slot, 0], new[0][slot, 1] = old[0][source, 0], old[0][source, 1]
            for column in range(3):
                new[1][slot, column] = old[1][source, column]
