"""Linear banks over GF(2) by plain enumeration, with rows as integers. It shares no code with the planner."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

import callfront as cf
from callfront.paper.gf2 import Basis, generated, packed, residue, span, unpacked
from callfront.paper.item import Setting
from callfront.paper.statements.formulas import Floats
from callfront.paper.statements.instances import Instance


@dataclass(frozen=True)
class PlainBank:
    """A bank as bit masks of `width` latent bits. Its target has full rank."""

    target: tuple[int, ...]
    sources: tuple[int, ...]
    width: int

    @cached_property
    def public(self) -> "cf.Bank":
        """The same bank as the library takes it."""
        return cf.Bank(unpacked(self.target, self.width), unpacked(self.sources, self.width))

    @cached_property
    def images(self) -> list[int]:
        """Each source modulo the target's rows, which is the part of it that lies in the nuisance."""
        target = span(self.target)
        return [residue(source, target) for source in self.sources]

    def resolved(self, subset: Iterable[int]) -> int:
        """ρ(S), equation (9)."""
        chosen = span(self.sources[index] for index in subset)
        return len(self.target) + len(chosen) - len(span(self.target, chosen))

    @cached_property
    def profile(self) -> tuple[int, ...]:
        """ρ_b for each b, over all 2^J subsets."""
        subsets: list[tuple[int, Basis, Basis]] = [(0, (), span(self.target))]
        for source in self.sources:
            subsets += [(size + 1, span([source], alone), span([source], joint)) for size, alone, joint in subsets]
        best = [0] * (len(self.sources) + 1)
        for size, alone, joint in subsets:
            best[size] = max(best[size], len(self.target) + len(alone) - len(joint))
        return tuple(accumulate(best, max))

    def eligible(self, space: Basis) -> list[int]:
        """E(U), equation (12)."""
        return [index for index, image in enumerate(self.images) if not residue(image, space)]

    @cached_property
    def states(self) -> list[tuple[int, int]]:
        """dim U and t(U), for each subspace U that the images generate."""
        ranks = ((len(u), len(span(self.sources[j] for j in self.eligible(u)))) for u in generated(self.images))
        return [(dimension, rank - dimension) for dimension, rank in ranks]

    def nuisance_calls(self, dimensions: int) -> float:
        """u(κ) of Corollary 11; infinite where no subset resolves so many dimensions."""
        return min((dimension for dimension, gain in self.states if gain >= dimensions), default=math.inf)

    @cached_property
    def worlds(self) -> tuple[Any, Any]:
        """The target's bits and the sources' replies, with a row for each latent vector."""
        latent = unpacked(range(2**self.width), self.width)
        return latent @ unpacked(self.target, self.width).T % 2, latent @ unpacked(self.sources, self.width).T % 2

    def as_table(self) -> tuple[Instance, list[Floats]]:
        targets, replies = self.worlds
        accept = np.eye(2 ** len(self.target), dtype=bool)[list(packed(targets))]
        return Instance(np.full(len(accept), 1 / len(accept)), accept, 0), [np.eye(2)[column] for column in replies.T]

    def solved_worlds(self, plan: Any) -> int:
        """Run `plan` on every latent vector, and count the runs that find the target within the plan's caps."""
        solved = 0
        for target, replies in zip(*(part.tolist() for part in self.worlds), strict=True):
            run = plan.run(replies.__getitem__, tuple(target).__eq__)
            solved += (
                run.answer == tuple(target) and run.calls <= plan.calls and run.verifications <= plan.verifications
            )
        return solved


def random_bank(rng: np.random.Generator, target: int, nuisance: int, sources: int) -> PlainBank:
    """Uniform rows, so the sources may be zero, repeated or dependent, and may miss some of the nuisance."""
    width = target + nuisance
    while len(span(rows := rng.integers(2**width, size=target).tolist())) < target:
        pass
    return PlainBank(tuple(rows), tuple(rng.integers(2**width, size=sources).tolist()), width)


def small_banks(setting: Setting, stream: str, count: int, k: int, h: int, sources: int) -> Iterator[PlainBank]:
    """Banks of up to k target bits and h nuisance bits, with between half of `sources` and all of them."""
    for index in range(count):
        rng = setting.rng(stream, index)
        yield random_bank(rng, *rng.integers([1, 0, (sources + 1) // 2], [k + 1, h + 1, sources + 1]).tolist())
