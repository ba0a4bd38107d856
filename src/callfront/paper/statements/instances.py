"""Seeded finite tasks, drawn as in Appendix U.2."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import callfront as cf
from callfront.paper.item import Setting
from callfront.paper.statements.formulas import Flags, Floats, coverage, divergence, kl_plus

_CONCENTRATION = 0.7  # Of the Dirichlet law of a random prior.


@dataclass(frozen=True)
class Instance:
    """A task as plain arrays, with a cap on verifications and the verifier's two error rates."""

    prior: Floats
    accept: Flags  # Worlds × responses.
    verifications: int
    false_accept: float = 0.0
    false_reject: float = 0.0

    @cached_property
    def unique(self) -> bool:
        return np.array_equal(self.accept, np.eye(len(self.prior)))

    @cached_property
    def covers(self) -> Flags:
        return coverage(self.accept, self.verifications)

    @cached_property
    def passes(self) -> Floats:
        """Responses × worlds: the chance that a verification says yes."""
        return np.where(self.accept.T, 1 - self.false_reject, self.false_accept)

    @cached_property
    def task(self) -> "cf.Task":
        return self.with_sources(None)

    def with_sources(self, sources: Any) -> "cf.Task":
        accept = None if self.unique else self.accept
        return cf.Task(self.prior, accept, None, sources, self.false_accept, self.false_reject)

    def unaided(self, prior: Floats | None = None) -> float:
        """V_n, the best success without calls, by trying every list."""
        return min(1.0, float(((self.prior if prior is None else prior) @ self.covers).max()))

    def lemma_bound(self, success: float, reference: Floats) -> float:
        """The term of equation (5) for one reference prior."""
        return kl_plus(success, self.unaided(reference)) - divergence(self.prior, reference)

    def frontier(self, success: float) -> Any:
        return cf.frontier(self.task, verifications=self.verifications, success=min(1.0, success))

    def designed(self, success: float, order: str) -> Any:
        """The fewest expected calls to the best yes/no sources."""
        return cf.price(self.task, verifications=self.verifications, success=success, designed=True, order=order)


def unique_answers(prior: Any, verifications: int) -> Instance:
    weights = np.asarray(prior, dtype=float)
    return Instance(weights / weights.sum(), np.eye(len(weights), dtype=bool), verifications)


def random_prior(rng: np.random.Generator, worlds: int) -> Floats:
    return rng.dirichlet(np.full(worlds, _CONCENTRATION))


def zipf_prior(rng: np.random.Generator, worlds: int, low: float, high: float) -> Floats:
    """A shuffled power law whose exponent lies between `low` and `high`. Its entropy is far below log2(`worlds`)."""
    weights = rng.permutation(np.arange(1.0, worlds + 1) ** -rng.uniform(low, high))
    return weights / weights.sum()


def random_instance(rng: np.random.Generator, unique: bool, most_worlds: int = 9) -> Instance:
    worlds, verifications = int(rng.integers(3, most_worlds + 1)), int(rng.integers(3))
    if unique:
        return unique_answers(random_prior(rng, worlds), verifications)
    accept = rng.random((worlds, rng.integers(3, 8))) < 0.25
    for row in np.flatnonzero(~accept.any(axis=1)):
        accept[row, rng.integers(accept.shape[1])] = True
    return Instance(random_prior(rng, worlds), accept, verifications)


def hard_instances(
    setting: Setting, stream: str, count: int, *, unique: bool | None = None, most_worlds: int = 9
) -> Iterator[tuple[Instance, np.random.Generator]]:
    """Instances with V_n ≤ 0.97, each with its random stream. By default every second one has unique answers."""
    for index in range(count):
        rng, identity = setting.rng(stream, index), index % 2 == 0 if unique is None else unique
        while (instance := random_instance(rng, identity, most_worlds)).unaided() > 0.97:
            pass
        yield instance, rng


def hard_success(instance: Instance, rng: np.random.Generator) -> float:
    """A required success above V_n, so that a source is needed. It is 1 in a quarter of the draws."""
    return 1.0 if rng.random() < 0.25 else float(rng.uniform(instance.unaided(), 1))


def nearby_prior(prior: Floats, rng: np.random.Generator) -> Floats:
    """A reference prior of full support, so close to `prior` that Lemma 3's bound is often positive."""
    weights = prior * np.exp(rng.normal(0, 0.4, len(prior)))
    return weights / weights.sum()
