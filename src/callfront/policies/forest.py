"""A stored forest, which says how much a new problem resembles each logged one. It needs only NumPy."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from callfront.core.errors import InputError, quoted
from callfront.core.results import Json
from callfront.policies.replies import SourceType, Unseen

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]

CODES = 256  # A column's value is coded in a byte: 0 or the highest code if it is missing, and otherwise its interval.
MOST_CUTS = CODES - 3
LEAF = -1
_LARGEST = sys.float_info.max
_NUMERIC = SourceType("numeric")


@dataclass(frozen=True, eq=False)
class Column:
    """A number that the trees compare: a feature's value or, for a categorical feature, a score of its reply."""

    source: Any
    cuts: Floats = field(repr=False)  # The rising thresholds that a split may use.
    replies: tuple[Any, ...] = field(default=(), repr=False)  # Empty for a numeric feature.
    scores: tuple[float, ...] = field(default=(), repr=False)

    def value(self, reply: Any) -> float:
        """NaN where the reply is missing, or is a category that the log never held."""
        if self.replies:
            return self._scores.get(self._type.read_exactly(reply), math.nan)
        if isinstance(reply, float):
            return reply
        if (number := _NUMERIC.read(reply)) is Unseen.REPLY:
            raise InputError(
                f"the feature {quoted(self.source)} is {quoted(reply)}; give a number, or an empty value if unknown"
            )
        return math.nan if number is None else number

    @cached_property
    def _type(self) -> SourceType:
        return SourceType("categorical", self.replies)

    @cached_property
    def _scores(self) -> dict[Any, float]:
        return dict(zip(self.replies, self.scores, strict=True))


