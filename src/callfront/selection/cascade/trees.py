"""The exact search for cascades as a candidate: the best tree of a few features, with short lists at its leaves."""

import math
from dataclasses import replace

import numpy as np

from callfront.policies.building import tossed
from callfront.policies.policy import Policy
from callfront.policies.tree import CallNode, TreePolicy
from callfront.selection.cascade.features import least_leaf, ranked_tests
from callfront.selection.cascade.fronts import Mix, Setting, explored
from callfront.tables.candidates import Test
from callfront.tables.cascades.draws import most_draws
from callfront.tables.cascades.multisets import count_multisets
from callfront.tables.cascades.rules import Rules
from callfront.tables.cascades.search import Cascades
from callfront.tables.cascades.tables import table_of
from callfront.tables.columns import Floats, Indices
from callfront.tables.evaluation.flow import flow_of
from callfront.tables.sources import Categorical, source_type
from callfront.tables.task import Task

_THRESHOLDS = {1: 15, 2: 5}  # For each numeric feature, by depth.
_MOST_TESTS = {1: 96, 2: 20}
_MOST_DRAWS = 8
_MOST_ROW_WORK, _MOST_ENTRIES, _MOST_PRODUCTS = 2**23, 2**21, 2 * 10**9  # Of layers × rows, × cells, and × both.
_POINTS = 10
_RARE = "\0rare"  # The reply that stands for all those with too few rows for a leaf.


class TreeFront:
    """The optimal trees of at most `depth` calls on `rows`, with as many attempts as a quick search allows."""

    def __init__(self, setting: Setting, depth: int, rows: Indices) -> None:
        self._setting, task = setting, setting.task.subset(rows)
        least = least_leaf(len(rows))
        tests = ranked_tests(setting, rows, _THRESHOLDS[depth])[0][: _MOST_TESTS[depth]] if depth else []
        tests = [_pooled(test, least) for test in tests]
        draws = most_draws(setting.task)
        size = _list_length(setting, depth, sum(len(test.replies) for test in tests))
        rules = Rules(
            calls=depth,
            verifications=size - 1,
            draws=draws,
            least_leaf=least,
            thresholds=None,
            memory=2**29,
            timed=False,
        )
        table = table_of(task, tests, rules, setting.driver, setting.costs.for_search(task))
        setting.poll()
        search = Cascades(task, table, rules, setting.costs.for_search(task), True, setting.driver)

        def best(rate: float) -> tuple[float, float, TreePolicy]:
            point = search.best(rate)[0]
            return point.success, point.cost, point.build("q")

        self.success, self.cost, trees = explored(setting, best, _POINTS * (2 if size == 1 else 1))
        self._trees = [_with_own_replies(tree, tests, task) for tree in trees]

    def outcomes(self, rows: Indices) -> tuple[Floats, Floats]:
        task, flows = self._setting.task.subset(rows), []
        for tree in self._trees:
            self._setting.poll()
            flow = flow_of(task, tree, costs=self._setting.costs)
            flows.append((flow.solved, flow.paid))
        solved, paid = np.array(flows).swapaxes(0, 1) / task.weights
        return solved, paid

    def policy(self, mix: Mix) -> Policy:
        first, *others = (self._trees[place] for place, _ in mix)
        return tossed(first, others[0], mix[1][1]) if others else first


def searchable(setting: Setting) -> bool:
    """Whether the exact search applies, and is quick with one attempt at least."""
    return setting.attempts.exact and _layers(setting, 1) * len(setting.task) <= _MOST_ROW_WORK


def _layers(setting: Setting, size: int) -> int:
    counts = count_multisets(most_draws(setting.task), size, _MOST_ENTRIES)
    varying = np.count_nonzero(np.ptp(setting.attempts.cost, axis=1))
    return int(sum(counts) + sum(counts[:-1]) * varying)


def _list_length(setting: Setting, depth: int, replies: int) -> int:
    cells, rows = sum(math.comb(replies, calls) for calls in range(depth + 1)), len(setting.task)
    most = min(_MOST_ROW_WORK // rows, _MOST_ENTRIES // cells, _MOST_PRODUCTS // (rows * cells), 2**14)
    longest = min(setting.longest or _MOST_DRAWS, _MOST_DRAWS, int(most_draws(setting.task).sum()))
    return next((size for size in range(longest, 1, -1) if _layers(setting, size) <= most), 1)


def _pooled(test: Test, least: int) -> Test:
    """The test with its rare replies as one, since the search makes no call that has a reply with few rows."""
    source = test.source
    if not isinstance(source, Categorical):
        return test
    sizes = np.bincount(source.codes, minlength=len(source.replies))
    order = np.argsort(sizes, kind="stable")
    rare = np.count_nonzero(sizes < least)
    if sizes[order[:rare]].any():
        rare = max(rare, 1 + np.count_nonzero(np.cumsum(sizes[order]) < least))
    common = np.sort(order[rare:])
    places = np.full(len(sizes), len(common), dtype=np.int32)
    places[common] = np.arange(len(common))
    replies = (*(source.replies[code] for code in common), _RARE)
    return Test(replace(source, replies=replies, codes=places[source.codes]), replies)


def _with_own_replies(tree: TreePolicy, tests: list[Test], task: Task) -> TreePolicy:
    """`tree` with a branch for each of the replies that `_pooled` took as one."""
    sources = {source.name: source_type(source) for source in task.sources if source.name in tree.sources}
    common = {test.source.name: set(test.replies) for test in tests}
    nodes = list(tree.nodes)
    for index, node in enumerate(nodes):
        if isinstance(node, CallNode) and node.threshold is None:
            child = node.following.get(_RARE, node.otherwise)
            rare = [(reply, child) for reply in sources[node.source].replies if reply not in common[node.source]]
            nodes[index] = replace(node, branches=(*(pair for pair in node.branches if pair[0] != _RARE), *rare))
    return TreePolicy(tuple(nodes), sources)
