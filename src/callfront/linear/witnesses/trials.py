"""One trial of the search: choose a subgroup and a first region at random, and descend to a light word from there.

Each kind of trial wins on some family of codes, and none can be judged before it succeeds, so their mix is fixed.

What a trial can find depends on where it starts:

- all columns: words of dense codes, and of codes whose checks are so wide that a small region touches most of them;
- a random column: words that lie in a small part of the Tanner graph;
- a few neighbouring orbits of a larger subgroup: words within a few blocks of a quasi-cyclic code;
- a listed word, or a part of it: lighter words near it, such as its sums with stabilizers;
- the sum of two listed words, one moved by a symmetry so that much cancels: words that no small change of either would
  reach.
"""

from typing import NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import kernel
from callfront.linear.elimination import elimination_work
from callfront.linear.methods.tanner_graph import Entries
from callfront.linear.pair import Pair
from callfront.linear.symmetry import group_elements
from callfront.linear.vectors import Tables
from callfront.linear.witnesses.subproblems import (
    Lists,
    Matrix,
    Orbits,
    grown,
    orbits_of,
    random_below,
    systematic_form,
)
from callfront.linear.witnesses.walk import walk

# The kinds of trial. The first takes no subgroup, the next three a random one, and the others start from known words.
_PLAIN = "all columns, with no symmetry and no descent"
_WHOLE = "all columns"
_BALL = "a region around a random column"
_BLOCKS = "a few neighbouring orbits of a larger subgroup"
_AGAIN = "all columns, with a subgroup that fixes a known word"
_NEAR = "a region around a known word"
_PART = "a region around a part of a known word"
_SUM = "a region around the sum of two known words, one moved by a symmetry so that much of it cancels"
_SPARSE_MIX = (_WHOLE, _BLOCKS, _BLOCKS, _AGAIN, _NEAR) + (_BALL,) * 5 + (_PART,) * 2 + (_SUM,) * 6
_WIDE_MIX = _SPARSE_MIX + (_PLAIN,) * 24  # For sparse checks so wide that a small region already touches most of them.
_DENSE_MIX = (_WHOLE, _WHOLE, _AGAIN)

_PATIENCE = 3  # Regions in a row that may fail to give a lighter word before a descent ends.
_UNFOLDED = 1.5  # A fixed word within this factor of the lightest is improved without its symmetries as well.
_COSTLY_REDUCTION = 3e7  # Cycles from which dense checks are kept near their echelon form, and not reduced anew.
_MOST_ENTRIES = 2**22  # A trial may read every entry of the checks, so the heaviest columns past this are left out.


class Word(NamedTuple):
    support: Array
    subgroup: Array  # Generators of a group that fixes it, one a row.
    orbit_count: int  # Of that group. Only the newest word with the same weight and this count is kept.


