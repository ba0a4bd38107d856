"""Find the lightest logical words of sparse columns, by growing clusters of them."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from callfront.certify import cluster_kernel
from callfront.certify.algebra import Algebra, Array
from callfront.certify.columns import Columns, ranges, starts_of
from callfront.certify.findings import TooLarge
from callfront.certify.kernels import run, run_each
from callfront.certify.symmetries import elements_of, orbits_of

FIRST_WORK = 5e7  # Work is in about nanoseconds. A search that takes more than this is cut into parts.
_PARTS = 16  # For each thread.
_MOST_PAIRED, _LONG_ROW = 12_000, 10  # Sums of two columns are tabulated for up to this many, if rows are this long.
_MOST_PAIRS = 2**24  # That are tried as two columns of a trivial word of three.
_MOST_ENTRIES = 2**25  # Of the words listed, and of one thread's stack.


class Clusters:
    """`generators` are verified symmetries. The rows of `trivial` may be trivial words, and are used only if so.

    Over a field other than GF(2), `columns` says where `matrix`, of the checks and then the observables, is not zero.
    Without `overlap` no trivial word is used, so that words other than the lightest are found too.
    """

    def __init__(
        self,
        algebra: Algebra,
        columns: Columns,
        limit: int,
        generators: Sequence[Array] = (),
        trivial: Array | None = None,
        matrix: Array | None = None,
        overlap: bool = True,
    ) -> None:
        self._algebra, self._findings, self._matrix = algebra, algebra.findings, matrix
        self._overlap = overlap
        self.columns, places = columns.merged() if algebra.q == 2 else (columns, np.arange(columns.length))
        n, kept = self.columns.length, places >= 0
        self.limit = min(limit, n, columns.detectors + 1)
        if self.limit * max(n, columns.detectors) > _MOST_ENTRIES:
            raise TooLarge
        self.copies = np.bincount(places[kept], minlength=n)  # The errors that each column stands for.
        self._generators = [np.empty(n, np.int64) for _ in generators]
        for on_merged, generator in zip(self._generators, generators, strict=True):
            on_merged[places[kept]] = places[generator[kept]]  # A symmetry maps equal columns to equal ones.
        if trivial is None or not overlap:
            trivial = np.zeros((0, 0))
        elif algebra.q > 2:
            assert matrix is not None
            trivial = trivial[~algebra.span(matrix).dual().residues(trivial).any(axis=1)]
        words, members = trivial.nonzero()
        self._offered = words[kept[members]], places[members[kept[members]]]

    def count(self, exactly: bool, most_work: float = math.inf) -> int | None:
        """0 if no logical word is within the limit. None if that takes over `most_work` to tell.

        With `exactly`, no word may be lighter than the limit, and this is the number of those of that weight.
        """
        if not self.limit:
            return 0
        if exactly and self._generators:
            try:
                if (found := self._search(most_work, _MOST_ENTRIES // 8, False)) is None:
                    return None
                ways = self.copies[self._with_images(found[0])].astype(object).prod(axis=1)
                return int(ways.sum()) * (self._algebra.q - 1)
            except TooLarge:  # The words are too many to hold, so they are counted one by one.
                self._generators = []
        found = self._search(most_work, 1, exactly)
        return None if found is None else found[1] * (self._algebra.q - 1)

    def minimal_words(self) -> Array:
        """One of each orbit of the logical words within the limit that hold no other word, each padded with -1."""
        found = self._search(math.inf, _MOST_ENTRIES // 8, False) if self.limit else None
        return np.zeros((0, 1), np.int64) if found is None else found[0]

    def _search(self, most_work: float, most_entries: int, counting: bool) -> tuple[Array, int] | None:
        """The supports found, unless it is `counting`, and their number. With room for one entry, one is enough."""
        limit, findings, (graph, trivial, lookup) = self.limit, self._findings, self._arguments
        symmetry, many = self._symmetry(), _PARTS * findings.threads
        branches = max(1.5, len(graph[3]) / max(1, self.columns.detectors) / 2)
        split = max(0, min(limit - 4, round(math.log(2000 / (1 + len(symmetry[0])), branches))))
        for parts, work in (1, min(most_work, FIRST_WORK)), (many, most_work / many):
            most = int(min(work, 2**62)), -(-most_entries // parts), self.copies if counting else self.copies[:0]
            jobs = ((graph, trivial, symmetry, lookup, limit, (split, part, parts), most) for part in range(parts))
            found, total = [], 0
            for part, (finished, entries, number) in enumerate(run_each(findings, cluster_kernel.search, jobs)):
                findings.progress = f"clusters of up to {limit} errors: {part + 1} of {parts} parts searched"
                found.append(np.array(entries, np.int64).reshape(-1, limit))
                total += int(number)
                if len(entries) and most_entries == 1:
                    return found[-1], 1
                if len(entries) >= most[1]:
                    raise TooLarge
                if not finished:
                    break
            else:
                return np.concatenate(found), total
            if most_work <= FIRST_WORK:
                break
        if most_work == math.inf:
            raise TooLarge
        return None

    def _with_images(self, words: Array) -> Array:
        """The search finds each lightest word at most once, and a member of each orbit."""
        if not len(words):
            return words
        seen, layers = set[bytes](), list[Array]()
        while len(words):
            words = np.sort(words)
            keys = {word.tobytes(): i for i, word in enumerate(self._findings.each(words))}
            layers.append(words[[i for key, i in keys.items() if key not in seen]])
            seen.update(keys)
            if 4 * (len(seen) + len(layers[-1]) * len(self._generators)) * self.limit > _MOST_ENTRIES:
                raise TooLarge
            words = np.concatenate([generator[layers[-1]] for generator in self._generators])
        return np.concatenate(layers)

    def _symmetry(self) -> tuple[Array, ...]:
        """The columns to start from, the next column of each one's orbit, and the group."""
        columns, n = self.columns, self.columns.length
        orbits = orbits_of(self._generators, n, self._findings)
        roots = np.unique(orbits[columns.owners[columns.targets >= columns.detectors]])
        roots = roots[np.argsort(-np.diff(columns.syndromes.starts)[roots], kind="stable")]
        by_orbit, following = np.argsort(orbits, kind="stable"), np.empty(n, np.int64)
        after = np.roll(by_orbit, -1)
        following[by_orbit] = np.where(orbits[after] == orbits[by_orbit], after, orbits[by_orbit])
        return *_indices(roots, following), elements_of(self._generators, n, self._findings)

    @cached_property
    def _arguments(self) -> tuple[tuple[Any, ...], ...]:
        columns, n, binary = self.columns, self.columns.length, self._algebra.q == 2
        syndromes, (row_starts, rows) = columns.syndromes, columns.rows()
        entries = columns.flips() if binary else np.asarray(self._matrix, np.int64).T.copy()
        lists = _indices(syndromes.starts, syndromes.targets, row_starts, rows)
        graph = *lists, columns.degree, self._algebra.tables, entries

        pairs = binary and n <= _MOST_PAIRED and self.limit > 3 and len(rows) >= _LONG_ROW * columns.detectors
        size, hashes = 1 << (n * n // 16 if pairs else n).bit_length(), syndromes.hashes()
        table = run(self._findings, cluster_kernel.fill_table, hashes, pairs, size)
        return graph, self._trivial_words(row_starts, rows), (hashes, table, 1 + pairs if binary else -1)

    def _trivial_words(self, row_starts: Array, rows: Array) -> tuple[Array, ...]:
        """Those offered, and those of three columns: the words of each column, and the columns of each word."""
        columns, (words, members) = self.columns, self._offered
        count, sizes = int(words.max(initial=-1)) + 1, np.diff(row_starts)
        if (binary := self._algebra.q == 2) and self._overlap and self.limit > 3 and sizes @ sizes <= 2 * _MOST_PAIRS:
            hashes, triples = columns.hashes(), [np.zeros((0, 3), np.int64)]
            by_hash, ends = np.argsort(hashes), np.repeat(row_starts[1:], sizes)
            ascending = hashes[by_hash]
            for start in self._findings.each(range(0, len(rows), 1024), 1):
                places = np.arange(start, min(len(rows), start + 1024))
                first, second = ranges(places + 1, ends[places])  # Two columns of one detector.
                a, b = rows[start + first], rows[second]
                c = by_hash[np.searchsorted(ascending, hashes[a] ^ hashes[b]) % len(hashes)]
                triples.append(np.sort(np.column_stack((a, b, c))[hashes[a] ^ hashes[b] == hashes[c]]))
            found = np.unique(np.concatenate(triples), axis=0)
            words, members = np.r_[words, count + np.arange(found.size) // 3], np.r_[members, found.ravel()]
            count += len(found)
        sets = Columns.summed(count, columns.length, 0, words, members)
        words, members = sets.owners, sets.targets
        if binary:
            kept = (np.diff(columns.sums(count, words, members).starts) == 0)[words]
            words, members = words[kept], members[kept]
        of_columns = words[np.argsort(members, kind="stable")]
        return _indices(starts_of(members, columns.length), of_columns, starts_of(words, count), members)


def _indices(*arrays: Array) -> tuple[Array, ...]:
    """Compiled code indexes faster by unsigned numbers."""
    return tuple(array.astype(np.uint32) for array in arrays)
