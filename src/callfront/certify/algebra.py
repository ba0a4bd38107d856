"""The checker's own linear algebra: dense matrices, and extension fields from FLINT."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from callfront.certify.findings import Findings, TooLarge, integer, integers, listed, require

Array = NDArray[Any]
_FREE_ENTRIES = 2**24  # What a matrix may hold however short the certificate is.


class Algebra:
    """Matrices over GF(q). An element's digits in base p are its coefficients modulo the Conway polynomial."""

    def __init__(self, size: Any, findings: Findings) -> None:
        self.q = q = integer(size, "the field", 2, 65521)
        self.findings = findings
        self.room = _FREE_ENTRIES  # For any one matrix. It grows with those that are read.
        self.dtype = np.uint8 if q == 2 else np.int64
        self.p = p = next(f for f in range(2, q + 1) if q % f == 0)
        degree = round(math.log(q, p))
        require(p**degree == q and (degree == 1 or q <= 256), f"there is no field of size {q} here")
        if degree > 1:
            import flint

            field = flint.fq_default_ctx(p, degree)
            places = p ** np.arange(degree)
            digits = np.arange(q)[:, None] // places % p
            self._sums = (digits[:, None] + digits) % p @ places
            # x is primitive modulo a Conway polynomial, so its powers are all the nonzero elements.
            powers = np.array([list(map(int, (field.gen() ** i).to_list())) for i in range(q - 1)]) @ places
            self._products = np.zeros((q, q), np.int64)
            self._products[powers[:, None], powers] = powers[np.add.outer(range(q - 1), range(q - 1)) % (q - 1)]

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
        self.room += 4 * len(rows) * width
        matrix = np.zeros((len(rows), width), self.dtype)
        for index, row in enumerate(rows):
            if isinstance(row, str):
                entries = np.frombuffer(row.encode("ascii", "replace"), np.uint8) - np.uint8(48)
                require((entries < min(self.q, 10)).all(), f"a row of {name} has a digit outside the field")
                matrix[index] = entries
            else:
                matrix[index] = integers(row, name, f"an entry of {name}", self.q - 1)
        return matrix

    def echelon(self, matrix: Array) -> tuple[Array, list[int]]:
        """The nonzero rows of the reduced echelon form, and their pivot columns."""
        binary, width, pivots = self.q == 2, matrix.shape[1], list[int]()
        rows = np.array(np.packbits(matrix, axis=1) if binary else matrix, order="C")
        for column in np.flatnonzero(matrix.any(axis=0)).tolist():
            rank = len(pivots)
            if rank == len(rows):
                break
            self.findings.tick()
            rest = rows[:, column // 8 if binary else column :]  # Left of this, the rows below `rank` are zero.
            (hit,) = (rest[:, 0] & 128 >> column % 8 if binary else rest[:, 0]).nonzero()
            if len(hit) and hit[-1] >= rank:
                lead = rest[hit[-1]].copy() if binary else self.multiply(rest[hit[-1]], self.inverse(rest[hit[-1], 0]))
                rest[hit] = rest[hit] ^ lead if binary else self.cleared(rest[hit], lead, 0)
                rest[hit[-1]] = rest[rank]
                rest[rank] = lead
                pivots.append(column)
        rows = rows[: len(pivots)]
        return np.unpackbits(rows, axis=1, count=width) if binary else rows, pivots

    def cleared(self, rows: Array, lead: Array, column: int) -> Array:
        """`rows` less the multiples of `lead`, which is 1 at `column`, that make them 0 there."""
        return self.add(rows, self.multiply(rows[:, column, None], self.multiply(lead, self.p - 1)))

    def normalised(self, rows: Array) -> Array:
        """Each row scaled so that its first nonzero entry is 1."""
        if self.q == 2 or not rows.size:
            return rows
        leads = rows[np.arange(len(rows)), (rows != 0).argmax(axis=1)]
        distinct, places = np.unique(leads, return_inverse=True)
        return self.multiply(rows, np.array([lead and self.inverse(lead) for lead in distinct])[places, None])

    def rank(self, matrix: Array) -> int:
        return len(self.echelon(matrix.T if len(matrix) < matrix.shape[1] else matrix)[1])

    def span(self, matrix: Array) -> "Span":
        rows, pivots = self.echelon(matrix)
        others = np.delete(np.arange(matrix.shape[1]), pivots)
        return Span(self, np.array(pivots, np.int64), others, rows[:, others])

    def combination(self, scalars: Any, rows: Array) -> Array:
        total = np.zeros(rows.shape[1], self.dtype)
        for scalar, row in zip(scalars, rows, strict=True):
            if scalar:
                total = self.add(total, self.multiply(row, int(scalar)))
        return total


@dataclass(frozen=True)
class Span:
    """A row space, by the basis that is the identity on the columns `pivots` and `block` on the `others`.

    It and its dual take the same room, which is no more than that of any matrix that gives either.
    """

    algebra: Algebra
    pivots: Array
    others: Array
    block: Array

    @property
    def rank(self) -> int:
        return len(self.pivots)

    @property
    def length(self) -> int:
        return len(self.pivots) + len(self.others)

    @property
    def fits(self) -> bool:
        return self.rank * self.length <= self.algebra.room

    def rows(self) -> Array:
        if not self.fits:
            raise TooLarge
        rows = np.zeros((self.rank, self.length), self.algebra.dtype)
        rows[np.arange(self.rank), self.pivots], rows[:, self.others] = 1, self.block
        return rows

    def dual(self) -> "Span":
        return Span(self.algebra, self.others, self.pivots, self.algebra.multiply(self.block.T, self.algebra.p - 1))

    def on(self, columns: Array) -> "Span":
        """The space cut down to some columns, which ascend."""
        if not np.isin(self.pivots, columns).all():
            return self.algebra.span(self.rows()[:, columns])
        kept = np.isin(self.others, columns)
        pivots, others = np.searchsorted(columns, self.pivots), np.searchsorted(columns, self.others[kept])
        return Span(self.algebra, pivots, others, self.block[:, kept])

    def summand(self, columns: Array) -> "Span":
        """The space on some columns, which ascend, where no row of the basis leaves them."""
        rows, kept = np.isin(self.pivots, columns), np.isin(self.others, columns)
        pivots, others = np.searchsorted(columns, self.pivots[rows]), np.searchsorted(columns, self.others[kept])
        return Span(self.algebra, pivots, others, self.block[rows][:, kept])

    def rank_on(self, columns: Any) -> int:
        self.algebra.findings.tick()
        chosen = np.zeros(self.length, bool)
        chosen[columns] = True
        missing = ~chosen[self.pivots]
        return self.rank - int(missing.sum()) + self.algebra.rank(self.block[missing][:, chosen[self.others]])

    def holds(self, words: Array) -> bool:
        """Whether each row of `words` lies in the space."""
        algebra, rest = self.algebra, np.zeros((len(words), len(self.others)), self.algebra.dtype)
        for scalars, row in zip(words[:, self.pivots].T, self.block, strict=True):
            algebra.findings.tick()
            (hit,) = scalars.nonzero()
            rest[hit] = algebra.add(rest[hit], algebra.multiply(scalars[hit, None], row))
        return np.array_equal(rest, words[:, self.others])

    def contains(self, other: "Span") -> bool:
        if other.rank > self.rank:
            return False
        return self.holds(other.rows()) if 2 * other.rank <= self.length else other.dual().holds(self.dual().rows())
