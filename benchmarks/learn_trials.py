"""Seeded banks, noisy examples from them, and the measured yield of a plan (the paper's Appendix R.3)."""

from dataclasses import dataclass

import numpy as np

import callfront as cf


@dataclass
class Trial:
    """A bank, alternately independent and clustered, with its own stream of examples and of test contexts."""

    seed: int
    shape: tuple[int, int, int] = (8, 3, 24)

    def __post_init__(self):
        k, h, sources = self.shape
        family = "clustered" if self.seed % 2 else "independent"
        self.bank = cf.generate(family, target=k, nuisance=h, sources=sources, seed=self.seed)

    def examples(self, count, noise=0.0, repeats=1, stream=0):
        """Targets, and labels with a last axis of `repeats` measurements."""
        worlds, flips = (np.random.default_rng([self.seed, stream, part]) for part in range(2))
        latent = worlds.integers(2, size=(count, self.bank.target.shape[1]))
        labels = (latent @ self.bank.sources.T % 2)[:, :, None] ^ (
            flips.random((count, len(self.bank.sources), repeats)) < noise
        )
        return latent @ self.bank.target.T % 2, labels

    def spans(self, count):
        """Whether that many clean examples span the bank."""
        return cf.learn(*self.examples(count), noise=0).nuisance == cf.plan(self.bank).nuisance

    def measured_yield(self, policy, noise, contexts=512):
        """The share of fresh contexts in which running `policy` gives the target. A refused reply is a failure."""
        flips, wins = np.random.default_rng([self.seed, 2]), 0
        for target, labels in zip(*self.examples(contexts, stream=1), strict=True):
            answer = tuple(target.tolist())
            try:
                run = policy.run(lambda j, labels=labels: labels[j, 0] ^ (flips.random() < noise), answer.__eq__)
            except cf.InputError:
                continue
            wins += run.answer == answer
        return wins / contexts
