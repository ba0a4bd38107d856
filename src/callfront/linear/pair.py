"""The form to which banks, codes and error models all reduce: a nested pair of codes."""

from functools import cached_property
from typing import Self

import numpy as np

from callfront.core.fields import Array, Field, field_of
from callfront.jit.kernel import kernel
from callfront.linear.algebra import basis, beyond, null_space, pack, reduced, tables_of, unpack
from callfront.linear.codes import Code
from callfront.linear.long_pair import LongPair
from callfront.linear.methods.guesses import guess
from callfront.linear.methods.orders import measure
from callfront.linear.vectors import Tables, classify, clear_with, copy, first_limb, gather

EASY = 8  # With no more dimensions than this on one side, a search is over at once.
_LONG, _LOW_RATE = 256, 8  # A code past this length, and this many times its rows, is held by its generator.


class Pair:
    """Sources, each a column with an *image* under `checks` and a *payload* under `logicals`.

    A set of sources resolves ρ = rank(images and payloads) − rank(images) dimensions, which is the dimension
    of the words on it that pass the checks, modulo those that flip no logical (*Verification with Transfer*,
    equation 14). With no logicals every word counts, and a rank is just a number of sources.

    Sources with no image cost nothing, so they are taken at once: `free` lists a basis of them. The searches
    see only the `kept` sources, and number them from 0.
    """

    spanning = 0  # See `methods.shared.judge`.

    def __init__(
        self,
        field: Field,
        checks: Array,
        logicals: Array | None,
        sparse: Array | None = None,
        companions: Array | None = None,
    ) -> None:
        """`checks` has independent rows. `sparse` is the same checks as the user wrote them, if known.

        `companions` are the words that flip no logical as the user wrote them, such as a CSS code's other checks.
        """
        self.field = field
        self.tables = tables_of(field)
        self.nuisance, length = checks.shape
        images = pack(checks.T, field)
        self.image_limbs = len(images)
        self.plain, self._logicals = logicals is None, logicals
        if logicals is None:
            has_image = np.asarray(checks.any(axis=0))
            (self.free,), (self.kept,) = (~has_image).nonzero(), has_image.nonzero()
            self.most_resolved = length - self.nuisance
            sources = images
        else:
            logicals, _ = beyond(checks, logicals, field)
            self.most_resolved = len(logicals)
            sources = np.concatenate((images, pack(logicals.T, field)))
            roles = _thin(self.tables, sources, self.image_limbs)
            (self.free,), (self.kept,) = (roles == _FREE).nonzero(), (roles == _KEPT).nonzero()
        self.sources = sources.take(self.kept, axis=1)
        self.length = len(self.kept)
        self._checks, self._sparse, self._companions = checks, sparse, companions

    @classmethod
    def of_bank(cls, target: Array, sources: Array, size: int) -> tuple[Self, int]:
        """The pair of a bank over GF(`size`), and the rank of its target."""
        field, k = field_of(size), len(target)
        # A row of this matrix is a latent direction. Those that leave the target alone are the nuisance.
        echelon, pivots = reduced(np.concatenate((target, sources)).T, field)
        checks, logicals = echelon[pivots >= k, k:], echelon[(pivots >= 0) & (pivots < k), k:]
        # Clusters repay only a large nuisance.
        sparse = sources.T[~target.any(axis=0)] if len(checks) > EASY else None
        return cls(field, checks, logicals, sparse), len(logicals)

    @cached_property
    def checks(self) -> Array:
        """The nuisance code's generator, on the kept sources."""
        return self._checks.take(self.kept, axis=1)

    @property
    def images(self) -> Array:
        return self.sources[: self.image_limbs]

    @property
    def payloads(self) -> Array:
        return self.sources[self.image_limbs :]

    @cached_property
    def logicals(self) -> Array:
        """The kept sources' payloads, as columns."""
        return unpack(self.payloads, self.most_resolved, self.field).T

    @property
    def judged(self) -> Array:
        """The block in which the methods take ranks."""
        return self.sources[:0] if self.plain else self.sources

    @property
    def codes(self) -> list[Array]:
        """Independent rows of each space that a symmetry must preserve."""
        return [self.checks] if self.plain else [self.checks, np.concatenate((self.checks, self.logicals))]

    @cached_property
    def flipping(self) -> Array:
        """Kept sources of which every word that counts holds one: the support of the logicals, as given or reduced."""
        if self._logicals is None:
            return np.ones(self.length, bool)
        supports = (np.asarray(rows.any(axis=0)) for rows in (self._logicals[:, self.kept], self.logicals))
        return min(supports, key=np.count_nonzero)

    @property
    def companions(self) -> Array | None:
        return None if self._companions is None else self._companions[:, self.kept]

    @cached_property
    def words(self) -> Array:
        """A generator of the words that pass the checks, on the kept sources."""
        return null_space(self.checks, self.field)

    def words_on(self, order: list[int]) -> Array:
        """A word that passes the checks for each source whose image depends on those before it in `order`."""
        on_order = null_space(self._checks.take(order, axis=1), self.field)
        words = np.zeros((len(on_order), self._checks.shape[1]), self.field.dtype)
        words[:, order] = on_order
        return words

    def measure(self, order: Array, top: int) -> tuple[Array, Array]:
        """The sources of `order` that pay or gain, up to `top` gains, and what was paid before each gain."""
        return measure(self.tables, self.sources, self.image_limbs, self.plain, order, top)

    def guess(self, most: Array, seed: int, budget: int) -> tuple[Array, int]:
        """Orders of sources that beat the costs `most`, padded with -1, and the work."""
        return guess(self.tables, self.sources, self.image_limbs, self.nuisance, self.plain, most, seed, budget)

    @cached_property
    def sparse_checks(self) -> Array | None:
        """The user's own checks, where they are all of them and thin enough to grow clusters along."""
        if self._sparse is None or self.field.size > 2 or len(self._sparse) < self.nuisance:
            return None
        rows = self._sparse.take(self.kept, axis=1)
        if 4 * np.count_nonzero(rows) > rows.size or len(basis(rows, self.field)) < self.nuisance:
            return None
        return rows

    @cached_property
    def even(self) -> bool:
        """Whether every word that passes the checks has even weight."""
        ones = np.ones((1, self.length), np.uint8)
        return self.field.size == 2 and not len(beyond(self.checks, ones, self.field)[0])


