"""`plan` as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from callfront.api.plan import plan
from callfront.core.errors import needing
from callfront.policies.replies import Unseen
from callfront.tables.columns import Indices, encoded
from callfront.tables.evaluation.flow import flow_of
from callfront.tables.sources import Categorical, Numeric, Source
from callfront.tables.task import Task

with needing("'callfront[sklearn]'"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data


class PlanClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The optimal tree of at most `calls` tests, whose leaves list `verifications` + 1 classes.

    Each column of X is a source, read as `Task` reads it: text and a few distinct integers are categories,
    other numbers are tested against thresholds, and a missing value is a reply of its own. `kinds` overrides
    this by column name (x0, x1, ... for an array), and `letter_case` is as for `Task`. The other arguments and
    the cost are those of `plan`, whose result is `plan_`.

    >>> model = PlanClassifier(calls=2).fit([[0, 0], [0, 1], [1, 0], [1, 1]], ["even", "odd", "odd", "even"])
    >>> model.predict([[1, 0]]).tolist(), model.plan_.success
    (['odd'], 1.0)
    """

    def __init__(
        self,
        calls: int = 3,
        verifications: int = 0,
        *,
        kinds: dict[str, str] | None = None,
        letter_case: str | None = None,
        thresholds: int | None = None,
        time_limit: float | None = None,
        threads: int | None = None,
    ) -> None:
        self.calls = calls
        self.verifications = verifications
        self.kinds = kinds
        self.letter_case = letter_case
        self.thresholds = thresholds
        self.time_limit = time_limit
        self.threads = threads

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, _as_cells(X), y, dtype=None, ensure_all_finite=False)
        check_classification_targets(y)
        weights = _check_sample_weight(sample_weight, X, ensure_non_negative=True)
        self.classes_ = np.unique(y)
        kept = weights > 0  # A row of weight 0 must not add a threshold or a category.
        sources = dict(zip(self._names(), X[kept].T, strict=True))
        options = self.get_params()
        reading = {name: options.pop(name) for name in ("kinds", "letter_case")}
        task = Task(weights[kept], answers=y[kept], sources=sources, responses=self.classes_, **reading)
        self._responses = task.responses
        self.plan_ = plan(task, **options)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The first class in each row's list."""
        firsts = [indices[0] for indices in self._lists(X)]
        return self.classes_[firsts]

    def predict_lists(self, X: Any) -> list[list[Any]]:
        """Each row's classes, in the order to verify them."""
        return [[self._responses[index] for index in indices] for indices in self._lists(X)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{index}" for index in range(self.n_features_in_)]))

    def _lists(self, X: Any) -> list[list[int]]:
        """What the plan tries on each row if every verification rejects, as indices into `classes_`."""
        check_is_fitted(self)
        X = validate_data(self, _as_cells(X), reset=False, dtype=None, ensure_all_finite=False)
        lists: list[list[int]] = [[] for _ in X]

        def note(rows: Indices, responses: Indices) -> None:
            for row, response in zip(rows.tolist(), responses.tolist(), strict=True):
                lists[row].append(response)

        unsolvable = Task(accept=np.zeros((len(X), len(self._responses)), dtype=bool), responses=self._responses)
        unsolvable.sources = self._sources(X)
        flow_of(unsolvable, self.plan_.policy, note)
        return lists

    def _sources(self, X: Any) -> tuple[Source, ...]:
        policy = self.plan_.policy
        sources: dict[Any, Source] = {}
        for name, column in zip(self._names(), X.T, strict=True):
            if name not in policy.sources:
                continue
            cells, codes = encoded(column)
            replies = tuple(map(policy.sources[name].read, cells))
            if policy.sources[name].kind == "categorical":
                sources[name] = Categorical(name, cells, codes)
            elif Unseen.REPLY in replies:
                raise ValueError(f"{name} holds {cells[replies.index(Unseen.REPLY)]!r}, but was fitted as numeric")
            else:
                sources[name] = Numeric(name, np.array(replies, dtype=np.float64)[codes])
        return tuple(sources.values())


def _as_cells(X: Any) -> Any:
    """Convert a data frame of mixed types to objects, or scikit-learn would try to make its text columns numbers."""
    mixed = hasattr(X, "iloc") and hasattr(X, "columns") and len(set(map(str, X.dtypes))) > 1
    return X.astype(object) if mixed else X
