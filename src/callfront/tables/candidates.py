"""The calls that a plan may choose from: each source as it is, or a numeric one at each of its thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from callfront.core.errors import quoted
from callfront.policies.replies import SourceType
from callfront.policies.tree import HIGH, LOW
from callfront.tables.columns import Codes, Floats, Indices, Label
from callfront.tables.results import Thresholds
from callfront.tables.sources import Categorical, Noisy, Numeric, Source
from callfront.tables.task import Task

# How many thresholds all numeric sources share by default, for 1, 2, 3, 4 and more calls.
_SHARED_THRESHOLDS = (16384, 2048, 768, 256, 128)
_FEWEST_THRESHOLDS = 8
_FEWEST_ROWS_FOR_AN_ID = 4
THRESHOLD_REPLIES = (LOW, HIGH, None)
_MOST_CELLS = 2**26  # Rows × thresholds, so that a long table gets fewer by default.


@dataclass(eq=False, slots=True)
class Test:
    """One possible call, with the replies that it can get."""

    source: Source
    replies: tuple[Label, ...]
    threshold: float | None = None

    @property
    def source_type(self) -> SourceType:
        """What a policy that makes this call remembers of its source."""
        return SourceType(self.source.kind, getattr(self.source, "replies", ()))

    def codes(self) -> Codes:
        """Each row's index into `replies`, for a noiseless source."""
        if isinstance(self.source, Numeric):
            values = self.source.values
            return np.where(np.isnan(values), 2, values > (self.threshold or 0.0)).astype(np.int32)
        assert isinstance(self.source, Categorical)
        return self.source.codes


def source_types(tests: Sequence[Test]) -> dict[object, SourceType]:
    """What a policy that makes these calls remembers of their sources."""
    return {test.source.name: test.source_type for test in tests}


def candidate_tests(task: Task, calls: int | None, thresholds: int | None) -> list[Test]:
    """Every test, in the order of the sources. `thresholds` caps the number for each numeric source."""
    numeric = sum(isinstance(source, Numeric) for source in task.sources)
    if thresholds is None and numeric:
        shared = _SHARED_THRESHOLDS[-1 if calls is None else min(max(calls, 1), len(_SHARED_THRESHOLDS)) - 1]
        thresholds = max(_FEWEST_THRESHOLDS, min(shared, _MOST_CELLS // len(task)) // numeric)
    tests = []
    for source in task.sources:
        if isinstance(source, Categorical | Noisy):
            tests.append(Test(source, source.replies))
        else:
            replies = THRESHOLD_REPLIES[: 3 if np.isnan(source.values).any() else 2]
            tests += [Test(source, replies, cut) for cut in _thresholds(task, source.values, thresholds or 1)]
    return tests


def thresholds_of(task: Task, tests: list[Test]) -> tuple[Thresholds, ...]:
    """The candidates of each numeric source, as a result reports them."""
    cuts: dict[Any, list[float]] = {source.name: [] for source in task.sources if isinstance(source, Numeric)}
    for test in tests:
        if test.threshold is not None:
            cuts[test.source.name].append(test.threshold)
    return tuple(
        Thresholds(source=source.name, candidates=tuple(cuts[source.name]), possible=possible_thresholds(source.values))
        for source in task.sources
        if isinstance(source, Numeric)
    )


def possible_thresholds(values: Floats) -> int:
    """How many thresholds split a column differently. One value beside gaps still makes one test."""
    distinct = len(np.unique(values[~np.isnan(values)]))
    return distinct - 1 if distinct > 1 else int(distinct and np.isnan(values).any())


def id_notes(task: Task) -> tuple[str, ...]:
    return tuple(
        f"the source {quoted(source.name)} gives nearly every row a reply of its own, like an id; "
        "a plan that calls it is perfect on these rows and useless on new ones"
        for source in task.sources
        if _names_rows(source)
    )


def _names_rows(source: Source) -> bool:
    if len(source) < _FEWEST_ROWS_FOR_AN_ID:
        return False
    if isinstance(source, Categorical):
        return len(source.replies) >= 0.95 * len(source)
    if not isinstance(source, Numeric) or not np.all(source.values == np.floor(source.values)):
        return False
    return len(np.unique(source.values)) == len(source)


def _thresholds(task: Task, values: Floats, most: int) -> list[float]:
    """A cut in every gap between two values if `most` allows; else the telling cuts and then quantiles."""
    rows = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    rising = values[rows]
    gaps = np.flatnonzero(rising[1:] > rising[:-1])
    if not len(gaps):
        return rising[: possible_thresholds(values)].tolist()
    if len(gaps) > most:
        telling = _telling_gaps(task, rows, gaps, most)
        spare = most - len(telling)
        quantiles = np.arange(1, spare + 1) * len(rows) // (spare + 1) - 1
        even = np.searchsorted(gaps, quantiles).clip(max=len(gaps) - 1)
        gaps = gaps[np.union1d(telling, even)]
    return list(map(_between, rising[gaps].tolist(), rising[gaps + 1].tolist()))


def _telling_gaps(task: Task, rows: Indices, gaps: Indices, most: int) -> Indices:
    """All gaps beside which the acceptance changes, where those are few; else the best single cut."""
    outcome: Any = task.pass_counts(rows) if task.answers is None else task.answers[rows, None]
    if task.trials is not None:
        outcome = outcome / task.trials[rows]
    changes = np.flatnonzero((outcome[1:] != outcome[:-1]).any(axis=1))
    beside = np.union1d(np.searchsorted(gaps, changes), np.searchsorted(gaps, changes, "right") - 1)
    beside = beside[(beside >= 0) & (beside < len(gaps))]
    if len(beside) <= most:
        return beside
    if len(rows) * len(task.responses) > _MOST_CELLS // 8:
        return beside[:0]
    accepted = outcome == np.arange(len(task.responses)) if task.answers is not None else outcome
    below = np.cumsum(accepted * task.weights[rows, None], axis=0)
    return np.argmax(below[gaps].max(axis=1) + (below[-1] - below[gaps]).max(axis=1), keepdims=True)


def _between(low: float, high: float) -> float:
    """A short number near the middle, which is at least `low` and below `high`.

    >>> _between(0.1, 0.2), _between(3.0, 4.0), _between(0.61234, 0.69876)
    (0.15, 3.5, 0.656)
    """
    middle = low / 2 + high / 2
    for digits in (3, 6, 10, 17):
        short = float(f"{middle:.{digits}g}")
        if low <= short < high and abs(short - middle) <= high / 8 - low / 8:
            return short
    return low
