"""Two searches, in slices, for all the words of some weights. Each gives a word once, up to scale."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from typing import Any, ClassVar

import numpy as np

from callfront.core import memory
from callfront.core.fields import Array, Field
from callfront.jit.kernel import kernel
from callfront.linear.algebra import null_space, pack, reduced, unpack
from callfront.linear.methods import information_sets
from callfront.linear.methods.clusters import ALL_WORDS, LIGHTEST_WORDS, search_clusters, symmetries_of
from callfront.linear.methods.information_sets import BLOCK, Workspace, count_positions, plan_listing
from callfront.linear.methods.shared import SHARE, WHOLE_TREE, path_root
from callfront.linear.methods.tanner_graph import Entries, tanner_graph
from callfront.linear.pair import Pair
from callfront.linear.symmetry import group_elements
from callfront.linear.vectors import Tables, tables_of
from callfront.search.driver import Driver

Word = tuple[tuple[int, ...], tuple[int, ...]]  # A support in ascending order, and the entries on it.

_SLICE = 10_000_000  # Cycles.
_LARGE_TABLE = 2**20  # Limbs.
_MOST_BLOCKS = 256  # Waiting stacks of nodes. Below this many, what a slice leaves is split in two.
_MOST_SEEN = 2**22  # Supports kept to tell orbits apart.


@dataclass(eq=False)
class _Portable:
    """All that a worker needs of a search."""

    advance: Callable[[Any], Any]


class WordSearch:
    """What the two searches share. Each is a `Search` for the driver, and a `Part` for a checkpoint."""

    REVISION: ClassVar[int] = 1
    advance: Callable[[Any], Any]
    identity: tuple[Any, ...]  # Tells it from other searches for the same weights.

    def __init__(self, low: int, high: int, wanted: int, counting: bool) -> None:
        """Find the `wanted` lightest words of weight `low` to `high`; if `counting`, count those of weight `low`."""
        self.low, self.high, self.wanted, self.counting = low, high, wanted, counting
        self.count = self.spent = 0
        self.words: list[Word] = []
        self.pending: list[Any] = []  # A stack of the jobs that wait for a slice.
        self.in_flight: deque[Any] = deque()
        self.allowance = 0.0

    @property
    def finished(self) -> bool:
        return not (self.pending or self.in_flight) or (not self.counting and self.count >= self.wanted)

    def run(self, driver: Driver, name: str, allowance: float) -> bool:
        """Search until it has spent `allowance` cycles in all; True if it is finished."""
        self.allowance, self.portable = allowance, _Portable(self.advance)
        driver.run_kept(self, f"words of {name}", self.low, self.high, self.wanted, self.counting, *self.identity)
        return self.finished

    def lightest(self) -> list[Word]:
        return sorted(self.words, key=lambda word: (len(word[0]), word))[: self.wanted]

    def split(self) -> Any:
        if self.finished or not self.pending or self.spent + _SLICE * len(self.in_flight) >= self.allowance:
            return None
        self.in_flight.append(job := self.next_job())
        return job

    def next_job(self) -> Any:
        return self.pending.pop()

    def progress(self) -> str:
        return f"{self.count:,} words of weight {self.low} so far, up to scale"

    def saved(self) -> Any:
        return [self.count, self.spent, self.words, [*self.pending, *reversed(self.in_flight)]]

    def restore(self, saved: Any) -> None:
        self.count, self.spent, words, pending = saved
        self.words, self.pending = [(tuple(support), tuple(entries)) for support, entries in words], list(pending)


class ByInformationSets(WordSearch):
    """A job is a range of positions of the listing, as (first, sums of it to skip, last, words to return)."""

    def __init__(
        self, field: Field, generator: Array, logicals: Array | None, low: int, high: int, wanted: int, counting: bool
    ) -> None:
        super().__init__(low, high, wanted, counting)
        F, n = tables_of(field), generator.shape[1]
        # A scan skips the limbs that lie within its information set, so the first set gets limbs of its own.
        echelon, pivots = reduced(generator, field)
        gap = -len(pivots) % 64 if field.size == 2 and -len(pivots) % 64 <= -n % 64 else 0
        places = np.argsort(np.r_[pivots, np.delete(np.arange(n), pivots)])
        places[places >= len(pivots)] += gap
        code = np.zeros((len(pivots), n + gap), echelon.dtype)
        code[:, places] = echelon
        space, everywhere, sets, self.estimate = _plan(F, pack(code, field), n, high)
        slice_work = 2 * _SLICE
        if self.estimate > 100 * _SLICE:  # A larger table makes scans longer, but each slice must fill it again.
            table = np.empty((len(everywhere), 1 + _LARGE_TABLE // len(everywhere)), space.table.dtype)
            space, slice_work = space._replace(table=table), 4 * _SLICE
        positions = _positions(F, space, sets)
        self.advance = partial(_scan_range, field, space, everywhere, sets, places, logicals, low, high)
        self.identity, self.pending = ("information sets",), [(0, 0, positions, 0)]
        self._step = int(min(2**14, max(16, slice_work * positions / self.estimate)))

    def next_job(self) -> tuple[int, int, int, int]:
        first, skip, last, _ = self.pending.pop()
        if last > first + self._step:
            self.pending.append((first + self._step, 0, last, 0))
        return first, skip, min(last, first + self._step), self.wanted if self.count < self.wanted else 0

    def merge(self, found: tuple[int, int, int, list[Word], int]) -> None:
        (_, _, last, _), (reached, skip, count, words, work) = self.in_flight.popleft(), found
        if reached < last:
            self.pending.append((reached, skip, last, 0))
        self.count, self.spent = self.count + count, self.spent + work
        self.words += words
        if len(self.words) > 2 * self.wanted:
            self.words = self.lightest()


def _scan_range(
    field: Field,
    space: Workspace,
    everywhere: Array,
    sets: int,
    places: Array,
    logicals: Array | None,
    low: int,
    high: int,
    job: tuple[int, int, int, int],
) -> tuple[int, int, int, list[Word], int]:
    """Return where to go on, the number of words of weight `low`, the lightest words, and the work done."""
    (first, skip, last, wanted), length = job, len(places)
    scratch = {name: np.empty_like(getattr(space, name)) for name in ("table", "ends", "picks", "distances", "vector")}
    found = np.empty((BLOCK + max(1, min(8192, 2**20 // length)), len(everywhere)), np.uint64)
    count, reached, skip, scanned = _scan(
        tables_of(field), space._replace(**scratch), sets, everywhere, low, high, first, skip, last, found
    )
    rows = unpack(np.ascontiguousarray(found[:count].T, space.table.dtype), int(places.max()) + 1, field)[:, places]
    if logicals is not None and count:
        used = logicals.any(axis=0)
        rows = rows[field.product(logicals[:, used], rows[:, used].T).any(axis=0)]
    weights = np.count_nonzero(rows, axis=1)
    lightest = rows[np.argsort(weights, kind="stable")[:wanted]]
    words = [(tuple(np.flatnonzero(row).tolist()), tuple(row[row != 0].tolist())) for row in lightest]
    work = (scanned + 30 * (reached - first)) * len(everywhere) // 2 + 4 * count * length + 100_000
    return reached, skip, int(np.count_nonzero(weights == low)), words, work


@kernel
def _plan(F: Tables, code: Array, length: int, heaviest: int) -> tuple[Workspace, Array, int, float]:
    space, everywhere, sets, work = plan_listing(F, code, length, heaviest)
    return space, everywhere, sets, work


@kernel
def _positions(F: Tables, space: Workspace, sets: int) -> int:
    return int(count_positions(F, space, sets, space.bases.shape[2]))


@kernel
def _scan(
    F: Tables,
    space: Workspace,
    sets: int,
    mask: Array,
    low: int,
    high: int,
    first: int,
    skip: int,
    last: int,
    found: Array,
) -> tuple[int, int, int, int]:
    return information_sets.list_words(F, space, sets, space.bases.shape[2], mask, low, high, first, skip, last, found)


class ByClusters(WordSearch):
    """The cluster search finds at least one support of each orbit, and the generators then give the others.

    A job is (True, supports whose images are wanted) or (False, nodes of the cluster search).
    """

    def __init__(
        self,
        pair: Pair,
        generators: tuple[Array, ...],
        orbits: Array | None,
        weight: int,
        least: bool,
        wanted: int,
        counting: bool,
    ) -> None:
        """`least` says that no word that counts is lighter than `weight`, which allows more rules."""
        super().__init__(weight, weight, wanted, counting)
        assert pair.sparse_checks is not None
        q, n, columns = pair.field.size, pair.length, pair.sources
        graph = pair.tanner_graph if least else tanner_graph(q, n, Entries.of(pair.sparse_checks), None, None)
        # Above the least weight and outside GF(2), a support may hold several words or none that uses all of it.
        self._one_word_each = least or q == 2
        if not self._one_word_each:
            columns = pair.syndromes
        symmetries = symmetries_of(graph, pair.flipping, orbits, group_elements(generators, n))
        mode = LIGHTEST_WORDS if least else ALL_WORDS
        self.advance = partial(
            _grow, (pair.tables, graph, symmetries, columns, pair.syndrome_limbs, mode), generators, weight
        )
        self.identity, self.pending = ("clusters", list(generators)), [(False, path_root(weight))]
        self.overflowed = False  # Whether the orbits hold too many supports to keep.
        self._pair, self._generators, self._seen = pair, len(generators), set[bytes]()

    def forecast(self) -> float:
        """All its work, extrapolated from the share of the tree that is done."""
        left = sum(int(nodes[:, SHARE].sum()) for images, nodes in self.pending if not images)
        return self.spent * WHOLE_TREE / max(1, WHOLE_TREE - left)

    def split(self) -> Any:
        return None if self.overflowed else super().split()

    def merge(self, found: tuple[Array, Array, int]) -> None:
        self.in_flight.popleft()
        left, supports, work = found
        ways = min(len(left), 2 if len(self.pending) < _MOST_BLOCKS else 1)
        self.pending += [(False, left[way::ways].copy()) for way in range(ways)]
        self.spent += work
        if self._generators and len(supports):
            new = [key for key in dict.fromkeys(map(bytes, supports)) if key not in self._seen]
            self._seen.update(new)
            supports, step = self._supports(new), max(1, 2**17 // (self._generators * self.low))
            self.pending += [(True, supports[at : at + step]) for at in range(0, len(supports), step)]
            self.overflowed |= len(self._seen) > _MOST_SEEN or not memory.fits(len(self._seen) * (100 + 4 * self.low))
        before = len(self.words)
        for support in supports:
            if len(self.words) >= self.wanted:
                break
            self.words += words_with_support(self._pair, tuple(support.tolist()), self.wanted - len(self.words))
        self.count += len(supports) if self._one_word_each else len(self.words) - before

    def saved(self) -> Any:
        return [super().saved(), self._supports(list(self._seen)), self.overflowed]

    def restore(self, saved: Any) -> None:
        super().restore(saved[0])
        self._seen, self.overflowed = set(map(bytes, saved[1])), saved[2]

    def _supports(self, keys: list[bytes]) -> Array:
        return np.frombuffer(b"".join(keys), np.int32).reshape(len(keys), self.low)


def _grow(
    fixed: tuple[Any, ...], generators: tuple[Array, ...], weight: int, job: tuple[bool, Array]
) -> tuple[Array, Array, int]:
    """Return the nodes left, the supports of this weight that were found, and the work done."""
    images, given = job
    if images:
        left, supports = given[:0], np.concatenate([generator[given] for generator in generators])
        work = 50_000 + 1000 * len(supports)
    else:
        left, found, _, work = search_clusters(*fixed, given, weight, _SLICE)
        supports = found.reshape(-1, weight)
    return left, np.sort(supports[supports[:, -1] >= 0].astype(np.int32), axis=1), work


def words_with_support(pair: Pair, support: tuple[int, ...], most: int) -> list[Word]:
    """Up to `most` words that flip a logical and have exactly this support. Over GF(2) there must be one."""
    field = pair.field
    if field.size == 2:
        return [(support, (1,) * len(support))]
    basis = null_space(pair.checks[:, support], field)
    flips = basis if pair.all_words_count else field.product(basis, pair.logicals[:, support].T)
    if not (basis.any(axis=0).all() and flips.any()):
        return []
    # Each row of the basis has a position to itself, so no coefficient may be zero.
    both = np.concatenate((basis, flips), axis=1)
    sums = (
        field.product(np.array([(1, *rest)]), both)[0] for rest in product(range(1, field.size), repeat=len(basis) - 1)
    )
    entries = (row[: len(support)] for row in sums if row[: len(support)].all() and row[len(support) :].any())
    return [(support, tuple(row.tolist())) for row in islice(entries, most)]
