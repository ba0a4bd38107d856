"""Sparse binary columns: the form in which the checker searches a circuit, or a code with light checks.

A *word* is a set of columns that flips no detector. It is *logical* if it flips an observable.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from callfront.certify.algebra import Array
from callfront.certify.findings import TooLarge

_MOST_LIMBS = 2**25


@dataclass(frozen=True)
class Columns:
    """Column `owners[i]` flips `targets[i]`, in ascending order of both. Observable o is target `detectors + o`."""

    length: int
    detectors: int
    observables: int
    owners: Array
    targets: Array

    @classmethod
    def summed(cls, length: int, detectors: int, observables: int, owners: Array, targets: Array) -> "Columns":
        """From entries in any order, of which two equal ones cancel."""
        height = max(1, detectors + observables)
        entries, times = np.unique(owners.astype(np.int64) * height + targets, return_counts=True)
        return cls(length, detectors, observables, *np.divmod(entries[times % 2 == 1], height))

    @classmethod
    def of_matrices(cls, checks: Array, logicals: Array) -> "Columns":
        return cls(checks.shape[1], len(checks), len(logicals), *np.vstack((checks, logicals)).T.nonzero())

    @cached_property
    def starts(self) -> Array:
        return starts_of(self.owners, self.length)

    @cached_property
    def syndromes(self) -> "Columns":
        """The same columns without their observables."""
        kept = self.targets < self.detectors
        return Columns(self.length, self.detectors, 0, self.owners[kept], self.targets[kept])

    @property
    def degree(self) -> int:
        """The most detectors that one column flips."""
        return int(np.diff(self.syndromes.starts).max(initial=0))

    def rows(self) -> tuple[Array, Array]:
        """For each detector, where its columns start; and those columns."""
        owners, targets = self.syndromes.owners, self.syndromes.targets
        return starts_of(targets, self.detectors), owners[np.argsort(targets, kind="stable")]

    def flips(self) -> Array:
        """Each column's observables, as bits."""
        limbs, kept = -(-self.observables // 64), self.targets >= self.detectors
        if self.length * limbs > _MOST_LIMBS:
            raise TooLarge
        flips, bits = np.zeros((self.length, limbs), np.int64), self.targets[kept] - self.detectors
        np.bitwise_or.at(flips, (self.owners[kept], bits // 64), 1 << bits % 64)
        return flips

    def dense(self) -> Array:
        matrix = np.zeros((self.detectors + self.observables, self.length), np.uint8)
        matrix[self.targets, self.owners] = 1
        return matrix

    def hashes(self) -> Array:
        """A hash that is linear: that of a sum of columns is the XOR of theirs."""
        keys = np.random.default_rng(0).integers(2**63, size=self.detectors + self.observables)
        running = np.bitwise_xor.accumulate(np.r_[0, keys[self.targets]])
        return running[self.starts[1:]] ^ running[self.starts[:-1]]

    def sums(self, count: int, sets: Array, members: Array) -> "Columns":
        """`count` new columns, where column `members[i]` is a term of `sets[i]`."""
        which, places = ranges(self.starts[members], self.starts[members + 1])
        return Columns.summed(count, self.detectors, self.observables, sets[which], self.targets[places])

    def mapped(self, image: Array, detectors: int, observables: int) -> "Columns":
        """Under the linear map that sends target t to `image[t]`, or drops it if that is -1."""
        targets = image[self.targets]
        return Columns.summed(self.length, detectors, observables, self.owners[targets >= 0], targets[targets >= 0])

    def merged(self) -> tuple["Columns", Array]:
        """The distinct nonzero columns, in order of first occurrence; and each column's place there, or -1."""
        (nonzero,) = np.diff(self.starts).nonzero()
        _, firsts, classes = np.unique(self.hashes()[nonzero], return_index=True, return_inverse=True)
        places = np.full(self.length, -1)
        places[nonzero] = np.argsort(np.argsort(firsts))[classes]
        distinct = self.sums(len(firsts), np.arange(len(firsts)), nonzero[np.sort(firsts)])
        again = distinct.sums(self.length, nonzero, places[nonzero])
        if not (np.array_equal(again.owners, self.owners) and np.array_equal(again.targets, self.targets)):
            raise TooLarge  # Two different columns have one hash.
        return distinct, places


def starts_of(owners: Array, count: int) -> Array:
    """Where the entries of each of `count` owners start once they are sorted, and where the last ones end."""
    return np.r_[0, np.cumsum(np.bincount(owners, minlength=count))]


def ranges(starts: Array, stops: Array) -> tuple[Array, Array]:
    """The numbers of several ranges one after another, each after the index of its range."""
    sizes = stops - starts
    which = np.repeat(np.arange(len(sizes)), sizes)
    return which, np.arange(len(which)) + (stops - np.cumsum(sizes))[which]
