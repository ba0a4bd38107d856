"""A tree policy as arrays, checked against the task that it is to run on."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.spelling import match_names
from callfront.policies.designed import DesignedNode, Span, TossNode
from callfront.policies.replies import SourceType, Unseen
from callfront.policies.tree import CallNode, OutputNode, TreePolicy, VerifyNode
from callfront.tables.candidates import THRESHOLD_REPLIES
from callfront.tables.columns import Flags, Floats, Indices, distinct_rows
from callfront.tables.costs import Costs
from callfront.tables.evaluation.draws import unrolled
from callfront.tables.evaluation.fees import with_fees
from callfront.tables.evaluation.noisy_draws import right_chances
from callfront.tables.sources import Categorical, Noisy, Numeric, Source
from callfront.tables.stopping import SetupMeter
from callfront.tables.task import Task

_NODES_A_STEP, _NODE_WORK = 1024, 128  # Nodes between two looks at the driver, and the work of one in array cells.
OUTPUT, VERIFY, CALL, TOSS = range(4)  # The kinds of node. Those up to VERIFY have a response.
# Given nodes and the rows at them: the code of each row's reply, or else a row of chances for each.
Reader = Callable[[Indices, Indices], Any]


class PolicyArrays:
    """Node i is of `kinds[i]`, and verifies or outputs `response[i]` or else calls the source `called[i]`.

    `readers[reader[i]]` gives the codes of its replies, all below `width`, and `following` the nodes that they lead to.
    `absent` has the policy's answers that the task lacks. Under `costs`, node i pays `charges[i]` for its call.
    """

    def __init__(self, task: Task, policy: TreePolicy, meter: SetupMeter, costs: Costs | None = None) -> None:
        self._sources = {str(source.name): source for source in task.sources}
        self._source_names = match_names(policy.sources, self._sources)
        origins: Any = range(len(policy.nodes))
        fees: Any = 0.0
        if costs is not None and any(map(costs.fees_of, self._source_names.values())):
            policy, origins, fees = with_fees(policy, costs, self._source_names, meter)
        fees = np.broadcast_to(fees, len(origins))
        if task.passes is not None or task.cost is not None:
            policy, counts = unrolled(policy)
            copied, self._draws, self._passes, self._held = np.array(counts, dtype=np.int64).T
            origins, fees = np.asarray(origins)[copied], fees[copied]
        self._task, self.policy = task, policy
        self._responses = {name: place for place, name in enumerate(task.responses)}
        given = list(_metered(policy.nodes, meter))
        used = dict.fromkeys(node.response for node in given if isinstance(node, OutputNode | VerifyNode))
        if not used.keys() <= self._responses.keys():
            respelt = {name: self._responses[own] for name, own in match_names(used, task.responses).items()}
            self._responses = respelt | self._responses
        self.readers: list[Reader] = [self._verdicts]
        self._shared: dict[Any, tuple[int, dict[Any, list[int]]]] = {}
        self._widths = [3]
        self.absent: dict[Any, None] = {}
        self._links: list[int] = []  # Triples of node, reply code and child.
        rows: list[Any] = []
        self.called: list[Any] = []  # Each node's source, where it has one.
        for index, node in enumerate(_metered(given, meter)):
            try:
                rows += self._node_row(index, node)
            except InputError as error:
                raise InputError(f"node {origins[index]}: {error}") from None
            self.called.append(getattr(node, "source", None))
        table = np.array(rows, dtype=np.float64).reshape(-1, 6).T
        self.kinds, self.reader, self.response, self._otherwise = table[:4].astype(np.int64)
        self._low, self._high = table[4:]
        if costs is not None:
            each = {name: costs.each(own) for name, own in self._source_names.items()}
            calling = [each[name] if name in each else costs.of(name) for name in self.called]
            self.charges = np.where(self.kinds == CALL, fees + calling, 0.0)
        nodes, codes, children = np.array([*self._links, len(self.kinds), 0, 0]).reshape(-1, 3).T
        self.width = max([int(codes.max()) + 1, *self._widths])
        order = np.argsort(nodes * self.width + codes, kind="stable")
        self._keys, self._children = (nodes * self.width + codes)[order], children[order]
        if (self.response[self.kinds <= VERIFY] == len(task.responses)).all():
            name = next(iter(self.absent))
            raise InputError(f"the task has no response {quoted(name)}, nor any of the policy's; audit on its own task")
        if not task.repeat:
            self._refuse_repeats()

    def accepted(self, nodes: Indices, rows: Indices) -> Any:
        """Whether each row truly accepts the response of its node; with counts, the chance of that."""
        task, responses = self._task, self.response[nodes]
        if task.accept is not None:
            return task.accept[rows, responses]
        if task.passes is None or task.trials is None:
            return np.asarray(task.answers)[rows] == responses
        held, left = self._held[nodes] > 0, task.trials[rows, responses] - self._draws[nodes]
        if (exhausted := (left < 1) & ~held).any():
            entry = exhausted.argmax()
            needed = task.trials[rows[entry], responses[entry]] + 1
            raise InputError(
                f"the policy draws {quoted(task.responses[responses[entry]])} {needed} times, but "
                f"{task.row_name(rows[entry])} has only {needed - 1} of its trials; add trials, or leave out "
                "such rows with least_trials"
            )
        if task.noisy_verifier:
            return self._right_after_noisy_verdicts(nodes, task.passes[rows, responses], task.trials[rows, responses])
        return np.where(held, 1.0, (task.passes[rows, responses] - self._passes[nodes]) / np.maximum(left, 1))

    def _right_after_noisy_verdicts(self, nodes: Indices, passes: Indices, trials: Indices) -> Floats:
        accepts, chances = self._passes[nodes], np.empty(len(nodes))
        seen = np.column_stack([accepts, self._draws[nodes] - accepts, self._held[nodes]])
        first, kind = distinct_rows(seen) if len(seen) else ((), nodes)
        for place, (accepted, rejected, held) in enumerate(seen[list(first)].tolist()):
            own = kind == place
            chances[own] = right_chances(self._task, 1.0 * passes[own], 1.0 * trials[own], accepted, rejected, held)
        return chances

    def drawn(self, nodes: Indices, rows: Indices) -> Floats:
        """What each row pays for a draw at its node, on a task whose responses have costs."""
        fresh = (self.kinds[nodes] <= VERIFY) & (self._held[nodes] == 0)
        return np.asarray(np.asarray(self._task.cost)[rows, self.response[nodes]] * fresh)

    def following(self, nodes: Indices, codes: Indices) -> tuple[Indices, Flags]:
        """The next nodes, and whether each reply has a branch of its own."""
        keys = nodes * self.width + codes
        places = np.searchsorted(self._keys, keys)
        named = self._keys[places] == keys
        return np.where(named, self._children[places], self._otherwise[nodes]), named

    def _node_row(self, index: int, node: Any) -> tuple[float, ...]:
        """A node's kind, reader, response, fallback and span."""
        if isinstance(node, OutputNode | VerifyNode):
            response = self._response(node.response)
            if isinstance(node, OutputNode):
                return OUTPUT, 0, response, 0, 0, 0
            self._links += (index, 0, node.rejected, index, 1, node.accepted)
            return VERIFY, 0, response, 0, 0, 0
        if isinstance(node, CallNode):
            reader, codes = self._own_source(node.source)
            for reply, child in node.branches:
                for code in codes.get(reply, ()):
                    self._links += (index, code, child)
            return CALL, reader, 0, node.otherwise, node.threshold or 0.0, 0
        for code, (_, child) in enumerate(node.branches):
            self._links += (index, code, child)
        if isinstance(node, TossNode):
            chances = np.array([[chance for chance, _ in node.branches]])
            reader = self._by_chance(np.broadcast_to(chances / chances.sum(), (len(self._task), chances.size)))
            return TOSS, reader, 0, 0, 0, 0
        assert isinstance(node, DesignedNode)
        if isinstance(node.kernel, Span):
            return CALL, self._scale(node.kernel.scale), 0, 0, node.kernel.low, node.kernel.high
        kernel = self._for_each_world(node.kernel, "kernel")
        return CALL, self._by_chance(kernel / kernel.sum(axis=1, keepdims=True)), 0, 0, 0, 0

    def _response(self, name: Any) -> int:
        """New rows need not have every answer that the policy knows. Such a one is never accepted."""
        task, place = self._task, self._responses.get(name)
        if place is not None:
            return place
        if task.answers is None or task.cost is not None:
            raise InputError(f"the task has no response {quoted(name)}; audit on rows that have its column")
        self.absent[name] = None
        return len(task.responses)

    def _own_source(self, name: Any) -> tuple[int, dict[Any, list[int]]]:
        """The source's reader, and the task's codes for each reply as the policy spells it."""
        if ("source", name) not in self._shared:
            source, known = self._sources.get(self._source_names.get(name, "")), self.policy.sources[name]
            if source is None:
                raise InputError(
                    f"it calls the unknown source {quoted(name)}; use one of {quoted(list(self._sources))}"
                )
            source = source if source.kind == known.kind else _read_as(source, known)
            self._widths.append(len(getattr(source, "replies", ())))
            codes: dict[Any, list[int]] = {}
            replies = THRESHOLD_REPLIES if isinstance(source, Numeric) else map(known.read, source.replies)
            for code, reply in enumerate(replies):
                codes.setdefault(reply, []).append(code)
            if isinstance(source, Noisy):
                reader = self._by_chance(source.probabilities)
            elif isinstance(source, Categorical):
                reader = self._added(lambda _, rows: source.codes[rows])
            else:
                reader = self._added(partial(self._thresholded, source.values))
            self._shared["source", name] = reader, codes
        return self._shared["source", name]

    def _scale(self, name: str) -> int:
        if ("scale", name) not in self._shared:
            places = self._for_each_world(self.policy.scales[name], "scale")
            self._shared["scale", name] = self._added(partial(self._spanned, places)), {}
        return self._shared["scale", name][0]

    def _for_each_world(self, given: Any, what: str) -> Floats:
        if len(given) != len(self._task):
            raise InputError(
                f"its {what} has {len(given):,} rows but the task has {len(self._task):,}; give one for each world"
            )
        return np.array(given, dtype=np.float64)

    def _added(self, reader: Reader) -> int:
        self.readers.append(reader)
        return len(self.readers) - 1

    def _by_chance(self, kernel: Floats) -> int:
        return self._added(lambda _, rows: kernel[rows])

    def _verdicts(self, nodes: Indices, rows: Indices) -> Any:
        truth, task = self.accepted(nodes, rows), self._task
        if task.passes is not None:
            accepting = truth * (1 - task.false_reject) + (1 - truth) * task.false_accept
            return np.column_stack([1 - accepting, accepting])
        if not task.noisy_verifier:
            return truth
        kernel = np.array([[1 - task.false_accept, task.false_accept], [task.false_reject, 1 - task.false_reject]])
        return kernel[truth.view(np.uint8)]

    def _thresholded(self, values: Floats, nodes: Indices, rows: Indices) -> Any:
        return np.where(np.isnan(values[rows]), 2, values[rows] > self._low[nodes])

    def _spanned(self, places: Floats, nodes: Indices, rows: Indices) -> Any:
        return (self._low[nodes] <= places[rows]) & (places[rows] < self._high[nodes])

    def _refuse_repeats(self) -> None:
        bits = {name: 1 << place for place, name in enumerate(self._sources) if self._sources[name].kind == "noisy"}
        before = dict.fromkeys(self.policy.order, 0)
        for index in self.policy.order:
            node = self.policy.nodes[index]
            own = bits.get(self._source_names[node.source], 0) if isinstance(node, CallNode) else 0
            if before[index] & own:
                name = quoted(self.called[index])
                raise InputError(f"node {index}: it calls {name} again, but repeat is false; allow repeats")
            for child in node.children:
                before[child] |= before[index] | own


def _metered(nodes: Iterable[Any], meter: SetupMeter) -> Iterator[Any]:
    for count, node in enumerate(nodes, 1):
        if not count % _NODES_A_STEP:
            meter.step(_NODE_WORK * _NODES_A_STEP)
        yield node


def _read_as(source: Source, known: SourceType) -> Source:
    """A few new rows may make a column look like another kind than the policy's, which is the one that counts."""
    if isinstance(source, Numeric) and known.kind == "categorical":
        return source.as_categorical()
    if isinstance(source, Categorical) and known.kind == "numeric":
        values = list(map(known.read, source.replies))
        if Unseen.REPLY not in values:
            return Numeric(source.name, np.array(values, dtype=np.float64)[source.codes])
    raise InputError(
        f"it reads {quoted(source.name)} as {known.kind} but the task as {source.kind}; give the task that kind"
    )
