"""The evaluator of policies: push the prior through a policy, one step of all its branches at a time.

A *history* is a node with the counts of calls and verifications on the way to it. An *entry* is one world's mass in one
history. Histories that reach a node with equal counts and the same posterior have the same future, and are merged.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from callfront.core.errors import InputError
from callfront.core.memory import require
from callfront.policies.tree import TreePolicy
from callfront.tables.columns import Floats, Indices, distinct_rows
from callfront.tables.costs import Costs
from callfront.tables.evaluation.skipping import Lists
from callfront.tables.evaluation.wiring import CALL, OUTPUT, VERIFY, PolicyArrays
from callfront.tables.stopping import SetupMeter, SetupStopped
from callfront.tables.task import Task

_MOST_DISTINCT = 2**19  # Entries past which histories are pooled whatever their posteriors.
_MOST_ENTRIES = 2**24
_ENTRY_BYTES = 120  # With the arrays that a step makes along the way.
_LONG_LIST = 8  # With more verifications than this on a branch, `Lists` skips along them.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass
class Flow:
    """Masses are in the scale of the task's weights, so that whole weights add up exactly."""

    total: float
    solved: Floats  # Each row's mass that ends in a truly accepted output.
    law: dict[tuple[int, int], Floats] = field(default_factory=dict)  # By counts: the mass, and its solved part.
    calls: dict[Any, float] = field(default_factory=dict)  # By source: the expected number.
    information: float = 0.0  # Equation (3), in bits.
    exact: bool = True  # If not, unlike histories were pooled before a call, and `information` is an upper bound.
    fallback: float = 0.0  # The expected number of replies that have no branch.
    absent: tuple[Any, ...] = ()  # The policy's answers that no row has.
    drawn: float = 0.0  # The expected cost of the responses.
    calling: float = 0.0  # If costs were given: the expected cost of the calls.
    paid: Floats | None = None  # If costs were given: each row's mass times all that it pays.
    unfinished: float = 0.0  # The chance of the runs that a stop cut off. They count as failures, as far as they got.

    @property
    def success(self) -> float:
        return min(1.0, float(self.solved.sum()) / self.total)

    @property
    def expected_calls(self) -> float:
        return float(sum(calls * masses[0] for (calls, _), masses in self.law.items())) / self.total

    @property
    def expected_verifications(self) -> float:
        return float(sum(count * masses[0] for (_, count), masses in self.law.items())) / self.total

    def cost(self, costs: Costs) -> float:
        """The expected cost. `costs` must be those that `flow_of` was given."""
        if costs.counts_calls:
            return self.expected_calls + self.drawn
        return self.calling + costs.verification * self.expected_verifications + self.drawn


class _Runs(NamedTuple):
    """The runs that have not ended yet."""

    histories: Indices  # Rows of node, calls and verifications.
    history: Indices  # This and the next two describe the entries.
    rows: Indices
    masses: Floats


