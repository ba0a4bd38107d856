"""Test whether examples fill their span as exact, uniform ones would, and estimate what it misses if not.

In a basis drawn from among the examples, the others should have fair coins for coordinates. They are *uneven* where
chance gives so few ones less than once in 1,000 times, or, with `noise=0` and three examples to spare, where a few
labels of one source open a dimension. The coverage is then multiplied by the share of examples that lie in the span of
the rest (Good, 1953). With `noise=0` and however few examples to spare, it is otherwise multiplied by the share without
such a label, and a p-value under 0.02 already lowers it. The test takes up to 256 examples more than the rank, and is
skipped if the span was soon complete and then held for 512 more.
"""

import math
from typing import NamedTuple

import numpy as np

from callfront.banks.learning.examples import Examples
from callfront.banks.learning.nearest import Received, radius_at
from callfront.banks.learning.span import BITS, Span
from callfront.linear.algebra import basis, reduced

_SPARE = 256  # The test looks at a basis and at most this many further examples.
_FALSE_ALARM = 1e-3
_SUSPICIOUS = 0.02  # Under this p-value the claimed success is lowered, though the examples are not called uneven.
_MOST_DECODED = 512  # Past this rank, decoding would take longer than finding the span did.
_FEWEST_SPARE = 3  # With fewer examples beyond a basis, the span is in doubt whether or not labels are flipped.


class Misfit(NamedTuple):
    share: float  # Of fresh examples, those to expect outside the span.
    significant: bool  # Whether the examples are plainly unlike exact, uniform ones.


def misfit(examples: Examples, span: Span, noise_ruled_out: bool) -> Misfit:
    """How far `span` falls short of the process that made the examples.

    Written in a basis drawn from among them, exact and uniform examples have fair coins for coordinates. A dimension
    that only a flipped label opened is one that hardly any other example needs. The share is then that of the
    examples which lie outside the span of the rest, which assumes nothing about their distribution (Good, 1953).

    That test has no power on few examples. So if the user has `noise_ruled_out`, and no likelihood was weighed,
    a dimension that flips a single label is counted as an error if only one or a few examples need it.
    """
    rank, m = len(span.rows), len(examples)
    sample = examples.rows(np.random.default_rng(0).choice(m, min(m, rank + _SPARE), replace=False))
    leads = span.rows.argmax(axis=1)
    rows = np.concatenate((sample.targets, sample.labels), axis=1)[:, leads]
    # Copies of an example would make its own dimension look well used, and every other one rare.
    distinct = dict(zip(map(bytes, np.packbits(rows, axis=1)), range(len(rows)), strict=True))
    vectors = np.concatenate((rows[list(distinct.values())], span.rows[span.target_rank :][span.lone_flips][:, leads]))
    coordinates = reduced(vectors.T, BITS)[0]
    uses = coordinates[:, : len(distinct)].sum(axis=1, dtype=np.int64)
    alone, spare = uses == 1, len(distinct) - int(np.count_nonzero(uses))
    p_value = _chance_of_so_few(np.sort(np.maximum(uses - 1, 0)).tolist(), spare)
    if p_value < _FALSE_ALARM:
        return Misfit(min((int(alone.sum()) + 1) / (len(rows) + 1), (rank + 1) / (m + 1)), True)
    if not noise_ruled_out:
        return Misfit(0.0, False)
    suspects = int(alone.sum()) if p_value < _SUSPICIOUS else 0
    if not span.lone_flips.any():
        return Misfit(suspects / len(rows), False)
    flipped = int(coordinates[alone, len(distinct) :].any(axis=1).sum())
    flipped = max(flipped, _nearly_related(sample, span))
    return Misfit(min(1.0, max(flipped, suspects) / len(rows)), flipped > 0 and spare >= _FEWEST_SPARE)


def _nearly_related(sample: Examples, span: Span) -> int:
    """How many sources take part in no exact relation, but would if a few of their labels were flipped."""
    lone = np.asarray(span.nuisance_code[span.lone_flips].any(axis=0))
    labels = sample.labels
    code = basis(np.concatenate((sample.targets, labels[:, ~lone]), axis=1).T, BITS)
    if len(code) > _MOST_DECODED:
        return 0
    words = labels[:, lone].T
    distances = Received(words, np.ones_like(words), 1).decode(code, 0, 0).weights[:, 0]
    # A source that really is a coin comes this near at most once in 32 times, and far more rarely with many examples.
    radius = radius_at(len(sample), len(code), max(5, (len(sample) - len(code)) // 3))
    return int(np.count_nonzero((distances > 0) & (distances <= radius)))


def _chance_of_so_few(ascending: list[int], tosses: int) -> float:
    """A p-value for the smallest of these counts, each of which should be the heads in `tosses` fair coins."""
    least, heads = 0.0, 0
    for c, count in enumerate(ascending, 1):
        heads, coins = heads + count, c * tosses
        if 2 * heads >= coins:
            break
        # Chernoff's bound for the c smallest counts, with a union bound over the choices of c counts. Each c gets
        # the share 1 / (c(c + 1)) of the false alarms, and those shares sum to 1.
        entropy = sum(n * math.log(coins / n) for n in (heads, coins - heads) if n)
        least = min(least, entropy - coins * math.log(2) + math.log(math.comb(len(ascending), c) * c * (c + 1)))
    return math.exp(least)
