"""Seeded banks, examples from them, and what a plan fitted to those examples achieves (Appendices P and R)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

import callfront as cf
from callfront.banks.families import labels_of
from callfront.core.fields import Array
from callfront.paper.item import Setting
from callfront.paper.rows import Row, unjudged

Shape = tuple[int, int, int]  # (k, h, J).
Labelled = tuple[Array, Array]  # Targets, and labels with a last axis of measurements.

CONTEXTS = 512  # The test contexts of each bank.
CLUSTERS = (
    "The paper does not give the dimension of a clustered bank's subspace. Ours is h − 1, which was inferred from "
    "the paper's own mean totals, 17.6875 and 9.25. So agreement with those, or with caps that follow from them, is "
    "no independent check."
)


def learn_span(targets: Array, labels: Array, **options: Any) -> Any:
    """The paper's learner: the linear span of the examples, with no model of noise and no offsets."""
    return cf.learn(targets, labels, noise=0, offsets=False, **options)


class Trial:
    """A seeded bank and examples from it. An even seed gives the independent family, an odd one the clustered."""

    def __init__(self, seed: int, shape: Shape = (8, 3, 24), cluster_dimension: int | None = None) -> None:
        self.seed, self.shape = seed, shape
        k, h, sources = shape
        inside = cluster_dimension if seed % 2 else h  # A cluster that fills the nuisance gives the independent family.
        self.bank = cf.generate("clustered", target=k, nuisance=h, sources=sources, seed=seed, dimension=inside)

    def examples(
        self, count: int, noise: float = 0.0, repeats: int = 1, stream: int = 0, bias: float | None = None
    ) -> Labelled:
        """Labelled contexts. A `stream` has the same worlds at every `noise`. `bias` is P(a latent bit is 1)."""
        worlds, flips = (np.random.default_rng([self.seed, stream, part]) for part in range(2))
        size = count, self.bank.target.shape[1]
        latent = worlds.integers(2, size=size) if bias is None else worlds.random(size) < bias
        targets, labels = labels_of(self.bank, latent)
        return targets, labels[:, :, None] ^ (flips.random((*labels.shape, repeats)) < noise)

    @cached_property
    def support(self) -> Any:
        """The bank in the canonical form that `learn` returns, in which the target is the first k coordinates."""
        return learn_span(self.bank.target.T, self.bank.sources.T).bank

    def recovered_by(self, learned: Any) -> bool:
        return learned.bank is not None and learned.bank.to_json() == self.support.to_json()


def drawn_trial(setting: Setting, stream: str, index: int, shape: Shape, clustered: bool) -> Trial:
    """A trial whose joint rank is k + h, as the paper says of each of its banks. See `CLUSTERS`."""
    seeds = setting.rng(stream, index)
    while True:
        trial = Trial(2 * int(seeds.integers(2**61)) + clustered, shape, max(0, shape[1] - 1))
        if trial.support.target.shape[1] == shape[0] + shape[1]:
            return trial


def other_clusters(setting: Setting, shape: Shape, every: int, theirs: str) -> Iterator[Row]:
    """The mean C* for each smaller cluster than the one inferred. One bank in `every` is clustered."""
    (k, h, sources), rng = shape, setting.rng("other clusters")
    for dimension in range(h - 1):
        totals = []
        for index in setting.each(range(setting.size(200, 20))):
            inside, seed = h if index % every else dimension, int(rng.integers(2**62))
            bank = cf.generate("clustered", target=k, nuisance=h, sources=sources, seed=seed, dimension=inside)
            totals.append(cf.plan(bank, threads=1).total)
        yield unjudged(f"mean C* if the cluster had dimension {dimension}", theirs, float(np.mean(totals)))


@dataclass(frozen=True)
class Case:
    """A fit, its plan (None where the learner abstains), and the contexts on which that is tested."""

    training: Labelled
    learned: Any
    plan: Any
    test: Labelled

    def successes(self) -> Array:
        """Whether each context's target is on the plan's list, for all contexts at once.

        The list is an affine function of the replies, so it is the list for all-zero replies plus a linear shift.
        """
        targets, replies = self.test[0], majority(self.test[1])
        if self.plan is None:
            return np.zeros(len(targets), bool)
        policy = self.plan.policy
        replies = replies[:, list(policy.sources)]
        offsets = np.array(list(islice(policy.candidates([0] * len(policy.sources)), policy.verifications + 1)))
        places = 1 << np.arange(targets.shape[1])
        listed = np.isin((targets ^ (replies @ policy.gains & 1)) @ places, offsets @ places)
        return listed & ~(replies @ policy.checks.T & 1).any(axis=1)

    def replayed(self) -> Iterator[bool]:
        """The same, by running the plan on one context after another. It sees only the labels that it asks for."""
        for target, replies in zip(self.test[0].tolist(), majority(self.test[1]).tolist(), strict=True):
            yield succeeds(self.plan, replies.__getitem__, tuple(target))


def majority(labels: Array) -> Array:
    return (2 * labels.sum(axis=2, dtype=np.uint8) > labels.shape[2]).astype(np.uint8)


def succeeds(plan: Any, call: Any, answer: tuple[int, ...]) -> bool:
    """Whether a run ends with `answer`. Replies that the plan refuses are a failure."""
    try:
        return plan.run(call, answer.__eq__).answer == answer
    except cf.InputError:
        return False
