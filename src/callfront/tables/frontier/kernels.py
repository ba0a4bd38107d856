"""Kernels for a mixture of lists. A list's worlds are never stored: they are an OR of a few bitsets.

Arrays over worlds are padded to a multiple of 64, with prior 0. `columns[response]` is the bitset of the worlds that
accept a response, `lists[index]` holds a list's responses, and `shares` is μ. The module `mixture` has the notation.
"""

import math
from typing import Any

import numpy as np

from callfront.jit.arithmetic import plus
from callfront.jit.kernel import inner, kernel

_ONE = np.uint64(1)
_RIDGE = 1e-11  # Keeps the Hessian positive definite, since lists are often linearly dependent.
_OVER_RELAXATION = 1.25  # Lengthens each Blahut–Arimoto update, since the plain one always undershoots.


@inner
def worlds_of(columns: Any, lists: Any, index: int, word: int) -> Any:
    bits = np.uint64(0)
    for slot in range(lists.shape[1]):
        bits |= columns[lists[index, slot], word]
    return bits


@kernel
def coverage(columns: Any, lists: Any, shares: Any) -> Any:
    """Each world's chance of being covered by a list drawn with the chances `shares`."""
    covered = np.zeros(64 * columns.shape[1])
    for index in range(len(lists)):
        share = shares[index]
        if not share:
            continue
        for word in range(columns.shape[1]):
            bits = worlds_of(columns, lists, index, word)
            for bit in range(np.uint64(64)):
                covered[np.uint64(64 * word) + bit] += share if bits >> bit & _ONE else 0.0
    return covered


@kernel
def list_weights(columns: Any, lists: Any, weights: Any) -> Any:
    """The weight that each list covers. There is a running sum for each bit position, so that the loop vectorises."""
    totals, sums = np.empty(len(lists)), np.empty(64)
    for index in range(len(lists)):
        for bit in range(np.uint64(64)):
            sums[bit] = 0.0
        for word in range(columns.shape[1]):
            bits = worlds_of(columns, lists, index, word)
            for bit in range(np.uint64(64)):
                weight = weights[np.uint64(64 * word) + bit]
                sums[bit] += weight if bits >> bit & _ONE else 0.0
        total = 0.0
        for bit in range(np.uint64(64)):
            total = plus(total, sums[bit])
        totals[index] = total
    return totals


@kernel
def blahut_arimoto(columns: Any, lists: Any, prior: Any, shares: Any, gap: float, rounds: int) -> Any:
    """Blahut and Arimoto's rounds on `shares`, at zero error, until no list weighs over 1 + `gap`.

    Returns each world's chance of cover (1 where it has no weight) and the most that a list weighs under
    the prior over those chances, or 0 for that if the rounds run out.
    """
    weights = np.empty(len(prior))
    for _ in range(rounds):
        covered = coverage(columns, lists, shares)
        for world in range(len(prior)):
            covered[world] = covered[world] if prior[world] else 1.0
            weights[world] = prior[world] / covered[world]
        values = list_weights(columns, lists, weights)
        top, total, settled = 0.0, 0.0, True
        for index in range(len(lists)):
            top = max(top, values[index])
            settled &= values[index] <= 1 + gap and (values[index] > 0.99 or not shares[index])
        if settled:
            return covered, top
        # A share that is tiny and still shrinking is set to 0, so that the channel names no useless list.
        for index in range(len(lists)):
            value = values[index]
            negligible = value <= 0.99 and shares[index] < 1e-6
            shares[index] *= 0.0 if negligible else max(value / 2, 1 + _OVER_RELAXATION * (value - 1))
            total += shares[index]
        for index in range(len(lists)):
            shares[index] /= total
    return weights, 0.0