def flow_of(
    task: Task,
    policy: TreePolicy,
    watch: Callable[[Indices, Indices], None] | None = None,
    costs: Costs | None = None,
    meter: SetupMeter | None = None,
) -> Flow:
    """Everything that `policy` does on `task`. The work is one step for each world at each node that it reaches.

    Before each step, `watch` is told the rows that are about to verify or output, and their responses. With `costs` it
    fills `paid`, and with `meter` a stop may leave runs `unfinished`.
    """
    flow, meter = Flow(task.total, np.zeros(len(task))), meter or SetupMeter()
    try:
        arrays = PolicyArrays(task, policy, meter, costs)
    except SetupStopped:
        flow.unfinished, flow.law[0, 0] = 1.0, np.array([task.total, 0.0])
        return flow
    lists = _long_lists(task, policy, arrays) if watch is None else None
    if costs is not None:
        charges, flow.paid = np.where(arrays.kinds == VERIFY, costs.verification, arrays.charges), np.zeros(len(task))
    rows = np.flatnonzero(task.weights)
    runs = _Runs(np.zeros((1, 3), dtype=np.int64), np.zeros_like(rows), rows, task.weights[rows])
    visits, pooled = np.zeros(len(arrays.kinds)), False
    while True:
        if lists is not None:
            runs = _skipped(runs, lists, np.asarray(task.answers), flow, costs)
        nodes = runs.histories[:, 0][runs.history]
        drawn = 0.0 if task.cost is None else runs.masses / task.total * arrays.drawn(nodes, runs.rows)
        flow.drawn += float(np.sum(drawn))
        if flow.paid is not None:
            flow.paid += np.bincount(runs.rows, drawn * task.total + runs.masses * charges[nodes], len(task))
        if watch is not None:
            offering = arrays.kinds[nodes] <= VERIFY
            watch(runs.rows[offering], arrays.response[nodes[offering]])
        if not len((runs := _without_outputs(runs, arrays, flow)).rows):
            break
        try:
            meter.step(2**10 + 8 * len(runs.rows))
        except SetupStopped:
            flow.unfinished = float(runs.masses.sum()) / task.total
            _add_to_law(flow, runs.histories[runs.history], runs.masses, np.zeros(len(runs.rows)))
            break
        nodes = runs.histories[:, 0]
        if len(np.unique(nodes)) < len(nodes):
            runs = _joined(runs, None if pooled else _posteriors(runs))
        if not pooled and len(runs.rows) > max(_MOST_DISTINCT, 4 * len(task)):
            distinct, runs = len(runs.histories), _joined(runs, None)
            pooled = len(runs.histories) < distinct
        nodes = runs.histories[:, 0]
        flow.exact &= not (pooled and (arrays.kinds[nodes] == CALL).any())
        masses = np.bincount(runs.history, runs.masses, len(nodes))
        np.add.at(visits, nodes, masses)
        runs = _advanced(runs, masses, arrays, flow)
    calls: Any = Counter()
    for index in np.flatnonzero((arrays.kinds == CALL) & (visits > 0)).tolist():
        calls[arrays.called[index]] += float(visits[index]) / task.total
    if costs is not None:
        flow.calling = float(visits / task.total @ arrays.charges)
    flow.absent = tuple(arrays.absent)
    flow.calls, flow.information = dict(calls), max(0.0, flow.information)
    return flow


def _long_lists(task: Task, policy: TreePolicy, arrays: PolicyArrays) -> Lists | None:
    """The lists to skip along, where answers are unique, verdicts exact and the cost of a draw the same on all rows."""
    if task.answers is None or task.noisy_verifier or np.count_nonzero(arrays.kinds == VERIFY) <= _LONG_LIST:
        return None
    if task.cost is not None and task.cost.strides[0] and (task.cost != task.cost[0]).any():
        return None
    if policy.most()[1] <= _LONG_LIST:
        return None
    return Lists(arrays.policy, arrays.response, None if task.cost is None else task.cost[0])


def _skipped(runs: _Runs, lists: Lists, answers: Any, flow: Flow, costs: Costs | None) -> _Runs:
    """Move each entry along its list to its own answer, and charge it for the rejections on the way."""
    nodes, rejections = lists.skip(runs.histories[:, 0][runs.history], answers[runs.rows])
    drawn = lists.drawn(nodes, rejections)
    flow.drawn += float(runs.masses / flow.total @ drawn)
    if flow.paid is not None and costs is not None:
        flow.paid += np.bincount(runs.rows, runs.masses * (drawn + costs.verification * rejections), len(flow.paid))
    _, first, history = np.unique(runs.history << 32 | rejections, return_index=True, return_inverse=True)
    histories = runs.histories[runs.history[first]]
    histories[:, 0] = nodes[first]
    histories[:, 2] += rejections[first]
    return _Runs(histories, history, runs.rows, runs.masses)


def _without_outputs(runs: _Runs, arrays: PolicyArrays, flow: Flow) -> _Runs:
    """Add the runs that have reached an output to `flow`, and return the others."""
    ended = arrays.kinds[runs.histories[:, 0]] == OUTPUT
    if not ended.any():
        return runs
    leaving = ended[runs.history]
    histories, rows, masses = runs.histories[runs.history[leaving]], runs.rows[leaving], runs.masses[leaving]
    solved = masses * arrays.accepted(histories[:, 0], rows)
    np.add.at(flow.solved, rows, solved)
    _add_to_law(flow, histories, masses, solved)
    staying, places = ~leaving, np.cumsum(~ended) - 1
    return _Runs(runs.histories[~ended], places[runs.history[staying]], runs.rows[staying], runs.masses[staying])


