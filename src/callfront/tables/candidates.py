"""The calls that a plan may choose from: each source as it is, or a numeric one at each of its thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from callfront.core.bitsets import bitsets
from callfront.core.errors import quoted
from callfront.policies.replies import SourceType
from callfront.policies.tree import HIGH, LOW, CallNode, TreePolicy
from callfront.search.driver import Driver
from callfront.tables.columns import Codes, Flags, Floats, Indices, Label
from callfront.tables.reduction import SORT_COST, group_rows, word_keys
from callfront.tables.results import Thresholds
from callfront.tables.sources import Categorical, Noisy, Numeric, Source, source_type
from callfront.tables.stopping import SetupMeter
from callfront.tables.task import Task

# How many thresholds all numeric sources share by default, for 1, 2, 3, 4 and more calls.
_SHARED_THRESHOLDS = (16384, 2048, 768, 256, 128)
_FEWEST_THRESHOLDS = 8
# Up to so many thresholds in all, a search with a test for each is as quick as the one over sorted rows.
_FEW_THRESHOLDS = 128
_SAMPLE = 160  # Rows. Their distinct values show without a sort that most tables have more.
_FEWEST_ROWS_FOR_AN_ID = 4
THRESHOLD_REPLIES = (LOW, HIGH, None)
_MOST_CELLS = 2**26  # Rows × thresholds, so that a long table gets fewer by default.
_MOST_SCORED_CELLS = 2**23  # Rows × responses up to which a source's best single threshold is looked for.
# Counting a source's distinct values takes a sort. Choosing its thresholds sorts it anyway and leaves the count here,
# so that a result can report the count after a stop at no cost.
_POSSIBLE: WeakKeyDictionary[Numeric, int] = WeakKeyDictionary()


@dataclass(eq=False, slots=True)
class Test:
    """One possible call, with the replies that it can get."""

    source: Source
    replies: tuple[Label, ...]
    threshold: float | None = None

    @property
    def source_type(self) -> SourceType:
        """What a policy that makes this call remembers of its source."""
        return source_type(self.source)

    def gives_first_reply(self) -> Flags:
        """`codes() == 0`, in a single pass."""
        if isinstance(self.source, Numeric):
            return self.source.values <= (self.threshold or 0.0)
        return np.asarray(self.codes() == 0)

    def codes(self) -> Codes:
        """Each row's index into `replies`, for a noiseless source."""
        if isinstance(self.source, Numeric):
            codes = (self.source.values > (self.threshold or 0.0)).astype(np.int32)
            codes[np.isnan(self.source.values)] = 2
            return codes
        assert isinstance(self.source, Categorical)
        return self.source.codes


def source_types(tests: Sequence[Test]) -> dict[object, SourceType]:
    """What a policy that makes these calls remembers of their sources."""
    return {test.source.name: test.source_type for test in tests}


def candidate_tests(
    task: Task, calls: int | None, thresholds: int | None, driver: Driver | None = None, least_leaf: int = 1
) -> list[Test]:
    """Every test, in the order of the sources. `thresholds` caps the number for each numeric source.

    It raises `SetupStopped` if `driver` stops while much is left to do.
    """
    if thresholds is None:
        thresholds = default_thresholds(task, calls)
    tests, chooser = [], _ThresholdChooser(task, SetupMeter(driver))
    for source in task.sources:
        if isinstance(source, Categorical | Noisy):
            tests.append(Test(source, source.replies))
        else:
            replies = _threshold_replies(source)
            cuts = chooser.choose(source, thresholds or 1)
            # A threshold at the top only tells known from missing, which can be best if leaves have a least size.
            if least_leaf > 1 and len(replies) == 3 and len(cuts) == possible_thresholds(source) > 0:
                cuts = sorted({*cuts, float(np.nanmax(source.values))})
            tests += [Test(source, replies, cut) for cut in cuts]
    return tests


