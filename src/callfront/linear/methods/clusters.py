"""Cluster search for the lightest word that passes sparse checks and flips a logical, over any field.

A word's support grows from one column, and only by a column of a check that it still fails. These rules prune:

1. The charge bound of `cluster_state`, applied to each node and, before they are entered, to its children.
2. A lightest word holds no more than about half of a trivial word, or else adding the two would give a lighter one.
3. It holds no two columns whose sum is a third.
4. Once all words that hold some columns are ruled out, so are those that hold an image of them under a symmetry.
   Such a set is a *nogood*. With the identity alone, this bars each column from the subtrees of its later siblings.

A node uses only the nogoods of its own earlier siblings and of its ancestors'. Those follow from its path, so any
thread or worker can search any node. They are valid because the answer is "none" only once every node is refuted.
Coefficients are never enumerated: over a field other than GF(2), a support that fails no check is row reduced.
"""

from typing import Any, NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import kernel, lean
from callfront.linear.methods.cluster_state import (
    LARGEST_NOGOOD,
    State,
    add_nogoods,
    bar,
    branch,
    choose,
    drop_nogoods,
    new_state,
    reopen,
    unchoose,
)
from callfront.linear.methods.shared import DEPTH, PATH, SHARE, STOP, load, put_back
from callfront.linear.methods.tanner_graph import TannerGraph
from callfront.linear.vectors import Tables, U, clear_with, gather

# What to return: one word; every lightest word, up to symmetry; or every binary word up to the limit, likewise.
ANY_WORD, LIGHTEST_WORDS, ALL_WORDS = range(3)
# What a support holds if it fails no check: a logical word, a trivial word, or no word at all.
_LOGICAL, _TRIVIAL, _INDEPENDENT = range(3)
_MOST_FOUND = 4096  # Words that one slice returns.


class Symmetries(NamedTuple):
    roots: Array  # The columns from which a cluster starts, in order: one of each orbit that needs a start.
    next_in_orbit: Array  # A permutation whose cycles are the orbits.
    group: Array  # Some of the symmetries, one a row.
    largest_nogood: int


def symmetries_of(graph: TannerGraph, needed: Array, orbits: Array | None, group: Array) -> Symmetries:
    """Every word of interest holds one of the `needed` columns. `orbits` has the first column of each one's orbit."""
    n = len(needed)
    orbits = np.arange(n) if orbits is None else orbits
    roots = np.unique(orbits[needed])
    # Columns in many checks have the smallest subtrees, and barring them strengthens the charge bound most.
    roots = roots[np.argsort(-np.diff(graph.check_starts)[roots].astype(np.int64), kind="stable")]
    by_orbit, following = np.argsort(orbits, kind="stable"), np.empty(n, np.uint32)
    after = np.roll(by_orbit, -1)
    following[by_orbit] = np.where(orbits[after] == orbits[by_orbit], after, orbits[by_orbit])
    return Symmetries(roots.astype(np.uint32), following, group, LARGEST_NOGOOD if len(group) else 1)


