"""Random binary banks in a training and a test split, and targets of a chosen XOR degree.

Every random bit is read from SHAKE-128 of a key. Unlike NumPy's generators, that is the same in every version.
"""

import hashlib
import math
from collections.abc import Sequence
from itertools import count

import numpy as np

from callfront.banks.bank import Bank
from callfront.core.fields import Array, field_of
from callfront.decoders.binary import as_bits, as_numbers, span_of
from callfront.linear.algebra import basis

SPLITS = ("train", "test")
MAX_DEGREE_WIDTH = 16  # `target_of_degree` keeps a table of 2^width entries.

_UNDETERMINED = 100  # Above every degree.


def random_bits(key: str, *shape: int) -> Array:
    size = math.prod(shape)
    data = hashlib.shake_128(key.encode()).digest(-(-size // 8))
    return np.unpackbits(np.frombuffer(data, np.uint8), count=size).reshape(shape)


def split_of(target: Array) -> str:
    """The split that a bank belongs to. A hash of its set of target rows puts about a quarter in the test split.

    Every prompt shows the target rows. So no prompt is in both splits, whatever the seed and the choice of sources.
    """
    rows = sorted(row.tobytes() for row in target.astype(np.uint8))
    return "test" if hashlib.shake_128(b"bank" + b";".join(rows)).digest(1)[0] < 64 else "train"


def draw_bank(like: Bank, split: str, key: str) -> Bank:
    """A bank of the same shape: uniform sources, and a target that is uniform among the split's of full rank."""
    targets = (random_bits(f"{key} target {attempt}", *like.target.shape) for attempt in count())
    target = next(rows for rows in targets if split_of(rows) == split and len(basis(rows, field_of(2))) == len(rows))
    return Bank(target, random_bits(f"{key} sources", *like.sources.shape))


def target_of_degree(bank: Bank, sources: Sequence[int], degree: int, key: str) -> Array | None:
    """Another basis of the target's span, in which the largest XOR degree given `sources` is `degree`.

    The span decides what any set of sources resolves, so the best sources and their optimum stay as they are.
    The rows are chosen at random, one by one. None means that those choices led nowhere.
    """
    vectors = np.arange(1 << bank.target.shape[1])
    # The fewest rows, of the sources and the target rows chosen so far, whose XOR is each vector.
    fewest = np.where(vectors == 0, 0, _UNDETERMINED).astype(np.int8)
    for row in as_numbers(bank.sources[list(sources)]):
        np.minimum(fewest, fewest[vectors ^ row] + 1, out=fewest)
    span = span_of(as_numbers(bank.target))
    spanned, rows, reached = vectors == 0, [], False
    for draw in as_numbers(random_bits(key, len(bank.target), 32)):
        candidates = span[~spanned[span]]
        found = fewest[candidates]
        allowed = (found <= degree) | (found == _UNDETERMINED)
        if not reached and (found == degree).any():
            allowed, reached = found == degree, True
        if not allowed.any():
            return None
        row = candidates[allowed][draw % allowed.sum()]
        rows.append(row)
        spanned |= spanned[vectors ^ row]
        np.minimum(fewest, fewest[vectors ^ row] + 1, out=fewest)
    return as_bits(np.array(rows), bank.target.shape[1]) if reached else None
