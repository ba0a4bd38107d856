"""A stabilizer or subsystem code as a certificate states it: rows [X | Z] that span it over GF(q)."""

import math
from itertools import combinations
from typing import Any

import numpy as np

from callfront.certify.algebra import Algebra, Array
from callfront.certify.clusters import Clusters
from callfront.certify.columns import Columns
from callfront.certify.findings import Findings, integer, keyed, listed, require
from callfront.certify.information_sets import InformationSets
from callfront.certify.lightest import HINTS, by_the_quicker, is_sparse, observables_of
from callfront.certify.profile_bounds import Sources
from callfront.certify.symmetries import read_symmetries

_SUPPORT_WORK, _LITTLE_WORK = 3e5, 3e8  # Nanoseconds: for the ranks of one set of qudits, and for a quick search.
_LARGEST_FIELD = 256  # For which each error of a qudit gets a column.
_SPLIT_KEYS = {"x": f"{HINTS} witness", "z": f"{HINTS} witness mirror"}


class StabilizerCode:
    """A logical operator is a word [x | z] that is orthogonal to `_checks`, and not to all of `_nontrivial`.

    With k > 0, these are the operators that commute with the stabilizers and are outside the gauge group, which for a
    stabilizer code is the stabilizer group. With k = 0, they are the nonzero stabilizers.
    """

    HINTS = "symmetries split"

    def __init__(self, problem: dict[str, Any], hints: dict[str, Any], findings: Findings) -> None:
        role = "gauge" if "gauge" in problem else "symplectic"
        given = keyed(problem, "the problem", f"field length {role}")
        self._algebra = algebra = Algebra(given["field"], findings)
        self._findings, self.length = findings, integer(given["length"], "the length", 1, 2**19)
        self._rows = rows = algebra.matrix(given[role], role, 2 * self.length)
        gauge = algebra.span(rows)
        if role == "gauge":  # The stabilizers are the gauge operators that commute with all the others.
            stabilizers = algebra.span(np.vstack((gauge.dual().rows(), self._commutation_checks(rows)))).dual()
            rows = stabilizers.rows()
        self._check_rows = self._commutation_checks(rows)  # As sparse as the problem gave them.
        self._checks = algebra.span(self._check_rows)
        require(self._checks.dual().holds(rows), "the stabilizers do not commute")
        self.logicals = self.length - (gauge.rank + self._checks.rank) // 2
        self._nontrivial = gauge.dual()
        if not self.logicals:
            self._nontrivial = algebra.span(rows[:0]).dual()
            if role == "gauge":  # Gauge operators commute with the stabilizers too, so test for membership instead.
                self._checks = stabilizers.dual()
                self._check_rows = self._checks.rows()
        self._symmetries = listed(hints.get("symmetries", []), "symmetries")
        self._sides, self._witnesses = self._split(hints["split"]) if "split" in hints else ({}, {})

    def _commutation_checks(self, rows: Array) -> Array:
        """The rows [-Z | X], whose product with [x | z] is the symplectic form X·z - Z·x."""
        n = self.length
        return np.hstack((self._algebra.multiply(rows[:, n:], self._algebra.p - 1), rows[:, :n]))

    def weight_of(self, witness: Any) -> int:
        """The number of qudits that a witness acts on. It must be a logical operator."""
        word = self._algebra.matrix([witness], "the witness", 2 * self.length)
        failure = "does not commute with the stabilizers" if self.logicals else "is no stabilizer, though k = 0"
        require(self._checks.dual().holds(word), f"the witness {failure}")
        require(not self._nontrivial.dual().holds(word), "the witness acts trivially")
        return int(word.reshape(2, -1).any(axis=0).sum())

    def has_logical(self, limit: int | None) -> bool:
        """Whether a logical operator weighs at most `limit`; with None, whether there is any."""
        exists = self._nontrivial.rank > self._checks.rank
        if limit is None or limit >= self.length or not exists:
            return exists
        if self._sides:
            return any(side.has_logical(limit) for side in self._sides.values())
        return bool(self._search(limit, False))

    def confirm_side(self, key: str, weight: int) -> None:
        """Confirm the least weight of a logical operator that is made of X alone, or of Z alone."""
        require(self._witnesses.get(key) == weight, f"no witness of side {key} weighs {weight}")
        require(not self._sides[key].has_logical(weight - 1), f"side {key} has an operator lighter than {weight}")

    def count(self, weight: int) -> int:
        """The number of logical operators of this weight. None may be lighter."""
        return self._search(weight, True)

    def _search(self, limit: int, exactly: bool) -> int:
        algebra, n = self._algebra, self.length

        def information_sets() -> InformationSets:
            return InformationSets(self._checks.dual(), self._nontrivial.dual(), 2, limit, np.arange(n))

        errors = [(1, 0), (0, 1), *((1, power) for power in range(1, min(algebra.q, _LARGEST_FIELD)))]
        fits = algebra.q <= _LARGEST_FIELD and len(errors) * n * (len(self._check_rows) + 2 * n) <= algebra.most_entries
        support_work = _SUPPORT_WORK * math.comb(n, min(limit, n - limit, 30))
        if algebra.q == 2 or (fits and is_sparse(self._check_rows) and support_work > _LITTLE_WORK):
            # A column for each of a qudit's errors, up to a power. A lightest set of them takes at most one of a qudit.
            blocks = [np.repeat(np.array(error, algebra.dtype), n) for error in errors]
            checks, observables = (
                np.hstack([self._on(rows, one) for one in blocks])
                for rows in (self._check_rows, observables_of(self._checks, self._nontrivial))
            )
            columns, matrix = Columns.of_matrices(checks, observables), np.vstack((checks, observables))
            generators = read_symmetries(self._symmetries, lambda: [algebra.span(checks), algebra.span(matrix)])
            clusters = Clusters(
                algebra, columns, limit, generators, np.hstack(list(map(self._made_of, blocks))), matrix
            )
            return by_the_quicker(clusters, information_sets, exactly)
        if (sets := information_sets()).work < support_work:
            return sets.count(exactly)
        # No operator is lighter, so for a count each that lies within a support fills it.
        total = 0
        for qudits in combinations(range(n), limit):
            places = [*qudits, *(qudit + n for qudit in qudits)]
            passing, trivial_ones = (2 * limit - span.rank_on(places) for span in (self._checks, self._nontrivial))
            if (total := total + algebra.q**passing - algebra.q**trivial_ones) and not exactly:
                break
        return total

    def _on(self, rows: Array, errors: Array) -> Array:
        """The product of each row with each qudit's error, where `errors` is [x | z]."""
        return self._algebra.add(*np.split(self._algebra.multiply(rows, errors), 2, axis=1))

    def _made_of(self, errors: Array) -> Array:
        """For each generator, the power of each qudit's error that it is there, or 0."""
        (x, z), (own_x, own_z), algebra = np.split(self._rows, 2, axis=1), np.split(errors, 2), self._algebra
        powers = algebra.multiply(
            np.where(own_x, x, z), algebra.tables[4][np.where(own_x, own_x, own_z)].astype(x.dtype)
        )
        return powers * (algebra.multiply(x, own_z) == algebra.multiply(z, own_x))

    def _split(self, value: Any) -> tuple[dict[str, Sources], dict[str, int]]:
        """Two errors on each qudit such that, of any logical operator, the part made of one kind is logical.

        Return each kind as a linear code, and the weight of its witness if it has one.
        """
        algebra, n, split = self._algebra, self.length, keyed(value, "the split", "x z")
        given = [keyed(split[key], "a side of the split", "errors", hints) for key, hints in _SPLIT_KEYS.items()]
        one, other = errors = algebra.matrix([side["errors"] for side in given], "the errors of a side", 2 * n)
        determinants = algebra.multiply(one[:n], other[n:]) != algebra.multiply(one[n:], other[:n])
        require(determinants.all(), "the split's two errors on a qudit are not independent")
        checks = [rows[rows.any(axis=1)] for rows in (self._on(self._check_rows, side) for side in errors)]
        spans = [algebra.span(rows) for rows in checks]
        require(spans[0].rank + spans[1].rank == self._checks.rank, "the checks do not split into two sides")
        sides, searches, witnesses = {}, [], {}
        for key, span, rows, kind, hints in zip("xz", spans, checks, errors, given, strict=True):
            sides[key] = Sources(span, algebra.span(self._on(self._nontrivial.rows(), kind)), rows)
            searches.append(sides[key].as_code(hints, self._made_of(kind)))
            if "witness" in hints:
                require(np.array_equal(kind, np.repeat([key == "x", key == "z"], n)), f"side {key} has other errors")
                witnesses[key] = sides[key].weight_of(hints["witness"])
        if "mirror" in given[1]:
            searches[1].mirror(searches[0], given[1]["mirror"])
        return sides, witnesses
