"""The one evaluator: carry the prior through a policy, all branches a step at a time.

A history is a node with the counts spent on the way to it. An entry is one world's mass in one history.
Histories that meet at a node with equal counts and one posterior have the same future, and become one.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from callfront.core.errors import InputError
from callfront.policies.tree import TreePolicy
from callfront.tables.columns import Floats, Indices, distinct_rows
from callfront.tables.costs import Costs
from callfront.tables.evaluation.skipping import Lists
from callfront.tables.evaluation.wiring import CALL, OUTPUT, VERIFY, Wiring
from callfront.tables.task import Task

_MOST_APART = 2**19  # Entries past which histories are pooled whatever their posteriors.
_MOST_ENTRIES = 2**24
_LONG_LIST = 8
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
    paid: Floats | None = None  # If costs were given: each row's mass times all that it pays.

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
        if costs.counts_calls:
            return self.expected_calls + self.drawn
        paid = sum(costs.of(source) * count for source, count in self.calls.items())
        return paid + costs.verification * self.expected_verifications + self.drawn


class _Front(NamedTuple):
    histories: Indices  # Rows of node, calls and verifications.
    history: Indices  # This and the next two describe the entries.
    rows: Indices
    masses: Floats


def flow_of(
    task: Task, policy: TreePolicy, watch: Callable[[Indices, Indices], None] | None = None, costs: Costs | None = None
) -> Flow:
    """Everything that `policy` does on `task`. The work is one step for each world at each node that it reaches.

    Before each step, `watch` is told the rows that are about to verify or output, and their responses.
    """
    if task.noisy_verifier and (task.passes is not None or task.cost is not None):
        raise InputError("pass counts and costs of responses need an exact verifier; set its error rates to 0")
    wiring, flow = Wiring(task, policy), Flow(task.total, np.zeros(len(task)))
    plain = (
        task.answers is not None and task.cost is None and not task.noisy_verifier and watch is None and costs is None
    )
    long = plain and np.count_nonzero(wiring.kinds == VERIFY) > _LONG_LIST and policy.most()[1] > _LONG_LIST
    lists = Lists(policy, wiring.response) if long else None
    if costs is not None:
        fees = np.where(wiring.kinds == CALL, list(map(costs.of, wiring.called)), 0.0)
        fees[wiring.kinds == VERIFY], flow.paid = costs.verification, np.zeros(len(task))
    rows = np.flatnonzero(task.weights)
    front = _Front(np.zeros((1, 3), dtype=np.int64), np.zeros_like(rows), rows, task.weights[rows])
    visits, pooled = np.zeros(len(wiring.kinds)), False
    while True:
        if lists is not None:
            front = _skipped(front, lists, np.asarray(task.answers))
        nodes = front.histories[:, 0][front.history]
        drawn = 0.0 if task.cost is None else front.masses / task.total * wiring.drawn(nodes, front.rows)
        flow.drawn += float(np.sum(drawn))
        if flow.paid is not None:
            flow.paid += np.bincount(front.rows, drawn * task.total + front.masses * fees[nodes], len(task))
        if watch is not None:
            offering = wiring.kinds[nodes] <= VERIFY
            watch(front.rows[offering], wiring.response[nodes[offering]])
        if not len((front := _without_outputs(front, wiring, flow)).rows):
            break
        nodes = front.histories[:, 0]
        if len(np.unique(nodes)) < len(nodes):
            front = _joined(front, None if pooled else _posteriors(front))
        if not pooled and len(front.rows) > max(_MOST_APART, 4 * len(task)):
            apart, front = len(front.histories), _joined(front, None)
            pooled = len(front.histories) < apart
        nodes = front.histories[:, 0]
        flow.exact &= not (pooled and (wiring.kinds[nodes] == CALL).any())
        masses = np.bincount(front.history, front.masses, len(nodes))
        np.add.at(visits, nodes, masses)
        front = _advanced(front, masses, wiring, flow)
    calls: Any = Counter()
    for index in np.flatnonzero((wiring.kinds == CALL) & (visits > 0)).tolist():
        calls[wiring.called[index]] += float(visits[index]) / task.total
    flow.absent = tuple(wiring.absent)
    flow.calls, flow.information = dict(calls), max(0.0, flow.information)
    return flow


def _skipped(front: _Front, lists: Lists, answers: Any) -> _Front:
    nodes, rejections = lists.skip(front.histories[:, 0][front.history], answers[front.rows])
    _, first, history = np.unique(front.history << 32 | rejections, return_index=True, return_inverse=True)
    histories = front.histories[front.history[first]]
    histories[:, 0] = nodes[first]
    histories[:, 2] += rejections[first]
    return _Front(histories, history, front.rows, front.masses)


def _without_outputs(front: _Front, wiring: Wiring, flow: Flow) -> _Front:
    ended = wiring.kinds[front.histories[:, 0]] == OUTPUT
    if not ended.any():
        return front
    leaving = ended[front.history]
    (nodes, calls, verifications), rows = front.histories[front.history[leaving]].T, front.rows[leaving]
    masses = front.masses[leaving]
    solved = masses * wiring.accepted(nodes, rows)
    np.add.at(flow.solved, rows, solved)
    keys, group = np.unique(calls << 32 | verifications, return_inverse=True)
    sums = np.column_stack([np.bincount(group, masses), np.bincount(group, solved)])
    for key, pair in zip(keys.tolist(), sums, strict=True):
        counts = divmod(key, 2**32)
        flow.law[counts] = flow.law.get(counts, 0) + pair
    staying, places = ~leaving, np.cumsum(~ended) - 1
    return _Front(front.histories[~ended], places[front.history[staying]], front.rows[staying], front.masses[staying])


def _advanced(front: _Front, masses: Any, wiring: Wiring, flow: Flow) -> _Front:
    """One step of every history, given the mass of each."""
    entries, codes, chances = _replies(front, wiring, max(_MOST_ENTRIES, 8 * len(flow.solved)))
    moved = front.masses[entries] * chances
    if not moved.all():
        entries, codes, chances, moved = (part[moved > 0] for part in (entries, codes, chances, moved))
    keys, history = np.unique(front.history[entries] * wiring.width + codes, return_inverse=True)
    parents, replies = np.divmod(keys, wiring.width)
    histories, arrived = front.histories[parents], np.bincount(history, moved)
    kinds = wiring.kinds[histories[:, 0]]
    called = kinds == CALL
    if called.any():
        spread = np.bincount(history, moved * np.log2(chances))
        flow.information += float((spread - arrived * np.log2(arrived / masses[parents]))[called].sum()) / flow.total
    histories[:, 0], named = wiring.following(histories[:, 0], replies)
    histories[:, 1] += called
    histories[:, 2] += kinds == VERIFY
    flow.fallback += float(arrived[~named].sum()) / flow.total
    return _Front(histories, history, front.rows[entries], moved)


def _replies(front: _Front, wiring: Wiring, most: int) -> list[Any]:
    """Each entry with each reply that it can get, and the chance of that."""
    nodes = front.histories[:, 0][front.history]
    readers = wiring.reader[nodes]
    order = np.argsort(readers, kind="stable")
    parts = []
    for entries in np.split(order, np.flatnonzero(np.diff(readers[order])) + 1):
        replies = wiring.readers[readers[entries[0]]](nodes[entries], front.rows[entries])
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
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def _posteriors(front: _Front) -> Indices:
    """A 64-bit digest of each history's posterior, to 40 bits of every chance."""
    chances = front.masses / np.bincount(front.history, front.masses)[front.history]
    words = ((chances.view(np.uint64) + 2**11) >> 12) + _mixed(front.rows.astype(np.uint64) + 1)
    digests = np.zeros(len(front.histories), dtype=np.uint64)
    np.add.at(digests, front.history, _mixed(words))
    return digests.view(np.int64)


def _mixed(words: Any) -> Any:
    for _ in range(3):
        words = (words ^ (words >> 31)) * _MIXER
    return words


def _joined(front: _Front, posteriors: Indices | None) -> _Front:
    keys = front.histories if posteriors is None else np.column_stack([front.histories, posteriors])
    first, group = distinct_rows(keys)
    if len(first) == len(keys):
        return front
    size = int(front.rows.max()) + 1
    cells, entry = np.unique(group[front.history] * size + front.rows, return_inverse=True)
    masses = np.asarray(np.bincount(entry, front.masses), dtype=np.float64)
    return _Front(front.histories[first], cells // size, cells % size, masses)
