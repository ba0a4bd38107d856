"""Whether a linear code has a light word outside a subcode, and how many, by the search that suits it."""

import math
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np

from callfront.certify.algebra import Array, Span
from callfront.certify.clusters import FIRST_WORK, Clusters
from callfront.certify.columns import Columns
from callfront.certify.cycles import Graph
from callfront.certify.cyclic_bound import all_heavier
from callfront.certify.findings import Findings, TooLarge, integer, integers, require
from callfront.certify.information_sets import InformationSets
from callfront.certify.symmetries import carries, orbits_of, read_permutation, read_symmetries

HINTS = "symmetries cycle"
_FLAT_WORK = 100.0  # Nanoseconds for each set of columns, in a search of flats.
_DENSE_WORK = 1e9  # With dense checks, information sets that take less than this are not worth trying to beat.

_MOST_DENSE_ENTRIES = 2**21  # Past this, setting up clusters on dense checks would outlast a stop by over a second.


class Lightest:
    """A logical word passes `syndromes` and fails `full`. If that is None, every nonzero word fails it.

    `checks` span `syndromes`, and may be sparse. The rows of `trivial` may be words that pass `full`.
    """

    def __init__(
        self, syndromes: Span, full: Span | None, checks: Array | None, trivial: Array | None, hints: dict[str, Any]
    ) -> None:
        self._syndromes, self._full, self._checks, self._trivial = syndromes, full, checks, trivial
        self._algebra, self._findings, n = syndromes.algebra, syndromes.algebra.findings, syndromes.length
        self._generators = read_symmetries(hints.get("symmetries", []), lambda: [syndromes, *filter(None, [full])])
        self._cycle = None
        if "cycle" in hints:
            self._cycle = np.array(integers(hints["cycle"], "the cycle", "a position of the cycle", n - 1), np.int64)
            require(
                max(1, n - 1) <= len(self._cycle) == len(set(hints["cycle"])), "the cycle omits or repeats positions"
            )
        self._ruled_out = 0  # No logical word weighs this or less.
        self._counts: dict[int, int] = {}
        self._same: Lightest = self

    def mirror(self, other: "Lightest", value: Any) -> None:
        """Let `other` answer, once the permutation `value` is seen to turn this problem into that one."""
        permutation = read_permutation(value, "the mirror", self._syndromes.length)
        spaces = (self._syndromes, other._syndromes), (self._full, other._full)
        same = all(one is not None and two is not None and carries(permutation, one, two) for one, two in spaces)
        require(same, "the mirror does not turn one side into the other")
        self._same = other

    def exists(self, limit: int) -> bool | None:
        """Whether a logical word weighs at most `limit`. None if a search of sets of columns should tell sooner."""
        if self._same is not self:
            return self._same.exists(limit)
        algebra, n = self._algebra, self._syndromes.length
        if algebra.q == 2 and self._syndromes.holds(np.ones((1, n), algebra.dtype)):
            limit -= limit % 2  # Every word has even weight.
        if limit <= self._ruled_out:
            return False
        if limit <= 2:  # Flats find two parallel columns in one pass.
            return None
        if self._cycle is None or not all_heavier(self._syndromes.dual(), self._cycle, limit):
            try:
                if self._search(limit, False, _FLAT_WORK * math.comb(n, min(limit - 1, n // 2, 30))):
                    return True
            except TooLarge:
                return None
        self._ruled_out = limit
        return False

    def count(self, weight: int) -> int:
        """The number of logical words of this weight. None may be lighter."""
        if self._same is not self:
            return self._same.count(weight)
        if weight not in self._counts:
            self._counts[weight] = 0 if weight <= self._ruled_out else self._search(weight, True, math.inf)
        return self._counts[weight]

    def _search(self, limit: int, exactly: bool, most_work: float) -> int:
        """`most_work` is what information sets may take on dense checks."""
        algebra, syndromes, n = self._algebra, self._syndromes, self._syndromes.length

        @cache
        def information_sets() -> InformationSets:
            orbits = orbits_of([] if exactly else self._generators, n, self._findings)
            return InformationSets(syndromes.dual(), self._full and self._full.dual(), 1, limit, orbits)

        if exactly and limit > syndromes.rank and (self._full is None or self._full.rank == n):
            return math.comb(n, limit) * (algebra.q - 1)  # The code is MDS.
        fits = syndromes.fits and (self._full is None or self._full.fits)
        if fits and self._graph is not None:
            return self._graph.count(limit) * (algebra.q - 1) if exactly else self._graph.has_logical(limit)
        if not fits or self._checks is None or not is_sparse(self._checks):
            sets = information_sets()
            if sets.work < (_DENSE_WORK if fits and algebra.q == 2 else most_work):
                return sets.count(exactly)
            if not fits or algebra.q > 2 or np.count_nonzero(self._check_rows) > _MOST_DENSE_ENTRIES:
                raise TooLarge
        matrix = None if algebra.q == 2 else np.vstack((self._check_rows, self._observables))
        clusters = Clusters(algebra, self._columns, limit, self._generators, self._trivial, matrix)
        return by_the_quicker(clusters, information_sets, exactly)

    @cached_property
    def _check_rows(self) -> Array:
        return self._syndromes.rows() if self._checks is None else self._checks

    @cached_property
    def _observables(self) -> Array:
        return observables_of(self._syndromes, self._full)

    @cached_property
    def _columns(self) -> Columns:
        syndromes, checks = self._syndromes, self._check_rows
        if self._full is not None:
            return Columns.of_matrices(checks, self._observables)
        (rows, owners), count = checks.nonzero(), len(syndromes.others)  # A long code's identity matrix is too large.
        entries = np.r_[owners, syndromes.others], np.r_[rows, len(checks) + np.arange(count)]
        return Columns.summed(syndromes.length, len(checks), count, *entries)

    @cached_property
    def _graph(self) -> Graph | None:
        if np.count_nonzero(self._check_rows, axis=0).max() > 2:
            return None
        if self._algebra.q == 2:
            return Graph.of_columns(self._columns, self._findings)
        return Graph.of_matrices(self._algebra, self._check_rows, self._observables)


def observables_of(syndromes: Span, full: Span | None) -> Array:
    """Rows that tell whether a word passes `full`. They lie off the checks' pivots, where a word is determined."""
    algebra, count = syndromes.algebra, len(syndromes.others)
    if full is None and count * syndromes.length > algebra.most_entries:
        raise TooLarge
    basis = np.eye(count, dtype=algebra.dtype) if full is None else algebra.echelon(syndromes.residues(full.rows()))[0]
    rows = np.zeros((len(basis), syndromes.length), algebra.dtype)
    rows[:, syndromes.others] = basis
    return rows


def is_sparse(checks: Array) -> bool:
    return 5 * int(np.count_nonzero(checks)) <= checks.size


def confirm_count(claim: dict[str, Any], distance: int | None, count: Callable[[int], int], findings: Findings) -> None:
    """Confirm the claim's `count`, if it has one, once its distance is proved."""
    if "count" in claim:
        require(distance, "a count needs a proved distance")
        claimed, found = integer(claim["count"], "the count"), count(distance or 0)
        require(claimed == found, f"the count is false: there are {found} of weight {distance}")
        findings.proved.append(f"the number of those of weight {distance} is {found}")


def by_the_quicker(clusters: Clusters, information_sets: Callable[[], InformationSets], exactly: bool) -> int:
    """The time of information sets is known beforehand. Clusters get that long to finish first."""
    columns = clusters.columns
    sparse = 5 * len(columns.syndromes.targets) <= columns.length * columns.detectors
    if sparse and (count := clusters.count(exactly, FIRST_WORK)) is not None:
        return count
    sets = information_sets()
    # In dense checks each column has about half of the others to follow it, and the last two are looked up.
    least_work = (
        FIRST_WORK if sparse else _DENSE_WORK + math.comb(columns.length // 2, min(30, max(0, clusters.limit - 2)))
    )
    if sets.work > least_work and (count := clusters.count(exactly, sets.work)) is not None:
        return count
    return sets.count(exactly)
