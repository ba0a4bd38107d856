"""Whether examples fill their span as exact, uniform ones would, and how much it misses if they do not."""

import math

import numpy as np

from callfront.banks.learning.examples import Examples
from callfront.banks.learning.span import BITS, Span
from callfront.linear.algebra import reduced

_SPARE = 256  # Examples besides a basis that are looked at.
_FALSE_ALARM = 1e-3
_TELLING = 3  # With fewer spare examples, many a label opens a dimension by chance, and the span is in doubt anyway.


def missed_share(examples: Examples, span: Span, unweighed: bool) -> float | None:
    """The share of fresh examples to expect outside `span`; None where these could well be exact and uniform.

    Written in a basis drawn from among them, such examples have fair coins for coordinates. A dimension that only
    a flipped label opened is one that hardly any other example needs. The share is then that of the examples which
    lie outside the span of the rest, which assumes nothing about their distribution (Good, 1953).

    Few examples cannot show that. So where the odds of noise are `unweighed`, one label that alone opens a dimension
    is taken as enough.
    """
    rank, m = len(span.rows), len(examples)
    if rank == 0:
        return None
    sample = examples.rows(np.random.default_rng(0).choice(m, min(m, rank + _SPARE), replace=False))
    leads = span.rows.argmax(axis=1)
    rows = np.concatenate((sample.targets, sample.labels), axis=1)[:, leads]
    # Copies of an example would make its own dimension look well used, and every other one rare.
    distinct = dict(zip(map(bytes, np.packbits(rows, axis=1)), range(len(rows)), strict=True))
    flips = span.nuisance_code.sum(axis=1) == 1  # The single labels that can change within the span.
    vectors = np.concatenate((rows[list(distinct.values())], span.rows[span.target_rank :][flips][:, leads]))
    coordinates = reduced(vectors.T, BITS)[0]
    uses = coordinates[:, : len(distinct)].sum(axis=1, dtype=np.int64)
    alone, spare = uses == 1, len(distinct) - int(np.count_nonzero(uses))
    if _chance_of_so_few(np.sort(np.maximum(uses - 1, 0)).tolist(), spare) < _FALSE_ALARM:
        return min((int(alone.sum()) + 1) / (len(rows) + 1), (rank + 1) / (m + 1))
    flipped = int(coordinates[alone, len(distinct) :].any(axis=1).sum())
    return flipped / len(rows) if flipped and unweighed and spare >= _TELLING else None


def _chance_of_so_few(rising: list[int], tosses: int) -> float:
    """A bound on the chance that, for some c, c of these counts of fair coins sum to as little as the least c do."""
    least, heads = 0.0, 0
    for c, count in enumerate(rising, 1):
        heads, coins = heads + count, c * tosses
        if 2 * heads >= coins:
            break
        # Chernoff's bound on the tail, for each choice of the c, with 1 / c(c + 1) of the false alarms.
        entropy = sum(n * math.log(coins / n) for n in (heads, coins - heads) if n)
        least = min(least, entropy - coins * math.log(2) + math.log(math.comb(len(rising), c) * c * (c + 1)))
    return math.exp(least)
