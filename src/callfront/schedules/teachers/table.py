"""A teacher's rows as arrays, and how they are read from what a user gives."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain
from numbers import Rational
from typing import Any

import numpy as np
from gmpy2 import mpq

from callfront.core import memory
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array
from callfront.core.numbers import rational, readable

Token = str | int | float
Row = tuple[Token, ...]

MOST_ROWS, MOST_TOKENS = 2**19, 2**25  # The second counts the tokens of all rows together.
_TYPED_DIGITS = 12  # A decimal with more digits came out of floating point, and is not meant exactly.
_MOST_DENOMINATOR_BITS = 2**14
_WIDEST_RATIO = 10**200  # Of the total weight to the least, so that every chance is a normal float.


@dataclass(frozen=True, eq=False)
class Table:
    """Distinct rows in sorted order, each with a positive whole weight."""

    codes: Array  # Rows by positions, as indices into `tokens`.
    tokens: tuple[Token, ...]
    counts: Array  # Python's integers, of any size.
    rounded: bool  # Whether the weights came from floats, so that fractions would only look exact.

    def __post_init__(self) -> None:
        if self.total > _WIDEST_RATIO * self.counts.min():
            raise InputError("a sequence has a chance below 1e-200, too small to compute with; make it 0 or larger")

    @cached_property
    def total(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def weights(self) -> Array:
        """Floats in proportion to the counts. They stay whole where their sums are then exact."""
        return (self.counts if self.total < 2**53 else self.counts / self.total).astype(float)

    def chances(self, exact: bool = False) -> Array:
        return self.counts * mpq(1, self.total) if exact else self.weights / self.weights.sum()

    def row(self, index: int) -> Row:
        return tuple(self.tokens[code] for code in self.codes[index].tolist())

    def written(self, index: int) -> str | Row:
        """A row as people write it: a string, if every token is one character."""
        return "".join(map(str, self.row(index))) if self._characters else self.row(index)

    @cached_property
    def _characters(self) -> bool:
        return all(isinstance(token, str) and len(token) == 1 for token in self.tokens)


def refined(classes: Array, columns: Array) -> tuple[Array, Array]:
    """Split `classes` of rows by their tokens in `columns`. Returns a row of each new class, and each row's class."""
    for column in columns.T:
        _, first, classes = np.unique(classes * (int(column.max()) + 1) + column, True, True)
    return first, classes


def read_table(rows: Any, weights: Any = None, place: Callable[[int], str] = "rows[{}]".format) -> Table:
    """Check the rows and add up the weights of repeated ones. `place` names a row in a message."""
    if isinstance(rows, Mapping):
        if weights is not None:
            raise InputError("rows already maps each sequence to its weight; leave weights out")
        rows, weights = list(rows), list(rows.values())
    sequences = _sequences(listed("rows", rows, "sequences, such as ['0011', '1100']"), place)
    codes, tokens = _coded(sequences, place)
    if weights is None:
        counts, rounded = np.ones(len(codes), object), False
    else:
        if isinstance(weights, Mapping | set):
            raise InputError("weights has no order; give a list, or give a dict from sequences to weights as rows")
        given = listed("weights", weights, "numbers")
        if len(given) != len(codes):
            raise InputError(f"there are {len(codes):,} rows but {len(given):,} weights; give one for each row")
        numbers = [amount(f"the weight of {place(at)}", value) for at, value in enumerate(given)]
        counts, rounded = whole_multiples(numbers), any(map(is_rounded, given))
    return merged(codes, tokens, counts, rounded)