class Trials:
    """What all trials on one pair read. They number the sources in `columns` from 0."""

    def __init__(self, pair: Pair) -> None:
        self._pair, self._sparse = pair, pair.sparse_checks is not None
        checks = pair.checks if pair.sparse_checks is None else pair.sparse_checks
        self.columns = np.arange(pair.length)
        if np.count_nonzero(checks) > _MOST_ENTRIES:
            degrees = np.count_nonzero(checks, axis=0)
            lightest = np.argsort(degrees, kind="stable")
            self.columns = np.sort(lightest[np.cumsum(degrees[lightest]) <= _MOST_ENTRIES])
            checks = checks.take(self.columns, axis=1)
        n, (rows, columns, height) = len(self.columns), Entries.of(checks)
        by_column = np.argsort(columns, kind="stable")
        self._matrix = Matrix(
            Lists(np.searchsorted(columns[by_column], np.arange(n + 1)), rows[by_column]),
            checks[rows, columns][by_column].astype(np.uint16),
            Lists(np.searchsorted(rows, np.arange(height + 1)), columns),
            pair.flips.take(self.columns, axis=1),
        )
        self._mix = _mix_for(self._matrix) if self._sparse else _DENSE_MIX
        self._generator_count = 0
        self._elements = np.arange(n)[None]  # Of the group of symmetries, the identity first.
        self._no_symmetry = self._elements[:0]
        self._singletons = Orbits(*orbits_of(self._no_symmetry))

    def use(self, generators: tuple[Array, ...]) -> None:
        """Take in the symmetries, if there are new ones."""
        if len(generators) > self._generator_count and len(self.columns) == self._pair.length:
            self._generator_count = len(generators)
            self._elements = group_elements(generators, self._pair.length).astype(np.int64)

    def attempt(self, words: list[Word], work_limit: int, rng: np.random.Generator) -> tuple[Word | None, int]:
        """A light word, if the trial finds any, and the work done. `words` are the lightest known, in order."""
        kind, n = self._mix[rng.integers(len(self._mix))], len(self.columns)
        if not words and kind not in (_WHOLE, _BALL, _BLOCKS):
            kind = _BALL if self._sparse else _WHOLE
        start, size, growth, walk_work = rng.integers(n, size=1), n, np.inf, 0
        if kind == _PLAIN:
            subgroup = self._no_symmetry
        elif kind in (_WHOLE, _BALL, _BLOCKS):
            subgroup = self._random_subgroup(rng)
        else:
            word, other = (words[int(len(words) * rng.random() ** 2)] for _ in range(2))
            subgroup = _smaller_subgroup(word.subgroup, rng)
            if kind == _PART:
                start = rng.permutation(word.support)[: 1 + int(len(word.support) * rng.uniform(0.2, 0.6))]
            elif kind in (_NEAR, _SUM):
                start = word.support if kind == _NEAR else self._sum(word.support, other.support, rng)
                size = int(len(start) * rng.uniform(2, 4))
                if kind == _SUM and word.orbit_count != other.orbit_count:
                    subgroup = self._no_symmetry
        orbits = groups = Orbits(*orbits_of(subgroup)) if len(subgroup) else self._singletons
        if kind in (_PLAIN, _WHOLE, _AGAIN):
            start, walk_work = self._all_columns(rng), work_limit
        elif kind in (_BALL, _BLOCKS, _PART):
            growth = rng.uniform(1, 2)
        if kind == _BLOCKS:
            more = self._elements[rng.integers(len(self._elements), size=rng.integers(1, 3))]
            groups, walk_work = Orbits(*orbits_of(np.concatenate((subgroup, more)))), work_limit // 4
        problem, state = (self._pair.tables, self._matrix), rng.integers(2**63, size=1, dtype=np.uint64)
        limits = _PATIENCE if self._sparse and kind != _PLAIN else 0, work_limit + walk_work, state
        support, work = _descend(*problem, orbits, groups, start, size, growth, walk_work, *limits)
        if not len(support):
            return None, work
        if self._sparse and len(subgroup) and words and len(support) <= _UNFOLDED * len(words[0].support):
            alone = self._singletons
            unfolded, more_work = _descend(*problem, alone, alone, support, 3 * len(support), np.inf, 0, *limits)
            work += more_work
            if 0 < len(unfolded) < len(support):
                support, subgroup, orbits = unfolded, self._no_symmetry, alone
        return Word(support, subgroup, len(orbits.starts) - 1), work

    def _random_subgroup(self, rng: np.random.Generator) -> Array:
        """Up to two generators. Larger subgroups seldom fix a light word."""
        count = (0, 0, 1, 1, 1, 2)[rng.integers(6)] if len(self._elements) > 1 else 0
        chosen = self._elements[rng.integers(len(self._elements), size=count)]
        for row in range(count):
            chosen[row] = _random_power(chosen[row], rng)
        return chosen

    def _all_columns(self, rng: np.random.Generator) -> Array:
        order = rng.permutation(len(self.columns))
        reduction_work = elimination_work(self._pair.field.size, len(order), self._pair.nuisance)
        if not self._sparse and reduction_work > _COSTLY_REDUCTION:
            heavy = np.diff(self._matrix.columns.starts)[order] > 1
            heavy[: rng.integers(32)] = False  # These few go before the unit columns, so that the trials differ.
            return order[np.argsort(heavy, kind="stable")]
        return order

    def _sum(self, support: Array, other: Array, rng: np.random.Generator) -> Array:
        """The columns in just one of `support` and an image of `other` that overlaps it much, but not wholly."""
        held = np.zeros(len(self.columns), bool)
        held[support] = True
        images = self._elements.take(other, axis=1)
        overlaps = held[images].sum(axis=1)
        overlaps[overlaps == len(other)] = 0
        image = images[np.argmax(overlaps * rng.uniform(0.7, 1, len(overlaps)))]
        held[image] ^= True
        return np.flatnonzero(held) if held.any() else support


