"""`plan` as a scikit-learn classifier."""

import math
from collections.abc import Iterator
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from callfront.api.plan import plan
from callfront.core.errors import InputError, needing, quoted
from callfront.core.spelling import match_names
from callfront.policies.replies import SourceType, Unseen
from callfront.policies.tree import CallNode
from callfront.tables.candidates import THRESHOLD_REPLIES
from callfront.tables.columns import Floats, Indices, encoded
from callfront.tables.task import Task

with needing("'callfront[sklearn]'"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.class_weight import compute_sample_weight
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Path = tuple[Any, ...]  # The replies that lead from the root to a place in the tree.


class PlanClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The optimal tree of at most `calls` tests, whose leaves list `verifications` + 1 classes.

    A column of numbers is tested against thresholds. Text, truth values and a pandas `category` branch on every
    value, and a missing value has a branch of its own. `kinds` overrides this by column name (x0, x1, ... for an
    array), and `letter_case` is as for `Task`. `class_weight` and `min_samples_leaf` are as for scikit-learn's trees.
    `min_weight_fraction_leaf` raises the latter until any rows that many have this share of the weight. The tree
    maximises its weighted accuracy less `leaf_penalty` for each leaf after the first. The other arguments and the
    cost are those of `plan`, whose result is `plan_`.

    >>> model = PlanClassifier(calls=2).fit([[0, 0], [0, 1], [1, 0], [1, 1]], ["even", "odd", "odd", "even"])
    >>> model.predict([[1, 0]]).tolist(), model.plan_.success
    (['odd'], 1.0)
    """

    def __init__(
        self,
        calls: int = 3,
        verifications: int = 0,
        *,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        leaf_penalty: float = 0.0,
        class_weight: dict[Any, float] | str | None = None,
        kinds: dict[str, str] | None = None,
        letter_case: str | None = None,
        thresholds: int | None = None,
        time_limit: float | None = None,
        threads: int | None = None,
    ) -> None:
        self.calls = calls
        self.verifications = verifications
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.leaf_penalty = leaf_penalty
        self.class_weight = class_weight
        self.kinds = kinds
        self.letter_case = letter_case
        self.thresholds = thresholds
        self.time_limit = time_limit
        self.threads = threads

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        dtypes = list(X.dtypes) if hasattr(X, "iloc") and hasattr(X, "columns") else None
        X, y = validate_data(self, _as_cells(X), y, dtype=None, ensure_all_finite=False)
        check_classification_targets(y)
        weights = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        if self.class_weight is not None:
            weights = weights * compute_sample_weight(self.class_weight, y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        least = _least_leaf(self.min_samples_leaf, len(X))
        if not (kept := weights > 0).all():  # A row of weight 0 must not add a threshold or a category.
            X, y, classes, weights = X[kept], y[kept], classes[kept], weights[kept]
        least = max(least, _rows_that_weigh(self.min_weight_fraction_leaf, weights))
        sources = dict(zip(self._names(), X.T, strict=True))
        reading: dict[str, Any] = {"kinds": self._kinds(sources, dtypes), "letter_case": self.letter_case}
        task = Task(weights, answers=y, sources=sources, responses=self.classes_, **reading)
        options: dict[str, Any] = {"least_leaf": min(least, len(X))} if least > 1 else {}
        if self.leaf_penalty:
            options["leaf_penalty"] = self.leaf_penalty
        for name in ("calls", "verifications", "thresholds", "time_limit", "threads"):
            options[name] = getattr(self, name)
        self.plan_ = plan(task, **options)
        self._responses = task.responses
        self._shares: dict[Path, Floats] = {}
        self.n_leaves_ = 0
        for path, index, rows in self._visits(X):
            masses = np.bincount(classes[rows], weights[rows], len(self.classes_))
            self._shares[path] = masses / masses.sum()
            self.n_leaves_ += not isinstance(self.plan_.policy.nodes[index], CallNode)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The first class in each row's list."""
        X = self._checked(X)
        firsts = np.empty(len(X), dtype=np.intp)
        for _, listed, rows in self._leaves(X):
            firsts[rows] = listed[0]
        return self.classes_[firsts]

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the training weight in each row's leaf, in the order of `classes_`.

        A value that no training row had at some test gets the shares of all the rows that reached that test.
        """
        X = self._checked(X)
        shares = np.empty((len(X), len(self.classes_)))
        for path, listed, rows in self._leaves(X):
            while path not in self._shares:
                path = path[:-1]
            shares[rows] = own = self._shares[path]
            # Callers expect the largest share to be that of the predicted class, so a tie is broken in the last digit.
            if own.argmax() != listed[0] and math.isclose(own.max(), own[listed[0]]):
                shares[rows, listed[0]] = np.nextafter(own.max(), 1)
        return shares

    def predict_lists(self, X: Any) -> list[list[Any]]:
        """Each row's classes, in the order to verify them."""
        X = self._checked(X)
        lists: list[list[Any]] = [[] for _ in range(len(X))]
        for _, listed, rows in self._leaves(X):
            names = [self._responses[place] for place in listed]
            for row in rows.tolist():
                lists[row] += names
        return lists

    def export_text(self) -> str:
        """The whole tree as indented lines."""
        from callfront.show.outline import Outline

        check_is_fitted(self)
        return "\n".join(Outline(self.plan_.policy, None).lines(math.inf))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the tree on `ax` or on new Matplotlib axes, and return them."""
        check_is_fitted(self)
        return self.plan_.plot(ax, figure="tree")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{index}" for index in range(self.n_features_in_)]))

    def _kinds(self, sources: dict[str, Any], dtypes: list[Any] | None) -> Any:
        """The user's kinds, and for the other columns what their types say. `Task` decides for a column of text."""
        if not isinstance(stated := {} if self.kinds is None else self.kinds, dict):
            return stated
        named, kinds = set(match_names(stated, sources).values()), {}
        for place, (name, column) in enumerate(sources.items()):
            if name not in named and dtypes and str(dtypes[place]) == "category":
                kinds[name] = "categorical"
            elif name not in named and _holds_numbers(column):
                kinds[name] = "numeric"
        return kinds | stated

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, _as_cells(X), reset=False, dtype=None, ensure_all_finite=False)

    def _visits(self, X: Any) -> Iterator[tuple[Path, int, Indices]]:
        """Each place in the tree that some rows reach, its node, and those rows. Several places may share a node."""
        policy = self.plan_.policy
        named = (pair for pair in zip(self._names(), X.T, strict=True) if pair[0] in policy.sources)
        columns = {name: _read(name, column, policy.sources[name]) for name, column in named}
        stack: list[tuple[Path, int, Indices]] = [((), 0, np.arange(len(X)))]
        while stack:
            yield (visit := stack.pop())
            path, index, rows = visit
            if isinstance(node := policy.nodes[index], CallNode):
                replies, codes = columns[node.source][0], columns[node.source][1][rows]
                if node.threshold is not None:
                    codes = np.where(np.isnan(codes), 2, codes > node.threshold)
                for code in np.flatnonzero(np.bincount(codes)).tolist():
                    child = node.following.get(replies[code], node.otherwise)
                    stack.append(((*path, replies[code]), child, rows[codes == code]))

    def _leaves(self, X: Any) -> Iterator[tuple[Path, list[int], Indices]]:
        """Each leaf that some rows reach, its list as indices into `classes_`, and those rows."""
        nodes, places = self.plan_.policy.nodes, {name: place for place, name in enumerate(self._responses)}
        for path, index, rows in self._visits(X):
            node: Any = nodes[index]
            if not isinstance(node, CallNode):
                listed = [places[node.response]]
                while node.children:
                    node = nodes[node.rejected]
                    listed.append(places[node.response])
                yield path, listed, rows