def merged(codes: Array, tokens: Sequence[Token], counts: Array, rounded: bool = False) -> Table:
    """The table of these rows: sorted, with repeats added up, and without rows of weight 0 or unused tokens."""
    kept = np.flatnonzero(counts)
    if not len(kept):
        raise InputError("every weight is 0; give some row a positive weight")
    order = kept[np.lexsort(codes[kept].T[::-1])]
    codes = codes[order]
    firsts = np.flatnonzero(np.r_[True, (codes[1:] != codes[:-1]).any(axis=1)])
    counts = np.add.reduceat(counts[order], firsts)
    used = np.bincount(codes.ravel()) > 0
    renumbered = (used.cumsum(dtype=np.int32) - np.int32(1))[codes[firsts]]
    return Table(
        renumbered, tuple(tokens[at] for at in np.flatnonzero(used).tolist()), counts // math.gcd(*counts), rounded
    )


def listed(name: str, value: Any, what: str) -> list[Any]:
    if hasattr(value, "to_numpy"):  # Iterating over a data frame would give its columns.
        value = value.to_numpy()
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, str | bytes) or not isinstance(value, Iterable) or not (items := list(value)):
        raise InputError(f"{name} is {quoted(value)}; give a list of {what}")
    return items


def amount(name: str, value: Any) -> Fraction:
    if (number := rational(name, value)) < 0:
        raise InputError(f"{name} is {readable(number).split()[-1]}, which is negative; give 0 or more")
    return number


def is_rounded(value: Any) -> bool:
    if isinstance(value, Rational) or "." not in (text := str(value)):
        return False
    return len(re.sub("[eE].*|[^0-9]", "", text).strip("0")) > _TYPED_DIGITS


def whole_multiples(numbers: Sequence[Fraction]) -> Array:
    """The numbers times their least common denominator."""
    common = 1
    for denominator in {number.denominator for number in numbers}:
        if (common := math.lcm(common, denominator)).bit_length() > _MOST_DENOMINATOR_BITS:
            raise InputError(
                f"the common denominator is past the limit of {_MOST_DENOMINATOR_BITS:,} bits; give decimals or counts"
            )
    memory.require(len(numbers) * common.bit_length() / 2, "holding the weights exactly", "give shorter numbers")
    return np.array([number.numerator * (common // number.denominator) for number in numbers], object)


def _sequences(rows: list[Any], place: Callable[[int], str]) -> list[Any]:
    sequences = [row if type(row) in (str, list, tuple) else _tokens_of(row, place(at)) for at, row in enumerate(rows)]
    length = len(sequences[0])
    for at, row in enumerate(sequences):
        if not row:
            raise InputError(f"{place(at)} is empty; give at least one token")
        if len(row) != length:
            words = "split them into lists of words" if isinstance(row, str) and " " in row else "pad the shorter"
            raise InputError(
                f"{place(at)} has {len(row)} tokens but {place(0)} has {length}; give rows of equal length, or {words}"
            )
    if len(rows) * length > MOST_TOKENS:
        raise InputError(f"the rows hold over {MOST_TOKENS:,} tokens; give fewer or shorter rows")
    return sequences


def _tokens_of(row: Any, name: str) -> Any:
    return str(row) if isinstance(row, str) else listed(name, row, "tokens, or a string")


def _coded(sequences: list[Any], place: Callable[[int], str]) -> tuple[Array, list[Token]]:
    try:
        distinct = set(chain.from_iterable(sequences))
    except TypeError:
        distinct = {None}
    if not all(map(_is_token, distinct)):
        at, token = next((at, token) for at, row in enumerate(sequences) for token in row if not _is_token(token))
        raise InputError(f"{place(at)} has the token {quoted(token)}; give strings or finite numbers")
    tokens = sorted((t.item() if isinstance(t, np.generic) else t for t in distinct), key=_token_order)
    code_of = {token: code for code, token in enumerate(tokens)}
    codes = np.fromiter(map(code_of.__getitem__, chain.from_iterable(sequences)), np.int32)
    return codes.reshape(len(sequences), -1), tokens


def _is_token(token: Any) -> bool:
    return isinstance(token, str | int | np.integer) or (
        isinstance(token, float | np.floating) and math.isfinite(token)
    )


def _token_order(token: Token) -> tuple[bool, Token]:
    return isinstance(token, str), token
