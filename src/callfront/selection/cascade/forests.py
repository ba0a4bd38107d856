"""A forest as a learned source: each problem gets the list that did best on the logged problems that are like it."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from callfront.policies.cascade import Branch, CascadePolicy
from callfront.policies.forest import Integers
from callfront.policies.policy import Policy
from callfront.selection.cascade.attempts import NONE, padded
from callfront.selection.cascade.features import least_leaf, ranked_tests, targets_of
from callfront.selection.cascade.fronts import Mix, Setting, explored, feature_cost
from callfront.selection.cascade.greedy import Greedy
from callfront.selection.forest import fit_forest, leaves_of
from callfront.tables.columns import Floats, Indices

_TREES, _POINTS = 50, 32
_EXAMPLES, _RATES_EACH = 24, 6  # The problems whose own best lists join the choice, and the rates for each.
_ROWS_FOR_LISTS = 1000  # Enough to propose lists, which all rows then judge.
_THRESHOLDS, _LEAST_STRENGTH = 7, 2.0  # For the choice of features.
_MOST_LISTS = 128
_LOSS_UNITS = 10**6  # A stored loss is a whole number up to this.


class ForestFront:
    """A policy for each rate. Its figures on the forest's own rows are those that the forest predicts."""

    def __init__(self, setting: Setting, rows: Indices) -> None:
        self._setting, task, weights = setting, setting.task, setting.weights(rows)
        strengths = ranked_tests(setting, rows, _THRESHOLDS)[1]
        # Where no feature tells anything alone, they may still do so together.
        sources = [one for one in task.sources if strengths.get(one.name, 0) > _LEAST_STRENGTH] or task.sources
        self._forest = forest = fit_forest(
            [source.take(rows) for source in sources],
            targets_of(setting, rows),
            weights=weights,
            trees=_TREES,
            least_leaf=least_leaf(len(rows)),
            tries=max(4, len(sources)),
            seed=setting.seed,
            should_stop=setting.driver.should_stop,
        ).forest
        setting.poll()
        self._lists = self._shortlist(rows, weights)
        members = self._membership(forest.logged_leaves)
        mass = np.maximum(members.T @ weights, 1e-300)[:, None]
        self._success, self._cost = (
            members.T @ (part * weights).T / mass for part in setting.attempts.outcomes(self._lists, rows)
        )
        setting.poll()
        success, cost = members @ self._success / len(forest.roots), members @ self._cost / len(forest.roots)
        self._fee = feature_cost(setting.costs, forest.sources)

        def best(rate: float) -> tuple[float, float, tuple[float, Indices]]:
            chosen, shares = (np.arange(len(rows)), (cost - rate * success).argmin(axis=1)), weights / weights.sum()
            used = np.flatnonzero(np.bincount(chosen[1]))
            return success[chosen] @ shares, cost[chosen] @ shares + self._fee * (len(used) > 1), (rate, used)

        self.success, self.cost, found = explored(setting, best, _POINTS)
        self._rates, self._used = zip(*found, strict=True)

    def _shortlist(self, rows: Indices, weights: Floats) -> Indices:
        """The best lists for all rows, each model alone, and the best lists for the neighbours of some problems."""
        setting, singles = self._setting, self._setting.attempts.usual[:, None]
        lists = [*singles, *setting.greedy_lists(rows)]
        if setting.longest != 1:
            random = np.random.default_rng(setting.seed)
            order = random.permutation(len(rows))
            examples = self._forest.logged_leaves[order[:_EXAMPLES]]
            few = np.sort(order[:_ROWS_FOR_LISTS])
            near = (np.array([self._forest.weights(leaves) for leaves in examples]) * weights)[:, few]
            near *= near.sum(axis=1, keepdims=True) / np.square(near).sum(axis=1, keepdims=True)
            # Each problem gets other rates, spread over the whole range.
            rates = setting.rates(len(near) * _RATES_EACH).reshape(_RATES_EACH, -1).T.ravel()
            greedy = Greedy(setting.attempts, rows[few], setting.longest, setting.poll)
            lists += list(random.permutation(greedy.lists(np.repeat(near, _RATES_EACH, axis=0), rates)))
        distinct = list(dict.fromkeys(tuple(own[own != NONE].tolist()) for own in lists))
        return padded(distinct[: _MOST_LISTS + len(singles)])

    def _membership(self, leaves: Integers) -> csr_array:
        """Rows × nodes, with a 1 for each leaf that a row reaches."""
        starts = np.arange(len(leaves) + 1) * leaves.shape[1]
        return csr_array((np.ones(leaves.size), leaves.ravel(), starts), (len(leaves), len(self._forest.nodes)))

    def outcomes(self, rows: Indices) -> tuple[Floats, Floats]:
        sources = [source.take(rows) for source in self._setting.task.sources]
        members = self._membership(leaves_of(self._forest, sources, len(rows)))
        success, cost = members @ self._success, members @ self._cost
        chosen = [
            used[(cost[:, used] - rate * success[:, used]).argmin(axis=1)]
            for rate, used in zip(self._rates, self._used, strict=True)
        ]
        self._setting.poll()
        solved, paid = (
            np.take_along_axis(part, np.array(chosen), 0) for part in self._setting.attempts.outcomes(self._lists, rows)
        )
        return solved, paid + self._fee * np.array([[len(used) > 1] for used in self._used])

    def policy(self, mix: Mix) -> Policy:
        branches = []
        for place, chance in mix:
            used = self._used[place]
            branches.append(Branch(chance, tuple(map(self._setting.attempts.named, self._lists[used]))))
            if len(used) > 1:
                losses = self._cost[:, used] - self._rates[place] * self._success[:, used]
                losses -= losses.min(axis=1, keepdims=True)
                branches[-1] = replace(
                    branches[-1], losses=np.rint(losses / losses.max() * _LOSS_UNITS).astype(np.int64)
                )
        return CascadePolicy(tuple(branches), self._forest if any(len(one.lists) > 1 for one in branches) else None)
