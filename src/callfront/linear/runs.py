"""The exact methods set up for one question, each with what it has spent and what it has left."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.core.matrices import MOST_ENTRIES
from callfront.linear.algebra import pack, reduced
from callfront.linear.methods.chains import chain_root, chains_floor, search_chains
from callfront.linear.methods.clusters import search_clusters
from callfront.linear.methods.cycles import graph_of, search_cycles
from callfront.linear.methods.flats import flats_floor, point_work, search_flats
from callfront.linear.methods.shared import WHOLE, path_root
from callfront.linear.pair import AnyPair, Pair

FLATS, CHAINS, DUAL_FLATS, DUAL_CHAINS = "flats", "chains", "dual flats", "dual chains"
CLUSTERS, CYCLES = "clusters", "cycles"
Outcome = tuple[Array, Array, int, int]  # The nodes left, a witness, the limit that it leaves, and the work.

TRIFLE = 50_000  # Cycles that cost less than choosing a method does.
_SETUP = 40_000
_MOST_KERNELS = 64  # Set up at one time. A race has a few racers, and drops them as it goes.


@dataclass(slots=True)
class Setup:
    """A racer as it started: all that any process needs to rebuild its kernel's arguments."""

    method: str
    paid: int
    gain: int
    ceiling: int  # The nuisance side goes on past a witness until it reaches this rank.
    orbits: Array | None
    serial: int  # Tells it from the others of its race.
    retired: bool = False


class Slice(NamedTuple):
    setup: Setup | None  # None for a round of guessing.
    nodes: Array  # Or the costs that a guess must beat.
    limit: int  # Or its seed.
    budget: int


@dataclass(slots=True)
class Racer:
    setup: Setup
    method: str
    paid: int
    gain: int  # Dimensions to resolve, beyond those of the free sources.
    limit: int
    floor: float
    blocks: list[Array] = field(default_factory=list)
    spent: int = 0
    finished_share: int = 0
    flying: int = 0

    @property
    def dual(self) -> bool:
        return self.method not in (FLATS, CHAINS)

    def remaining(self) -> float:
        """The work left, by the share of the tree done. An early guess is wild, so it is capped.

        The cap is what makes rivals take turns. It rises with the work spent, so that a long search loses little.
        """
        ahead = min(4 + min(28, self.spent / 2e6), WHOLE / max(1, self.finished_share) - 1)
        return max(self.floor - self.spent, self.spent * ahead)


