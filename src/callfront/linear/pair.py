"""The form to which banks, codes and error models all reduce: a nested pair of codes."""

from functools import cached_property, partial
from typing import Self

import numpy as np

from callfront.core.fields import Array, Field, field_of
from callfront.jit.kernel import kernel, lean
from callfront.linear.algebra import basis, beyond, null_space, pack, reduced, unpack
from callfront.linear.codes import Code
from callfront.linear.elimination import LONGEST_STEP, STEP, elimination_work, in_steps
from callfront.linear.long_pair import LongPair
from callfront.linear.methods.cycles import Graph, graph_of
from callfront.linear.methods.random_orders import measure, random_orders
from callfront.linear.methods.tanner_graph import MOST_DEGREE, Entries, TannerGraph, tanner_graph
from callfront.linear.vectors import Tables, classify, clear_with, copy, first_limb, gather, tables_of

EASY = 8  # With no more dimensions than this on one side, a search ends at once.
_LONG, _LOW_RATE = 256, 8  # A code past this length, and this many times its rows, is held by its generator.


class Pair:
    """Sources, each a column with a *syndrome* under `checks` and the *flips* that it causes in `logicals`.

    A set of sources resolves ρ = rank(syndromes and flips) − rank(syndromes) dimensions. That is the dimension of the
    words on it that pass the checks, modulo those that flip no logical (*Verification with Transfer*, equation 14).
    For a bank, the checks span its nuisance. With no logicals every word counts, as if each source had its own.

    A source with a zero syndrome costs nothing, so those are taken at once: `free` lists a basis of them. The
    searches see only the `kept` sources, and number them from 0.
    """

    subcode_rank = 0  # Only a `LongPair` has one; see `methods.shared.rank_of_members`.

    def __init__(
        self,
        field: Field,
        checks: Array,
        logicals: Array | None,
        sparse: Array | None = None,
        stabilizers: Array | None = None,
        keep_all: bool = False,
    ) -> None:
        """`checks` has independent rows. `sparse` is the same checks as the user wrote them, if known.

        `stabilizers` span the words that pass the checks and flip no logical, as the user wrote them. `keep_all` keeps
        even the sources that no lightest witness needs, as listing every word requires.
        """
        self.field = field
        self.tables = tables_of(field)
        self.nuisance, length = checks.shape
        sources = pack(checks.T, field)
        self.syndrome_limbs = len(sources)
        self.all_words_count, self._logicals = logicals is None, logicals
        self.most_resolved = length - self.nuisance
        if logicals is not None:
            logicals, _ = beyond(checks, logicals, field)
            self.most_resolved = len(logicals)
            sources = np.concatenate((sources, pack(logicals.T, field)))
        roles = np.full(length, _KEPT)
        if logicals is None and not keep_all:
            roles[~checks.any(axis=0)] = _FREE
        elif not keep_all:
            grouped, groups = np.empty_like(sources), np.empty((2, length), np.int64)
            in_steps(
                partial(_assign_roles, self.tables, sources, self.syndrome_limbs, grouped, groups, roles), 2 * length
            )
        (self.free,), (self.kept,) = (roles == _FREE).nonzero(), (roles == _KEPT).nonzero()
        self.sources = sources.take(self.kept, axis=1)
        self.length = len(self.kept)
        self._checks, self._sparse, self._stabilizers = checks, sparse, stabilizers
        self.all_stabilizers = stabilizers is not None and self.length == length  # Whether `stabilizers` lost none.
        self.large = self._reduction_work(self.length) > LONGEST_STEP  # Too large to reduce within one kernel call.

    @classmethod
    def of_bank(cls, target: Array, sources: Array, size: int) -> tuple[Self, int]:
        """The pair of a bank over GF(`size`), and the rank of its target."""
        field, k = field_of(size), len(target)
        # A row of this matrix is a latent direction. Those that leave the target alone are the nuisance.
        echelon, pivots = reduced(np.concatenate((target, sources)).T, field)
        checks, logicals = echelon[pivots >= k, k:], echelon[(pivots >= 0) & (pivots < k), k:]
        # The cluster search is worth trying only on a large nuisance.
        sparse = sources.T[~target.any(axis=0)] if len(checks) > EASY else None
        return cls(field, checks, logicals, sparse), len(logicals)

    @cached_property
    def checks(self) -> Array:
        """The nuisance code's generator, on the kept sources."""
        return self._on_kept(self._checks)

    @property
    def syndromes(self) -> Array:
        return self.sources[: self.syndrome_limbs]

    @property
    def flips(self) -> Array:
        return self.sources[self.syndrome_limbs :]

    @cached_property
    def logicals(self) -> Array:
        """The kept sources' flips, as columns."""
        return unpack(self.flips, self.most_resolved, self.field).T

    @property
    def rank_block(self) -> Array:
        """The block in which the methods take the rank of a set of sources. It is empty if the rank is their number."""
        return self.sources[:0] if self.all_words_count else self.sources

    @property
    def codes(self) -> list[Array]:
        """Independent rows of each space that a symmetry must preserve."""
        return [self.checks] if self.all_words_count else [self.checks, np.concatenate((self.checks, self.logicals))]

    @cached_property
    def flipping(self) -> Array:
        """Kept sources of which every word that counts holds one: the support of the logicals, as given or reduced."""
        if self._logicals is None:
            return np.ones(self.length, bool)
        supports = (np.asarray(self._logicals.any(axis=0))[self.kept], np.asarray(self.flips.any(axis=0)))
        return min(supports, key=np.count_nonzero)

    @cached_property
    def stabilizers(self) -> Array | None:
        """Those of the user's stabilizers that lie on the kept sources."""
        rows = self._stabilizers
        if rows is None or self.length == rows.shape[1]:
            return rows
        dropped = np.isin(np.arange(rows.shape[1]), self.kept, invert=True)
        return self._on_kept(rows[~rows.compress(dropped, axis=1).any(axis=1)])

    @cached_property
    def words(self) -> Array:
        """A generator of the words that pass the checks, on the kept sources."""
        return null_space(self.checks, self.field)

    def words_on(self, order: list[int]) -> Array:
        """A word that passes the checks for each source whose syndrome depends on those before it in `order`."""
        on_order = null_space(self._checks.take(order, axis=1), self.field)
        words = np.zeros((len(on_order), self._checks.shape[1]), self.field.dtype)
        words[:, order] = on_order
        return words

    def measure(self, order: Array, top: int) -> tuple[Array, Array]:
        """The sources of `order` that add to the rank, up to `top` gains, and the nuisance spanned before each gain."""
        if not self.large or self._reduction_work(len(order)) < LONGEST_STEP / 4:
            return measure(self.tables, self.sources, self.syndrome_limbs, self.all_words_count, order, top)
        pivots = reduced(self.codes[-1].take(order, axis=1), self.field)[1]
        spanning, gains = (np.sort(part[part >= 0]) for part in np.split(pivots, [self.nuisance]))
        gains = (np.delete(np.arange(len(order)), spanning) if self.all_words_count else gains)[:top]
        useful = np.union1d(spanning[spanning < gains.max(initial=0)], gains)
        return order[useful], np.searchsorted(spanning, gains)

    def random_orders(self, costs: Array, seed: int, work_limit: int) -> tuple[Array, int]:
        """Orders of sources that may beat `costs`, padded with -1, and the work done. See `methods.random_orders`."""
        if not self.large or (len(costs) == 1 and self._reduction_work(self.nuisance // 2) < LONGEST_STEP):
            shape = self.syndrome_limbs, self.nuisance, self.all_words_count
            return random_orders(self.tables, self.sources, *shape, costs, seed, work_limit)
        shuffled = np.random.default_rng(seed).permutation(self.length)
        if seed == 1:  # The checks are often in echelon form, and reducing them on their unit columns is quick.
            shuffled = np.argsort(np.count_nonzero(self.checks, axis=0) != 1, kind="stable")
        echelon, pivots = reduced(self.checks.take(shuffled, axis=1), self.field)
        others = np.delete(np.arange(self.length), pivots)
        others = others[np.argsort(np.count_nonzero(echelon, axis=0)[others], kind="stable")]
        needed = echelon[:, others[0]] != 0
        order = np.concatenate((pivots[needed], others[:1], pivots[~needed], others[1:]))
        return shuffled[order][None], int(self._reduction_work(self.length))

    @cached_property
    def sparse_checks(self) -> Array | None:
        """The user's own checks, if they span all the checks and are sparse enough to grow clusters along."""
        if self._sparse is None or len(self._sparse) < self.nuisance:
            return None
        rows = self._on_kept(self._sparse)
        if 4 * np.count_nonzero(rows) > rows.size or len(basis(rows, self.field)) < self.nuisance:
            return None
        return None if len(rows) > MOST_DEGREE and np.count_nonzero(rows, axis=0).max() > MOST_DEGREE else rows

    @cached_property
    def graph(self) -> Graph | None:
        """The sparse checks as a graph, if they are one."""
        rows = self.sparse_checks
        if rows is None or np.count_nonzero(rows) > 2 * self.length:
            return None
        entries = Entries.of(rows)
        return graph_of(self.tables, entries, rows[entries.rows, entries.columns], self.flips)

    @cached_property
    def tanner_graph(self) -> TannerGraph:
        """The sparse checks, set up to search for the lightest words."""
        assert self.sparse_checks is not None
        trivial = None if self.stabilizers is None else Entries.of(self.stabilizers)
        flips = self.flips if trivial is None and self.tables is None and not self.all_words_count else None
        return tanner_graph(self.field.size, self.length, Entries.of(self.sparse_checks), trivial, flips)

    @cached_property
    def even(self) -> bool:
        """Whether every word that passes the checks has even weight."""
        ones = np.ones((1, self.length), np.uint8)
        return self.field.size == 2 and not len(beyond(self.checks, ones, self.field)[0])

    def _on_kept(self, rows: Array) -> Array:
        return rows if self.length == rows.shape[1] else rows.take(self.kept, axis=1)

    def _reduction_work(self, count: int) -> float:
        rank = self.nuisance if self.all_words_count else self.nuisance + self.most_resolved
        return elimination_work(self.field.size, count, rank)


AnyPair = Pair | LongPair


def pair_of_codes(code: Code, subcode: Code | None, keep_all: bool = False) -> AnyPair:
    field, n = code.field, code.rows.shape[1]
    if n > _LONG and not code.as_checks and n >= _LOW_RATE * len(code.rows):
        return LongPair(field, code.generator, None if subcode is None else subcode.generator)
    logicals, sparse = None if subcode is None else subcode.checks, code.rows if code.as_checks else None
    return Pair(field, code.checks, logicals, sparse, keep_all=keep_all)


_DROPPED, _FREE, _KEPT = range(3)  # The roles of a source; see `Pair`.


@kernel
def _assign_roles(
    F: Tables, sources: Array, syndrome_limbs: int, grouped: Array, groups: Array, roles: Array, done: int
) -> int:
    """Take some of 2n steps, from `done` on, and return the next.

    The first n find the free sources, and reduce every source's flips modulo theirs. The others drop each source that
    depends on those with a parallel syndrome: all of these become usable together, so it would add nothing.
    """
    (limbs, n), work = sources.shape, 0
    scratch = np.empty(limbs, np.uint64)
    while done < 2 * n and work < STEP:
        if done < n:
            roles[done] = _DROPPED
            if syndrome_limbs <= first_limb(sources, done) < limbs:
                clear_with(F, sources, done, np.int64(0), n, scratch)
                roles[done], work = _FREE, work + sources.size
        else:
            if done == n:
                _group(
                    F, sources, syndrome_limbs, grouped, groups, np.empty(n, np.int64), np.empty(8 * n + 4, np.int32)
                )
            at = done - n
            source, end = groups[0, at], groups[1, at]
            if first_limb(sources, source) < syndrome_limbs and clear_with(F, grouped, at, at + 1, end, scratch) >= 0:
                roles[source], work = _KEPT, work + (end - at) * limbs
        done += 1
    return done


@lean
def _group(
    F: Tables, sources: Array, syndrome_limbs: int, grouped: Array, groups: Array, leaders: Array, slots: Array
) -> None:
    """Copy the sources to `grouped`, with parallel syndromes together. `groups` gets their order and group ends."""
    n = sources.shape[1]
    copy(sources, np.int64(0), n, grouped)
    classify(F, grouped[:syndrome_limbs], n, leaders, slots)
    following, count = slots, 0
    for j in range(n):
        following[j] = -1
    for j in range(n - 1, -1, -1):
        if leaders[j] != j:
            following[j], following[leaders[j]] = following[leaders[j]], j
    for leader in range(n):
        if leaders[leader] == leader:
            start, j = count, leader
            while j >= 0:
                groups[0, count], j, count = j, int(following[j]), count + 1
            for at in range(start, count):
                groups[1, at] = count
    gather(sources, groups[0], n, grouped)