def default_thresholds(task: Task, calls: int | None) -> int:
    """How many candidates each numeric source gets where the user gives no number."""
    numeric = sum(isinstance(source, Numeric) for source in task.sources)
    shared = _SHARED_THRESHOLDS[-1 if calls is None else min(max(calls, 1), len(_SHARED_THRESHOLDS)) - 1]
    return max(_FEWEST_THRESHOLDS, min(shared, _MOST_CELLS // len(task)) // max(1, numeric))


def has_many_thresholds(task: Task, calls: int, for_each_source: int = 0) -> bool:
    """Whether the default candidates would leave out a threshold, or be so many that a search of them is slow.

    `for_each_source` is how many on average still count as few.
    """
    few = max(_FEW_THRESHOLDS, for_each_source * len(task.sources))
    numeric, seen = [source for source in task.sources if isinstance(source, Numeric)], 0
    for source in numeric:
        seen += len({value for value in source.values[:_SAMPLE].tolist() if value == value}) - 1
        if seen > few or len(task) * _FEW_THRESHOLDS > _MOST_CELLS:
            return True
    counts = list(map(possible_thresholds, numeric))
    return bool(counts) and (sum(counts) > few or max(counts) > default_thresholds(task, calls))


def thinned(task: Task, tests: list[Test]) -> bool:
    """Whether `tests`, which `candidate_tests` chose, lack some threshold. A search of them then bounds nothing."""
    return any(entry.narrowed for entry in thresholds_of(task, tests))


def thresholds_of(
    task: Task, tests: list[Test], driver: Driver | None = None, narrowed: bool = True
) -> tuple[Thresholds, ...]:
    """The candidates of each numeric source, as a result reports them. `narrowed` says that its bounds need them.

    After `driver` has stopped, it leaves out the sources that `candidate_tests` never reached.
    """
    cuts: dict[Any, set[float]] = {source.name: set() for source in task.sources if isinstance(source, Numeric)}
    for test in tests:
        if test.threshold is not None:
            cuts[test.source.name].add(test.threshold)
    return tuple(
        Thresholds(
            source=source.name,
            candidates=tuple(sorted(cuts[source.name])),
            possible=possible_thresholds(source),
            narrowed=narrowed and len(cuts[source.name]) < possible_thresholds(source),
        )
        for source in task.sources
        if isinstance(source, Numeric) and (source in _POSSIBLE or driver is None or not driver.stopped)
    )


def possible_thresholds(source: Numeric, rising: Floats | None = None) -> int:
    """How many thresholds split a source differently. `rising` is its known values in order, if they are at hand.

    A source with one value and some missing ones still makes one test.
    """
    if source not in _POSSIBLE:
        if rising is None:
            rising = np.sort(source.values[~np.isnan(source.values)])
        distinct = int(np.count_nonzero(rising[1:] > rising[:-1])) + int(len(rising) > 0)
        note_distinct_values(source, distinct, len(rising) < len(source))
    return _POSSIBLE[source]


def note_distinct_values(source: Numeric, distinct: int, missing: bool) -> None:
    """Keep what a sort of the source has shown, for `possible_thresholds`."""
    _POSSIBLE[source] = distinct - 1 if distinct > 1 else int(distinct and missing)


def tests_of(task: Task, *policies: TreePolicy) -> list[Test]:
    """The threshold tests that some policies make."""
    sources = {source.name: source for source in task.sources if isinstance(source, Numeric)}
    if not sources:
        return []
    calls = (node for policy in policies for node in policy.nodes if isinstance(node, CallNode))
    made = dict.fromkeys((node.source, node.threshold) for node in calls if node.threshold is not None)
    replies = {name: _threshold_replies(sources[name]) for name, _ in made}
    return [Test(sources[name], replies[name], threshold) for name, threshold in made]


def _threshold_replies(source: Numeric) -> tuple[Label, ...]:
    return THRESHOLD_REPLIES[: 3 if np.isnan(source.values).any() else 2]


def no_source_notes(task: Task) -> tuple[str, ...]:
    """A warning for a question about calls when none can be made, as when the options name only a table's answer."""
    if task.sources:
        return ()
    return ("the task has no sources to call; if the table has features, name them with --sources, or all as '*'",)


def id_notes(task: Task) -> tuple[str, ...]:
    """A warning for each source that looks like a row identifier."""
    return tuple(
        f"the source {quoted(source.name)} gives nearly every row a reply of its own, like an id; "
        "a plan that calls it is perfect on these rows and useless on new ones"
        for source in task.sources
        if _is_identifier(source)
    )


def _is_identifier(source: Source) -> bool:
    if len(source) < _FEWEST_ROWS_FOR_AN_ID or isinstance(source, Noisy):
        return False
    if isinstance(source, Categorical):
        return len(source.replies) >= 0.95 * len(source)
    if source.values.item(0) % 1:
        return False
    head = source.values[:4096]  # Most sources show a fraction or a repeat at once, which saves sorting them.
    if not np.all(head == np.floor(head)) or len(np.unique(head)) < len(head):
        return False
    return bool(np.all(source.values == np.floor(source.values))) and possible_thresholds(source) == len(source) - 1


class _ThresholdChooser:
    """Picks thresholds for the numeric sources of a task. A *gap* lies between two neighbouring distinct values."""

    def __init__(self, task: Task, meter: SetupMeter) -> None:
        self._task, self._meter = task, meter

    def choose(self, source: Numeric, most: int) -> list[float]:
        """A threshold in every gap if `most` allows; else in the most informative gaps, and then at quantiles."""
        task, values = self._task, source.values
        self._meter.step(SORT_COST * len(values))
        known = np.flatnonzero(~np.isnan(values))
        # The order of equal values matters only to the rounding of sums, and a stable sort is several times slower.
        rows = known[np.argsort(values[known], kind=None if task.integral and task.trials is None else "stable")]
        rising = values[rows]
        possible, gaps = possible_thresholds(source, rising), np.flatnonzero(rising[1:] > rising[:-1])
        if not len(gaps):
            return rising[:possible].tolist()
        if len(gaps) > most:
            informative = self._informative_gaps(rows, gaps, most)
            spare = most - len(informative)
            quantiles = np.arange(1, spare + 1) * len(rows) // (spare + 1) - 1
            even = np.searchsorted(gaps, quantiles).clip(max=len(gaps) - 1)
            gaps = gaps[np.union1d(informative, even)]
        return list(map(between, rising[gaps].tolist(), rising[gaps + 1].tolist()))

    def _informative_gaps(self, rows: Indices, gaps: Indices, most: int) -> Indices:
        """The places in `gaps` of the class boundaries if there are at most `most`; else of the best single split.

        A gap is a boundary unless all rows with the values on its two sides have the same outcome.
        """
        outcomes = self._outcomes[rows]
        changes = np.append(0, np.cumsum(outcomes[1:] != outcomes[:-1]))  # Up to each row.
        first_below, last_above = np.append(0, gaps[:-1] + 1), np.append(gaps[1:], len(rows) - 1)
        boundaries = np.flatnonzero(changes[last_above] > changes[first_below])
        if len(boundaries) <= most:
            return boundaries
        if len(self._task) * len(self._task.responses) > _MOST_SCORED_CELLS:
            return boundaries[:0]
        self._meter.step(4 * self._masses.size)
        running = np.cumsum(self._masses.take(rows, axis=1), axis=1)
        below = running.take(gaps, axis=1)
        return np.argmax(below.max(axis=0) + (running[:, -1:] - below).max(axis=0), keepdims=True)

    @cached_property
    def _outcomes(self) -> Any:
        """A number for each row, equal for rows in which every response passes at the same rate."""
        task = self._task
        if task.answers is not None:
            return task.answers
        self._meter.step(len(task) * len(task.responses))
        words = task.pass_chances() if task.accept is None else bitsets(task.accept)
        return group_rows(word_keys(words), len(task), self._meter)[1]

    @cached_property
    def _masses(self) -> Floats:
        """Responses × rows: the weight that each response solves in each row."""
        return np.ascontiguousarray(self._task.pass_chances().T * self._task.weights)


def between(low: float, high: float) -> float:
    """A short number near the middle, which is at least `low` and below `high`.

    >>> between(0.1, 0.2), between(3.0, 4.0), between(0.61234, 0.69876)
    (0.15, 3.5, 0.656)
    """
    middle = low / 2 + high / 2
    for digits in (3, 6, 10, 17):
        short = float(f"{middle:.{digits}g}")
        if low <= short < high and abs(short - middle) <= high / 8 - low / 8:
            return short
    return low