class Lineup:
    """Estimates, starts and advances racers for one pair, and keeps the arrays that they share."""

    def __init__(self, pair: AnyPair) -> None:
        self.pair = pair
        self.orbits: Array | None = None  # For each source, the first of its orbit under known symmetries.
        self.started = 0
        self._kernels: dict[int, Callable[[Array, int, int], Outcome]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker needs only the pair."""
        return Lineup, (self.pair,)

    def floors(self, paid: int, gain: int) -> dict[str, float]:
        """A low estimate of each method's work on "can `paid` + `gain` sources resolve `gain` dimensions?"."""
        q, n, h = self.pair.field.size, self.pair.length, self.pair.nuisance
        size = paid + gain
        if not isinstance(self.pair, Pair):
            return self._dual_floors(size, gain)
        floors = {FLATS: flats_floor(q, n, h, paid)}
        if floors[FLATS] < TRIFLE / 10:
            return floors
        if gain == 1 and self._graph is not None:
            return {CYCLES: 0.0}
        if floors[FLATS] < TRIFLE:  # Sooner done than a rival is weighed, and a small job then compiles no other.
            return floors
        floors[CHAINS] = chains_floor(q, n, h, h - paid, n - size, self._spread(False))[0]
        if n * (n - h) <= MOST_ENTRIES:
            setup = 0 if "words" in vars(self.pair) else _SETUP + 4 * n * (n - h)
            floors |= {method: setup + floor for method, floor in self._dual_floors(size, gain).items()}
        if gain == 1 and min(floors.values()) > TRIFLE and self.pair.sparse_checks is not None:
            floors[CLUSTERS] = TRIFLE
        return floors

    def start(self, method: str, paid: int, gain: int, highest_gain: int, floor: float) -> Racer:
        self.started += 1
        setup = Setup(method, paid, gain, paid + highest_gain, self.orbits, self.started)
        _, root, limit = self.set_up(setup)
        return Racer(setup, method, paid, gain, limit, floor, [root])

    def advance(self, state: Slice) -> Outcome:
        setup, nodes, limit, budget = state
        if setup is None:
            finds, work = self.pair.guess(nodes, limit, budget)
            return nodes, finds, limit, work
        if setup.retired:  # The race ignores what it finds, so skipping it saves time and changes nothing.
            return nodes, nodes, limit, 0
        return (self._kernels.get(setup.serial) or self.set_up(setup)[0])(nodes, limit, budget)

    def set_up(self, setup: Setup) -> tuple[Callable[[Array, int, int], Outcome], Array, int]:
        """The kernel with its fixed arguments, its root and its limit."""
        method, paid, gain, ceiling = setup.method, setup.paid, setup.gain, setup.ceiling
        pair = self.pair
        F, q, n = pair.tables, pair.field.size, pair.length
        dual = method not in (FLATS, CHAINS)
        rank = n - pair.nuisance if dual else pair.nuisance
        dimensions, limit = (gain, paid + gain) if dual else (rank - paid, n - paid - gain)
        if method == CLUSTERS:
            orbits = np.arange(n) if setup.orbits is None else setup.orbits
            orbits = np.where(np.bincount(orbits[self._checked.flipping], minlength=n)[orbits], orbits, n)
            search, root = search_clusters, path_root(limit)
            fixed: tuple[object, ...] = (*self._tanner_graph, self._checked.payloads, orbits)
        elif method == CYCLES:
            assert self._graph is not None
            search, root = search_cycles, path_root(0)
            fixed = (*self._graph, self._checked.payloads)
        elif method in (FLATS, DUAL_FLATS):
            points = self._dual_points if dual else self._checked.images
            search, root = search_flats, path_root(rank - dimensions)
            fixed = (F, points, pair.judged, pair.spanning, dual, rank - dimensions, ceiling, point_work(q, rank))
        else:
            code, pivots = self._dual_code if dual else self._nuisance_code
            heaviest = chains_floor(q, n, rank, dimensions, limit, 1.0)[1]
            root_depth = _root_depth(setup.orbits, pivots, heaviest)
            search, root = search_chains, chain_root(len(code))
            fixed = (F, code, pair.judged, pair.spanning, dual, dimensions, ceiling, root_depth)
        if len(self._kernels) >= _MOST_KERNELS:
            self._kernels = {}
        kernel = self._kernels[setup.serial] = partial(search, *fixed)
        return kernel, root, limit

    def _dual_floors(self, size: int, gain: int) -> dict[str, float]:
        q, n, k = self.pair.field.size, self.pair.length, self.pair.length - self.pair.nuisance
        chains = chains_floor(q, n, k, gain, size, self._spread(True))[0]
        return {DUAL_CHAINS: chains, DUAL_FLATS: flats_floor(q, n, k, k - gain)}

    @property
    def _checked(self) -> Pair:
        """The pair, for a method that `floors` offers only if the pair has its checks."""
        assert isinstance(self.pair, Pair)
        return self.pair

    @cached_property
    def _nuisance_code(self) -> tuple[Array, Array]:
        return self._systematic(self._checked.checks)

    @cached_property
    def _dual_code(self) -> tuple[Array, Array]:
        return self._systematic(self.pair.words)

    @cached_property
    def _dual_points(self) -> Array:
        return pack(self.pair.words.T, self.pair.field)

    @cached_property
    def _tanner_graph(self) -> tuple[Array, Array, Array, int]:
        checks = self.pair.sparse_checks
        assert checks is not None
        offsets = np.concatenate(([0], checks.sum(axis=1, dtype=np.int64).cumsum()))
        syndromes = pack(checks.T, self.pair.field).T.copy()
        return syndromes, offsets, checks.nonzero()[1].copy(), int(checks.sum(axis=0).max())

    @cached_property
    def _graph(self) -> tuple[Array, Array, Array] | None:
        checks = self.pair.sparse_checks
        return None if checks is None or checks.sum(axis=0).max() > 2 else graph_of(checks)

    def _systematic(self, rows: Array) -> tuple[Array, Array]:
        """In reduced echelon form a code's first information set is its pivots, as `_root_depth` assumes."""
        echelon, pivots = reduced(rows, self.pair.field)
        return pack(echelon, self.pair.field), pivots

    def _spread(self, dual: bool) -> float:
        rate = self.pair.nuisance / self.pair.length
        return 1.0 if self.orbits is None or self.orbits.any() else 1 - rate if dual else rate


def _root_depth(orbits: Array | None, pivots: Array, heaviest: int) -> int:
    """The most that a word's images can weigh on the pivots, on average over the symmetries; or -1."""
    if orbits is None:
        return -1
    sizes, inside = np.bincount(orbits), np.bincount(orbits[pivots])
    shares = [(Fraction(int(inside[o]), int(sizes[o])), int(sizes[o])) for o in inside.nonzero()[0]]
    average = Fraction(0)
    for share, size in sorted(shares, reverse=True):
        average, heaviest = average + share * min(size, heaviest), max(0, heaviest - size)
    return math.floor(average)
