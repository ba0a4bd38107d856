"""A binary bank with each row packed into one integer, and conversions between bits and integers."""

from dataclasses import dataclass

import numpy as np

from callfront.banks.bank import Bank
from callfront.core.errors import InputError
from callfront.core.fields import Array, field_of
from callfront.core.wrong_type import wrong_type
from callfront.linear.algebra import basis

_WIDEST = 62  # The bits that fit in an int64, with room for the scratchpad's right-hand side.


@dataclass(frozen=True)
class PackedBank:
    """A bank after a change of basis: the new latent bits are its first independent rows, target rows first.

    A target of full rank is then the first k latent bits. Latent directions that no row depends on are dropped.
    """

    rows: Array  # The J sources and then the k target rows; coefficient i is bit i.
    sources: int  # J.
    bits: int  # k.
    width: int  # d, the rank of all the rows together.

    @classmethod
    def of(cls, bank: Bank) -> "PackedBank":
        """
        >>> PackedBank.of(Bank(["1100", "0100"], ["1110", "0010"])).rows.tolist()
        [4, 5, 1, 2]
        """
        require_binary("train", bank)
        echelon = basis(np.concatenate((bank.target, bank.sources)).T, field_of(2))
        if len(echelon) > _WIDEST:
            raise InputError(f"the bank spans {len(echelon)} dimensions; train on a bank of at most {_WIDEST}")
        packed = as_numbers(echelon[np.argsort(echelon.argmax(axis=1))].T)
        return cls(np.roll(packed, -len(bank.target)), len(bank.sources), len(bank.target), len(echelon))

    def values(self, worlds: Array) -> Array:
        """[world, row]: the row's value, for latent vectors `worlds` that are packed as the rows are."""
        return (np.bitwise_count(worlds[:, None] & self.rows) & 1).astype(np.int64)

    def determined(self, order: Array) -> Array:
        """[n, t, row]: whether the first t rows of `order[n]` determine `row`, by row reduction."""
        # Each row modulo the rows known so far. It is determined once it has become zero.
        rest = np.tile(self.rows.astype(np.min_scalar_type(-(2**self.width))), (len(order), 1))
        known = [rest == 0]
        for column in order.T:
            pivot = np.take_along_axis(rest, column[:, None], axis=1)
            lowest_bit = pivot & -pivot
            rest ^= pivot * (rest & lowest_bit != 0)
            known.append(rest == 0)
        return np.stack(known, axis=1)


def require_binary(verb: str, bank: object) -> None:
    if not isinstance(bank, Bank):
        raise wrong_type(verb, bank, "a Bank")
    if bank.field != 2:
        raise InputError(f"the bank is over GF({bank.field}), but decoders read and write bits; give a binary bank")
    if bank.noisy:
        raise InputError(f"the bank has noise, but {verb} takes labels and verdicts as exact; give it without noise")


def as_numbers(bits: Array) -> Array:
    """Each row as the number Σ bit_i 2^i."""
    return bits.astype(np.int64) @ (1 << np.arange(bits.shape[-1]))


def as_bits(numbers: Array, width: int) -> Array:
    """The inverse of `as_numbers`."""
    return numbers[..., None] >> np.arange(width) & 1


def span_of(vectors: Array) -> Array:
    """The XOR of each subset of these packed vectors. Bit i of a subset's index says whether it holds vector i."""
    sums = np.zeros(1, np.int64)
    for vector in vectors:
        sums = np.concatenate((sums, sums ^ vector))
    return sums
