"""Where the heads come from: a table's own conditionals, a user's function, or the ranks of a linear code."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Rational, Real
from typing import Any

import numpy as np
from gmpy2 import mpq

from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array
from callfront.linear.algebra import reduced
from callfront.schedules.orders import Heads
from callfront.schedules.stopping import STEP, Meter
from callfront.schedules.teachers.kernels import list_states
from callfront.schedules.teachers.stages import Stage
from callfront.schedules.teachers.table import Table, Token, is_rounded, refined
from callfront.schedules.teachers.teacher import Code

Partial = tuple[Token | None, ...]  # None is a masked position.
UserDenoiser = Callable[[Partial, int], Mapping[Any, Any]]
CALL = 32 * STEP  # The work of calling a user's function, which is counted so as to ask the time often.


@dataclass(frozen=True)
class States:
    """The states of some sets of masked positions, all of one size. Heads go state by state, then by position."""

    masked: Array  # For each set, its masked positions within the stage.
    sets: Array  # Each state's set.
    firsts: Array  # Each state's first cell, and then the number of cells.
    members: Array  # Each cell's row.
    places: Array  # For each cell and masked position, the place of the row's token in the head.
    tokens: Array  # Each entry's token, as an index.
    heads: Heads
    copies: Any = 1  # For each state, how many alike it stands for.

    @property
    def width(self) -> int:
        return self.masked.shape[1]

    def entries(self) -> Array:
        """For each cell and masked position, the entry of the row's token."""
        starts = self.heads.starts[:-1].reshape(-1, self.width)
        return np.repeat(starts, np.diff(self.firsts), axis=0) + self.places.reshape(-1, self.width)


class TableDenoiser:
    """The perfect denoiser of a table. It goes through the stages in order."""

    perfect = True

    def __init__(self, table: Table, exact: bool) -> None:
        self.table, self.exact, self.rows = table, exact, len(table.codes)
        self.tokens: list[Any] = list(table.tokens)
        self._classes, self._known = np.zeros(self.rows, np.int64), list[int]()
        self._stage: Sequence[int] = ()

    def enter(self, stage: Stage) -> tuple[Array, Array]:
        """Merge the rows that differ only after this stage. Returns one row of each class, and each row's class."""
        self._known += self._stage
        self._stage, earlier, columns = stage.positions, self._classes, self.table.codes[:, stage.positions]
        if len(self._known) + len(stage.positions) == self.table.codes.shape[1]:
            self._first = self._classes = np.arange(self.rows)
        else:
            self._first, self._classes = refined(earlier, columns)
        self._codes, self._earlier = np.ascontiguousarray(columns[self._first]), earlier[self._first]
        self._weights = np.bincount(self._classes, self.table.weights)
        if self.exact:
            self._counts = _sums(self._classes, self.table.chances(exact=True), len(self._first))
        return self._first, self._classes

    def states(self, shown: Array, masked: Array, alive: Array) -> States:
        found = list_states(self._codes, self._earlier, self._weights, shown, masked, alive, len(self.table.tokens))
        sets, firsts, members, places, starts, tokens, chances = found
        states = States(masked, sets, firsts, members, places, tokens, Heads(chances, starts))
        if not self.exact:
            return states
        counts = _sums(states.entries().ravel(), np.repeat(self._counts[members], states.width), len(tokens))
        return replace(states, heads=Heads(counts / states.heads.by_entry(states.heads.total(counts)), starts))

    def sequence(self, states: States, state: int) -> Partial:
        row = self.table.row(self._first[states.members[states.firsts[state]]])
        shown = {*self._known, *self._stage}.difference(self._stage[at] for at in states.masked[states.sets[state]])
        return tuple(token if index in shown else None for index, token in enumerate(row))


