"""Build lists of any length greedily, many at once: one for each weighting of the rows and each rate."""

from collections.abc import Callable

import numpy as np

from callfront.selection.cascade.attempts import NONE, Attempts
from callfront.tables.columns import Floats, Indices

# Few problems are left late in a list, so their rates are shrunk as if this many more had shown the usual ones.
_PRIOR_ROWS, _FEW_PRIOR_ROWS = 100, 5
_LONGEST = 256
_TINY = 1e-12


class Greedy:
    """Fits lists to the `rows` of a log. `weights` has a row of weights for each list, and `rates` a rate."""

    def __init__(self, attempts: Attempts, rows: Indices, longest: int | None, poll: Callable[[], None]) -> None:
        self._attempts, self._poll = attempts, poll
        self._longest = min(longest or _LONGEST, _LONGEST)
        # Single precision is enough to choose by, and halves the time.
        self._rejected, self._won, self._right, self._cost = (
            table.take(rows, axis=1).astype(np.float32)
            for table in (attempts.rejected, attempts.won, attempts.right, attempts.cost)
        )
        self._wrong = np.maximum(1 - self._rejected - self._won, 0)
        # A model's first draw is right as often at every threshold, so one of those stands for all.
        stand_ins = np.where(attempts.draw == 0, attempts.usual[attempts.model], np.arange(len(attempts.model)))
        distinct, self._same_right = np.unique(stand_ins, return_inverse=True)
        self._distinct_right = self._right[distinct]

    def lists(self, weights: Floats, rates: Floats) -> Indices:
        """Distinct lists with little cost + rate · failure. The weights are in units of one problem."""
        weights = weights.astype(np.float32)
        found = [self._grown(weights, rates, 0.0)]
        if not self._attempts.exact or (found[0][:, -1] != NONE).any():
            # The best ratio of cost to stops assumes that more attempts as good can follow. Under a cap they cannot.
            found += [self._grown(weights, rates, caution) for caution in (0.3, 1.0)]
        if len(self._attempts.model) > len(set(zip(self._attempts.model, self._attempts.draw, strict=True))):
            found += [self._retuned(lists, weights, rates) for lists in found]
        lists = np.unique(np.concatenate(found), axis=0)
        return np.asarray(lists[:, : (lists != NONE).sum(axis=1).max()])

    def _grown(self, weights: Floats, rates: Floats, caution: float) -> Indices:
        """Add the attempt of least loss for each stop, and in the end cut each list where its loss was least.

        `caution` moves the assumed loss after a rejection from that ratio (0) to the loss of one last attempt (1).
        """
        attempts, count = self._attempts, len(rates)
        grown, lists = np.full((2, count, self._longest), NONE)
        least, spent, reach = np.full(count, np.inf), np.zeros(count), np.ones(count)
        allowed = np.tile(attempts.draw == 0, (count, 1))
        usual, active, left = self._means(weights), np.arange(count), weights
        for position in range(self._longest):
            self._poll()
            each, rate = np.arange(len(active)), rates[active, None]
            right, won, wrong, cost = self._shrunk(left, [part[active] for part in usual], allowed[active])
            ending = np.where(allowed[active], cost + rate * (1 - right), np.inf)
            last = self._best_last(ending, right, won - wrong)
            ending = ending[each, last]
            better = (total := spent[active] + reach[active] * ending) < least[active] * (1 - 1e-9)
            least[active[better]], lists[active[better]] = total[better], grown[active[better]]
            lists[active[better], position] = last[better]
            loss, stops = cost + attempts.check + rate * wrong, np.clip(won + wrong, _TINY, 1)
            ratios = np.where(allowed[active], (loss + _TINY * rate) / stops, np.inf)
            if not (going := ratios.min(axis=1) < rate[:, 0]).any():
                break
            active, left, loss, stops, ratios = (part[going] for part in (active, left, loss, stops, ratios))
            later = ratios.min(axis=1) + caution * np.maximum(ending[going] - ratios.min(axis=1), 0)
            chosen = np.argmin(stops * (ratios - later[:, None]) if caution else ratios, axis=1)
            each, grown[active, position] = np.arange(len(active)), chosen
            spent[active] += reach[active] * loss[each, chosen]
            reach[active] *= 1 - stops[each, chosen]
            left = left * self._rejected[chosen]
            allowed[active] &= attempts.model != attempts.model[chosen, None]
            again = attempts.following[chosen] != NONE
            allowed[active[again], attempts.following[chosen[again]]] = True
            going = allowed[active].any(axis=1) & (spent[active] < least[active])
            if not len(active := active[going]):
                break
            left = left[going]
        return np.asarray(lists)

    @staticmethod
    def _best_last(loss: Floats, right: Floats, accuracy: Floats) -> Indices:
        """The attempt of least `loss`. Its threshold does not change that, so take the one that errs least."""
        ties = loss <= loss.min(axis=1, keepdims=True) * (1 + 1e-12)
        return np.asarray(np.argmax(np.where(ties, accuracy + right, -np.inf), axis=1))

    def _sums(self, weights: Floats) -> list[Floats]:
        """For each attempt, the weight that is right, that is won, that is wrongly accepted, and its cost."""
        right = (weights @ self._distinct_right.T).astype(np.float64)[:, self._same_right]
        cost = (weights @ self._cost.T).astype(np.float64)[:, self._attempts.model]
        if self._attempts.exact:
            return [right, right, np.zeros_like(right), cost]
        return [right, *((weights @ table.T).astype(np.float64) for table in (self._won, self._wrong)), cost]

    def _means(self, weights: Floats) -> list[Floats]:
        *chances, cost = self._sums(weights / weights.sum(axis=1, keepdims=True))
        return [*(np.minimum(part, 1) for part in chances), cost]

    def _shrunk(self, left: Floats, usual: list[Floats], allowed: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The means of `_sums` on the problems that are `left`, shrunk towards what the `usual` ones suggest.

        Those problems are harder, so the odds of all unused models are scaled by one factor, to fit their passes.
        """
        right, won, wrong, cost = self._sums(left)
        size = left.sum(axis=1, keepdims=True, dtype=np.float64) + _TINY
        fresh = allowed * (self._attempts.draw == 0)
        odds = usual[0] / (1 - usual[0] + 1e-6)
        target = (fresh * right).sum(axis=1, keepdims=True) / size
        for _ in range(6):
            expected = odds / (1 + odds)
            odds *= (target + _TINY) / ((fresh * expected).sum(axis=1, keepdims=True) + _TINY)
        prior = _PRIOR_ROWS * fresh
        chance = np.minimum((right + prior * odds / (1 + odds)) / (size + prior), 1)
        cost = (cost + _FEW_PRIOR_ROWS * usual[3]) / (size + _FEW_PRIOR_ROWS)
        if self._attempts.exact:
            return chance, chance, wrong, cost
        kept = (won + _FEW_PRIOR_ROWS * usual[1] / (usual[0] + _TINY)) / (right + _FEW_PRIOR_ROWS)
        fooled = (wrong + _FEW_PRIOR_ROWS * usual[2] / (1 - usual[0] + _TINY)) / (size - right + _FEW_PRIOR_ROWS)
        return chance, chance * np.minimum(kept, 1), (1 - chance) * np.minimum(fooled, 1), cost

    def _retuned(self, lists: Indices, weights: Floats, rates: Floats) -> Indices:
        """Give each model of each list the threshold that is best while the other models keep theirs."""
        attempts, lengths = self._attempts, (lists != NONE).sum(axis=1)
        losses, afterwards = np.zeros((len(lists), len(attempts.model))), np.zeros_like(weights)
        for position in reversed(range(lengths.max())):
            self._poll()
            going, ending = np.flatnonzero(lengths > position + 1), np.flatnonzero(lengths == position + 1)
            checked, last = lists[going, position], lists[ending, position]
            reached = weights[going]
            for earlier in lists[going, :position].T:
                reached *= self._rejected[earlier]
            # The loss after a rejection is held in units of the rate, which keeps it in single precision's range.
            loss = (reached * afterwards[going]) @ self._rejected.T + reached @ self._wrong.T
            same = (attempts.model == attempts.model[checked, None]) & (attempts.draw == attempts.draw[checked, None])
            losses[going] += loss * same
            afterwards[going] = self._rejected[checked] * afterwards[going] + self._wrong[checked]
            afterwards[going] += (self._cost[attempts.model[checked]] + attempts.check) / rates[going, None]
            afterwards[ending] = self._cost[attempts.model[last]] / rates[ending, None] + 1 - self._right[last]
        firsts = np.flatnonzero(attempts.draw == 0)  # The draws of one model and threshold follow their first.
        losses, retuned = np.add.reduceat(losses, firsts, axis=1), lists.copy()
        for position in range(lengths.max()):
            old = lists[:, position]
            own = np.where(attempts.model[firsts] == attempts.model[old, None], losses, np.inf)
            checked = (attempts.draw[old] > 0) | (lengths > position + 1)
            retuned[:, position] = np.where(
                checked & (old != NONE), firsts[own.argmin(axis=1)] + attempts.draw[old], old
            )
        return retuned
