"""Fit a forest to a log, so that a new problem gets a weight for each logged one: how often they share a leaf.

These are the weights of a quantile regression forest (Meinshausen, Journal of Machine Learning Research 7, 2006).
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.memory import require
from callfront.core.spelling import match_names
from callfront.policies.forest import MOST_CUTS, Column, Forest, Integers
from callfront.tables.columns import Flags, Floats, Indices, number
from callfront.tables.sources import Categorical, Noisy, Numeric, Source

_SCORES = 3  # The columns that stand for one categorical feature.
_PRIOR_ROWS = 5  # A reply's mean targets are shrunk towards the log's, as if this many average rows had given it too.


class Fit(NamedTuple):
    forest: Forest
    out_of_bag: Flags  # Logged rows × trees: whether the tree's splits were chosen without the row.


def fit_forest(
    sources: Sequence[Source],
    targets: Floats,
    *,
    weights: Floats | None = None,
    groups: Indices | None = None,
    trees: int = 100,
    least_leaf: int = 1,
    tries: int | None = None,
    sample: float = 1.0,
    seed: int | Sequence[int] = 0,
    should_stop: Callable[[], bool] = bool,
) -> Fit:
    """Extremely randomised trees that predict `targets`, rows × outputs, in squared error under positive `weights`.

    Each tree is grown on a share `sample` of the rows, or of their `groups`, numbered from 0; but its leaves hold all
    rows. Each split is the best of `tries` random ones, by default the square root of the number of columns. Cuts are
    drawn by rank, so a feature's scale does not matter. Past sixteen outputs, each tree sees a random projection.
    Noisy sources are left out. Once `should_stop`, the forest ends with the trees that it has, at least one.
    """
    from callfront.jit.float_vectors import LANES
    from callfront.selection.forest_kernels import grow_tree

    rows, random = len(targets), np.random.default_rng(seed)
    require(100 * rows * trees + 20 * rows * len(sources), "the forest", "give fewer rows or features")
    mass = np.ones(rows) if weights is None else np.maximum(weights / weights.mean(), 1e-12)
    centred = targets - np.average(targets, axis=0, weights=mass)
    weighted = centred * mass[:, None] / (np.abs(centred).max() or 1)
    columns, codes, has_missing = _coded(sources, weighted, mass)
    tries = tries or math.isqrt(len(columns)) + 1
    units = np.arange(rows) if groups is None else groups
    lanes, mass32 = np.zeros((rows, LANES), np.float32), mass.astype(np.float32)
    lanes[:, : targets.shape[1]] = weighted[:, :LANES]
    grown, leaves, out_of_bag = [], [], []
    for _ in range(trees):
        if targets.shape[1] > LANES:
            lanes[:] = weighted @ np.linalg.qr(random.standard_normal((targets.shape[1], LANES)))[0]
        left_out = (random.permutation(units.max() + 1) >= sample * (units.max() + 1))[units]
        used, others = (np.flatnonzero(part).astype(np.uint32) for part in (~left_out, left_out))
        nodes = np.empty(2 * rows, np.int32)
        reached = np.empty(rows, np.int32)
        state = random.bit_generator.random_raw(1)
        size = grow_tree(codes, has_missing, lanes, mass32, used, others, least_leaf, tries, state, nodes, reached)
        grown.append(nodes[:size])
        leaves.append(reached)
        out_of_bag.append(left_out)
        if should_stop():
            break
    roots = np.cumsum([0, *map(len, grown[:-1])])
    forest = Forest(columns, np.concatenate(grown), roots, np.array(leaves).T + roots)
    return Fit(forest, np.array(out_of_bag).T)


def leaves_of(forest: Forest, sources: Sequence[Source], rows: int) -> Integers:
    """Rows × trees: the leaves that the rows of any task reach, if its `sources` have the forest's names."""
    by_name = {source.name: source for source in sources if not isinstance(source, Noisy)}
    names = match_names(forest.sources, by_name)
    if absent := [name for name in forest.sources if name not in names]:
        raise InputError(f"the policy needs the feature {quoted(absent[0])}, which the table lacks; add its column")
    values = np.full((rows, len(forest.columns)), np.nan)
    for at, column in enumerate(forest.columns):
        if column.source in names:
            values[:, at] = _values(column, by_name[names[column.source]])
    return forest.leaves(values)


def _values(column: Column, source: Categorical | Numeric) -> Floats:
    if isinstance(source, Numeric):
        if not column.replies:
            return source.values
        source = source.as_categorical()
    return np.array([column.value(reply) for reply in source.replies])[source.codes]


def _coded(sources: Sequence[Source], weighted: Floats, mass: Floats) -> tuple[tuple[Column, ...], Integers, Flags]:
    """The columns that vary, their codes with missing values low and then high, and which have missing values."""
    columns, codes, has_missing = [], [], []
    for source in sources:
        if isinstance(source, Noisy):
            continue
        for plain in _columns_of(source, weighted, mass):
            values = _values(plain, source)
            missing = np.isnan(values)
            cuts = _cuts(values[~missing])
            if len(cuts) or 0 < missing.sum() < len(values):
                code = (1 + np.searchsorted(cuts, values)).astype(np.uint8)
                columns.append(Column(source.name, cuts, plain.replies, plain.scores))
                codes += [np.where(missing, 0, code), np.where(missing, len(cuts) + 2, code)]
                has_missing.append(missing.any())
    return tuple(columns), np.array(codes, np.uint8).reshape(-1, len(mass)), np.array(has_missing, bool)


def _columns_of(source: Categorical | Numeric, weighted: Floats, mass: Floats) -> list[Column]:
    """A quantity is one column. Categories are scored by the principal components of their mean targets."""
    no_cuts = np.empty(0)
    if isinstance(source, Numeric) or (
        source.nearest and all(reply is None or number(reply) is not None for reply in source.replies)
    ):
        return [Column(source.name, no_cuts)]
    seen, codes = np.unique(source.codes, return_inverse=True)
    sizes = np.bincount(codes, mass)[:, None]
    means = np.column_stack([np.bincount(codes, target) for target in weighted.T]) / (sizes + _PRIOR_ROWS)
    directions = np.linalg.svd(means * np.sqrt(sizes), full_matrices=False)[2][: min(_SCORES, len(seen) - 1)]
    replies = tuple(source.replies[code] for code in seen)
    return [Column(source.name, no_cuts, replies, tuple((means @ direction).tolist())) for direction in directions]


def _cuts(values: Floats) -> Floats:
    """Thresholds between neighbouring distinct values, at evenly spaced ranks where there are too many."""
    ordered = np.sort(values)
    rises = np.flatnonzero(ordered[1:] > ordered[:-1])
    if len(rises) > MOST_CUTS:
        rises = rises[np.linspace(0, len(rises) - 1, MOST_CUTS).astype(int)]
    low, high = ordered[rises], ordered[rises + 1]
    middle = low / 2 + high / 2
    return np.where(middle < high, middle, low)  # The middle of two neighbouring floats may round up.