class _Routes(NamedTuple):
    """For each node, what it compares and where it leads. A leaf leads to itself."""

    entry: Integers  # Twice the column, plus one if a missing value counts as high.
    threshold: Floats
    low_child: Integers  # The high child is the next node.


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees over `columns`, and the leaf that each logged row reaches in each tree.

    The nodes of each tree are listed level by level, so that the children of its k-th split are its nodes 2k + 1 and
    2k + 2. A split is `(2 * column + missing_is_high) * CODES + cut`, where cut 0 lies below every value, and cut c
    is the column's c-th threshold, or lies above every value. Leaves are numbered as nodes of the whole forest.
    """

    columns: tuple[Column, ...]
    nodes: Integers = field(repr=False)
    roots: Integers = field(repr=False)
    logged_leaves: Integers = field(repr=False)  # Logged rows × trees.

    @cached_property
    def sources(self) -> tuple[Any, ...]:
        """The features that some split reads."""
        return tuple(dict.fromkeys(self.columns[at].source for at in self._used))

    def values(self, reply_of: Callable[[Any], Any]) -> Floats:
        """One problem's columns. `reply_of` is asked once for each of `sources`."""
        replies = {source: reply_of(source) for source in self.sources}
        values = [math.nan] * len(self.columns)
        for at in self._used:
            values[at] = self.columns[at].value(replies[self.columns[at].source])
        return np.array(values)

    def leaves(self, values: Floats) -> Integers:
        """The leaf of each tree for one problem's `values`, or problems × trees for a matrix of them."""
        finite = np.clip(values, -_LARGEST, _LARGEST)
        entries = np.stack([np.fmax(finite, -np.inf), np.fmin(finite, np.inf)], axis=-1).reshape(-1)
        entry, threshold, low_child = self._routes
        node = np.broadcast_to(self.roots, (*values.shape[:-1], len(self.roots)))
        if not len(entries):
            return node
        start = 0 if values.ndim == 1 else 2 * len(self.columns) * np.arange(len(values))[:, None]
        while True:
            for _ in range(4):  # A test for the end at every level would take as long as the level itself.
                node = low_child[node] + (entries[entry[node] + start] > threshold[node])
            if self.nodes[node].max() == LEAF:
                return node

    def weights(self, leaves: Integers) -> Floats:
        """A weight for each logged row, given one problem's `leaves`. A tree divides its share among a leaf's rows."""
        rows, starts = self.members
        sizes = starts[leaves + 1] - starts[leaves]
        ends = np.cumsum(sizes)
        places = np.arange(ends[-1]) + np.repeat(starts[leaves] - ends + sizes, sizes)
        shares = np.repeat(1 / (len(leaves) * sizes), sizes)
        return np.asarray(np.bincount(rows[places], shares, len(self.logged_leaves)), float)

    @cached_property
    def members(self) -> tuple[Integers, Integers]:
        """`rows` and `starts`, such that the logged rows of a leaf are `rows[starts[leaf] : starts[leaf + 1]]`."""
        leaves = self.logged_leaves.T.reshape(-1)
        sizes = np.bincount(leaves, minlength=len(self.nodes))
        return np.argsort(leaves, kind="stable") % len(self.logged_leaves), np.append(0, np.cumsum(sizes))

    @cached_property
    def _used(self) -> list[int]:
        return np.flatnonzero(np.bincount(self.nodes[self.nodes != LEAF] // (2 * CODES))).tolist()

    @cached_property
    def _routes(self) -> _Routes:
        splits = self.nodes != LEAF
        entry, cut = np.divmod(np.maximum(self.nodes, 0).astype(np.intp), CODES)
        thresholds = np.full((len(self.columns) + 1, CODES), _LARGEST)
        thresholds[:, 0] = -np.inf
        for row, column in zip(thresholds, self.columns, strict=False):
            row[1 : len(column.cuts) + 1] = column.cuts
        # A tree has one node more than twice its splits, which puts the children of any split at this place.
        trees_so_far = np.repeat(np.arange(1, len(self.roots) + 1), np.diff(self.roots, append=len(splits)))
        low_child = np.where(splits, 2 * (np.cumsum(splits) - 1) + trees_so_far, np.arange(len(splits)))
        return _Routes(entry, np.where(splits, thresholds[entry // 2, cut], np.inf), low_child)

    def to_json(self) -> Json:
        columns = [
            {"source": column.source, "cuts": column.cuts.tolist()}
            | ({"replies": list(column.replies), "scores": list(column.scores)} if column.replies else {})
            for column in self.columns
        ]
        trees = [nodes.tolist() for nodes in np.split(self.nodes, self.roots[1:])]
        return {"columns": columns, "trees": trees, "leaves": (self.logged_leaves - self.roots).T.tolist()}


def forest_from_json(data: Any) -> Forest:
    """The forest that `Forest.to_json` wrote. Anything that could misroute a problem, or loop, is refused."""
    try:
        columns = tuple(_column(**entry) for entry in data["columns"])
        trees = [_tree(nodes, len(columns)) for nodes in data["trees"]]
        leaves, sizes = stored_array(data["leaves"], 2, "i"), np.array([len(tree) for tree in trees])
        _expect(len(data) == 3 and len(leaves) == len(trees) and ((leaves >= 0) & (leaves < sizes[:, None])).all())
        roots = np.cumsum(sizes) - sizes
        forest = Forest(columns, np.concatenate(trees), roots, leaves.T + roots)
        _expect(np.array_equal(np.diff(forest.members[1]) > 0, forest.nodes == LEAF))
    except (ValueError, TypeError, LookupError, OverflowError):
        raise InputError("the policy's forest is damaged; save the policy again with --out FILE") from None
    return forest


def stored_array(given: Any, dimensions: int, kinds: str = "if") -> NDArray[Any]:
    """Nested lists of finite numbers, of NumPy's `kinds`, as an array. Raises a `ValueError` for anything else."""
    array = np.array(given)
    _expect(array.ndim == dimensions and array.dtype.kind in kinds and np.isfinite(array).all())
    return array


def _column(source: Any, cuts: Any, replies: Sequence[Any] = (), scores: Sequence[float] = ()) -> Column:
    thresholds = stored_array(cuts, 1).astype(np.float64)
    _expect(len(thresholds) <= MOST_CUTS and (thresholds[1:] > thresholds[:-1]).all())
    _expect(isinstance(source, str | int | float) and len(set(replies)) == len(replies) == len(scores))
    return Column(source, thresholds, tuple(replies), tuple(stored_array(scores, 1).tolist()))


def _tree(given: Any, columns: int) -> Integers:
    nodes = stored_array(given, 1, "i")
    listed = 1 + 2 * np.cumsum(nodes != LEAF)  # The nodes that the splits so far have promised.
    _expect(listed[-1] == len(nodes) and (listed[:-1] > np.arange(1, len(nodes))).all())
    _expect(nodes.min() >= LEAF and nodes.max() < 2 * columns * CODES)
    return nodes


def _expect(holds: Any) -> None:
    if not holds:
        raise ValueError
