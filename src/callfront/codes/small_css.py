"""The distance of a small, sparse, binary CSS code in a single kernel call.

The general search makes a few hundred Python calls, which cost more than the search itself when thousands of such
codes are screened, and which hold the GIL. This runs the same cluster search without them. Its only symmetries are
the cyclic shifts within blocks of columns, which bicycle and other quasi-cyclic codes have as they are constructed.
"""

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import inner, kernel, lean
from callfront.linear.algebra import fill_dual, set_bits
from callfront.linear.elimination import eliminate_from
from callfront.linear.methods.clusters import ANY_WORD, Symmetries, search_clusters
from callfront.linear.methods.shared import PATH, SHARE, STOP, WHOLE_TREE
from callfront.linear.methods.tanner_graph import Entries, TannerGraph, build_graph
from callfront.linear.vectors import U

MOST_LENGTH = 640  # Of a row or a column. Each row reduction is then a single step.
UNDECIDED = -1
_MOST_WORK = 20_000_000  # Cycles. Past this the general search, which finds every symmetry, is the quicker.


@kernel
def small_css_bounds(hx: Array, hz: Array, at_least: int) -> tuple[int, int, int]:
    """The number of logical qubits, and bounds on the distance that meet or that settle `at_least`, if that is not 0.

    The first is `UNDECIDED` if the checks are dense or do not commute, or if the search is too long.
    """
    n, x_entries, z_entries = hx.shape[1], _entries(hx), _entries(hz)
    if 4 * (len(x_entries.rows) + len(z_entries.rows)) > hx.size + hz.size:
        return UNDECIDED, 0, 0
    x_logicals, x_rank, x_upper = _logicals(hz, hx)
    z_logicals, z_rank, z_upper = _logicals(hx, hz)
    k, upper = n - x_rank - z_rank, min(x_upper, z_upper)
    if len(x_logicals) != k:  # Some X check is then outside the kernel of the Z checks.
        return UNDECIDED, 0, 0
    if k == 0:
        return 0, 0, 0
    no_conflicts = np.empty((0, 0), np.uint64)
    graphs = (
        build_graph(2, n, z_entries, x_entries, no_conflicts),
        build_graph(2, n, x_entries, z_entries, no_conflicts),
    )
    flips, symmetries = (_by_column(z_logicals), _by_column(x_logicals)), _shifts(hx, hz, graphs[0], graphs[1])
    even = True  # If every column is in an odd number of checks, their sum shows that every word has even weight.
    for graph in graphs:
        for column in range(n):
            even &= (graph.check_starts[column + 1] - graph.check_starts[column]) % 2 == 1
    lower, work = 1 + even, 0
    while lower < upper and (not at_least or lower < at_least <= upper):
        for side in range(2):
            root = np.zeros((1, PATH + lower + 1), np.int64)
            root[0, SHARE] = root[0, STOP] = WHOLE_TREE
            left, found, _, spent = search_clusters(
                None,
                graphs[side],
                symmetries,
                flips[side],
                np.int64(0),
                np.int64(ANY_WORD),
                root,
                lower,
                _MOST_WORK - work,
            )
            work += spent
            if len(found):
                return k, lower, lower
            if len(left):
                return UNDECIDED, 0, 0
        lower += 1 + even
    return k, min(lower, upper), upper


@inner
def _entries(matrix: Array) -> Entries:
    rows, columns, count = np.empty(matrix.size + 1, np.int64), np.empty(matrix.size + 1, np.int64), 0
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            rows[count], columns[count] = row, column
            count += matrix[row, column]
    return Entries(rows[:count], columns[:count], len(matrix))


@inner
def _reduced(rows: Array) -> tuple[Array, Array]:
    block, pivots = np.zeros(((rows.shape[1] + 63) // 64, len(rows)), np.uint64), np.empty(len(rows), np.int64)
    set_bits(rows, False, block)
    done = np.int64(0)
    while done < len(rows):
        done = eliminate_from(None, block, np.empty(len(block), np.uint64), pivots, done)
    return block, pivots


@inner
def _logicals(checks: Array, stabilizers: Array) -> tuple[Array, int, int]:
    """A basis of the words that pass the checks modulo the stabilizers; the checks' rank; its lightest weight."""
    n, given, rank = checks.shape[1], len(stabilizers), 0
    block, pivots = _reduced(checks)
    for pivot in pivots:
        rank += pivot >= 0
    words = np.zeros((given + n - rank, n), np.uint8)
    for row in range(given):
        for column in range(n):
            words[row, column] = stabilizers[row, column]
    fill_dual(None, block, pivots, words[given:], np.zeros(n, np.bool_))
    pivots, count, lightest = _reduced(words)[1], 0, n
    for row in range(given, len(words)):
        if pivots[row] >= 0:
            weight = 0
            for column in range(n):
                words[count, column] = words[row, column]
                weight += words[row, column]
            count, lightest = count + 1, min(lightest, weight)
    return words[:count], rank, lightest


@inner
def _by_column(logicals: Array) -> Array:
    block = np.zeros(((len(logicals) + 63) // 64, logicals.shape[1]), np.uint64)
    set_bits(logicals, True, block)
    return block


@inner
def _shifts(hx: Array, hz: Array, x_side: TannerGraph, z_side: TannerGraph) -> Symmetries:
    """The orbits under each shift, by some step within blocks of some size, that maps the checks to themselves."""
    n = hx.shape[1]
    next_in_orbit, orbits, image = np.empty(n, np.uint32), np.empty(n, np.int64), np.empty(n, np.int64)
    for column in range(n):
        next_in_orbit[column] = orbits[column] = column
    for size in range(2, n + 1):
        if n % size:
            continue
        for step in range(1, size):
            if size % step or orbits[0] == orbits[step]:
                continue
            for start in range(0, n, size):
                for offset in range(size):
                    image[start + offset] = start + offset + step - (size if offset + step >= size else 0)
            if not (_preserves(image, hx, x_side, z_side) and _preserves(image, hz, z_side, x_side)):
                continue
            for column in range(n):
                one, other = column, image[column]
                if orbits[one] != orbits[other]:
                    member = other
                    while orbits[member] != orbits[one]:
                        orbits[member], member = orbits[one], np.int64(next_in_orbit[member])
                    # Exchanging two successors joins the two cycles.
                    next_in_orbit[one], next_in_orbit[other] = next_in_orbit[other], next_in_orbit[one]
    roots, count = np.empty(n, np.uint32), 0
    for column in range(n):
        if orbits[column] == column:
            roots[count], count = column, count + 1
    return Symmetries(roots[:count], next_in_orbit, np.empty((0, n), np.uint32), 1)


@lean
def _preserves(image: Array, checks: Array, as_trivial: TannerGraph, as_checks: TannerGraph) -> bool:
    """Whether each row of `checks` maps to a row. One graph lists their columns, and the other each column's rows."""
    starts, members = as_trivial.member_starts, as_trivial.members
    for row in range(len(checks)):
        own = members[starts[row] : starts[row + 1]]
        matched = len(own) == 0
        if not matched:
            first = image[own[0]]
            for other in as_checks.checks[as_checks.check_starts[first] : as_checks.check_starts[first + 1]]:
                same = starts[other + U(1)] - starts[other] == len(own)
                for column in own:
                    same &= checks[other, image[column]] != 0
                matched |= same
        if not matched:
            return False
    return True
