"""The measured yield of a plan on the paper's seeded banks (its Appendix R.3)."""

import numpy as np

import callfront as cf
from callfront.paper import trials


class Trial(trials.Trial):
    def spans(self, count):
        """Whether that many clean examples span the bank."""
        return self.recovered_by(cf.learn(*self.examples(count), noise=0))

    def measured_yield(self, policy, noise, contexts=512):
        """The share of fresh contexts in which running `policy` gives the target. Each call has its own noise."""
        flips, wins = np.random.default_rng([self.seed, 2]), 0
        for target, labels in zip(*self.examples(contexts, stream=1), strict=True):
            answer = tuple(target.tolist())
            wins += trials.succeeds(policy, lambda j, labels=labels: labels[j, 0] ^ (flips.random() < noise), answer)
        return wins / contexts