AnyPair = Pair | LongPair


def pair_of_codes(code: Code, subcode: Code | None) -> AnyPair:
    field, n = code.field, code.rows.shape[1]
    if n > _LONG and not code.as_checks and n >= _LOW_RATE * len(code.rows):
        return LongPair(field, code.generator, None if subcode is None else subcode.generator)
    return Pair(field, code.checks, None if subcode is None else subcode.checks, code.rows if code.as_checks else None)


_DROPPED, _FREE, _KEPT = range(3)


@kernel
def _thin(F: Tables, sources: Array, image_limbs: int) -> Array:
    """Give each source its role, and reduce the payloads modulo those of the free sources.

    Sources with parallel images are eligible together, so one that depends on the others is never needed.
    """
    limbs, count = sources.shape
    roles = np.zeros(count, np.int64)
    spare = np.empty(limbs, np.uint64)
    for j in range(count):
        if image_limbs <= first_limb(sources, j) < limbs:
            clear_with(F, sources, j, np.int64(0), count, spare)
            roles[j] = _FREE
    room = np.empty((limbs, count), sources.dtype)
    leaders, members, following = (
        np.empty(count, np.int64),
        np.empty(count, np.int64),
        np.empty(count, np.int64),
    )
    copy(sources, np.int64(0), count, room)
    classify(F, room[:image_limbs], count, leaders, np.empty(8 * count + 4, np.int32))
    for j in range(count):
        following[j] = -1
    for j in range(count - 1, -1, -1):
        if leaders[j] != j:
            following[j], following[leaders[j]] = following[leaders[j]], j
    for leader in range(count):
        if leaders[leader] == leader and first_limb(sources, leader) < image_limbs:
            size, j = 0, leader
            while j >= 0:
                members[size], j, size = j, following[j], size + 1
            gather(sources, members, size, room)
            for i in range(size):
                if clear_with(F, room, i, i + 1, size, spare) >= 0:
                    roles[members[i]] = _KEPT
    return roles
