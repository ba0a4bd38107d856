"""The checker's own linear algebra over finite fields, on dense matrices. FLINT supplies the extension fields.

Work on a large matrix goes by blocks of rows, so that the check can stop between two of them.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from callfront.certify.findings import Findings, TooLarge, integer, integers, listed, require

Array = NDArray[Any]
_FREE_ENTRIES = 2**24  # The entries that a matrix may have, however short the certificate is.
_MOST_BYTES = 2**28  # Of any one matrix, however long the certificate is. A check holds several at once.
_BLOCK_ENTRIES = 2**21
LARGEST_TABLE = 256  # A larger field is prime, and kernels compute modulo its size.


class Algebra:
    """Matrices over GF(q). An element's digits in base p are its coefficients modulo the Conway polynomial."""

    def __init__(self, size: Any, findings: Findings) -> None:
        self.q = q = integer(size, "the field", 2, 65521)
        self.findings = findings
        self.most_entries = _FREE_ENTRIES  # Of a matrix that the checker builds. It grows with those that it reads.
        self.dtype = np.uint8 if q == 2 else np.int64
        self.p = p = next(f for f in range(2, q + 1) if q % f == 0)
        self.degree = degree = round(math.log(q, p))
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

    @cached_property
    def tables(self) -> tuple[int, Array, Array, Array, Array]:
        """For kernels: q, and the sums, products, negatives and inverses of the elements. That of 0 is taken as 0."""
        elements = np.arange(self.q, dtype=np.int64)
        few = elements[: self.q if self.q <= LARGEST_TABLE else 2]
        inverses = np.array([0, *map(self.inverse, self.findings.each(range(1, self.q)))])
        sums, products = self.add(few[:, None], few), self.multiply(few[:, None], few)
        return self.q, sums, products, self.multiply(elements, self.p - 1), inverses

    def blocks(self, count: int, width: int) -> Iterator[slice]:
        """Slices that cut `count` rows of `width` entries into blocks of bounded work."""
        step = max(1, _BLOCK_ENTRIES // max(1, width))
        for start in range(0, count, step):
            self.findings.tick()
            yield slice(start, start + step)

    def columns(self, matrix: Array, chosen: Array) -> Array:
        """`matrix[:, chosen]`, for an array of indices."""
        result = np.empty((len(matrix), len(chosen)), matrix.dtype)
        for block in self.blocks(*result.shape):
            result[block] = matrix[block][:, chosen]
        return result

    def matrix(self, rows: Any, name: str, width: int | None = None) -> Array:
        """A matrix from rows that are digit strings or lists."""
        rows = listed(rows, name)
        require(all(isinstance(row, str | list | tuple) for row in rows), f"a row of {name} is no string or list")
        width = (len(rows[0]) if rows else 0) if width is None else width
        require(all(len(row) == width for row in rows), f"a row of {name} does not have {width} entries")
        most = _MOST_BYTES // np.dtype(self.dtype).itemsize
        if len(rows) * width > most:
            raise TooLarge
        self.most_entries = min(self.most_entries + 4 * len(rows) * width, most)
        matrix = np.zeros((len(rows), width), self.dtype)
        for index, row in enumerate(rows):
            self.findings.tick()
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
        # Binary rows are packed, eight entries to a byte.
        rows: Array = np.empty((len(matrix), -(-width // 8) if binary else width), self.dtype)
        nonzero = np.zeros(width, bool)
        for block in self.blocks(*matrix.shape):
            rows[block] = np.packbits(matrix[block], axis=1) if binary else matrix[block]
            nonzero |= matrix[block].any(axis=0)
        for column in np.flatnonzero(nonzero).tolist():
            rank = len(pivots)
            if rank == len(rows):
                break
            self.findings.tick()
            rest = rows[:, column // 8 if binary else column :]  # Left of this, the rows below `rank` are zero.
            (hit,) = (rest[:, 0] & 128 >> column % 8 if binary else rest[:, 0]).nonzero()
            if len(hit) and hit[-1] >= rank:
                lead = rest[hit[-1]].copy() if binary else self.multiply(rest[hit[-1]], self.inverse(rest[hit[-1], 0]))
                for block in self.blocks(len(hit), len(lead)):
                    some = hit[block]
                    rest[some] = rest[some] ^ lead if binary else self.cleared(rest[some], lead, 0)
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
        scaled = np.empty(rows.shape, self.dtype)
        for block in self.blocks(*rows.shape):
            some = rows[block]
            leads, places = np.unique(some[np.arange(len(some)), (some != 0).argmax(axis=1)], return_inverse=True)
            inverses = np.array([self.inverse(lead) if lead else 0 for lead in leads])
            scaled[block] = self.multiply(some, inverses[places, None])
        return scaled

    def rank(self, matrix: Array) -> int:
        return len(self.echelon(matrix.T if len(matrix) < matrix.shape[1] else matrix)[1])

    def span(self, matrix: Array) -> "Span":
        rows, pivots = self.echelon(matrix)
        others = np.delete(np.arange(matrix.shape[1]), pivots)
        return Span(self, np.array(pivots, np.int64), others, self.columns(rows, others))

    def combination(self, scalars: Any, rows: Array) -> Array:
        total = np.zeros(rows.shape[1], self.dtype)
        for scalar, row in zip(scalars, rows, strict=True):
            if scalar:
                self.findings.tick()
                total = self.add(total, self.multiply(row, int(scalar)))
        return total


@dataclass(frozen=True)
class Span:
    """A row space in systematic form: its basis is the identity on the columns `pivots`, and `block` on the `others`.

    Only `block` is stored. So a space and its dual take the same memory, no more than a matrix that defines either.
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
        """Whether `rows` may write the basis out in full."""
        return self.rank * self.length <= self.algebra.most_entries

    def rows(self) -> Array:
        if not self.fits:
            raise TooLarge
        rows = np.zeros((self.rank, self.length), self.algebra.dtype)
        rows[np.arange(self.rank), self.pivots] = 1
        for block in self.algebra.blocks(*rows.shape):
            rows[block, self.others] = self.block[block]
        return rows

    def dual(self) -> "Span":
        if self.algebra.p == 2:  # Each element is its own negative.
            return Span(self.algebra, self.others, self.pivots, self.block.T)
        negated = np.empty_like(self.block)
        for block in self.algebra.blocks(*negated.shape):
            negated[block] = self.algebra.multiply(self.block[block], self.algebra.p - 1)
        return Span(self.algebra, self.others, self.pivots, negated.T)

    def on(self, columns: Array) -> "Span":
        """The space punctured to some columns, given in ascending order."""
        if not np.isin(self.pivots, columns).all():
            return self.algebra.span(self.algebra.columns(self.rows(), columns))
        kept = np.isin(self.others, columns)
        pivots, others = np.searchsorted(columns, self.pivots), np.searchsorted(columns, self.others[kept])
        return Span(self.algebra, pivots, others, self.algebra.columns(self.block, np.flatnonzero(kept)))

    def summand(self, columns: Array) -> "Span":
        """A direct summand: each row of the basis lies wholly inside these ascending columns, or wholly outside."""
        rows, kept = np.isin(self.pivots, columns), np.isin(self.others, columns)
        pivots, others = np.searchsorted(columns, self.pivots[rows]), np.searchsorted(columns, self.others[kept])
        return Span(self.algebra, pivots, others, self.algebra.columns(self.block[rows], np.flatnonzero(kept)))

    def rank_on(self, columns: Any) -> int:
        self.algebra.findings.tick()
        chosen = np.zeros(self.length, bool)
        chosen[columns] = True
        missing = ~chosen[self.pivots]
        # A chosen pivot column adds 1 to the rank and eliminates its row, so only the other rows need reducing.
        rest = self.algebra.columns(self.block[missing], np.flatnonzero(chosen[self.others]))
        return self.rank - int(missing.sum()) + self.algebra.rank(rest)

    def residues(self, words: Array) -> Array:
        """Each row of `words` modulo the space, on the positions `others`."""
        algebra, rest = self.algebra, self.algebra.columns(words, self.others)
        for block in algebra.blocks(*words.shape):
            some = rest[block]
            for scalars, row in zip(words[block][:, self.pivots].T, self.block, strict=True):
                algebra.findings.tick()
                (hit,) = scalars.nonzero()
                negated = scalars[hit, None] if algebra.p == 2 else algebra.multiply(scalars[hit, None], algebra.p - 1)
                some[hit] = algebra.add(some[hit], algebra.multiply(negated, row))
        return rest

    def holds(self, words: Array) -> bool:
        """Whether each row of `words` lies in the space."""
        return not any(self.residues(words[block]).any() for block in self.algebra.blocks(*words.shape))

    def contains(self, other: "Span") -> bool:
        if other.rank > self.rank:
            return False
        return self.holds(other.rows()) if 2 * other.rank <= self.length else other.dual().holds(self.dual().rows())
