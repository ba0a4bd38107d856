"""The search for heavy lists among a few responses, where the best lists cover most of the weight.

Bounds cut little there, so a node must be cheap. A set of responses is one word, and their gains are one vector
of whole units of weight. Units only rule lists out; one that they let through is weighed again in floats.
A node branches on a world that no list over the floor can lose, if there is one, and otherwise by gain.

A `table` is what `in_units` returns, and pools are those of `coverage_search`.
"""

import math
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from callfront.core.bitsets import bitsets
from callfront.jit.kernel import kernel, lean, lowest_bit, popcount
from callfront.tables.columns import Flags, Floats
from callfront.tables.coverage.search import keep

LANES = 64
# The columns of `sets`, a row for each depth: the responses that may still join the list, those of them that
# are being branched on, and those with the largest gains.
ALLOWED, BRANCH, LEADERS = 0, 1, 2
# The columns of `frames`, a row for each depth and a last row whose first entry is the depth: the units of the
# uncovered worlds, the sum of the leaders' gains, and the response taken.
OPEN, BOUND, TAKEN = 0, 1, 2

_BY_GAIN = 3  # With so few places left, the gains cut better than a world does.
_NONE, _ONE = np.uint64(0), np.uint64(1)
_INT, _WORD = ir.IntType(32), ir.IntType(LANES)
_GAINS, _FLAGS = ir.VectorType(_INT, LANES), ir.VectorType(ir.IntType(1), LANES)


def in_units(accept: Flags, weights: Floats, floor: float) -> tuple[Any, ...]:
    """The table with its heaviest worlds first, in units such that `missed units <= scale * missed + slack`."""
    order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    accept, weights = accept[order], weights[order]
    total = float(weights.sum())
    # No list over the floor loses a heavier world than this, and smaller gains make tighter bounds.
    capped = np.minimum(weights, total - floor)
    # A power of two keeps whole weights whole, so that lists which tie with the floor are cut.
    most = float((capped @ accept).max(initial=total - floor))
    scale = 2.0 ** min(1000, 30 - math.frexp(most)[1])
    units = np.ceil(scale * capped)
    slack = int(np.count_nonzero(units != scale * capped))
    return bitsets(accept.T), bitsets(accept).ravel(), weights, units.astype(np.int32), total, scale, slack


def root(table: tuple[Any, ...], size: int) -> tuple[Any, ...]:
    """The state of a search that has not begun."""
    _, accepted, _, units, *_ = table
    uncovered = bitsets(np.ones((size, len(units)), dtype=bool))
    gains = np.zeros((size, LANES), dtype=np.int32)
    gains[0] = units @ members(accepted)
    sets, frames = np.zeros((size, 3), dtype=np.uint64), np.zeros((size + 1, 3), dtype=np.int64)
    sets[0, ALLOWED], frames[0, OPEN] = np.bitwise_or.reduce(accepted), units.sum()
    return uncovered, gains, sets, frames


def members(sets: Any) -> Any:
    """Each set of responses as a row of zeros and ones."""
    return np.unpackbits(sets[..., None].view(np.uint8), axis=-1, bitorder="little")


def _spread(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_GAINS(None), number, _INT(0))
    return builder.shuffle_vector(first, first, _GAINS(None))


def _start(context: Any, builder: Any, signature: Any, arguments: Any, place: int) -> Any:
    return context.make_array(signature.args[place])(context, builder, arguments[place]).data


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A pointer to the gains at a depth, which are the first two arguments."""
    gains = builder.bitcast(_start(context, builder, signature, arguments, 0), _GAINS.as_pointer())
    return builder.gep(gains, [arguments[1]])


@intrinsic
def _subtract(_: Any, gains: Any, depth: Any, accepted: Any, units: Any, worlds: Any, count: Any) -> Any:
    """Set the next depth's gains to these, less the first `count` of `worlds`. The sums stay in registers."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        row = _row(context, builder, signature, arguments)
        words, amounts, places = (_start(context, builder, signature, arguments, place) for place in (2, 3, 4))
        rest = cgutils.alloca_once(builder, _GAINS)
        builder.store(builder.load(row, align=4), rest)
        with cgutils.for_range(builder, arguments[5]) as loop:
            world = builder.load(builder.gep(places, [loop.index]))
            flags = builder.load(builder.bitcast(builder.gep(words, [world]), _FLAGS.as_pointer()), align=8)
            before = builder.load(rest)
            after = builder.sub(before, _spread(builder, builder.load(builder.gep(amounts, [world]))))
            builder.store(builder.select(flags, after, before), rest)
        builder.store(builder.load(rest), builder.gep(row, [_INT(1)]), align=4)

    return numba.void(gains, numba.int64, accepted, units, worlds, numba.int64), build