class FunctionDenoiser(TableDenoiser):
    """A user's denoiser. It is asked only about states, since a run that has left the rows no longer matters."""

    perfect = False

    def __init__(self, table: Table, exact: bool, function: UserDenoiser, meter: Meter) -> None:
        super().__init__(table, exact)
        self.rounded = False  # Whether it has returned a float that is not meant exactly.
        self._function, self._meter = function, meter
        self._code_of = {token: code for code, token in enumerate(self.tokens)}

    def states(self, shown: Array, masked: Array, alive: Array) -> States:
        states = super().states(shown, masked, alive)
        own, own_starts = states.tokens.tolist(), states.heads.starts.tolist()
        tokens, chances, starts = list[int](), list[Any](), [0]
        for state, columns in enumerate(masked[states.sets].tolist()):
            sequence = self.sequence(states, state)
            for column in columns:
                # The rows' own tokens keep their places, and any others follow.
                head = dict.fromkeys(own[own_starts[len(starts) - 1] : own_starts[len(starts)]], 0)
                head |= self._head(sequence, self._stage[column])
                tokens += head
                chances += head.values()
                starts.append(len(tokens))
        heads = Heads(np.array(chances, object if self.exact else float), np.array(starts, np.uint32))
        heads = Heads(heads.chances / heads.by_entry(heads.total(heads.chances)), heads.starts)
        return replace(states, tokens=np.array(tokens), heads=heads)

    def _head(self, sequence: Partial, index: int) -> dict[int, Any]:
        self._meter(CALL)
        given, head = self._function(sequence, index), {}
        valid = isinstance(given, Mapping) and all(isinstance(p, Real) and 0 <= float(p) <= 2 for p in given.values())
        if not valid or abs(sum(given.values()) - 1) > 1e-4:
            raise InputError(
                f"denoiser returned {quoted(given)} for position {index} of {quoted(sequence)}; "
                "return a dict from tokens to chances that sum to 1"
            )
        for token, chance in given.items():
            if token not in self._code_of:
                self._add_token(token)
            self.rounded = self.rounded or is_rounded(chance)
            exactly = chance if isinstance(chance, Rational) else str(chance)
            head[self._code_of[token]] = mpq(exactly) if self.exact else float(chance)
        return head

    def _add_token(self, token: Any) -> None:
        if alike := [own for own in self.table.tokens if str(own) == str(token)]:
            raise InputError(f"denoiser returned the token {token!r}, but the teacher's is {alike[0]!r}; return that")
        self._code_of[token] = len(self.tokens)
        self.tokens.append(token)


class CodeDenoiser:
    """The perfect denoiser of a linear code, for rules that treat tokens alike.

    Adding a codeword maps runs to runs, so every codeword has the same chance, and the zero word stands for all. A
    position is forced if its column is in the span of the revealed ones, and is otherwise uniform.
    """

    perfect, rows = True, 1

    def __init__(self, code: Code, exact: bool, stages: Sequence[Stage], meter: Meter) -> None:
        self.exact, self._field, self._meter = exact, code.field, meter
        order = [position for stage in stages for position in stage.positions]
        self._echelon, self._pivots = reduced(code.basis[:, order], code.field)
        self._end = 0

    def enter(self, stage: Stage) -> tuple[Array, Array]:
        start, self._end = self._end, self._end + len(stage.positions)
        # The words that vanish on the earlier stages span all that this one can still hold.
        self._basis = self._echelon[(start <= self._pivots) & (self._pivots < self._end), start : self._end]
        self._rank = int(np.count_nonzero(self._pivots < start))
        return np.zeros(1, np.int64), np.zeros(1, np.int64)

    def states(self, shown: Array, masked: Array, alive: Array) -> States:
        count, q, known = len(masked), self._field.size, shown.shape[1]
        free, copies = np.zeros(masked.shape, bool), []
        for at, columns in enumerate(np.hstack((shown, masked))):
            self._meter(CALL)
            rows, pivots = reduced(self._basis[:, columns], self._field)
            free[at] = rows[pivots >= known, known:].any(axis=0)
            copies.append(q ** (self._rank + int(np.count_nonzero(pivots < known))))
        sizes, kind = np.where(free.ravel(), q, 1), object if self.exact else float
        chances = np.repeat(np.where(free.ravel(), np.array(mpq(1, q), kind), np.array(mpq(1), kind)), sizes)
        heads, zeros = Heads(chances, np.r_[0, sizes.cumsum()].astype(np.uint32)), np.zeros(masked.size, np.uint32)
        each = np.arange(count + 1, dtype=np.uint32)
        return States(masked, np.arange(count), each, zeros[:count], zeros, zeros, heads, np.array(copies, kind))


def _sums(bins: Array, values: Array, size: int) -> Array:
    sums = np.zeros(size, object)
    np.add.at(sums, bins, values)
    return sums
