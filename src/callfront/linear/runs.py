"""The exact methods, set up for one question: what each would cost, and what a run of one has left to do."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from callfront.core import memory
from callfront.core.fields import Array
from callfront.core.matrices import MOST_ENTRIES
from callfront.linear.algebra import pack, reduced
from callfront.linear.elimination import LONGEST_STEP
from callfront.linear.methods.chains import chain_root, chains_estimate, chains_needs, search_chains
from callfront.linear.methods.clusters import ANY_WORD, search_clusters, symmetries_of
from callfront.linear.methods.cycles import search_cycles
from callfront.linear.methods.flats import flats_estimate, flats_needs, point_work, search_flats
from callfront.linear.methods.shared import WHOLE_TREE, path_root
from callfront.linear.pair import AnyPair, Pair
from callfront.linear.symmetry import group_elements

FLATS, CHAINS, DUAL_FLATS, DUAL_CHAINS = "flats", "chains", "dual flats", "dual chains"
CLUSTERS, CYCLES = "clusters", "cycles"
Outcome = tuple[Array, Array, int, int]  # The nodes left, a witness, the limit that it leaves, and the work done.
Kernel = Callable[[Array, int, int], Outcome]

NEGLIGIBLE_WORK = 50_000  # Cycles. Choosing a better method would cost more than this.
_DUAL_SETUP, _CLUSTER_SETUP = 40_000, 400_000  # Cycles to prepare a method's arrays.
_MOST_KERNELS = 64  # Kept set up at one time. A search has only a few runs at once, and drops them as it goes.
_MOST_BYTES = 2**29  # For the arrays of one slice.
_HOPELESS = 1e18  # Cycles. Such a method is considered only if there is no other.
_SMALL = 2**14  # With no more entries than this in a pair's matrices, every method has room and short steps.


@dataclass(slots=True)
class Setup:
    """A run as it started, from which any process can rebuild the arguments of its kernel."""

    method: str
    nuisance: int = field(metadata={"stored_as": "paid"})  # The dimensions of nuisance that the sources may span.
    gain: int  # The dimensions to resolve, beyond those of the free sources.
    highest_rank: int = field(metadata={"stored_as": "ceiling"})  # Flats and chains stop at a witness of this rank.
    orbits: Array | None  # For each source, the first of its orbit under the known symmetries.
    serial: int  # Tells it from the other runs of its search.
    retired: bool = False
    generators: tuple[Array, ...] | None = None  # Of those symmetries, for the cluster search.


class Slice(NamedTuple):
    setup: Setup | None  # None for a round of the randomised search for witnesses.
    nodes: Array  # For such a round, the costs that a witness must beat.
    limit: int  # For such a round, its seed.
    work_limit: int


@dataclass(slots=True)
class MethodRun:
    """One method at work on one question."""

    STORED_AS: ClassVar[str] = "Racer"

    setup: Setup
    method: str
    nuisance: int = field(metadata={"stored_as": "paid"})
    gain: int  # It starts as the setup's, and rises when a witness answers that question.
    limit: int  # The largest support that the kernel looks for.
    estimate: float = field(metadata={"stored_as": "floor"})  # A low estimate of all its work.
    blocks: list[Array] = field(default_factory=list)  # Stacks of nodes that wait for a slice.
    spent: int = 0
    finished_share: int = 0  # Of `WHOLE_TREE`.
    in_flight: int = field(default=0, metadata={"stored_as": "flying"})

    @property
    def dual(self) -> bool:
        return self.method not in (FLATS, CHAINS)

    def remaining(self) -> float:
        """The work left, extrapolated from the share of the tree that is done.

        Early extrapolations can be far too high, and the run would never get another turn. So the result is held
        to a multiple of the work spent. The multiple grows, so that a long search spends little on the slower methods.
        It stays low for clusters, whose first branches are by far their largest.
        """
        most = 2 if self.method == CLUSTERS else 4 + min(28, self.spent / 2e6)
        multiple = min(most, WHOLE_TREE / max(1, self.finished_share) - 1)
        return max(self.estimate - self.spent, self.spent * multiple)


class Methods:
    """Estimates, starts and advances runs on one pair, and keeps the arrays that they share."""

    def __init__(self, pair: AnyPair) -> None:
        self.pair = pair
        self.orbits: Array | None = None
        self.generators: tuple[Array, ...] = ()
        self.threads = 1
        self.started = 0
        self._kernels: dict[int, Kernel] = {}
        self._groups: dict[int, Array] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker needs only the pair."""
        return Methods, (self.pair,)

    def estimates(self, nuisance: int, gain: int) -> dict[str, float]:
        """A low estimate of each usable method's work on: can `nuisance` + `gain` sources resolve `gain` dimensions?"""
        pair, size = self.pair, nuisance + gain
        q, n, h = pair.field.size, pair.length, pair.nuisance
        if not isinstance(pair, Pair):
            return self._usable(self._dual_estimates(size, gain), nuisance, gain)
        work = {FLATS: flats_estimate(q, n, h, nuisance)}
        if work[FLATS] < NEGLIGIBLE_WORK / 10:
            return work
        if gain == 1 and pair.graph is not None:
            return {CYCLES: 0.0}
        if work[FLATS] < NEGLIGIBLE_WORK:  # Weighing the others would take longer, and would compile them too.
            return work
        work[CHAINS] = chains_estimate(q, n, h, h - nuisance, n - size, self._pivot_share(False))[0]
        if n * (n - h) <= MOST_ENTRIES:
            setup = 0 if "words" in vars(pair) else _DUAL_SETUP + 4 * n * (n - h)
            work |= {method: setup + estimate for method, estimate in self._dual_estimates(size, gain).items()}
        clusters = NEGLIGIBLE_WORK if "tanner_graph" in vars(pair) else _CLUSTER_SETUP
        work = self._usable(work, nuisance, gain)
        if gain == 1 and min(work.values(), default=math.inf) > clusters and pair.sparse_checks is not None:
            work[CLUSTERS] = NEGLIGIBLE_WORK
        return work

    def start(self, method: str, nuisance: int, gain: int, highest_gain: int, estimate: float) -> MethodRun:
        self.started += 1
        setup = Setup(method, nuisance, gain, nuisance + highest_gain, self.orbits, self.started)
        if method == CLUSTERS:
            setup.generators = self.generators
        _, root, limit = self.set_up(setup)
        return MethodRun(setup, method, nuisance, gain, limit, estimate, [root])

    def advance(self, state: Slice) -> Outcome:
        setup, nodes, limit, work_limit = state
        if setup is None:
            orders, work = self.pair.random_orders(nodes, limit, work_limit)
            return nodes, orders, limit, work
        if setup.retired:  # The search ignores what it finds, so skipping it saves time and changes nothing.
            return nodes, nodes, limit, 0
        return (self._kernels.get(setup.serial) or self.set_up(setup)[0])(nodes, limit, work_limit)

    def set_up(self, setup: Setup) -> tuple[Kernel, Array, int]:
        """The kernel with its fixed arguments, its root and its limit."""
        method, pair = setup.method, self.pair
        F, q, n = pair.tables, pair.field.size, pair.length
        dual = method not in (FLATS, CHAINS)
        rank, dimensions, limit = self._subcode_sought(dual, setup.nuisance, setup.gain)
        fixed: tuple[object, ...]
        if method == CLUSTERS:
            pair = self._with_checks
            group = self._group(setup.generators or ())
            symmetries = symmetries_of(pair.tanner_graph, pair.flipping, setup.orbits, group)
            search, root = search_clusters, path_root(limit)
            fixed = (F, pair.tanner_graph, symmetries, pair.sources, pair.syndrome_limbs, ANY_WORD)
        elif method == CYCLES:
            search, root, fixed = search_cycles, path_root(0), (F, self._with_checks.graph)
        elif method in (FLATS, DUAL_FLATS):
            points = self._dual_points if dual else self._with_checks.syndromes
            search, root, flat = search_flats, path_root(rank - dimensions), rank - dimensions
            fixed = (F, points, pair.rank_block, pair.subcode_rank, dual, flat, setup.highest_rank, point_work(q, rank))
        else:
            code, pivots = self._dual_code if dual else self._nuisance_code
            heaviest = chains_estimate(q, n, rank, dimensions, limit, 1.0)[1]
            on_pivots = _most_on_pivots(setup.orbits, pivots, heaviest)
            search, root = search_chains, chain_root(len(code))
            fixed = (F, code, pair.rank_block, pair.subcode_rank, dual, dimensions, setup.highest_rank, on_pivots)
        if len(self._kernels) >= _MOST_KERNELS:
            self._kernels = {}
        kernel = self._kernels[setup.serial] = partial(search, *fixed)
        return kernel, root, limit

    def _group(self, generators: tuple[Array, ...]) -> Array:
        if len(generators) not in self._groups:  # The list of generators only ever grows.
            self._groups[len(generators)] = group_elements(generators, self.pair.length)
        return self._groups[len(generators)]

    def _subcode_sought(self, dual: bool, nuisance: int, gain: int) -> tuple[int, int, int]:
        """The dimension of the code to search, that of the subcode to find, and its largest support."""
        n, h = self.pair.length, self.pair.nuisance
        return (n - h, gain, nuisance + gain) if dual else (h, h - nuisance, n - nuisance - gain)

    def _dual_estimates(self, size: int, gain: int) -> dict[str, float]:
        q, n, k = self.pair.field.size, self.pair.length, self.pair.length - self.pair.nuisance
        chains = chains_estimate(q, n, k, gain, size, self._pivot_share(True))[0]
        return {DUAL_CHAINS: chains, DUAL_FLATS: flats_estimate(q, n, k, k - gain)}

    def _usable(self, work: dict[str, float], nuisance: int, gain: int) -> dict[str, float]:
        """Those methods whose arrays fit in memory, and whose steps are short enough to honour a time limit."""
        q, n = self.pair.field.size, self.pair.length
        if n * n <= _SMALL:
            return work
        usable: dict[str, float] = {}
        for method, estimate in sorted(work.items(), key=lambda item: item[1]):
            if usable and estimate > _HOPELESS:
                break
            rank, dimensions, _ = self._subcode_sought(method in (DUAL_FLATS, DUAL_CHAINS), nuisance, gain)
            if method in (FLATS, DUAL_FLATS):
                size, step = flats_needs(q, n, rank, rank - dimensions)
            else:
                size, step = chains_needs(q, n, rank)
            if step <= LONGEST_STEP and size <= _MOST_BYTES and memory.fits(size * self.threads):
                usable[method] = estimate
        return usable

    @property
    def _with_checks(self) -> Pair:
        """The pair, for a method that `estimates` offers only if the pair holds its checks."""
        assert isinstance(self.pair, Pair)
        return self.pair

    @cached_property
    def _nuisance_code(self) -> tuple[Array, Array]:
        return self._systematic(self._with_checks.checks)

    @cached_property
    def _dual_code(self) -> tuple[Array, Array]:
        return self._systematic(self.pair.words)

    @cached_property
    def _dual_points(self) -> Array:
        return pack(self.pair.words.T, self.pair.field)

    def _systematic(self, rows: Array) -> tuple[Array, Array]:
        """In reduced echelon form a code's first information set is its pivots, as `_most_on_pivots` assumes."""
        echelon, pivots = reduced(rows, self.pair.field)
        return pack(echelon, self.pair.field), pivots

    def _pivot_share(self, dual: bool) -> float:
        """The share of a word's weight that some image of it has on an information set, if there is one orbit."""
        if self.orbits is None or self.orbits.any():
            return 1.0
        rate = self.pair.nuisance / self.pair.length
        return 1 - rate if dual else rate


def _most_on_pivots(orbits: Array | None, pivots: Array, heaviest: int) -> int:
    """A weight on the pivots that some image of every word up to `heaviest` stays within; -1 with no symmetries.

    It is the largest possible average over the images, and some image is at most the average.
    """
    if orbits is None:
        return -1
    sizes, inside = np.bincount(orbits), np.bincount(orbits[pivots])
    shares = [(Fraction(int(inside[o]), int(sizes[o])), int(sizes[o])) for o in inside.nonzero()[0]]
    average = Fraction(0)
    for share, size in sorted(shares, reverse=True):
        average, heaviest = average + share * min(size, heaviest), max(0, heaviest - size)
    return math.floor(average)