@intrinsic
def _above(_: Any, gains: Any, depth: Any, least: Any) -> Any:
    """The set of responses that gain more than `least`, which fits in 32 bits."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = builder.load(_row(context, builder, signature, arguments), align=4)
        return builder.bitcast(builder.icmp_signed(">", row, _spread(builder, arguments[2])), _WORD)

    return numba.uint64(gains, numba.int64, numba.int32), build


@intrinsic
def _largest(_: Any, gains: Any, depth: Any, among: Any) -> Any:
    """The first response of largest gain in the set `among`, which is not empty."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = builder.load(_row(context, builder, signature, arguments), align=4)
        values = builder.select(builder.bitcast(arguments[2], _FLAGS), row, _GAINS([-1] * LANES))
        kind = ir.FunctionType(_INT, [_GAINS])
        maximum = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.smax.v{LANES}i32")
        ties = builder.icmp_signed("==", values, _spread(builder, builder.call(maximum, [values])))
        return builder.cttz(builder.bitcast(ties, _WORD), cgutils.true_bit)

    return numba.uint64(gains, numba.int64, numba.uint64), build


@lean
def _branch(accepted: Any, weights: Any, uncovered: Any, allowed: Any, vital: float) -> Any:
    """The responses to try: the fewest that accept an uncovered world of weight `vital` or more, or else all."""
    branch = allowed
    for word in range(len(uncovered)):
        bits = uncovered[word]
        while bits:
            world = np.uint64(64 * word + lowest_bit(bits))
            bits &= bits - _ONE
            if weights[world] < vital:
                return branch
            own = accepted[world] & allowed
            branch = own if popcount(own) < popcount(branch) else branch
    return branch


@lean
def _missed(columns: Any, weights: Any, everyone: Any, chosen: Any) -> float:
    missed = 0.0
    for word in range(len(everyone)):
        bits = everyone[word]
        for response in chosen:
            bits &= ~columns[response, word]
        while bits:
            missed += weights[64 * word + lowest_bit(bits)]
            bits &= bits - _ONE
    return missed


@kernel
def advance_dense(table: Any, state: Any, pool: Any, work: int, overlap: float) -> int:
    """As `coverage_search.advance_search`, if `overlap` is 0.

    Otherwise it guesses that each response but the last two wastes that share of the gains. It then ends far sooner,
    and finds most of the heavy lists, but proves nothing.
    """
    columns, accepted, weights, units, total, scale, slack = table
    uncovered, gains, sets, frames = state
    size, words = uncovered.shape
    chosen, fresh = np.empty(size, np.int32), np.empty(64 * words + 8, np.int32)
    depth, floor = frames[size, 0], pool[0][0]
    spare = math.ceil(scale * (total - floor)) + slack  # A list over the floor loses fewer units.
    while depth >= 0 and work > 0:
        allowed, leaders, left = sets[depth, ALLOWED], sets[depth, LEADERS], size - depth
        short, bound, last = frames[depth, OPEN] - spare, frames[depth, BOUND], 0
        needed = short + int(overlap * max(0, left - 2) * max(0, short))
        for _ in range(min(left, popcount(allowed)) - popcount(leaders)):
            leader = _largest(gains, depth, allowed ^ leaders)
            last = gains[depth, leader]
            leaders, bound = leaders | _ONE << leader, bound + last
        branch = _NONE
        if bound > needed and floor < total:
            # A response stays only if it passes the floor beside the best of the others.
            allowed &= leaders | _above(gains, depth, max(0, needed - bound + last))
            branch = sets[depth, BRANCH] & allowed
            if not branch:
                vital = total - floor if left > _BY_GAIN else np.inf
                branch = _branch(accepted, weights, uncovered[depth], allowed, vital)
        if not branch:
            depth -= 1
            continue
        taken = _largest(gains, depth, branch)
        gain, own = gains[depth, taken], _ONE << taken
        allowed ^= own
        sets[depth, ALLOWED], sets[depth, BRANCH], sets[depth, LEADERS] = allowed, branch, leaders & allowed
        frames[depth, BOUND], frames[depth, TAKEN] = bound - (gain if leaders & own else 0), taken
        if left > 1:
            count = _NONE
            for word in range(np.uint64(words)):
                bits = uncovered[depth, word] & columns[taken, word]
                uncovered[depth + 1, word] = uncovered[depth, word] ^ bits
                place, count = count, count + np.uint64(popcount(bits))
                while bits:  # Eight at a time, even past the last, so that the processor foresees the end.
                    for _ in range(8):
                        fresh[place] = 64 * word + lowest_bit(bits)
                        bits, place = bits & bits - _ONE, place + _ONE
            _subtract(gains, depth, accepted, units, fresh, count)
            work -= np.int64(count) + words + LANES
            if allowed & _above(gains, depth + 1, max(0, short - gain) // (left - 1)):
                depth += 1
                sets[depth, ALLOWED] = allowed & _above(gains, depth, 0)
                sets[depth, BRANCH], sets[depth, LEADERS] = _NONE, _NONE
                frames[depth, OPEN], frames[depth, BOUND] = frames[depth - 1, OPEN] - gain, 0
                continue
        if gain > short:
            for slot in range(size):
                chosen[slot] = frames[min(slot, depth), TAKEN]
            value = total - _missed(columns, weights, uncovered[0], chosen)
            work -= 64 * words
            if value > floor:
                floor = keep(pool, chosen, value)
                spare = math.ceil(scale * (total - floor)) + slack
    frames[size, 0] = depth
    return work
