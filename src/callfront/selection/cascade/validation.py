"""What a candidate's policies do on problems that they were not fitted to."""

from typing import NamedTuple

import numpy as np

from callfront.selection.cascade.fronts import Candidate, Front, Mix
from callfront.selection.folds import Split
from callfront.tables.columns import Floats, Indices


class Outcomes(NamedTuple):
    """For each row, the chance of a right answer and the expected cost."""

    solved: Floats
    paid: Floats


class _Fold(NamedTuple):
    aims: Floats  # Of the policies fitted without `rows`.
    rows: Indices
    solved: Floats  # Policies × rows, like the next.
    paid: Floats


class Validated:
    """A candidate with its held-out curve.

    Policies from different folds are matched by their *aim*: the success that they have on their own rows or, under
    a budget, the cost. Between two policies a coin is tossed. So the curve says how much each aim overstates.
    """

    def __init__(self, candidate: Candidate, splits: list[Split], prior: Floats, by_cost: bool) -> None:
        self.candidate, self._by_cost, self._folds = candidate, by_cost, []
        for split in splits:
            front = candidate.fit(split.train)
            self._folds.append(_Fold(self._aims_of(front), split.test, *front.outcomes(split.test)))
        self.front = candidate.fit(np.arange(len(prior)))  # Fitted now, so that it is at hand after a stop.
        self._prior, self._repeats = prior, sum(len(split.test) for split in splits) / len(prior)
        aims = np.unique(np.concatenate([fold.aims for fold in self._folds]))
        success, cost = np.zeros((2, len(aims)))
        for fold in self._folds:
            success += np.interp(aims, fold.aims, fold.solved @ prior[fold.rows]) / self._repeats
            cost += np.interp(aims, fold.aims, fold.paid @ prior[fold.rows]) / self._repeats
        end = 1 + int(np.argmax(success >= success.max() - 1e-12))  # Aiming higher only fits the noise.
        self.aims, self.success, self.cost = aims[:end], success[:end], cost[:end]

    def _aims_of(self, front: Front) -> Floats:
        return front.cost if self._by_cost else front.success

    def mix(self, level: float) -> Mix:
        return _mix(self._aims_of(self.front), self._aim(level))

    def rounded(self, level: float, most: float) -> tuple[float, Mix]:
        """The level and mix of the next policy that needs no coin, if its success is higher by at most `most`."""
        mix, aim = self.mix(level), self._aim(level)
        if len(mix) == 1 or (higher := self.front.success[mix[1][0]]) > aim + most:
            return level, mix
        return max(level, float(np.interp(higher, self.aims, self.success))), [(mix[1][0], 1.0)]

    def usual_overshoot(self, level: float, most: float) -> float:
        """What `rounded` adds on average, over the levels that other logs might have asked for."""
        aims, own = self._aim(level) + np.linspace(-most, most, 41), self.front.success
        gaps = own[np.searchsorted(own, aims).clip(max=len(own) - 1)] - aims
        return float(np.mean(gaps * ((gaps > 0) & (gaps <= most) & (aims > own[0]))))

    def outcomes(self, level: float) -> Outcomes:
        """Each row's held-out outcome, where their mean success, or under a budget their mean cost, is `level`."""
        aim, (solved, paid) = self._aim(level), np.zeros((2, len(self._prior)))
        for fold in self._folds:
            for place, chance in _mix(fold.aims, aim):
                solved[fold.rows] += chance / self._repeats * fold.solved[place]
                paid[fold.rows] += chance / self._repeats * fold.paid[place]
        return Outcomes(solved, paid)

    def _aim(self, level: float) -> float:
        """The lowest aim at which the curve reaches `level`, or else the last."""
        curve = self.cost if self._by_cost else self.success
        high = int(np.argmax(curve >= level))
        if curve[high] < level or not high:
            return float(self.aims[-1 if curve[high] < level else 0])
        return float(np.interp(level, curve[high - 1 : high + 1], self.aims[high - 1 : high + 1]))

    def slope(self, success: float) -> float:
        """The cost of more success, near this one."""
        rising, ends = np.maximum.accumulate(self.success), np.array([success - 0.02, success + 0.02])
        gained = float(np.ptp(ends.clip(rising[0], rising[-1])))
        return float(np.ptp(np.interp(ends, rising, self.cost))) / gained if gained > 1e-9 else 0.0


def _mix(aims: Floats, aim: float) -> Mix:
    place = float(np.interp(aim, aims, np.arange(len(aims))))
    low, chance = int(place + 1e-9), place - int(place + 1e-9)
    return [(low, 1 - chance), (low + 1, chance)] if chance > 1e-9 else [(low, 1.0)]