def _read(name: str, column: Any, source: SourceType) -> tuple[tuple[Any, ...], Any]:
    """The replies that a column can give, and for each row its number, or else the index of its reply."""
    if source.kind == "numeric" and column.dtype.kind in "fiub":
        return THRESHOLD_REPLIES, column.astype(np.float64)
    cells, codes = encoded(column)
    replies = tuple(map(source.read, cells))
    if source.kind == "categorical":
        places = {reply: place for place, reply in enumerate(dict.fromkeys(replies))}  # Spellings may share a reply.
        return tuple(places), np.array([places[reply] for reply in replies])[codes]
    if Unseen.REPLY in replies:
        raise InputError(f"{name} holds {quoted(cells[replies.index(Unseen.REPLY)])}, but was fitted as numeric")
    return THRESHOLD_REPLIES, np.array(replies, dtype=np.float64)[codes]


def _holds_numbers(column: Any) -> bool:
    if column.dtype != object:
        return bool(column.dtype.kind in "fiu")
    types = [kind for kind in set(map(type, column)) if kind.__name__ not in ("NoneType", "NAType")]
    return all(issubclass(kind, Real) and kind.__name__ != "bool" for kind in types)


def _least_leaf(given: Any, rows: int) -> int:
    if isinstance(given, Integral) and int(given) >= 1:
        return int(given)
    if isinstance(given, Real) and 0 < float(given) < 1:
        return math.ceil(float(given) * rows)
    raise InputError(f"min_samples_leaf is {quoted(given)}; give a number of rows, or a share between 0 and 1")


def _rows_that_weigh(share: Any, weights: Floats) -> int:
    """The least number of rows that have this share of the weight, whichever rows they are."""
    if not isinstance(share, Real) or not 0 <= float(share) <= 0.5:
        raise InputError(f"min_weight_fraction_leaf is {quoted(share)}; give a share from 0 to 0.5")
    return 1 + int(np.searchsorted(np.cumsum(np.sort(weights)), float(share) * weights.sum())) if share else 1


def _as_cells(X: Any) -> Any:
    """Keep each cell's type in a table of mixed types, where NumPy would make all numbers, or else all text."""
    if isinstance(X, list | tuple):
        return np.array(X, dtype=object) if np.asarray(X).dtype.kind == "U" else X
    if not (hasattr(X, "iloc") and hasattr(X, "columns")):
        return X
    return X if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in X.dtypes) else X.astype(object)