def _add_to_law(flow: Flow, histories: Indices, masses: Floats, solved: Floats) -> None:
    keys, group = np.unique(histories[:, 1] << 32 | histories[:, 2], return_inverse=True)
    sums = np.column_stack([np.bincount(group, masses), np.bincount(group, solved)])
    for key, pair in zip(keys.tolist(), sums, strict=True):
        counts = divmod(key, 2**32)
        flow.law[counts] = flow.law.get(counts, 0) + pair


def _advanced(runs: _Runs, masses: Any, arrays: PolicyArrays, flow: Flow) -> _Runs:
    """One step of every history, given the mass of each."""
    entries, codes, chances = _replies(runs, arrays, max(_MOST_ENTRIES, 8 * len(flow.solved)))
    moved = runs.masses[entries] * chances
    if not moved.all():
        entries, codes, chances, moved = (part[moved > 0] for part in (entries, codes, chances, moved))
    keys, history = np.unique(runs.history[entries] * arrays.width + codes, return_inverse=True)
    parents, replies = np.divmod(keys, arrays.width)
    histories, arrived = runs.histories[parents], np.bincount(history, moved)
    kinds = arrays.kinds[histories[:, 0]]
    called = kinds == CALL
    if called.any():
        spread = np.bincount(history, moved * np.log2(chances))
        flow.information += float((spread - arrived * np.log2(arrived / masses[parents]))[called].sum()) / flow.total
    histories[:, 0], named = arrays.following(histories[:, 0], replies)
    histories[:, 1] += called
    histories[:, 2] += kinds == VERIFY
    flow.fallback += float(arrived[~named].sum()) / flow.total
    return _Runs(histories, history, runs.rows[entries], moved)


def _replies(runs: _Runs, arrays: PolicyArrays, most: int) -> list[Any]:
    """Each entry with each reply that it can get, and the chance of that."""
    nodes = runs.histories[:, 0][runs.history]
    readers = arrays.reader[nodes]
    order = np.argsort(readers, kind="stable")
    parts = []
    for entries in np.split(order, np.flatnonzero(np.diff(readers[order])) + 1):
        replies = arrays.readers[readers[entries[0]]](nodes[entries], runs.rows[entries])
        if replies.ndim == 1:
            parts.append((entries, replies.astype(np.int64), np.ones(len(entries))))
        else:
            places, codes = np.nonzero(replies)
            parts.append((entries[places], codes, replies[places, codes]))
        most -= len(parts[-1][0])
        if most < 0:
            raise InputError(
                f"one step of the policy has over {_MOST_ENTRIES:,} pairs of a branch and a world, which is the "
                "limit; audit it on fewer rows"
            )
    require(_ENTRY_BYTES * sum(len(part[0]) for part in parts), "one step of the policy", "audit it on fewer rows")
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def _posteriors(runs: _Runs) -> Indices:
    """A 64-bit digest of each history's posterior, to 40 bits of every chance."""
    chances = runs.masses / np.bincount(runs.history, runs.masses)[runs.history]
    words = ((chances.view(np.uint64) + 2**11) >> 12) + _mixed(runs.rows.astype(np.uint64) + 1)
    digests = np.zeros(len(runs.histories), dtype=np.uint64)
    np.add.at(digests, runs.history, _mixed(words))
    return digests.view(np.int64)


def _mixed(words: Any) -> Any:
    """An xorshift-multiply hash of each word."""
    for _ in range(3):
        words = (words ^ (words >> 31)) * _MIXER
    return words


def _joined(runs: _Runs, posteriors: Indices | None) -> _Runs:
    """Merge the histories with the same node and counts, and if `posteriors` are given, the same one of those."""
    keys = runs.histories if posteriors is None else np.column_stack([runs.histories, posteriors])
    first, group = distinct_rows(keys)
    if len(first) == len(keys):
        return runs
    size = int(runs.rows.max()) + 1
    cells, entry = np.unique(group[runs.history] * size + runs.rows, return_inverse=True)
    masses = np.asarray(np.bincount(entry, runs.masses), dtype=np.float64)
    return _Runs(runs.histories[first], cells // size, cells % size, masses)
