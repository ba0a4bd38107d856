"""The XOR degree of each target bit (*Verification with Transfer*, Appendix T)."""

from collections.abc import Callable, Sequence

import numpy as np

from callfront.banks.bank import Bank
from callfront.banks.families import independent
from callfront.core.errors import InputError
from callfront.core.fields import Array, field_of
from callfront.core.numbers import count
from callfront.decoders.binary import as_numbers
from callfront.decoders.curricula import Curricula
from callfront.linear.algebra import basis, null_space
from callfront.search.driver import Driver

# A search enumerates 2^n vectors, where n is the rows' rank or their redundancy (count − rank), whichever is less.
_MAX_DIMENSIONS = 22
UNKNOWN = -1
_NEGLIGIBLE = 2**18  # Work on fewer array entries than this is finished even after a stop.

_FIRST_SEED, _TRIES = 1000, 2000


def degrees(bank: Bank, sources: Sequence[int], stop: Callable[[], bool] = lambda: False) -> tuple[int | None, ...]:
    """For each target bit, the fewest acquired rows and earlier target rows whose XOR is its row.

    It is None where they do not determine the bit, and `UNKNOWN` where their rank and redundancy both pass 22
    or `stop` cut a long search short.

    >>> degrees(Bank(["100", "010"], ["101", "011", "001"]), [0, 1]), degrees(Bank(["10"], ["11", "01"]), [0, 1])
    ((None, 3), (2,))
    """
    rows = np.concatenate((bank.sources[list(sources)], bank.target))
    return tuple(_degree(rows[: len(sources) + bit + 1], stop) for bit in range(len(bank.target)))


def controlled_bank(high: bool, /, target: int = 4, nuisance: int = 2, sources: int = 12, seed: int = 0) -> Bank:
    """Of the `independent` banks from seed 1000 on that qualify, the one at index `seed`.

    The planner's sources must determine three bits or more: one of degree at least 4 if `high`, else all at most 2.
    """
    skip = count("seed", seed)
    if count("target", target, 3) + count("nuisance", nuisance) > 16 or count("sources", sources) > 64:
        raise InputError("degree-controlled banks are found by trial; give target + nuisance ≤ 16 and sources ≤ 64")
    for trial in range(_FIRST_SEED, _FIRST_SEED + _TRIES):
        bank = independent(target, nuisance, sources, seed=trial)
        found = [d for d in degrees(bank, Curricula(bank, 0, Driver(threads=1)).sources("planner", None)) if d]
        if len(found) >= 3 and (max(found) >= 4 if high else max(found) <= 2):
            if not skip:
                return bank
            skip -= 1
    raise InputError(f"only {seed - skip} of {_TRIES} banks of this shape qualify; give a lower seed or another shape")


def _degree(rows: Array, stop: Callable[[], bool]) -> int | None:
    """The fewest other rows that sum to the last."""
    if rows.size > _NEGLIGIBLE and stop():
        return UNKNOWN
    # Column j of the echelon form holds the coordinates of row j in a basis of the earliest independent rows.
    echelon = basis(rows.T, field_of(2))
    if (echelon.argmax(axis=1) == len(rows) - 1).any():
        return None
    rank, redundancy = len(echelon), len(rows) - len(echelon)
    if min(rank, redundancy) > _MAX_DIMENSIONS:
        return UNKNOWN
    if rank < redundancy:
        return _shortest_sum(as_numbers(echelon.T), rank, stop)
    return _lightest_relation(null_space(echelon, field_of(2)), stop)


def _shortest_sum(rows: Array, rank: int, stop: Callable[[], bool]) -> int:
    """Dynamic programming over the span: the fewest of the rows so far that sum to each vector."""
    *others, goal = rows.tolist()
    vectors = np.arange(1 << rank, dtype=np.int32)
    fewest = np.where(vectors == 0, 0, rank).astype(np.int8)
    for row in set(others):
        if len(others) << rank > _NEGLIGIBLE and stop():
            return UNKNOWN
        np.minimum(fewest, fewest[vectors ^ row] + 1, out=fewest)
    return int(fewest[goal])


def _lightest_relation(relations: Array, stop: Callable[[], bool]) -> int:
    """Enumerate the sets of rows that sum to zero, and return the size of the smallest with the last row, less 1."""
    packed = np.packbits(relations[:, ::-1], axis=1, bitorder="little")  # The last row is bit 0.
    # Every sum of relations is one from each half, so only two small tables are ever in memory.
    inner, outer = _span(packed[:12]), _span(packed[12:])
    fewest = relations.shape[1]
    for offset in outer:
        if inner.size * len(outer) > _NEGLIGIBLE and stop():
            return UNKNOWN
        sums = inner ^ offset
        fewest = int(np.bitwise_count(sums[sums[:, 0] & 1 == 1]).sum(axis=1).min(initial=fewest))
    return fewest - 1


def _span(vectors: Array) -> Array:
    sums = np.zeros((1, vectors.shape[1]), np.uint8)
    for vector in vectors:
        sums = np.concatenate((sums, sums ^ vector))
    return sums