@kernel
def centred_block(columns: Any, lists: Any, covered: Any, scales: Any, first: int, block: Any) -> None:
    """`block[L, θ] = scales[θ] · (c_θL − covered[θ])`, for the worlds from the word `first` on."""
    for index in range(len(lists)):
        for word in range(block.shape[1] // 64):
            bits = worlds_of(columns, lists, index, first + word)
            for bit in range(np.uint64(64)):
                world = np.uint64(64 * (first + word)) + bit
                inside = 1.0 if bits >> bit & _ONE else 0.0
                block[index, np.uint64(64 * word) + bit] = scales[world] * (inside - covered[world])


@inner
def _miss_factor(prior: Any, covered: Any, miss: float, guess: float, least: float) -> float:
    """The ε from `least` to 1 at which a channel that scales uncovering lists by ε fails with chance `miss`."""
    if miss <= 0:
        return least
    low, high, factor = least, 1.0, max(least, guess)
    for _ in range(200):
        failing, slope = 0.0, 0.0
        for world in range(len(prior)):
            outside = factor * max(0.0, 1 - covered[world])
            share = outside / (covered[world] + outside)
            failing = plus(failing, prior[world] * share)
            slope = plus(slope, prior[world] * share * (1 - share))
        if failing > miss:
            high = factor
        else:
            low = factor
        if abs(failing - miss) <= 2e-15 * miss or high <= low * (1 + 4e-16):
            return factor
        # Newton's step on a log-log scale, where the curve is nearly a line. If it leaves the bracket, bisect instead,
        # unless it lands on `least` or 1: the answer can be exactly there, which bisection would never reach.
        factor = max(least, min(1.0, factor * math.exp(math.log(miss / failing) * failing / slope)))
        if not (low < factor < high or factor == low == least or factor == high == 1):
            factor = math.sqrt(low * high)
    return factor


@kernel
def evaluate_mixture(columns: Any, lists: Any, prior: Any, shares: Any, miss: float, guess: float, least: float) -> Any:
    """Scale `shares` to sum to 1, and return `Mixture`'s covered, factor, norms, weights, mean, values and top."""
    total = 0.0
    for share in shares:
        total += share
    for index in range(len(shares)):
        shares[index] /= total
    covered, norms, weights = coverage(columns, lists, shares), np.empty(len(prior)), np.empty(len(prior))
    factor = _miss_factor(prior, covered, miss, guess, least)
    for world in range(len(prior)):
        norms[world] = factor + (1 - factor) * covered[world]
        weights[world] = prior[world] / norms[world]
    values, top = list_weights(columns, lists, weights), 0.0
    for value in values:
        top = max(top, value)
    return covered, factor, norms, weights, _dot(weights, covered, np.int64(0), len(prior)), values, top


@kernel
def finish_hessian(
    columns: Any, lists: Any, shares: Any, weights: Any, covered: Any, norms: Any, factor: float, hessian: Any
) -> None:
    """Add two terms of rank one: ε follows μ so as to keep the success, and a penalty holds Σμ at 1.

    A `factor` of 0 stands for an ε that does not move.
    """
    scaled, spread, penalty = np.empty(len(weights)), 1e-300, 1e-30
    for world in range(len(weights)):
        scaled[world] = factor * weights[world] / norms[world]
        spread = plus(spread, scaled[world] * covered[world] * max(0.0, 1 - covered[world]))
    drifts, centre = list_weights(columns, lists, scaled), _dot(scaled, covered, np.int64(0), len(scaled))
    for index in range(len(lists)):
        drifts[index] = (drifts[index] - centre) / math.sqrt(spread) if spread > 1e-300 else 0.0
        penalty += hessian[index, index] * shares[index]
    for index in range(len(lists)):
        for other in range(np.uint64(len(lists))):
            hessian[index, other] += drifts[index] * drifts[other] + penalty
        hessian[index, index] *= 1 + _RIDGE


@inner
def _dot(one: Any, other: Any, start: int, end: int) -> float:
    total = 0.0
    for place in range(np.uint64(start), np.uint64(end)):
        total = plus(total, one[place] * other[place])
    return total


@inner
def _append(hessian: Any, upper: Any, free: Any, count: int, work: Any) -> None:
    """Extend the Cholesky factor `upper` of the first `count` free lists by the next."""
    entering = free[count]
    for row in range(count):
        work[row] = hessian[entering, free[row]]
    _forward_substitute(upper, count, work)
    for row in range(count):
        upper[row, count] = work[row]
    rest = hessian[entering, entering] - _dot(work, work, np.int64(0), count)
    upper[count, count] = math.sqrt(max(rest, 1e-13 * hessian[entering, entering]))


@kernel
def factorise(hessian: Any, upper: Any, free: Any, count: int) -> None:
    work = np.empty(count)
    for row in range(count):
        _append(hessian, upper, free, row, work)


@inner
def _forward_substitute(upper: Any, count: int, work: Any) -> None:
    for row in range(count):
        work[row] /= upper[row, row]
        value = work[row]
        for place in range(np.uint64(row + 1), np.uint64(count)):
            work[place] -= value * upper[row, place]


@inner
def _remove(upper: Any, free: Any, count: int, leaving: int, half: Any) -> None:
    """Delete a column of the factor, and make it triangular again by Givens rotations, applied to `half` too."""
    for row in range(count):
        entries = upper[row]
        for place in range(np.uint64(max(leaving, row - 1)), np.uint64(count - 1)):
            entries[place] = entries[place + _ONE]
    for row in range(leaving, count - 1):
        free[row] = free[row + 1]
        one, other = upper[row], upper[row + 1]
        length = math.hypot(one[row], other[row])
        cosine, sine = one[row] / length, other[row] / length
        for place in range(np.uint64(row), np.uint64(count - 1)):
            top, bottom = one[place], other[place]
            one[place], other[place] = cosine * top + sine * bottom, cosine * bottom - sine * top
        top, bottom = half[row], half[row + 1]
        half[row], half[row + 1] = cosine * top + sine * bottom, cosine * bottom - sine * top


@kernel
def nonnegative_minimum(hessian: Any, linear: Any, point: Any, upper: Any, free: Any, count: int, most: int) -> Any:
    """Move `point` towards the x ≥ 0 that minimises x·Hx/2 − linear·x, by Lawson and Hanson's active sets.

    `point` is positive on the first `count` of `free`, and `upper` is the Cholesky factor there. All three
    are kept up to date. Returns the new count, and whether the minimum was reached within `most` changes.
    """
    size = len(point)
    # `half` solves upperᵀ · half = linear on the free lists, and `target` is the unconstrained minimum on them.
    half, target, work = np.empty(size), np.empty(size), np.empty(size)
    for row in range(count):
        half[row] = linear[free[row]]
    _forward_substitute(upper, count, half)
    for _ in range(most):
        step, leaving = 1.0, -1
        for row in range(count - 1, -1, -1):
            target[row] = (half[row] - _dot(upper[row], target, row + 1, count)) / upper[row, row]
            now = point[free[row]]
            if target[row] <= 0 and now <= step * (now - target[row]):
                step, leaving = now / (now - target[row]) if now else 0.0, row
        for row in range(count):
            point[free[row]] = max(1e-300, point[free[row]] + step * (target[row] - point[free[row]]))
        if leaving >= 0:
            point[free[leaving]] = 0.0
            _remove(upper, free, count, leaving, half)
            count -= 1
            if not step:  # The list that has just entered leaves at once, so its gain was only rounding error.
                return count, True
            continue
        best, entering = 0.0, -1
        for index in range(size):
            if not point[index]:
                gain = linear[index] - _dot(hessian[index], point, np.int64(0), size)
                if gain > 1e-12 and gain * gain > best * hessian[index, index]:
                    best, entering = gain * gain / hessian[index, index], index
        if entering < 0:
            return count, True
        free[count] = entering
        _append(hessian, upper, free, count, work)
        half[count] = (linear[entering] - _dot(work, half, np.int64(0), count)) / upper[count, count]
        count += 1
    return count, False
