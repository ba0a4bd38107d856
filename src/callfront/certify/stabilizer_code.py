"""A stabilizer or subsystem code as a certificate states it: rows [X | Z] that span it over GF(q)."""

from itertools import combinations
from typing import Any

import numpy as np

from callfront.certify.algebra import Algebra, Array
from callfront.certify.findings import Decision, Findings, decide, integer, keyed, require
from callfront.certify.light_errors import Column, light_logical
from callfront.certify.subcode_searches import as_integer, information_sets


class StabilizerCode:
    """A logical operator is a word [x | z] that is orthogonal to `_checks`, and not to all of `_nontrivial`.

    With k > 0, these are the operators that commute with the stabilizers and are outside the gauge group, which for a
    stabilizer code is the stabilizer group. With k = 0, they are the nonzero stabilizers.
    """

    def __init__(self, problem: dict[str, Any], findings: Findings) -> None:
        role = "gauge" if "gauge" in problem else "symplectic"
        given = keyed(problem, "the problem", f"field length {role}")
        self._algebra = algebra = Algebra(given["field"], findings)
        self._findings, self.length = findings, integer(given["length"], "the length", 1, 2**19)
        rows = algebra.matrix(given[role], role, 2 * self.length)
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
        searches = {"supports": self._supports(limit)}
        if self._algebra.q == 2:
            searches = {"clusters": self._clusters(limit), "information sets": self._information_sets(limit)} | searches
        return decide(searches, self._findings)

    def _supports(self, limit: int) -> Decision:
        """A set of qudits holds a logical operator if `_nontrivial` has a higher rank on it than `_checks`."""
        for qudits in combinations(range(self.length), limit):
            columns = [*qudits, *(qudit + self.length for qudit in qudits)]
            yield self._nontrivial.rank_on(columns) > self._checks.rank_on(columns)

    def _clusters(self, limit: int) -> Decision:
        """The error model with an X, a Y and a Z error on each qubit. A lightest error takes at most one of them."""
        n, checks, nontrivial = self.length, self._check_rows, self._nontrivial.rows()
        columns: list[Column] = []
        for qubit in range(n):
            yield False
            for places in ([qubit], [n + qubit], [qubit, n + qubit]):
                syndrome, flips = (np.bitwise_xor.reduce(rows[:, places], axis=1) for rows in (checks, nontrivial))
                columns.append((tuple(np.flatnonzero(syndrome).tolist()), as_integer(flips)))
        yield from light_logical(columns, limit, self._findings)

    def _information_sets(self, limit: int) -> Decision:
        """The binary word (x, z, x + z) has twice the weight of the operator [x | z]."""
        n, words, trivial = self.length, self._checks.dual().rows(), self._nontrivial.dual()
        for word in information_sets(self._algebra, np.hstack((words, words[:, :n] ^ words[:, n:])), 2 * limit):
            yield word is not None and not trivial.holds(word[None, : 2 * n].astype(np.uint8))
