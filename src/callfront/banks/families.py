"""The banks of *Verification with Transfer*, Appendices P.1 and R.1, examples labelled by one, and a graph."""

import random
from typing import NamedTuple

import numpy as np

from callfront.banks.bank import Bank
from callfront.codes.families.classical import reed_muller
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array, Field, field_of
from callfront.core.matrices import Matrix, matrix_of, refuse_if_large
from callfront.core.numbers import count, rational


class Labelled(NamedTuple):
    """The arguments of `learn`."""

    targets: Array
    labels: Array


def independent(target: int = 16, nuisance: int = 4, sources: int = 48, field: int = 2, seed: int = 0) -> Bank:
    """Uniformly random sources, in scrambled coordinates."""
    return _random_bank(target, nuisance, sources, field, seed, nuisance)


def clustered(
    target: int = 16, nuisance: int = 4, sources: int = 48, field: int = 2, seed: int = 0, dimension: int | None = None
) -> Bank:
    """Like `independent`, but two sources in three carry only `dimension` dimensions of nuisance: half, by default."""
    nuisance = count("nuisance", nuisance)
    inside = nuisance // 2 if dimension is None else count("dimension", dimension)
    if inside > nuisance:
        raise InputError(f"the cluster's dimension is {inside} but the nuisance has {nuisance}; give no more than that")
    return _random_bank(target, nuisance, sources, field, seed, inside)


def coded(seed: int = 0) -> Bank:
    """The Hamming [15, 11] code as the target of its 15 bits, and two target bits each behind a pad."""
    rows = np.zeros((30, 17), np.uint8)
    data = [column for column in range(1, 16) if column.bit_count() > 1]
    for row, column in enumerate(data):  # A data position, and the check positions that its bits name.
        rows[row, [column - 1] + [(1 << bit) - 1 for bit in range(4) if column >> bit & 1]] = 1
    rows[11:28] = np.eye(17, dtype=np.uint8)
    rows[28:] = rows[:2] ^ rows[26:28]
    return _scrambled(rows, 11, field_of(2), np.random.default_rng(count("seed", seed)))


def spanning(target: int = 4, nuisance: int = 2, sources: int = 12, seed: int = 0) -> Bank:
    """Nonzero binary sources, drawn again until they span; the target is the first coordinates."""
    from callfront.linear.algebra import basis

    k, width = _shape(target, nuisance, sources)
    if sources < width:
        raise InputError(f"{sources} sources cannot span {width} dimensions; give at least {width}")
    draws = random.Random(70001 + 1000 * k + 100 * nuisance + count("seed", seed))
    while True:
        texts = [format(draws.randrange(1, 1 << width), f"0{width}b")[::-1] for _ in range(sources)]
        bank = Bank(np.eye(k, width, dtype=np.uint8), texts)
        if len(basis(bank.sources, field_of(2))) == width:
            return bank


def reed_muller_bank(degree: int = 2, variables: int = 4, target: int = 4) -> Bank:
    """The columns of a Reed–Muller generator as sources; the target is the first coordinates."""
    generator = reed_muller(degree, variables).entries
    if count("target", target, 1) > len(generator):
        raise InputError(f"target is {target} but the code has dimension {len(generator)}; give no more than that")
    return Bank(np.eye(target, len(generator), dtype=np.uint8), generator.T)


def labels(
    examples: int = 200, target: int = 4, nuisance: int = 2, sources: int = 12, noise: float | str = 0, seed: int = 0
) -> Labelled:
    """Uniform examples of the `independent` bank of this shape and seed, each label flipped with chance `noise`."""
    bank, rate = independent(target, nuisance, sources, 2, seed), float(rational("noise", noise))
    if not 0 <= rate <= 1:
        raise InputError(f"noise is {quoted(noise)}; give a probability from 0 to 1")
    refuse_if_large("the table", count("examples", examples, 1), target + nuisance + sources)
    draws = np.random.default_rng([seed, 1])
    targets, clean = labels_of(bank, draws.integers(2, size=(examples, target + nuisance)))
    return Labelled(targets, clean ^ (draws.random(clean.shape) < rate))


def labels_of(bank: Bank, latent: Array) -> Labelled:
    """A binary bank's targets and true labels, for each row of `latent`."""
    bits = latent.astype(np.float32)  # Exact, and fast to multiply.
    return Labelled(*((bits @ rows.T % 2).astype(np.uint8) for rows in (bank.target, bank.sources)))


def cycle(length: int = 5) -> Matrix:
    """The adjacency matrix of a cycle."""
    refuse_if_large("the graph", count("length", length, 3), length)
    forward = np.roll(np.eye(length, dtype=np.uint8), 1, axis=1)
    return matrix_of(forward + forward.T)


def _shape(target: int, nuisance: int, sources: int) -> tuple[int, int]:
    width = count("target", target, 1) + count("nuisance", nuisance)
    refuse_if_large("the bank", target + count("sources", sources), width)
    return target, width


def _random_bank(target: int, nuisance: int, sources: int, size: int, seed: int, cluster_dimension: int) -> Bank:
    (k, width), field = _shape(target, nuisance, sources), field_of(size)
    draws = np.random.default_rng(count("seed", seed))
    rows = draws.integers(field.size, size=(sources, width)).astype(field.dtype)
    rows[draws.random(sources) < 2 / 3, k + cluster_dimension :] = 0
    return _scrambled(np.concatenate((np.eye(k, width, dtype=field.dtype), rows)), k, field, draws)


def _scrambled(rows: Array, k: int, field: Field, draws: np.random.Generator) -> Bank:
    columns, width = rows.T.copy(), rows.shape[1]
    if width > 1:
        for _ in range(8 * width):
            one, other = draws.choice(width, 2, replace=False)
            columns[one] = field.add(columns[one], columns[other])
    return Bank(columns.T[:k], draws.permutation(columns.T[k:]), field.size)
