"""Exact plans for the small banks of a fresh environment, on which setting up the general search takes most time."""

from functools import lru_cache

import numpy as np

from callfront.banks.planning import BudgetSplitter
from callfront.core.budget import Budget
from callfront.core.fields import Array
from callfront.decoders.binary import as_numbers
from callfront.decoders.curricula import Curricula
from callfront.jit.kernel import kernel, popcount

_MAX_NUISANCE, _MAX_ROWS = 3, 62  # The rows of a column fit in an int64.


class FreshCurricula(Curricula):
    """For a bank whose target rows are independent. Among equally good plans it may differ from `plan`."""

    def _planned(self, budget: Budget) -> tuple[int, ...]:
        (bits, width), count = self.bank.target.shape, len(self.bank.sources)
        if width - bits > _MAX_NUISANCE or max(bits, count) > _MAX_ROWS:
            return super()._planned(budget)
        found = np.zeros(bits + 1, np.int64)
        _cheapest_sets(as_numbers(self.bank.target.T), as_numbers(self.bank.sources.T), (1 << count) - 1, found)
        cheapest = [0, *filter(None, found.tolist())]
        paid = tuple(sources.bit_count() - resolved for resolved, sources in enumerate(cheapest))
        chosen = cheapest[_best_resolved(budget, bits, paid)]
        return tuple(source for source in range(count) if chosen >> source & 1)


@lru_cache(maxsize=4096)
def _best_resolved(budget: Budget, bits: int, paid: tuple[int, ...]) -> int:
    return BudgetSplitter(budget, 2, bits, len(paid) - 1).best(list(paid)).resolved


@kernel
def _cheapest_sets(target: Array, sources: Array, every: int, cheapest: Array) -> None:
    """Set `cheapest[t]` to the fewest sources that resolve t target dimensions, as a bit mask, or leave it 0.

    `target` and `sources` hold columns, with a bit for each row, and are overwritten. For each subspace of the
    nuisance, take the sources whose nuisance lies in it. Some pay for the subspace, and each further independent one
    resolves a dimension (*Verification with Transfer*, Corollary 11).
    """
    width = len(target)
    nuisance = width - (len(cheapest) - 1)
    # Clear the target from the first columns, which are then the nuisance.
    for row in range(width - nuisance):
        last = pivot = width - 1 - row
        while not target[pivot] >> row & 1:
            pivot -= 1
        target[pivot], target[last] = target[last], target[pivot]
        sources[pivot], sources[last] = sources[last], sources[pivot]
        for column in range(last):
            if target[column] >> row & 1:
                target[column] ^= target[last]
                sources[column] ^= sources[last]
    # A subspace is where some of the nonzero sums of nuisance columns are all zero.
    for zero_sums in range(0, 1 << (1 << nuisance), 2):
        inside = every
        for terms in range(1 << nuisance):
            total = 0
            for column in range(nuisance):
                total ^= sources[column] * (terms >> column & 1)
            inside &= ~(total * (zero_sums >> terms & 1))
        columns = sources & inside
        chosen = resolved = 0
        for column in range(width):
            source = columns[column] & -columns[column]
            chosen |= source
            for later in range(column + 1, width):
                if columns[later] & source:
                    columns[later] ^= columns[column]
            if source and column >= nuisance:
                resolved += 1
                if not cheapest[resolved] or popcount(chosen) < popcount(cheapest[resolved]):
                    cheapest[resolved] = chosen
