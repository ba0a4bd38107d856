"""The search for heavy lists where the best ones leave only a few worlds uncovered.

There the largest gains add up to far more than is left to cover, and cut nothing. So a node branches on a
heavy open world with few responses: a list takes one of these, or takes none and loses the world.

A set of responses is one word, so a table has at most `LANES` of them. Pools are those of `coverage_search`.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from callfront.core.kernel import kernel, lean, lowest_bit, popcount
from callfront.tables.coverage_search import keep

LANES = 64
# The columns of `sets`, a row for each depth: the responses that may still join the list, those of them that
# accept the world branched on, and those with the largest gains.
ALLOWED, BRANCH, LEADERS = 0, 1, 2
# The columns of `frames`: a row for each depth, and a last row whose first entry is the depth.
OPEN, TAKEN = 0, 1

_BY_GAIN = 2  # With so few places left, the gains cut better than a world does.
_NONE, _ONE = np.uint64(0), np.uint64(1)
_FLOATS, _FLAGS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(1), LANES)


def _spread(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _row(context: Any, builder: Any, signature: Any, arguments: Any, place: int) -> Any:
    """A pointer to the row `arguments[0]` of the matrix at `place`."""
    kind = signature.args[place]
    matrix = context.make_array(kind)(context, builder, arguments[place])
    return cgutils.get_item_pointer(context, builder, kind, matrix, [arguments[0], ir.IntType(64)(0)])


@intrinsic
def _add_up(_: Any, depth: Any, gains: Any, accepted: Any, weights: Any, count: Any) -> Any:
    """Set each response's gain over the `count` open worlds. As one vector, the sums stay in registers."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, words, amounts = (_row(context, builder, signature, arguments, place) for place in (1, 2, 3))
        sums = cgutils.alloca_once(builder, _FLOATS)
        builder.store(_FLOATS(None), sums)
        with cgutils.for_range(builder, arguments[4]) as loop:
            word, weight = (builder.load(builder.gep(row, [loop.index])) for row in (words, amounts))
            before = builder.load(sums)
            after = builder.fadd(before, _spread(builder, weight))
            builder.store(builder.select(builder.bitcast(word, _FLAGS), after, before), sums)
        builder.store(builder.load(sums), builder.bitcast(target, _FLOATS.as_pointer()), align=8)

    return numba.void(numba.int64, gains, accepted, weights, numba.int64), build


@intrinsic
def _above(_: Any, depth: Any, gains: Any, least: Any) -> Any:
    """The set of responses that gain more than `least`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = builder.bitcast(_row(context, builder, signature, arguments, 1), _FLOATS.as_pointer())
        flags = builder.fcmp_ordered(">", builder.load(row, align=8), _spread(builder, arguments[2]))
        return builder.bitcast(flags, ir.IntType(LANES))

    return numba.uint64(numba.int64, gains, numba.float64), build


@intrinsic
def _largest(_: Any, depth: Any, gains: Any, among: Any) -> Any:
    """The first response of largest gain in the set `among`, as a set; it is empty only if `among` is."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = builder.bitcast(_row(context, builder, signature, arguments, 1), _FLOATS.as_pointer())
        values = builder.select(builder.bitcast(arguments[2], _FLAGS), builder.load(row, align=8), _FLOATS(None))
        kind = ir.FunctionType(ir.DoubleType(), [_FLOATS])
        maximum = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fmax.v{LANES}f64")
        most = _spread(builder, builder.call(maximum, [values], fastmath=("nnan",)))
        ties = builder.and_(builder.bitcast(builder.fcmp_ordered("==", values, most), ir.IntType(LANES)), arguments[2])
        return builder.and_(ties, builder.neg(ties))

    return numba.uint64(numba.int64, gains, numba.uint64), build


@lean
def _hardest(accepted: Any, weights: Any, depth: int, count: int, allowed: Any, needed: float) -> Any:
    """The responses of the open world that costs most to lose for each of them; none if too much is lost."""
    spare = -needed
    for world in range(np.uint64(count)):
        spare += weights[depth, world] if accepted[depth, world] & allowed else 0.0
    best, branch = 0.0, _NONE
    for world in range(np.uint64(count if spare > 0 else 0)):
        own = accepted[depth, world] & allowed
        worth = min(weights[depth, world], spare) / popcount(own) if own else 0.0
        if worth > best:
            best, branch = worth, own
    return branch


@kernel
def advance_dense(state: Any, pool: Any, work: int) -> int:
    """As `coverage_search.advance_search`. Each depth holds its open worlds, as their responses and weights."""
    accepted, weights, gains, sets, covered, frames = state
    size = len(covered)
    chosen = np.empty(size, np.int32)
    depth, floor = frames[size, 0], pool[0][0]
    while depth >= 0 and work > 0:
        allowed, left, needed = sets[depth, ALLOWED], size - depth, floor - covered[depth]
        count = frames[depth, OPEN]
        if sets[depth, LEADERS] & ~allowed:  # The bound changes only when one of the largest gains has gone.
            leaders, bound, last = _NONE, 0.0, 0.0
            for _ in range(left):
                leader = _largest(depth, gains, allowed ^ leaders)
                last = gains[depth, lowest_bit(leader)] if leader else 0.0
                leaders, bound = leaders | leader, bound + last
            # A response stays only if it passes the floor beside the best of the others.
            useful = (leaders | _above(depth, gains, needed - bound + last)) & _above(depth, gains, 0.0)
            allowed &= useful if bound > needed else _NONE
            sets[depth, LEADERS] = leaders & allowed
        branch = sets[depth, BRANCH] & allowed
        if allowed and not branch:
            branch = _hardest(accepted, weights, depth, count, allowed, needed) if left > _BY_GAIN else allowed
        if not branch:
            depth -= 1
            continue
        taken = _largest(depth, gains, branch)
        allowed ^= taken
        sets[depth, ALLOWED], sets[depth, BRANCH], frames[depth, TAKEN] = allowed, branch, lowest_bit(taken)
        reached = covered[depth] + gains[depth, lowest_bit(taken)]
        work -= 2 * count + LANES
        kept = _NONE
        for world in range(np.uint64(count if left > 1 else 0)):
            own = accepted[depth, world]
            accepted[depth + 1, kept], weights[depth + 1, kept] = own, weights[depth, world]
            kept += np.uint64((own & taken == 0) & (own & allowed != 0))
        if kept:
            depth += 1
            _add_up(depth, gains, accepted, weights, np.int64(kept))
            covered[depth], frames[depth, OPEN] = reached, kept
            sets[depth, ALLOWED], sets[depth, BRANCH], sets[depth, LEADERS] = allowed, _NONE, taken
        elif reached > floor:
            for slot in range(size):
                chosen[slot] = frames[min(slot, depth), TAKEN]
            floor = keep(pool, chosen, reached)
    frames[size, 0] = depth
    return work
