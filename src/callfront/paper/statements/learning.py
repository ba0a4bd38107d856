"""Proposition 14: learning a bank from labelled contexts."""

from itertools import product
from typing import Any

import callfront as cf
from callfront.banks.learning import evidence
from callfront.paper.gf2 import packed, span
from callfront.paper.item import Setting
from callfront.paper.statements.checks import Checks, statement
from callfront.paper.statements.plain_bank import PlainBank, random_bank
from callfront.paper.trials import learn_span

_CONFIDENCES = 0.5, 0.9, 0.99  # 1 − δ.
_BANKS = {  # By rank.
    2: PlainBank((0b01,), (0b11, 0b10, 0b01), 2),
    3: PlainBank((0b001, 0b010), (0b101, 0b110, 0b100, 0b011), 3),
}
_EXACT = "The chance of recovery is exact here: every possible sample of m contexts is given to the learner."


@statement
def proposition_14(setting: Setting, check: Checks) -> None:
    sizes = [(2, 1), (2, 2), (2, 3), (2, 4), (3, 2), (3, 3)] + ([] if setting.quick else [(2, 5), (2, 6), (3, 4)])
    for rank, count in sizes:
        bank, samples = _BANKS[rank], setting.each(product(range(2**rank), repeat=count))
        chance = sum(_recovers(bank, _learned(bank, list(sample))) for sample in samples) / 2 ** (rank * count)
        check.equal("(33): the chance of recovery", chance, evidence.recovery_chance(rank, count), note=_EXACT)
        check.lower_bound("it is at least 1 − δ, for the least δ that (32) allows", 1 - 2.0 ** (rank - count), chance)
    for rank, confidence in product(range(1, 41), _CONFIDENCES):
        chance = evidence.recovery_chance(rank, evidence.examples_needed(rank, confidence))
        check.at_most("so is (33) for every rank up to 40", confidence, chance)
    for index in range(setting.size(150, 9)):
        rng = setting.rng("proposition-14", index)
        bank = random_bank(rng, 3, 1 + index % 2, 8)
        rank = len(span(bank.target + bank.sources))
        count = evidence.examples_needed(bank.width, _CONFIDENCES[index % 3])
        sample = rng.integers(2**bank.width, size=count).tolist()
        learned, (targets, replies) = _learned(bank, sample), bank.worlds
        spans = len(span(packed([*targets[world], *replies[world]] for world in sample))) == rank
        check.holds("random banks: recovered exactly if the sample spans", _recovers(bank, learned) == spans)
        if spans and learned is not None:
            ours = cf.profile(learned)
            check.holds("the learned nuisance is then ℓ − k", ours.nuisance == rank - len(bank.target))
            check.holds("the learned profile is the true one", ours.resolved == bank.profile)
            for calls, resolved in enumerate(bank.profile[:6]):
                solved = bank.solved_worlds(cf.plan(learned, calls=calls, verifications=1))
                best = 2**bank.width * min(1, 2 ** (1 + resolved - len(bank.target)))  # By equation (10).
                check.holds("its plans, run on the true bank, are optimal", solved == best)


def _learned(bank: PlainBank, sample: list[int]) -> Any:
    targets, replies = bank.worlds
    return learn_span(targets[sample], replies[sample]).bank


def _recovers(bank: PlainBank, learned: Any) -> bool:
    return learned is not None and _support(learned) == _support(bank.public)


def _support(bank: Any) -> tuple[int, ...]:
    """A basis of the vectors (target, labels) that a bank can produce."""
    return span(packed(zip(*bank.target, *bank.sources, strict=True)))
