"""Lift the logical words of a model whose time is collapsed to the fine model that it came from.

Every logical word of the fine model maps to a collapsed one that is no heavier. So if no collapsed word up to weight w
is the image of a fine word up to weight w, the fine model has none. With its image given, a fine word is quickly found
or ruled out, since nearly every one of its columns must be a preimage of one of the image's.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from callfront.codes.circuits.columns import Columns
from callfront.codes.circuits.words import Clusters, Found
from callfront.core.fields import Array, field_of
from callfront.jit.kernel import kernel, lean
from callfront.linear.algebra import basis, beyond

MOST_SPARE = 2  # How far above the collapsed distance a weight may be, if that distance is 3 or more.
_MOST_WORK = 500_000_000  # Cycles for the lifts of one slice.
_MOST_WORDS, _WORD_WORK = 50_000, 10_000  # The collapsed words of one slice, and the cycles to prepare each.


@dataclass
class Lifts:
    """Finds a logical word of the fine model, by lifting every collapsed one up to the same weight.

    Its `total` is the number of slices that gave up. Unless that is 0, the search proves nothing.
    """

    fine: Columns
    images: Array  # For each fine column, its collapsed one, or -1.
    listing: Clusters  # Of the collapsed model, for `LIGHTEST_WORDS`.

    def root(self, limit: int) -> Array:
        return self.listing.root(limit)

    def advance(self, state: tuple[Array, int]) -> Found:
        listed, limit = self.listing.advance(state), state[1]
        words = self._with_splits([frozenset(word) - {-1} for word in listed.words.tolist()], limit)
        if len(words) > _MOST_WORDS:
            return Found(listed.nodes, listed.work + _MOST_WORK, listed.words[:0], 1)
        word, work = self.lightest(words, limit, limit)
        spent = listed.work + work + _WORD_WORK * len(words)
        return Found(listed.nodes, spent, word.reshape(min(1, len(word)), len(word)), int(work >= _MOST_WORK))

    def lightest(self, words: Sequence[Collection[int]], least: int, limit: int) -> tuple[Array, int]:
        """The lightest lift up to `limit` of any of the words, or the first of weight `least`, and the work done."""
        padded = np.array([sorted(word) + [-1] * (limit - len(word)) for word in words], np.int64).reshape(-1, limit)
        word, work = _lightest_lift(*self._lists, self.images, padded, least, limit)
        return word, work

    def _with_splits(self, words: list[frozenset[int]], limit: int) -> list[frozenset[int]]:
        """Add the words that the listing skips, since it looks for the lightest ones.

        It skips a word of which a proper part flips no detector, but such a word weighs at least 3 more than the
        distance. It also skips one with two columns whose sum is a third. That comes from a lighter word, which
        has the third in their place.
        """
        seen = set(words)
        for word in words:  # The list grows during the loop.
            if len(word) < limit and len(words) <= _MOST_WORDS:
                split = (word - {column} | pair for column in word for pair in self._splits[column] if not pair & word)
                new = [longer for longer in dict.fromkeys(split) if longer not in seen]
                seen.update(new)
                words += new
        return words

    @cached_property
    def _splits(self) -> list[list[frozenset[int]]]:
        """For each collapsed column, the conflicting pairs of which it is the sum."""
        collapsed, graph = self.listing.columns, self.listing.arguments[0]
        targets = [frozenset(collapsed.of(column).tolist()) for column in range(collapsed.length)]
        columns = {flipped: column for column, flipped in enumerate(targets)}
        splits: list[list[frozenset[int]]] = [[] for _ in targets]
        ones = np.repeat(np.arange(collapsed.length), np.diff(graph.conflict_starts))
        for one, other in zip(ones.tolist(), graph.conflicts.tolist(), strict=True):
            if one < other:
                splits[columns[targets[one] ^ targets[other]]].append(frozenset((one, other)))
        return splits

    @cached_property
    def _lists(self) -> tuple[Array, ...]:
        """The detectors of each column, the columns of each detector, and the preimages of each collapsed column."""
        syndromes, checks = self.fine.without_observables(), self.fine.checks()
        row_starts, order = np.searchsorted(checks.rows, np.arange(checks.height + 1)), np.argsort(self.images)
        preimage_starts = np.searchsorted(self.images[order], np.arange(self.listing.columns.length + 1))
        return syndromes.starts, syndromes.targets, row_starts, checks.columns, preimage_starts, order


def shared_symmetries(fine: Columns, collapsed: Columns, images: Array) -> tuple[Array, ...]:
    """Permutations of the collapsed columns that come from symmetries of the fine model, and so preserve lifts."""
    field, rows = field_of(2), np.concatenate(collapsed.dense())
    spaces, found = (rows[: collapsed.detectors], rows), []
    for generator in fine.automorphisms():
        moved, permutation = images[generator], np.full(collapsed.length + 1, -1)  # The last entry is zero's.
        permutation[images] = moved
        if permutation[-1] == -1 and np.array_equal(permutation[images], moved):
            permutation = permutation[:-1]
            if not any(len(beyond(basis(space, field), space[:, permutation], field)[0]) for space in spaces):
                found.append(permutation)
    return tuple(found)


@kernel
def _lightest_lift(
    starts: Array,
    detectors: Array,
    row_starts: Array,
    rows: Array,
    preimage_starts: Array,
    preimages: Array,
    images: Array,
    words: Array,
    least: int,
    limit: int,
) -> tuple[Array, int]:
    """A depth-first search that starts at a preimage of a word's first column, and adds columns of failing detectors.

    So it misses only lifts of which a proper part flips no detector, and a lightest logical word is not one of those.
    """
    failing = np.zeros(len(row_starts) - 1, np.bool_)
    owed = np.zeros(len(preimage_starts), np.bool_)  # Where the lift's image differs from the word. The last is zero's.
    # For each depth: the column chosen, and the place of the next option and of the last in `preimages` or `rows`.
    chosen, nexts, stops = np.empty(limit + 1, np.int64), np.empty(limit + 1, np.int64), np.empty(limit + 1, np.int64)
    best, found, work = np.empty(limit, np.int64), 0, 0
    for word in words:
        missing = 0  # The entries of `owed` that are set. Each needs one more column.
        for column in word:
            if column >= 0:
                owed[column], missing = True, missing + 1
        first, depth = word[0], 0
        nexts[0], stops[0] = preimage_starts[first], preimage_starts[first + 1]
        while depth or nexts[0] < stops[0]:
            if limit < least or work >= _MOST_WORK:
                return best[:found], work
            if nexts[depth] == stops[depth]:
                depth -= 1
                missing += _toggle(starts, detectors, images, chosen[depth], failing, owed)
                continue
            column = rows[nexts[depth]] if depth else preimages[nexts[0]]
            nexts[depth], image, work = nexts[depth] + 1, images[column], work + 8
            usable = depth + missing + (0 if owed[image] else 1 if image < 0 else 2) <= limit
            if usable:
                for i in range(depth):
                    usable &= chosen[i] != column
            if not usable:
                continue
            missing += _toggle(starts, detectors, images, column, failing, owed)
            chosen[depth], depth, detector, work = column, depth + 1, -1, work + 100
            for i in range(depth):
                for at in range(starts[chosen[i]], starts[chosen[i] + 1]):
                    if detector < 0 and failing[detectors[at]]:
                        detector = detectors[at]
            nexts[depth] = stops[depth] = 0
            if detector >= 0:
                nexts[depth], stops[depth] = row_starts[detector], row_starts[detector + 1]
            elif not missing:
                for i in range(depth):
                    best[i] = chosen[i]
                found, limit = depth, depth - 1
        for column in word:
            if column >= 0:
                owed[column] = False
    return best[:found], work


@lean
def _toggle(starts: Array, detectors: Array, images: Array, column: int, failing: Array, owed: Array) -> int:
    """Add a column to the lift or take it out, and return the change in the number of columns owed."""
    for at in range(starts[column], starts[column + 1]):
        failing[detectors[at]] ^= True
    if images[column] < 0:
        return 0
    owed[images[column]] ^= True
    return 1 if owed[images[column]] else -1
