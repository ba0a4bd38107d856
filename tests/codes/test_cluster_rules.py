"""Each pruning rule of the cluster search must keep every lightest word, up to symmetry.

So the tests compare whole sets of supports with those that information sets list. That shows an unsound rule on
almost any code where it applies, whereas the distance changes only if every lightest word is lost.
"""

from collections import Counter

import numpy as np
import pytest

from callfront.core.fields import field_of
from callfront.linear.algebra import basis, null_space, pack, unpack
from callfront.linear.listing_cycles import shortest_cycles
from callfront.linear.methods.chains import light_words
from callfront.linear.methods.clusters import ALL_WORDS, ANY_WORD, LIGHTEST_WORDS, search_clusters, symmetries_of
from callfront.linear.methods.cycles import graph_of, search_cycles
from callfront.linear.methods.shared import path_root
from callfront.linear.methods.tanner_graph import Entries, tanner_graph
from callfront.linear.pair import Pair
from callfront.linear.symmetry import SymmetryFinder, group_elements
from callfront.search.driver import Driver

LONGEST = {2: 72, 3: 40, 4: 32, 5: 28}


class Ring:
    """Random elements of the group algebra of Z_l × Z_m, as matrices."""

    def __init__(self, field, largest, draws):
        self.field, self.draws = field, draws
        m = draws.integers(1, 1 + min(4, largest // 2))
        order = draws.integers(max(2, largest // m // 2), largest // m + 1)
        self.places, self.size = np.arange(order * m).reshape(order, m), order * m

    def shift(self, x, y):
        return np.roll(self.places, (x, y), (0, 1)).ravel()

    def element(self, terms):
        matrix = np.zeros((self.size, self.size), np.uint8)
        for place in self.draws.permutation(self.size)[:terms]:
            shift = self.shift(*divmod(place, self.places.shape[1]))
            matrix[np.arange(self.size), shift] = self.draws.integers(1, self.field.size)
        return matrix

    def matrix(self, rows, columns, terms):
        return [[self.element(self.draws.choice(terms)) for _ in range(columns)] for _ in range(rows)]

    def lifted_product(self, a, b):
        """hx = [A ⊗ I | I ⊗ B] and hz = [I ⊗ Bᵀ | −Aᵀ ⊗ I]. With 1 × 1 matrices it is a bicycle code."""

        def left(count):
            return np.block([[x * (i == j) for x in row for j in range(count)] for row in a for i in range(count)])

        def right(count):
            return np.kron(np.eye(count, dtype=np.uint8), np.block(b))

        hx = np.hstack((left(len(b)), right(len(a))))
        return hx, np.hstack((right(len(a[0])).T, self.field.negative(left(len(b[0])).T)))


def random_code(q, seed):
    """The checks, the pair, and generators of some symmetries, with the columns shuffled."""
    field, draws, longest = field_of(q), np.random.default_rng([q, seed]), LONGEST[q]
    family, stabilizers, logicals = seed % 5, None, None
    if family == 0:
        ring = Ring(field, longest // 3, draws)
        checks = np.block(ring.matrix(2, 3, [0, 1, 1, 2, 2]))
    elif family == 1:
        ring = Ring(field, longest // 5, draws)
        checks, stabilizers = ring.lifted_product(ring.matrix(1, 2, [1, 2, 2]), ring.matrix(2, 1, [1, 2, 3]))
    else:
        ring = Ring(field, longest // (3 if family == 4 else 2), draws)
        for _ in range(10):  # Most bicycle codes have no logical.
            checks, stabilizers = ring.lifted_product(*(ring.matrix(1, 1, [2, 3, 3, 4]) for _ in range(2)))
            if 2 * len(basis(checks, field)) < checks.shape[1]:
                break
    if stabilizers is not None:
        logicals = null_space(stabilizers, field)
    if family == 4:  # As in an error model, some columns are sums of two others and no trivial words are given.
        sums = np.vstack([ring.element(1), ring.element(1)])
        checks, logicals = (np.hstack((rows, field.product(rows, sums))) for rows in (checks, logicals))
        stabilizers = None
    n = checks.shape[1]
    order, blocks = draws.permutation(n), np.arange(0, n, ring.size)[:, None]
    generators = tuple(np.argsort(order)[(blocks + ring.shift(*step)).ravel()[order]] for step in ((1, 0), (0, 1)))
    checks, logicals, stabilizers = (
        rows if rows is None else rows[:, order] for rows in (checks, logicals, stabilizers)
    )
    pair = Pair(field, basis(checks, field), logicals, checks, stabilizers, keep_all=True)
    if seed % 3 == 0 and pair.most_resolved:
        finder = SymmetryFinder(pair)
        for _ in range(4):
            finder.step(2e7)
        generators += finder.generators
    return checks, pair, generators


def supports_up_to(pair, heaviest):
    """The oracle: by information sets, the supports of the words that count. None if they are too many."""
    code = pack(pair.words, pair.field)
    words, whole = light_words(pair.tables, code, pair.length, heaviest, 5000, 3e7)
    rows = unpack(words.T.astype(code.dtype), pair.length, pair.field)
    if not pair.all_words_count:
        rows = rows[pair.field.product(pair.logicals, rows.T).any(axis=0)]
    return {tuple(np.flatnonzero(row).tolist()) for row in rows} if whole else None


def lightest_supports(pair):
    if pair.most_resolved:
        for weight in range(1, pair.length + 1):
            if (supports := supports_up_to(pair, weight)) != set():
                return weight, supports
    return 0, None


def search(pair, graph, symmetries, wanted, limit, work_limit=10**12):
    """The supports found, sorted. After each slice the nodes left are dealt out to two others, as threads would."""
    blocks, supports = [path_root(limit)], []
    while blocks:
        arguments = pair.tables, graph, symmetries, pair.sources, pair.syndrome_limbs, wanted
        left, found, _, _ = search_clusters(*arguments, blocks.pop(), limit, work_limit)
        blocks += [left[way::2].copy() for way in range(min(2, len(left)))]
        if wanted == ANY_WORD and len(found):
            return [tuple(sorted(found.tolist()))]
        supports += [tuple(sorted(row[row >= 0].tolist())) for row in found.reshape(-1, limit)]
    return sorted(supports)


def closure(supports, generators):
    every, new = set(), set(supports)
    while new and len(every) < 10**5:
        every |= new
        new = {tuple(sorted(images[at] for at in support)) for images in generators for support in new} - every
    return every


def check_clusters(q, seed):
    """Compare every variant of the search on one code. Return the names of the rules that had something to do."""
    checks, pair, generators = random_code(q, seed)
    distance, expected = lightest_supports(pair)
    if not expected:
        return []
    n, entries, images = pair.length, Entries.of(checks), [generator.tolist() for generator in generators]
    trivial = None if pair.stabilizers is None else Entries.of(pair.stabilizers)
    plain = tanner_graph(q, n, entries, None, None)
    full = tanner_graph(q, n, entries, trivial, pair.flips if q == 2 and not pair.all_words_count else None)
    orbits = np.array([min(closure([(column,)], images))[0] for column in range(n)])
    group = group_elements(generators, n)
    asymmetric = symmetries_of(plain, np.ones(n, bool), None, group[:0])
    symmetric = symmetries_of(full, pair.flipping, orbits, group)

    # Without symmetries, each support is found exactly once.
    for graph in (plain._replace(scales=0 * plain.scales), plain, full):
        assert search(pair, graph, asymmetric, LIGHTEST_WORDS, distance) == sorted(expected)
    assert search(
        pair, full, symmetries_of(full, pair.flipping, None, group[:0]), LIGHTEST_WORDS, distance, 20_000
    ) == sorted(expected)
    sizes = []
    for largest in (1, 2, 3):
        found = search(pair, full, symmetric._replace(largest_nogood=largest), LIGHTEST_WORDS, distance)
        assert closure(found, images) == expected
        sizes.append(len(found))
    assert search(pair, full, symmetric, LIGHTEST_WORDS, distance, 1 + seed % 2 * 3000) == found
    some = symmetric._replace(group=group[1::2].copy())
    assert closure(search(pair, full, some, LIGHTEST_WORDS, distance), images) == expected

    assert distance == 1 or not search(pair, full, symmetric, ANY_WORD, distance - 1)
    assert search(pair, full, symmetric, ANY_WORD, distance, 3000)[0] in expected
    assert search(pair, full, symmetric, ANY_WORD, distance + 2)
    heavier = supports_up_to(pair, distance + 2) if q == 2 and distance <= 6 else None
    if heavier:
        assert closure(search(pair, plain, symmetric, ALL_WORDS, distance + 2, 20_000), images) == heavier
    used = {
        "codes": True,
        "distance above 4": distance > 4,
        "4-cycles": plain.scales.min(initial=2**16) < 2**16,
        "overlap": len(full.members),
        "conflicts": q > 2 or len(full.conflicts),
        "pairs": sizes[1] < sizes[0],
        "triples": sizes[2] < sizes[1],
        "heavier words": q > 2 or heavier,
    }
    return [name for name, applies in used.items() if applies]


def check_cycles(q, seed):
    """A random graph with a boundary, its rows and columns scaled. Sometimes one entry is changed as well."""
    field, draws = field_of(q), np.random.default_rng([q, seed])
    vertices = draws.integers(3, 24)
    n, rows = vertices + draws.integers(1, 9), np.arange(vertices)[:, None]
    tails = np.arange(n) % (vertices + seed % 2)
    heads = np.where(np.arange(n) < vertices, tails + 1, tails + draws.integers(1, vertices, n)) % (vertices + seed % 2)
    checks = field.add(1 * (rows == tails), field.negative(1 * (rows == heads)))
    checks = field.multiply(field.multiply(checks, draws.integers(1, q, n)), draws.integers(1, q, rows.shape))
    if seed % 5 == 0:
        checks[0, 0] = draws.integers(1, q)
    checks = checks[draws.permutation(vertices)][:, draws.permutation(n)].astype(np.uint8)
    logicals = (draws.integers(q, size=(2, n)) * (draws.random((2, n)) < 0.2)).astype(np.uint8) if seed % 3 else None
    pair, entries = Pair(field, basis(checks, field), logicals, keep_all=True), Entries.of(checks)
    graph = graph_of(pair.tables, entries, checks[entries.rows, entries.columns], pair.flips)
    assert graph is not None or seed % 5 == 0
    distance, expected = lightest_supports(pair)
    if graph is None or not expected:
        return []
    for work_limit in (1 + vertices + 1, 10**9):
        limit, best = n, None
        nodes = path_root(0)
        while len(nodes):
            nodes, witness, limit, _ = search_cycles(pair.tables, graph, nodes, limit, work_limit)
            best = tuple(sorted(witness.tolist())) or best
        assert best in expected
    count, cycles = shortest_cycles(field, graph, distance, 10**6, Driver(threads=1))
    assert (count, sorted(cycles)) == (len(expected), sorted(expected))
    return ["graphs"]


def sweep(check, q, seeds):
    tally = Counter()
    for seed in seeds:
        try:
            tally.update(check(q, seed))
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
    return tally


@pytest.mark.parametrize("q", LONGEST)
def test_every_rule_keeps_every_lightest_word(q):
    tally = sweep(check_clusters, q, range(250))
    assert len(tally) == 8 and tally["codes"] > 150 and min(tally.values()) >= 10, tally


@pytest.mark.parametrize("q", LONGEST)
def test_the_shortest_cycles_are_the_lightest_words(q):
    assert sweep(check_cycles, q, range(300))["graphs"] > 200