@kernel
def search_clusters(
    F: Tables,
    graph: TannerGraph,
    symmetries: Symmetries,
    columns: Array,
    syndrome_limbs: int,
    wanted: int,
    nodes: Array,
    limit: int,
    work_limit: int,
) -> tuple[Array, Array, int, int]:
    """Return the nodes left, the supports found, the limit, and the work done.

    `columns` is the block of syndromes and then logicals; with no logicals, every word counts. For `ANY_WORD` the
    search ends at the first support. Otherwise each support that it returns is padded with -1 to `limit` columns.
    """
    n, hit_bits = len(symmetries.next_in_orbit), 1 if F is None else -1
    state = new_state(graph, limit, len(symmetries.group) > 0)
    stack = np.empty((len(nodes) + 2 * limit + 2, nodes.shape[1]), np.int64)
    size = load(nodes, stack)
    levels = np.zeros((9, limit + 3), np.int64)
    # For each depth: the column chosen; the branch under way, the branch at which to stop, and a branch's share of
    # the tree; where its options and its failing checks begin; the trail's length before its column was chosen, and
    # before its first branch; and the number of nogoods before its first branch.
    word, path, stops, shares = levels[0], levels[1], levels[2], levels[3]
    option_starts, failing_starts = levels[4], levels[5]
    choice_marks, branch_marks, nogood_marks = levels[6], levels[7], levels[8]
    options = np.empty((limit + 2) * (n + 1), np.uint32)
    scratch, vector = np.empty((len(columns), limit + 1), columns.dtype), np.empty(len(columns), np.uint64)
    found, found_count = np.empty(limit * (1 if wanted == ANY_WORD else _MOST_FOUND + limit), np.int64), 0
    for i in range(len(symmetries.roots)):
        options[i] = symmetries.roots[i]
    option_starts[1] = len(symmetries.roots)
    row_work = 3 + len(graph.rows) // max(1, len(graph.row_starts))
    zero: Any = np.int64(0)  # Not a literal, for which Numba would compile each callee a second time.
    depth = top = stored = zero
    work = 4 * n

    while size:
        size -= 1
        base, common = stack[size, DEPTH], 0
        while common < min(depth, base) and path[common] == stack[size, PATH + common]:
            common += 1
        while depth > common:  # Keep what the last node has in common with this one.
            depth -= 1
            unchoose(graph, state, word[depth], hit_bits)
        reopen(state, top, branch_marks[depth])
        drop_nogoods(state, stored, nogood_marks[depth])
        top, stored, path[depth], entering = branch_marks[depth], nogood_marks[depth], 0, True
        while True:
            here = U(depth)
            first, count = option_starts[here], option_starts[here + U(1)] - option_starts[here]
            reached = path[here] + 1
            if entering:
                reached, stops[here] = 0, count
                if depth <= base:
                    reached = stack[size, PATH + depth]
                    stops[here] = min(count, stack[size, STOP]) if depth == base else reached + 1
                if depth >= base and stops[here] > reached:
                    share = shares[depth - 1] if depth > base else stack[size, SHARE]
                    shares[here] = np.int64(share / (stops[here] - reached) * (1 - 1e-15))
            if reached >= stops[here]:
                if depth <= base:
                    break
                depth, entering = depth - 1, False
                unchoose(graph, state, word[U(depth)], hit_bits)
                reopen(state, top, choice_marks[U(depth)])
                top = choice_marks[U(depth)]
                if depth < symmetries.largest_nogood:
                    drop_nogoods(state, stored, nogood_marks[here])
                    stored = nogood_marks[here]
                continue
            while path[here] < reached:  # The branches before this one count as refuted.
                word[here] = column = np.int64(options[U(first + path[here])])
                top = bar(state, column, top)
                path[here] += 1
                if depth == 0:
                    while symmetries.next_in_orbit[column] != word[0]:
                        column = np.int64(symmetries.next_in_orbit[column])
                        top = bar(state, column, top)
                    work += 8
                elif depth < symmetries.largest_nogood:
                    top, stored = add_nogoods(state, symmetries.group, word, depth + 1, top, stored)
                    work += 16 * len(symmetries.group) * depth * depth
            if (work >= work_limit or found_count >= _MOST_FOUND) and depth >= base and not entering:
                size = put_back(stack, size, path, stops, shares, base, depth)
                break
            word[here] = column = np.int64(options[U(first + reached)])
            entering = state.counters[U(column)] >= 0
            if not entering:
                continue

            choice_marks[here], start = top, failing_starts[here + U(1)]
            end, top = choose(graph, state, column, hit_bits, failing_starts[here], start, top)
            depth, here, at = depth + 1, here + U(1), option_starts[here + U(1)]
            work += 100 + (12 + 2 * (end - start)) * row_work
            if end > start:
                at, top = branch(graph, state, hit_bits, start, end, limit - depth, top, options, at)
            else:
                holds = _word_within(F, columns, syndrome_limbs, word, depth, scratch, vector)
                work += depth * len(columns) * (1 if F is None else 2 * depth)
                if holds == _LOGICAL and (depth > base or wanted == ANY_WORD):
                    for i in range(limit):
                        found[found_count * limit + i] = word[i] if i < depth else -1
                    found_count += 1
                    if wanted == ANY_WORD:
                        return stack[:0], found[:depth], limit, work
                if depth < limit and (holds == _INDEPENDENT or wanted == ALL_WORDS):
                    at = _open_columns(graph, state, wanted != ALL_WORDS, options, at)
                    work += 8 * n
            failing_starts[here + U(1)], option_starts[here + U(1)] = end, at
            path[here], branch_marks[here], nogood_marks[here] = 0, top, stored
        if work >= work_limit or found_count >= _MOST_FOUND:
            break
    return stack[:size], found[: found_count * limit], limit, work


@lean
def _word_within(
    F: Tables, columns: Array, syndrome_limbs: int, word: Array, size: int, scratch: Array, vector: Array
) -> int:
    """What a support that fails no check holds."""
    all_count = syndrome_limbs == len(columns)
    if F is None:
        for limb in range(syndrome_limbs, len(columns)):
            total = U(0)
            for i in range(size):
                total ^= columns[limb, word[i]]
            if total:
                return _LOGICAL
        return _LOGICAL if all_count else _TRIVIAL
    gather(columns, word, size, scratch)
    for i in range(size):
        pivot = clear_with(F, scratch, i, i + 1, size, vector)
        if pivot < 0 or pivot >= syndrome_limbs:
            return _LOGICAL if all_count or pivot >= 0 else _TRIVIAL
    return _INDEPENDENT


@lean
def _open_columns(graph: TannerGraph, state: State, adjacent: bool, options: Array, at: int) -> int:
    """Write the open columns from `options[at]` on, or only those that share a check with a chosen one."""
    for column in range(len(graph.check_starts) - 1):
        usable = not adjacent
        for check in graph.checks[graph.check_starts[column] : graph.check_starts[column + 1]]:
            usable |= state.hits[check] > 0
        if usable and state.counters[column] >= 0:
            options[at], at = column, at + 1
    return at
