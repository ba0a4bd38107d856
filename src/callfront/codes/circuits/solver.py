"""Bounds on the distance of one set of distinct columns, tightened a turn at a time."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from callfront.codes.circuits.columns import Columns
from callfront.codes.circuits.lookups import MOST_OBSERVABLES, Lookups
from callfront.codes.circuits.words import Clusters, Cycles, Task, WordSearch
from callfront.codes.lightest import Side
from callfront.core import memory
from callfront.core.fields import Array, field_of
from callfront.linear.algebra import basis
from callfront.linear.methods.tanner_graph import MOST_DEGREE
from callfront.linear.pair import Pair
from callfront.linear.runs import CLUSTERS, CYCLES
from callfront.linear.selection import TOO_LARGE
from callfront.search.driver import Driver

REDUCTIONS, LOOKUPS = "reductions", "lookups"
SHORTEST_TURN = 2e7  # Cycles.
LOADING_WORK = 3e8  # To load the kernels for matrices, or the library that finds symmetries.
MOST_ENTRIES = 2**26  # Of a model that may also be held as matrices.
_LEAD = 32  # The search that seems quicker gets at most this many times the work of the other.
BYTES_PER_ENTRY = 8  # For those matrices and the copies that reducing them takes.


class Solver:
    """Starts with the sparse searches. Once those have cost as much as matrices would, and if the matrices are small,
    it hands over to the search that codes use, which has symmetries, more methods and a search for witnesses.
    """

    def __init__(self, columns: Columns, seed: int, driver: Driver, progress: Callable[[], str]) -> None:
        self.columns = columns
        self.lower: float = 1  # Infinite if there is no logical word.
        self.method = REDUCTIONS  # The one that proved `lower`.
        self.word: Array | None = None  # The lightest logical word known.
        self.spent = 0.0  # Estimated cycles.
        self._seed, self._driver, self._progress = seed, driver, progress
        self._searches: dict[str, WordSearch] = {}  # By method, on the weight `lower`.
        self._spent_before = 0.0  # The work before `lower` last rose.
        self._side: Side | None = None
        self._clusters = Clusters(columns)
        self._lookups = Lookups(self._clusters)
        self._cycles = Cycles(columns)
        degrees = columns.degrees()
        self._most_degree = int(degrees.max(initial=0))
        self.graphlike = self._most_degree <= 2
        if not columns.observables:
            self.lower = math.inf
        elif not degrees.all():
            self.word = np.flatnonzero(degrees == 0)[:1]
        else:
            self.lower = 2

    @property
    def upper(self) -> float:
        return math.inf if self.word is None else len(self.word)

    @property
    def solved(self) -> bool:
        return self.lower >= self.upper

    @property
    def small(self) -> bool:
        entries = self.columns.length * self.columns.height
        return self._side is not None or (entries <= MOST_ENTRIES and memory.fits(BYTES_PER_ENTRY * entries))

    @property
    def has_matrices(self) -> bool:
        return self._side is not None

    @cached_property
    def name(self) -> str:
        return f"model {self.columns.digest()}"

    def raise_to(self, lower: float, method: str) -> None:
        if lower > self.lower:
            self.lower, self.method = lower, method
            for search in self._searches.values():
                self._driver.release(search)
            self._searches, self._spent_before = {}, self.spent
            if self._side is not None and lower < math.inf:
                self._side.known.refute(int(lower) - 2, 1, method)

    def offer(self, word: Array) -> None:
        if 0 < len(word) < self.upper:
            self.word = word

    def prove(self, enough: float) -> None:
        """Take a turn at finding the lightest word, or at proving that none is lighter than `enough`."""
        n, height, too_dense = self.columns.length, self.columns.height, self._most_degree > MOST_DEGREE
        price_of_matrices = LOADING_WORK + n * height * (20 + height / 200)
        if self.graphlike:
            if self._turn(CYCLES, self._cycles, self.columns.detectors + 1):
                self.raise_to(self.upper, CYCLES)
        elif not too_dense and self._lookups_are_next():
            self._refute(LOOKUPS, self._lookups)
        elif (too_dense or self.has_matrices or self.spent > price_of_matrices) and self.small:
            side = self._with_matrices()  # This finds a first witness, which may settle the question.
            if side is not None and self.lower < min(enough, self.upper):
                before = side.spent
                side.prove(int(min(enough, side.upper)), self._driver, self._progress)
                self.spent += side.spent - before
                self._learn(side)
        elif too_dense:
            self._driver.stopped = TOO_LARGE
        else:
            self._refute(CLUSTERS, self._clusters)

    def look_for_witness(self, work: float, to_beat: float) -> None:
        """Take a turn at the randomised search. The model must be `small`."""
        self.spent += work
        if side := self._with_matrices():
            side.look_for_witness(work, int(min(to_beat, side.upper)), self._driver, self._progress)
            self._learn(side)

    def _lookups_are_next(self) -> bool:
        """Whether the search by lookups seems to have less work left than the other one."""
        if self.columns.observables > MOST_OBSERVABLES or self.spent < self._lookups.setup_work + SHORTEST_TURN / 4:
            return False
        lookups = self._searches.get(LOOKUPS)
        if lookups is None:
            return True
        # The other search's own estimate counts only once it has had a share of the work on this weight.
        other = self.spent - self._spent_before - lookups.spent
        if other < lookups.spent / _LEAD:
            return False
        clusters = self._searches.get(CLUSTERS)
        ahead = self._side.work_ahead if self._side is not None else 0 if clusters is None else clusters.remaining()
        return lookups.remaining() < ahead or lookups.spent < other / _LEAD

    def _refute(self, method: str, task: Task) -> None:
        weight = int(self.lower)
        if self._turn(method, task, weight) and not self.solved:
            # The syndromes of a lightest word have only one dependency.
            self.raise_to(math.inf if weight > self.columns.detectors else weight + 1, CLUSTERS)

    def _turn(self, method: str, task: Task, limit: int) -> bool:
        """Go on with a method's search for words up to `limit`; True if it has finished."""
        search, before = self._searches.get(method), 0
        if search is None:
            search = self._searches[method] = WordSearch(task, limit, int(self.lower))
            if self._driver.saving:
                self._driver.keep(search, f"{method} up to weight {limit} in {self.name}")
        else:
            before = search.spent
        finished = search.run(self._driver, self._progress, max(SHORTEST_TURN, search.spent / 8))
        self.spent += search.spent - before
        for word in search.words:
            self.offer(np.array(word))
        return finished

    def _with_matrices(self) -> Side | None:
        """The search on matrices; None if building them showed that there is no logical word."""
        if self._side is None:
            pair = pair_of(self.columns)
            if not pair.most_resolved:
                self.raise_to(math.inf, REDUCTIONS)
                return None
            self._side = Side(pair, self._seed)
            self._side.known.refute(int(self.lower) - 2, 1, self.method)
            self._side.resume(self._driver, self.name)
            self._learn(self._side)
        return self._side

    def _learn(self, side: Side) -> None:
        if side.lower > self.lower:
            self.raise_to(side.lower, max(side.known.refutations).method)
        if side.upper < self.upper:
            self.offer(_word_within(self.columns, side.known.ordered(1)))


def pair_of(columns: Columns) -> Pair:
    """The columns as matrices, all kept and in order."""
    field, (checks, logicals) = field_of(2), map(np.ascontiguousarray, columns.dense())
    return Pair(field, basis(checks, field), logicals, checks, keep_all=True)


def _word_within(columns: Columns, members: list[int]) -> Array:
    """The word among columns whose syndromes have one dependency. Unlike a row reduction, this cannot be stopped."""
    pivots: dict[int, tuple[int, int]] = {}  # By its highest detector: a sum of syndromes, and the members in it.
    for i, member in enumerate(members):
        syndrome, terms = sum(1 << t for t in columns.of(member).tolist() if t < columns.detectors), 1 << i
        while (pivot := pivots.get(syndrome.bit_length())) is not None:
            syndrome, terms = syndrome ^ pivot[0], terms ^ pivot[1]
        if not syndrome:
            break
        pivots[syndrome.bit_length()] = syndrome, terms
    return np.array([member for i, member in enumerate(members) if terms >> i & 1])
