"""The lightest logical operator over a large field, by trying each set of qudits in turn.

A set takes one small row reduction, whatever the field's size. The other methods have q + 1 columns for each qudit.
"""

import math
from collections import deque
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Any, ClassVar

import numpy as np

from callfront.codes.stabilizers.group import Group, centralizer, dual
from callfront.core.fields import Array, Field
from callfront.linear.algebra import basis, beyond, null_space

_SETS_AT_ONCE = 200


@dataclass(frozen=True)
class _Tester:
    """What a slice needs, on any thread or worker. Both matrices multiply an operator in the ordinary way."""

    field: Field
    checks: Array
    both: Array  # The checks, and then the logicals.

    def advance(self, supports: list[tuple[int, ...]]) -> tuple[int, Array | None]:
        """The number of logical operators within each of the supports, summed, and one of them."""
        field, n, count, witness = self.field, self.checks.shape[1] // 2, 0, None
        for support in supports:
            columns = [*support, *(n + qudit for qudit in support)]
            commuting = null_space(self.checks[:, columns], field)
            if len(commuting) and len(trivial := null_space(self.both[:, columns], field)) < len(commuting):
                count += field.size ** len(commuting) - field.size ** len(trivial)
                witness = np.zeros(2 * n, field.dtype)
                witness[columns] = beyond(trivial, commuting, field)[0][0]
        return count, witness


class Supports:
    """Tightens `lower` and `upper`. It is a `Search` for the driver, and a `Part` for a checkpoint."""

    REVISION: ClassVar[int] = 1
    METHOD = "supports"
    witness: Array

    def __init__(self, group: Group, at_least: int | None, counting: bool) -> None:
        field, self._length, self._at_least, self._counting = group.field, group.length, at_least, counting
        checks = basis(dual(group.checks, field), field)
        self.portable = _Tester(field, checks, np.concatenate((checks, dual(group.logicals, field))))
        self.advance = self.portable.advance
        commuting = centralizer(group.checks, field)
        logical = commuting[beyond(group.trivial, commuting, field)[1]]
        self._in_flight: deque[int] = deque()  # The number of supports in each slice.
        self.restore([1, 0, 0, min(logical, key=_weight)])

    @property
    def upper(self) -> int:
        return _weight(self.witness)

    @property
    def count(self) -> int | None:
        """The number of lightest logical operators, once every support of their weight has been tried."""
        return self._count if self._counting and self._count and self._tried == self._all else None

    def split(self) -> list[tuple[int, ...]] | None:
        if self._at_least is not None and not self.lower < self._at_least <= self.upper:
            return None
        if self.lower == self.upper and not self._counting:
            return None
        if supports := list(islice(self._untried, _SETS_AT_ONCE)):
            self._in_flight.append(len(supports))
        return supports or None

    def merge(self, found: tuple[int, Array | None]) -> None:
        self._tried += self._in_flight.popleft()
        self._count += found[0]
        if found[1] is not None and self.lower < self.upper:
            self.witness = found[1]
        if self._tried == self._all and not self._count:
            self.restore([self.lower + 1, 0, 0, self.witness])

    def progress(self) -> str:
        return f"distance is {self.lower} to {self.upper}"

    def saved(self) -> Any:
        return [self.lower, self._tried, self._count, self.witness]

    def restore(self, saved: Any) -> None:
        """The supports under way have `lower` qudits, and `_tried` of them are done."""
        self.lower: int = saved[0]
        self._tried: int = saved[1]
        self._count: int = saved[2]
        self.witness = saved[3]
        self._all = math.comb(self._length, self.lower)
        self._untried = islice(combinations(range(self._length), self.lower), self._tried, None)


def _weight(operator: Array) -> int:
    return int(np.count_nonzero(operator.reshape(2, -1).any(axis=0)))
