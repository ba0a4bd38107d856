"""The problem: a distribution over sequences, given as a list, a Markov chain or a linear code."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from callfront.core.documents import PathLike, document, write_json
from callfront.core.errors import InputError
from callfront.core.fields import Array
from callfront.core.matrices import Matrix, read_matrices, stored_rows
from callfront.core.numbers import count, counted, digits, readable
from callfront.core.results import Json, plain
from callfront.schedules.teachers.table import (
    MOST_ROWS,
    MOST_TOKENS,
    Row,
    Table,
    amount,
    is_rounded,
    listed,
    merged,
    read_table,
    whole_multiples,
)

MOST_STATES, MOST_LENGTH = 256, 2**20  # Of a chain.
Law = tuple[Fraction, ...]


class Teacher:
    """The distribution that a sampler should reproduce: `rows` of equal length, with optional `weights`.

    A row is a string, whose characters are its tokens, or a list of tokens. Repeated rows add up, weights need not
    sum to 1, and `rows` may be a dict from rows to weights. `Teacher.markov` and `Teacher.code` make the other kinds.

    >>> teacher = Teacher(["ab", "ba", "ab"])
    >>> teacher.rows, teacher.weights
    ((('a', 'b'), ('b', 'a')), (Fraction(2, 3), Fraction(1, 3)))
    """

    length: int

    def __init__(self, rows: Any, weights: Any = None) -> None:
        vars(self)["table"] = table = rows if isinstance(rows, Table) else read_table(rows, weights)
        self.length = table.codes.shape[1]

    @staticmethod
    def markov(transition: Any, length: int, start: Any = None) -> "Chain":
        """A stationary chain on the tokens 0, 1, ..., where row i of `transition` is the law of the token after i.

        `start` picks the stationary law of a chain that has several.
        """
        return Chain(transition, length, start)

    @staticmethod
    def code(generator: Any, field: int | None = None) -> "Code":
        """The uniform distribution on a linear code. A `Matrix` may hold its parity checks instead."""
        return Code(generator, field)

    @property
    def listable(self) -> bool:
        """Whether the rows are few enough to list."""
        return True

    @cached_property
    def table(self) -> Table:
        if not self.listable:
            raise InputError(f"this teacher has too many rows to list: the limit is {MOST_ROWS:,}; give a shorter one")
        return self._listed()

    @property
    def rows(self) -> tuple[Row, ...]:
        """The distinct rows of positive weight, sorted."""
        return tuple(map(self.table.row, range(len(self.table.codes))))

    @property
    def weights(self) -> Law:
        """The chance of each of `rows`."""
        return tuple(Fraction(weight, self.table.total) for weight in self.table.counts)

    def to_json(self) -> Json:
        table = self.table
        data: Json = {"sequences": [plain(table.written(at)) for at in range(len(table.codes))]}
        if table.total > len(table.codes):  # Many readers of JSON would round a long integer.
            data["weights"] = [weight if weight < 2**53 else digits(weight) for weight in table.counts]
        return data | ({"rounded": True} if table.rounded else {})

    def save(self, path: PathLike) -> None:
        write_json(path, document("teacher", **self.to_json()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Teacher) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.length)

    def __repr__(self) -> str:
        return f"<Teacher: {self.summary}>"

    @property
    def summary(self) -> str:
        rows = len(self.table.codes)
        return f"{counted(rows, 'sequence')} of length {self.length:,}"

    def _listed(self) -> Table:
        raise NotImplementedError("a teacher that is given by its rows has its table from the start")


class Chain(Teacher):
    """A stationary Markov chain."""

    def __init__(self, transition: Any, length: int, start: Any = None) -> None:
        self.length = count("length", length, 1, MOST_LENGTH)
        given = [listed("a row of transition", row, "chances") for row in listed("transition", transition, "rows")]
        states = count("the number of states", len(given), 1, MOST_STATES)
        self.transition = tuple(_law(f"transition[{at}]", row, states) for at, row in enumerate(given))
        self.rounded = any(is_rounded(value) for row in given for value in row)
        if start is None:
            self.start = _stationary(self.transition)
        else:
            self.start = _law("start", listed("start", start, "chances"), states)
            if tuple(np.array(self.start, object) @ np.array(self.transition, object)) != self.start:
                raise InputError("start is not stationary: one step changes it; leave it out, or give exact fractions")

    def longest_listable(self) -> int:
        """The greatest length, up to this chain's own, at which its rows can be listed."""
        steps, ends = np.array(self.transition, bool).astype(float), np.array(self.start, bool).astype(float)
        for length in range(1, min(self.length, 2**12) + 1):
            if ends.sum() > min(MOST_ROWS, MOST_TOKENS // length):
                return length - 1
            ends = ends @ steps
        return length

    @property
    def listable(self) -> bool:
        return self.longest_listable() == self.length

    def paths(self, first: Law, length: int) -> Table:
        """The table of `length` tokens, of which the first has the law `first`."""
        states = len(first)
        steps = whole_multiples([chance for row in self.transition for chance in row]).reshape(states, states)
        possible, counts = steps > 0, whole_multiples(first)
        codes = np.flatnonzero(counts).astype(np.int32)[:, None]
        counts = counts[codes[:, 0]]
        for _ in range(length - 1):
            rows, tokens = possible[codes[:, -1]].nonzero()
            counts = counts[rows] * steps[codes[rows, -1], tokens]
            codes = np.column_stack((codes[rows], tokens.astype(np.int32)))
        return merged(codes, range(states), counts, self.rounded)

    def to_json(self) -> Json:
        data = {"transition": plain(self.transition), "start": plain(self.start), "length": self.length}
        return data | ({"rounded": True} if self.rounded else {})

    @property
    def summary(self) -> str:
        return f"a Markov chain of length {self.length:,}"

    def _listed(self) -> Table:
        return self.paths(self.start, self.length)


class Code(Teacher):
    """The uniform distribution on a linear code."""

    def __init__(self, generator: Any, field: int | None = None) -> None:
        from callfront.linear.algebra import null_space, reduced  # Imported late, because it loads Numba.

        if isinstance(generator, Matrix) and generator.ambiguous:
            raise InputError("the matrix is titled both a generator and parity checks; correct its title")
        self.field, rows = read_matrices({"generator": generator}, field)
        if isinstance(generator, Matrix) and generator.parity_check:
            rows = null_space(rows, self.field)
        rows, pivots = reduced(rows, self.field)
        order = np.argsort(pivots)[np.count_nonzero(pivots < 0) :]
        self.basis: Array = rows[order]  # In reduced echelon form.
        self.pivots: Array = pivots[order]
        self.length = rows.shape[1]
        if not len(self.basis):
            raise InputError("the code has only the zero word; give a generator with a nonzero row")

    @property
    def size(self) -> int:
        return self.field.size ** len(self.basis)

    @property
    def listable(self) -> bool:
        return self.size <= min(MOST_ROWS, MOST_TOKENS // self.length)

    def to_json(self) -> Json:
        return {"generator": stored_rows(self.basis, self.field), "field": self.field.size}

    @property
    def summary(self) -> str:
        return f"a [{self.length}, {len(self.basis)}] code over GF({self.field.size})"

    def _listed(self) -> Table:
        words, scalars = np.zeros((1, self.length), np.int64), np.arange(self.field.size)[:, None]
        for row in self.basis:
            words = self.field.add(words[:, None], self.field.multiply(scalars, row)).reshape(-1, self.length)
        return merged(words.astype(np.int32), range(self.field.size), np.ones(len(words), object))


def _law(name: str, values: list[Any], states: int) -> Law:
    if len(values) != states:
        raise InputError(f"{name} has {len(values)} entries but there are {states} states; give one for each")
    chances = [amount(f"{name}[{at}]", value) for at, value in enumerate(values)]
    total = sum(chances, Fraction(0))
    if abs(total - 1) > Fraction(1, 10**6):
        raise InputError(f"{name} sums to {readable(total)}; make it sum to 1")
    if any(0 < chance < Fraction(1, 10**200) for chance in chances):
        raise InputError(f"{name} has a chance below 1e-200, too small to compute with; make it 0 or larger")
    return tuple(chance / total for chance in chances)


def _stationary(transition: Sequence[Law]) -> Law:
    from flint import fmpz_mat

    # With each row scaled to whole numbers, π_i / scale_i is in the null space of a matrix of integers.
    scales = [math.lcm(*(chance.denominator for chance in row)) for row in transition]
    flows = [[int((chance - (i == j)) * scales[i]) for j, chance in enumerate(row)] for i, row in enumerate(transition)]
    vectors, nullity = fmpz_mat(flows).transpose().nullspace()
    if nullity > 1:
        raise InputError(f"the chain has {nullity} closed classes, so several stationary laws; pick one with start")
    masses = [int(vectors[i, 0]) * scale for i, scale in enumerate(scales)]
    total = sum(masses)
    return tuple(Fraction(mass, total) for mass in masses)
