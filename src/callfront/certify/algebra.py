"""The checker's own linear algebra: dense matrices, and extension fields from FLINT."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from callfront.certify.findings import Findings, integer, listed, require

Array = NDArray[Any]
_MOST_ENTRIES = 2**28


class Algebra:
    """Matrices over GF(q). An element's digits in base p are its coefficients modulo the Conway polynomial."""

    def __init__(self, size: Any, findings: Findings) -> None:
        self.q = q = integer(size, "the field", 2, 65521)
        self.findings = findings
        self.dtype = np.uint8 if q == 2 else np.int64
        self.p = p = next(f for f in range(2, q + 1) if q % f == 0)
        degree = round(math.log(q, p))
        require(p**degree == q and (degree == 1 or q <= 256), f"there is no field of size {q} here")
        if degree > 1:
            import flint

            field = flint.fq_default_ctx(p, degree)
            elements = [field([number // p**i % p for i in range(degree)]) for number in range(q)]
            numbers = {str(element): number for number, element in enumerate(elements)}
            self._sums = np.array([[numbers[str(a + b)] for b in elements] for a in elements])
            self._products = np.array([[numbers[str(a * b)] for b in elements] for a in elements])

    def add(self, a: Any, b: Any) -> Any:
        return a ^ b if self.p == 2 else (a + b) % self.q if self.p == self.q else self._sums[a, b]

    def multiply(self, a: Any, b: Any) -> Any:
        return a & b if self.q == 2 else a * b % self.q if self.p == self.q else self._products[a, b]

    def inverse(self, a: int) -> int:
        return pow(int(a), -1, self.q) if self.p == self.q else int((self._products[a] == 1).argmax())

    def matrix(self, rows: Any, name: str, width: int | None = None) -> Array:
        """A matrix from rows that are digit strings or lists."""
        rows = listed(rows, name)
        require(all(isinstance(row, str | list | tuple) for row in rows), f"a row of {name} is no string or list")
        width = (len(rows[0]) if rows else 0) if width is None else width
        require(all(len(row) == width for row in rows), f"a row of {name} does not have {width} entries")
        require(len(rows) * width <= _MOST_ENTRIES, f"{name} is too large")
        matrix = np.zeros((len(rows), width), self.dtype)
        for index, row in enumerate(rows):
            if isinstance(row, str):
                entries = np.frombuffer(row.encode("ascii", "replace"), np.uint8) - np.uint8(48)
                require((entries < min(self.q, 10)).all(), f"a row of {name} has a digit outside the field")
                matrix[index] = entries
            else:
                matrix[index] = [integer(entry, f"an entry of {name}", 0, self.q - 1) for entry in row]
        return matrix

    def echelon(self, matrix: Array) -> tuple[Array, list[int]]:
        """The nonzero rows of the reduced echelon form, and their pivot columns."""
        rows, pivots = np.array(matrix, order="C"), list[int]()
        for column in range(rows.shape[1]):
            rank = len(pivots)
            if rank == len(rows):
                break
            (below,) = rows[rank:, column].nonzero()
            if len(below):
                self.findings.tick()
                lead = self.multiply(rows[rank + below[0]], self.inverse(rows[rank + below[0], column]))
                rows[rank + below[0]] = rows[rank]
                (hit,) = rows[:, column].nonzero()
                rows[hit] = self.cleared(rows[hit], lead, column)
                rows[rank] = lead
                pivots.append(column)
        return rows[: len(pivots)], pivots

    def cleared(self, rows: Array, lead: Array, column: int) -> Array:
        """`rows` less the multiples of `lead`, which is 1 at `column`, that make them 0 there."""
        return self.add(rows, self.multiply(rows[:, column, None], self.multiply(lead, self.p - 1)))

    def normalised(self, rows: Array) -> Array:
        """Each row scaled so that its first nonzero entry is 1."""
        if self.q == 2 or not rows.size:
            return rows
        leads = rows[np.arange(len(rows)), (rows != 0).argmax(axis=1)]
        return self.multiply(rows, np.array([lead and self.inverse(lead) for lead in leads])[:, None])

    def rank(self, matrix: Array) -> int:
        return len(self.echelon(matrix)[1])

    def null_space(self, matrix: Array) -> Array:
        rows, pivots = self.echelon(matrix)
        free = np.setdiff1d(np.arange(matrix.shape[1]), pivots)
        require(matrix.shape[1] * len(free) <= _MOST_ENTRIES, "the dual code is too large")
        dual = np.zeros((len(free), matrix.shape[1]), self.dtype)
        dual[np.arange(len(free)), free] = 1
        dual[:, pivots] = self.multiply(rows[:, free].T, self.p - 1)
        return dual

    def combination(self, scalars: Any, rows: Array) -> Array:
        total = np.zeros(rows.shape[1], self.dtype)
        for scalar, row in zip(scalars, rows, strict=True):
            if scalar:
                total = self.add(total, self.multiply(row, int(scalar)))
        return total