def _mix_for(matrix: Matrix) -> tuple[str, ...]:
    """Sparse checks count as wide if a typical column shares a check with about a quarter of all columns."""
    degrees, widths = np.diff(matrix.columns.starts), np.diff(matrix.rows.starts)
    return _WIDE_MIX if len(widths) and 4 * np.median(degrees) * np.median(widths) > len(degrees) else _SPARSE_MIX


def _smaller_subgroup(subgroup: Array, rng: np.random.Generator) -> Array:
    """The same generators, or with the first left out or raised to a power, each as often as the others."""
    choice = rng.integers(3) if len(subgroup) else 0
    if choice == 0:
        return subgroup
    return subgroup[1:] if choice == 1 else np.vstack((subgroup[1:], _random_power(subgroup[0], rng)))


def _random_power(permutation: Array, rng: np.random.Generator) -> Array:
    """The permutation to a power that is a random proper divisor of the length of its longest cycle."""
    longest = int(np.diff(orbits_of(permutation[None])[1]).max())
    divisors = np.flatnonzero(longest % np.arange(1, max(2, longest)) == 0) + 1
    exponent, power = int(divisors[rng.integers(len(divisors))]), np.arange(len(permutation))
    while exponent:
        if exponent % 2:
            power = permutation[power]
        permutation, exponent = permutation[permutation], exponent // 2
    return power


@kernel
def _descend(
    F: Tables,
    matrix: Matrix,
    orbits: Orbits,
    groups: Orbits,
    start: Array,
    size: int,
    growth: float,
    walk_work: int,
    patience: int,
    work_limit: int,
    state: Array,
) -> tuple[Array, int]:
    """The support of a light word that is constant on `orbits`, or an empty one, and the work done.

    The first region grows from the columns `start` by whole `groups`, as far as `size` and `growth` allow, and gets a
    walk of about `walk_work` cycles. Each later one surrounds the last word found, and gets a walk as long as its
    set-up. The descent ends when `patience` regions in a row hold no lighter word.
    """
    sizes = np.empty(len(orbits.starts) - 1, np.int64)
    for orbit in range(len(sizes)):
        sizes[orbit] = orbits.starts[orbit + 1] - orbits.starts[orbit]
    word, work, failures = start[:0], 0, 0
    while True:
        order = grown(matrix, groups, start, size, state)
        block, basic, free, set_up = systematic_form(F, matrix, orbits, order, growth, groups.labels)
        work += set_up
        if not len(free):
            break
        # The second limit is about what it takes to exhaust a small subproblem.
        limit = min(max(walk_work, set_up), 30 * len(free) ** 2 * (1 + len(basic)), work_limit)
        found, walked = walk(F, block, basic, free, sizes, limit, state)
        total = 0
        for orbit in found:
            for at in range(orbits.starts[orbit], orbits.starts[orbit + 1]):
                order[total], total = orbits.members[at], total + 1
        failures = 0 if total < len(word) or not len(word) else failures + 1
        word = start = order[:total]
        work += walked
        if work >= work_limit or failures >= patience:
            break
        groups, size, growth, walk_work = orbits, total * (200 + random_below(state, 300)) // 100, np.inf, 0
    return word, work
