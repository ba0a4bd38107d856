"""Proposition 14: learning a bank from labelled contexts."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from typing import Any

import callfront as cf
from callfront.paper.item import Setting
from callfront.paper.ranks import packed, recovery_chance, span
from callfront.paper.rows import Row, holds
from callfront.paper.statements.binary import Rows, random_rows

_FAILURES = 0.5, 0.1, 0.01  # δ.
_BANKS = {  # By rank.
    2: Rows((0b01,), (0b11, 0b10, 0b01), 2),
    3: Rows((0b001, 0b010), (0b101, 0b110, 0b100, 0b011), 3),
}
_EXACT = "The chance of recovery is exact here: every possible sample of m contexts is given to the learner."


def proposition_14(setting: Setting) -> Iterator[Row]:
    sizes = [(2, 1), (2, 2), (2, 3), (2, 4), (3, 2), (3, 3)] + ([] if setting.quick else [(2, 5), (2, 6), (3, 4)])
    chances = {}
    for rank, count in sizes:
        samples = product(range(2**rank), repeat=count)
        recovered = sum(_recovers(_BANKS[rank], _learned(_BANKS[rank], list(sample))) for sample in samples)
        chances[rank, count] = Fraction(recovered, 2 ** (rank * count))
    yield holds(
        "(33): the chance of recovery", (ours == recovery_chance(*size) for size, ours in chances.items()), note=_EXACT
    )
    yield holds(
        "it is at least 1 − δ, for the least δ that (32) allows",
        (ours >= 1 - Fraction(1, 2 ** (count - rank)) for (rank, count), ours in chances.items() if count > rank),
    )
    yield holds(
        "so is (33) for every rank up to 40",
        (
            recovery_chance(rank, _enough(rank, failure)) >= 1 - failure
            for rank, failure in product(range(1, 41), _FAILURES)
        ),
    )

    spanning, nuisances, profiles, runs = [], [], [], []
    for index in range(setting.size(150, 9)):
        rng = setting.rng("proposition-14", index)
        rows = random_rows(rng, 3, 1 + index % 2, 8)
        rank = len(span(rows.target + rows.sources))
        sample = rng.integers(2**rows.width, size=_enough(rows.width, _FAILURES[index % 3])).tolist()
        learned, (targets, replies) = _learned(rows, sample), rows.worlds
        seen = span(packed([*targets[world], *replies[world]] for world in sample))
        spanning.append(_recovers(rows, learned) == (len(seen) == rank))
        if len(seen) == rank and learned is not None:
            ours = cf.profile(learned)
            nuisances.append(ours.nuisance == rank - len(rows.target))
            profiles.append(ours.resolved == rows.profile)
            for calls, resolved in enumerate(rows.profile[:6]):
                solved = rows.solved_worlds(cf.plan(learned, calls=calls, verifications=1))
                runs.append(solved == min(2**rows.width, 2 ** (rows.width + 1 + resolved - len(rows.target))))
    yield holds("random banks: recovered exactly if the sample spans", spanning)
    yield holds("the learned nuisance is then ℓ − k", nuisances)
    yield holds("the learned profile is the true one", profiles)
    yield holds("its plans, run on the true bank, are optimal", runs)


def _enough(rank: int, failure: float) -> int:
    """Equation (32)."""
    return rank + math.ceil(math.log2(1 / failure))


def _learned(rows: Rows, sample: list[int]) -> Any:
    targets, replies = rows.worlds
    return cf.learn(targets[sample], replies[sample], noise=0).bank


def _recovers(rows: Rows, learned: Any) -> bool:
    return learned is not None and _support(learned) == _support(rows.bank)


def _support(bank: Any) -> tuple[int, ...]:
    """The subspace of targets and labels that a bank can show."""
    return span(packed(zip(*bank.target, *bank.sources, strict=True)))
