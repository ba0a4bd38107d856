"""The nodes that a randomised or designed policy adds to a tree: coin tosses, and calls with their own kernel.

A kernel here is a Markov kernel: the chance of each reply in each world.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from callfront.core.errors import InputError, quoted
from callfront.core.results import Json
from callfront.policies.replies import SourceType, Unseen

_SUM_TOLERANCE = 1e-9


@dataclass(frozen=True)
class TossNode:
    branches: tuple[tuple[float, int], ...]  # Each chance with the node that follows it.

    @property
    def children(self) -> tuple[int, ...]:
        return tuple(node for _, node in self.branches)

    def to_json(self) -> Json:
        return {"toss": [list(branch) for branch in self.branches]}


class Span(NamedTuple):
    """A yes/no kernel in constant space. A `scale` gives each world an integer, and the source gives its second reply
    in the worlds whose integer is from `low` up to but not including `high`.
    """

    scale: str
    low: int
    high: int


Kernel = tuple[tuple[float, ...], ...] | Span  # A row for each world and a column for each branch.


@dataclass(frozen=True)
class DesignedNode:
    source: Any
    branches: tuple[tuple[Any, int], ...]
    kernel: Kernel

    @property
    def children(self) -> tuple[int, ...]:
        return tuple(node for _, node in self.branches)

    def after(self, given: Any) -> int:
        """The node that follows a reply, in any of its spellings."""
        following = dict(self.branches)
        reply = SourceType("categorical", tuple(following)).read(given)
        if reply is Unseen.REPLY:
            raise InputError(
                f"source {quoted(self.source)} replied {quoted(given)}; it must give one of {quoted(list(following))}"
            )
        return following[reply]

    def to_json(self) -> Json:
        kernel = self.kernel._asdict() if isinstance(self.kernel, Span) else [list(row) for row in self.kernel]
        return {"call": self.source, "kernel": kernel, "branches": [list(branch) for branch in self.branches]}


class LazyNodes(Sequence[Any]):
    """Nodes made on request, so that a code for a million worlds costs only its arrays."""

    def __init__(self, length: int, make: Callable[[int], Any]) -> None:
        self._places, self._make = range(length), make

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        return self._make(self._places[index])

    def __iter__(self) -> Iterator[Any]:
        return map(self._make, self._places)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a plain tuple of the nodes, since `make` is a local function."""
        return tuple, (tuple(self),)


def read_chances(given: Any, length: int, what: str) -> tuple[float, ...]:
    numbers = isinstance(given, list) and all(type(item) in (int, float) and 0 <= item <= 1 for item in given)
    if not numbers or len(given) != length or abs(math.fsum(given) - 1) > _SUM_TOLERANCE:
        raise InputError(f"{what} is {quoted(given)}; give a chance for each of the {length} branches, summing to 1")
    return tuple(given)


def read_kernel(given: Any, branches: int, scales: Mapping[str, Any]) -> Kernel:
    if isinstance(given, list) and given:
        return tuple(read_chances(row, branches, f"row {place} of the kernel") for place, row in enumerate(given))
    if not isinstance(given, dict) or given.keys() != set(Span._fields):
        raise InputError(f"the kernel is {quoted(given)}; give a row for each world, or scale, low and high")
    span = Span(**given)
    if not isinstance(span.scale, str) or span.scale not in scales:
        raise InputError(f"the kernel uses the unknown scale {quoted(span.scale)}; list that under scales")
    if not (_is_place(span.low) and _is_place(span.high)) or branches != 2:
        raise InputError("a kernel on a scale needs whole numbers low and high, and two branches; correct it")
    return span


def read_scales(given: Any) -> dict[str, Sequence[int]]:
    lists = isinstance(given, dict) and all(isinstance(places, list) for places in given.values())
    if not lists or not all(all(map(_is_place, places)) for places in given.values()):
        raise InputError(f"scales is {quoted(given)}; map each name to a whole number for each world")
    return dict(given)


def _is_place(given: Any) -> bool:
    return type(given) is int and abs(given) < 2**53
