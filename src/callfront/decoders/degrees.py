"""The XOR degree of each target bit (*Verification with Transfer*, Appendix T)."""

from collections.abc import Sequence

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

# The search lists 2^n items, n the lesser of the rows' rank and their redundancy.
_MOST_DIMENSIONS = 22
UNKNOWN = -1

_FIRST_SEED, _TRIES = 1000, 2000


def degrees(bank: Bank, sources: Sequence[int]) -> tuple[int | None, ...]:
    """For each target bit, the fewest acquired rows and earlier target rows whose XOR is its row.

    It is None where they do not determine the bit, and `UNKNOWN` where their rank and redundancy both pass 22.

    >>> degrees(Bank(["100", "010"], ["101", "011", "001"]), [0, 1]), degrees(Bank(["10"], ["11", "01"]), [0, 1])
    ((None, 3), (2,))
    """
    rows = np.concatenate((bank.sources[list(sources)], bank.target))
    return tuple(_degree(rows[: len(sources) + bit + 1]) for bit in range(len(bank.target)))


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


def _degree(rows: Array) -> int | None:
    """The fewest other rows that sum to the last."""
    relations = null_space(rows.T, field_of(2))
    if not relations[:, -1].any():
        return None
    rank = len(rows) - len(relations)
    if min(rank, len(relations)) > _MOST_DIMENSIONS:
        return UNKNOWN
    if rank < len(relations):
        *others, goal = as_numbers(basis(rows.T, field_of(2)).T)
        places = np.arange(1 << rank, dtype=np.int32)
        fewest = np.where(places == 0, 0, rank).astype(np.int8)
        for row in set(others):
            np.minimum(fewest, fewest[places ^ np.int32(row)] + 1, out=fewest)
        return int(fewest[goal])
    sums = np.zeros((1, -(-len(rows) // 8)), np.uint8)
    for relation in np.packbits(relations[:, ::-1], axis=1, bitorder="little"):
        sums = np.concatenate((sums, sums ^ relation))
    return int(np.bitwise_count(sums[sums[:, 0] & 1 == 1]).sum(axis=1).min()) - 1
