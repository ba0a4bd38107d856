"""Rule out the light logical errors of a model through a coarse model, in which some detectors are added up.

A logical error maps to a coarse one that is no heavier. So it is enough to list the light coarse ones, and to see that
none is the image of a light error.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from callfront.certify.algebra import Algebra, Array
from callfront.certify.clusters import Clusters
from callfront.certify.columns import Columns, starts_of
from callfront.certify.cycles import Graph
from callfront.certify.findings import Findings, TooLarge
from callfront.certify.kernels import run_each
from callfront.certify.symmetries import is_symmetry, spaces_of

_WORDS_AT_ONCE = 256


def has_logical(columns: Columns, generators: Sequence[Array], limit: int, findings: Findings) -> bool:
    if columns.degree <= 2:
        return Graph.of_columns(columns, findings).has_logical(limit)
    return bool(Clusters(Algebra(2, findings), columns, limit, generators).count(False))


def ruled_out(fine: Columns, generators: Sequence[Array], classes: Array, limit: int, findings: Findings) -> bool:
    """Whether this shows that no logical error is within the limit. Detector i is added to coarse one `classes[i]`."""
    count = int(classes.max(initial=-1)) + 1
    coarse, images = fine.mapped(np.r_[classes, count + np.arange(fine.observables)], count, fine.observables).merged()
    try:
        shared = _shared(coarse, images, generators, findings)
        if has_logical(coarse, shared, max(2, limit - 3), findings):  # Then an image may be a sum of two words.
            return False
        lightest = limit <= 3 or not has_logical(coarse, shared, limit - 1, findings)
        words = Clusters(Algebra(2, findings), coarse, limit, shared, overlap=lightest).minimal_words()
    except TooLarge:
        return False
    images = np.where(images < 0, coarse.length, images)
    preimages = starts_of(images, coarse.length + 1), np.argsort(images, kind="stable")
    lists = (fine.syndromes.starts, fine.syndromes.targets), fine.rows(), preimages
    firsts = range(0, len(words), _WORDS_AT_ONCE)
    jobs = ((*lists, images, words[first : first + _WORDS_AT_ONCE], limit) for first in firsts)
    for first, found in zip(firsts, run_each(findings, _lifts, jobs), strict=True):
        findings.progress = f"lifts of up to {limit} errors: {first:,} of {len(words):,} words searched"
        if found:
            return False
    return True


def _shared(coarse: Columns, images: Array, generators: Sequence[Array], findings: Findings) -> list[Array]:
    """The symmetries of the coarse model that come from those of the fine one."""
    shared, spaces = [], spaces_of(coarse, findings) if generators else []
    for generator in findings.each(generators, 1):
        induced = np.full(coarse.length + 1, -1)  # The last entry is for the columns whose image is zero.
        induced[images] = images[generator]
        commutes = induced[-1] == -1 and np.array_equal(induced[images], images[generator])
        if commutes and len(set(induced.tolist())) == len(induced) and is_symmetry(induced[:-1], spaces):
            shared.append(induced[:-1])
    return shared


def _lifts(stop: Any, by_column: Any, by_detector: Any, by_image: Any, images: Array, words: Array, limit: int) -> bool:
    """Whether a minimal word of at most `limit` fine columns has one of the `words` as its image."""
    (starts, detectors), (row_starts, rows), (preimage_starts, preimages) = by_column, by_detector, by_image
    zero, failing = len(preimage_starts) - 2, np.zeros(len(row_starts), np.bool_)
    chosen = np.zeros(len(images), np.bool_)
    # What taking a preimage does to the number of coarse columns at which the image so far differs from the word.
    changes = np.ones(zero + 1, np.int64)
    changes[zero] = 0
    # For each depth: the column taken there, and the range of `preimages` or of `rows` that is left to try.
    taken, nexts, ends = np.zeros(limit + 1, np.int64), np.zeros(limit + 1, np.int64), np.zeros(limit + 1, np.int64)
    for word in words:
        differing = depth = 0
        for image in word:
            if image >= 0:
                changes[image], differing = -1, differing + 1
        nexts[0], ends[0] = preimage_starts[word[0]], preimage_starts[word[0] + 1]
        while depth or nexts[0] < ends[0]:
            entering = nexts[depth] < ends[depth]
            if entering:
                column = rows[nexts[depth]] if depth else preimages[nexts[0]]
                nexts[depth] += 1
                if depth + 1 + differing + changes[images[column]] > limit or chosen[column]:
                    continue
                taken[depth], depth = column, depth + 1
            else:
                column, depth = taken[depth - 1], depth - 1
            chosen[column], differing = entering, differing + changes[images[column]]
            changes[images[column]] *= -1
            for at in range(starts[column], starts[column + 1]):
                failing[detectors[at]] = not failing[detectors[at]]
            if entering:
                nexts[depth] = ends[depth] = 0
                for i in range(depth):
                    for at in range(starts[taken[i]], starts[taken[i] + 1]):
                        if failing[detectors[at]]:
                            nexts[depth], ends[depth] = row_starts[detectors[at]], row_starts[detectors[at] + 1]
                if stop[0] or not (ends[depth] or differing):
                    return True
        for image in word:
            if image >= 0:
                changes[image] = 1
    return False
