"""Count the lightest words that flip a logical, and list the words up to a given weight."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from callfront.core import memory
from callfront.core.fields import Array
from callfront.core.matrices import MOST_ENTRIES
from callfront.linear.algebra import null_space
from callfront.linear.elimination import LONGEST_STEP, ReductionStopped
from callfront.linear.listing_cycles import shortest_cycles
from callfront.linear.listing_searches import ByClusters, ByInformationSets, Word, WordSearch, words_with_support
from callfront.linear.methods.chains import chains_estimate, chains_needs
from callfront.linear.pair import AnyPair, Pair
from callfront.linear.symmetry import SymmetryFinder
from callfront.search.driver import Driver

OUT_OF_REACH = "listing the words would take too long"

# All work is in estimated processor cycles.
_NEGLIGIBLE = 3e6  # Information sets that cost less than this are used at once.
_FIRST_TURN = 1e7  # For the cluster search, before it looks for symmetries.
_TRIAL = 2e9  # For a search that may be hopeless, to show that it is not.
_MOST_WORK = 2e13  # About two hours. A search with a checkpoint or a cluster may take a thousand times as long.
_PER_SECOND = 1e11  # Far more than one thread does, so that only what is surely too long for a time limit is skipped.


@dataclass(frozen=True)
class Listing:
    count: int | None  # Of the words of least weight, with every nonzero multiple; None if it was not reached.
    words: tuple[Word, ...]  # Lightest first, each as its support and its entries there.
    complete: bool  # Whether `words` has every word up to the weight asked for.
    stopped: str | None = None  # Why the count or the list is unfinished. A list that `most` cuts is finished.


def list_words(pair: AnyPair, lightest: int, up_to: int, most: int, driver: Driver, name: str) -> Listing:
    """Count the words of weight `lightest`, and list the `most` lightest words of weight at most `up_to`.

    Only words that pass the checks and flip a logical count, and `lightest` must be their least weight. A `Pair` must
    have been built with `keep_all`. `name` tells the listings of one verb apart in a checkpoint.
    """
    field, multiples = pair.field, pair.field.size - 1
    # The searches give each word once up to scale. One word beyond `most` shows that the list was cut.
    lister = _Lister(pair, lightest, most // multiples + 1 if most and up_to >= lightest else 0, driver, name)
    try:
        finished = lister.run(up_to)
    except ReductionStopped:
        finished = False
    words: list[Word] = []
    for support, entries in lister.words:
        scalars = np.arange(1, 1 + min(multiples, most - len(words)))
        scaled = field.multiply(scalars[:, None], np.array(entries)).tolist() if multiples > 1 else [entries]
        words += [(support, tuple(row)) for row in scaled[: len(scalars)]]
    complete = up_to < lightest or (finished and 0 < len(lister.words) * multiples <= most)
    count = None if lister.count is None else lister.count * multiples
    return Listing(count, tuple(words), complete, None if finished else driver.stopped or OUT_OF_REACH)


class _Lister:
    """Goes through the weights in ascending order, with the cheapest method for each, until it has `wanted` words."""

    def __init__(self, pair: AnyPair, lightest: int, wanted: int, driver: Driver, name: str) -> None:
        self.count: int | None = None  # Of the lightest words, up to scale.
        self.words: list[Word] = []
        self._pair, self._lightest, self._wanted, self._driver, self._name = pair, lightest, wanted, driver, name
        self._length = pair.length if isinstance(pair, Pair) else pair.whole_codes[0].shape[1]
        self._dimension = self._length - pair.nuisance

    def run(self, up_to: int) -> bool:
        pair, low, up_to = self._pair, self._lightest, min(up_to, self._length)
        if isinstance(pair, Pair) and low > 1 and pair.graph is not None:
            self.count, supports = shortest_cycles(pair.field, pair.graph, low, self._wanted, self._driver)
            for support in supports:
                if self._driver.should_stop():
                    return False
                self.words += words_with_support(pair, support, 1)
            if self.count is None:
                return False
            low += 1
        elif pair.most_resolved == self._dimension and low == pair.nuisance + 1:
            self.count = math.comb(self._length, low)  # The code is MDS, so every set of that size is a support.
        while self.count is None or (low <= up_to and len(self.words) < self._wanted):
            if low % 2 and low > self._lightest and isinstance(pair, Pair) and pair.even:
                low += 1
                continue
            search = self._search(low, up_to if self._wanted else low)
            if search is None:
                return False
            # Unfinished, it may have missed words of weight `low`, and then heavier ones are not the lightest.
            self.words += [word for word in search.lightest() if search.finished or len(word[0]) == low]
            if not search.finished:
                return False
            self.count, low = search.count if self.count is None else self.count, search.high + 1
        return True

    def _search(self, low: int, up_to: int) -> WordSearch | None:
        """Search the weight `low`, and with it any up to `up_to` that cost little more. None if no method applies."""
        pair, driver, work = self._pair, self._driver, self._estimate(low)
        wanted, counting = self._wanted - len(self.words), self.count is None
        search: WordSearch | None = None
        if work > _NEGLIGIBLE and isinstance(pair, Pair) and pair.sparse_checks is not None:
            search = self._by_clusters(pair, low, wanted, counting, work)
            if search.finished or driver.stopped:
                return search
        if work == math.inf or (counting and work > self._most_work):
            return search
        high, step = low, 1
        while high < up_to and self._estimate(further := min(up_to, high + step)) <= max(_NEGLIGIBLE, 2 * work):
            high, step = further, 2 * step
        search = ByInformationSets(pair.field, *self._generator_and_logicals, low, high, wanted, counting)
        if search.estimate <= self._most_work:
            search.run(driver, self._name, math.inf)
        elif not counting:  # The first few words may come at once, although listing all is hopeless.
            search.run(driver, self._name, _TRIAL)
        return search

    def _by_clusters(self, pair: Pair, weight: int, wanted: int, counting: bool, alternative: float) -> WordSearch:
        """Its work cannot be foreseen, so it gets longer and longer turns until it has cost the `alternative`."""
        driver, finder, allowance, symmetric = self._driver, self._symmetries, min(_FIRST_TURN, alternative), True

        def start() -> ByClusters:
            generators, orbits = (finder.generators, finder.orbits) if symmetric else ((), None)
            return ByClusters(pair, generators, orbits, weight, weight == self._lightest, wanted, counting)

        search = start()
        while not search.run(driver, self._name, allowance) and not driver.stopped:
            if search.overflowed:
                symmetric = False
                search = start()
                continue
            # An early forecast is often several times too high.
            if allowance >= alternative or (allowance >= _TRIAL and search.forecast() > 10 * self._most_work):
                break
            allowance, known, steps = min(4 * allowance, alternative), len(finder.generators), -1
            while symmetric and finder.steps > steps and not driver.should_stop():
                steps = finder.steps
                finder.step(allowance)
            if len(finder.generators) > known:
                search = start()
        return search

    def _estimate(self, heaviest: int) -> float:
        """The work of information sets; infinite if they lack room, or if their set-up could not be stopped in time."""
        q, n, k = self._pair.field.size, self._length, self._dimension
        size, step = chains_needs(q, n, k)
        if n * k > MOST_ENTRIES or step > 4 * LONGEST_STEP or not memory.fits(size * self._driver.threads):
            return math.inf
        return float(chains_estimate(q, n, k, 1, heaviest, 1.0)[0])

    @property
    def _most_work(self) -> float:
        driver = self._driver
        if driver.saving or driver.clustered:
            return 1000 * _MOST_WORK
        if driver.time_left is None:
            return _MOST_WORK
        return min(1000 * _MOST_WORK, max(_TRIAL, driver.time_left * driver.threads * _PER_SECOND))

    @cached_property
    def _symmetries(self) -> SymmetryFinder:
        return SymmetryFinder(self._pair)

    @cached_property
    def _generator_and_logicals(self) -> tuple[Array, Array | None]:
        """The logicals are None if every word counts."""
        pair = self._pair
        if isinstance(pair, Pair):
            return pair.words, None if pair.most_resolved == self._dimension else pair.logicals
        generator, subcode = pair.whole_codes
        if not len(subcode):
            return generator, None
        pivots = (generator != 0).argmax(axis=1)
        logicals = np.zeros((pair.most_resolved, self._length), generator.dtype)
        logicals[:, pivots] = null_space(subcode[:, pivots], pair.field)
        return generator, logicals
