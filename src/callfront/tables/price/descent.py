"""Depth-first branch and bound on expected cost, with a memo of both bounds for each state.

A state is closed when its bounds are within the slack times its mass. Outcomes share out their parent's mass, so
closed outcomes close their step, and rounds of shrinking slack give a policy at once and a proof in the end.
"""

from typing import Any

import numpy as np

from callfront.jit.kernel import kernel, lean
from callfront.tables.price.expansion import (
    COUNT,
    FINEST,
    GUESS,
    LOWER,
    MASS,
    SLACK,
    UPPER,
    USUAL,
    claim,
    expand,
    find,
)

# The columns of `whole` and `real`, which have a row for each depth.
START, END, LEFT, STEPS, CHOSEN, OUTCOME = range(6)
FLOOR, BEST, WEIGHT, ENOUGH = range(4)
STOP = -1
_HAIR = 1e-12
_ROUNDING = 1e-15


@lean
def _review(starts: Any, frame: Any, whole: Any, real: Any, rates: Any) -> Any:
    """Update a state's bounds from its outcomes. Returns a step and an outcome to work on, and how far to go."""
    steps, charges, bounds, _ = frame
    slack = rates[SLACK]
    for place in range(whole[STEPS]):
        upper = charges[place]
        for outcome in range(starts[steps[place]], starts[steps[place] + 1]):
            upper += bounds[outcome, UPPER]
        if upper < real[BEST]:
            real[BEST], whole[CHOSEN] = upper, steps[place]
    limit = min(real[ENOUGH], real[BEST] - slack * real[WEIGHT])
    hair = max(_HAIR * rates[FINEST] * real[WEIGHT], _ROUNDING * limit)
    trust = min(1.0, 0.1 + 2 * slack / rates[USUAL])
    floor, first, second, own = real[BEST], np.inf, np.inf, 0.0
    step = picked = -1
    for place in range(whole[STEPS]):
        lower, guess, heaviest = charges[place], 0.0, -1
        for outcome in range(starts[steps[place]], starts[steps[place] + 1]):
            lower += bounds[outcome, LOWER]
            if (
                bounds[outcome, COUNT]
                and bounds[outcome, UPPER] - bounds[outcome, LOWER] > slack * bounds[outcome, MASS]
            ):
                guess += bounds[outcome, GUESS]
                if heaviest < 0 or bounds[outcome, MASS] > bounds[heaviest, MASS]:
                    heaviest = outcome
        floor = min(floor, lower)
        if heaviest >= 0 and lower < limit - hair:
            rank = lower + trust * guess
            second = min(second, max(first, rank))
            if rank < first:
                first, own, step, picked = rank, lower, steps[place], heaviest
    real[FLOOR] = max(real[FLOOR], floor)
    if step < 0 or real[FLOOR] >= limit - hair:
        return -1, -1, 0.0
    # Stay with this step a little past its rival, since coming back to it costs a new expansion.
    patience = second - first + max(slack, 0.25 * rates[USUAL]) * real[WEIGHT]
    return step, picked, bounds[picked, LOWER] + min(limit - own, patience)


@kernel
def descend(table: Any, scratch: Any, memo: Any, rates: Any, stack: Any, depth: int, work: int, room: int) -> Any:
    """Go on from `depth` until the root is closed (depth −1) or the `work` or the memo's `room` is used up."""
    accept, _, codes, starts = table[:4]
    rows, steps, charges, bounds, sums, names, whole, real = stack
    keys, values = memo
    tests = codes.shape[1]
    while depth >= 0 and work > 0 and room > 0:
        frame = steps[depth], charges[depth], bounds[depth], sums[depth]
        start, end, left = whole[depth, START], whole[depth, END], whole[depth, LEFT]
        slot = find(keys, names[depth, 0], names[depth, 1], left)
        if whole[depth, STEPS] < 0:
            count, mass, stopping, spent = expand(table, scratch, memo, rates, rows[start:end], left, frame)
            whole[depth, STEPS], whole[depth, CHOSEN], real[depth, WEIGHT], real[depth, BEST] = (
                count,
                STOP,
                mass,
                stopping,
            )
            work -= spent
            if not keys[slot, 1]:
                claim(keys, slot, names[depth, 0], names[depth, 1], left)
                room -= 1
            elif values[slot, 1] < stopping:
                real[depth, BEST], whole[depth, CHOSEN] = values[slot, 1], values[slot, 2]
        step, outcome, enough = _review(starts, frame, whole[depth], real[depth], rates)
        values[slot, 0], values[slot, 1], values[slot, 2] = real[depth, FLOOR], real[depth, BEST], whole[depth, CHOSEN]
        work -= 12 * whole[depth, STEPS] + 100
        if step < 0:
            if depth:
                above = bounds[depth - 1, whole[depth - 1, OUTCOME]]
                if real[depth, FLOOR] <= above[LOWER]:
                    above[COUNT] = 0  # It has nothing more to give in this round.
                above[LOWER], above[UPPER] = real[depth, FLOOR], min(above[UPPER], real[depth, BEST])
            depth -= 1
            continue
        top = end
        for place in range(start, end):
            row = rows[place]
            rows[top] = row
            top += codes[row, step] == outcome if step < tests else not accept[row, step - tests]
        whole[depth, OUTCOME] = outcome
        names[depth + 1, 0], names[depth + 1, 1] = sums[depth, outcome, 0], sums[depth, outcome, 1]
        real[depth + 1, FLOOR], real[depth + 1, ENOUGH] = bounds[depth, outcome, LOWER], enough
        depth += 1
        whole[depth, START], whole[depth, END], whole[depth, STEPS] = end, top, -1
        whole[depth, LEFT] = left - (step >= tests)
    return depth, work, room


@kernel
def chosen_step(memo: Any, words: Any, rows: Any, left: int) -> Any:
    """The step of the best policy known from a state."""
    first = second = np.uint64(0)
    for row in rows:
        first, second = first + words[row, 0], second + words[row, 1]
    slot = find(memo[0], first, second, left)
    return np.int64(memo[1][slot, 2]) if memo[0][slot, 1] else STOP


@kernel
def copy_memo(old: Any, new: Any) -> None:
    for source in range(len(old[0])):
        if old[0][source, 1]:
            slot = find(new[0], old[0][source, 0], old[0][source, 1], np.int64(0))
            new[0][slot, 0], new[0][slot, 1] = old[0][source, 0], old[0][source, 1]
            for column in range(3):
                new[1][slot, column] = old[1][source, column]
