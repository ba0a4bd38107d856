"""The success of a plan under noise, for every number of verifications."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.policies.likelihood import LikelihoodPolicy

NEGLIGIBLE = 1e-6  # Success that is not worth another call or verification.
_RESAMPLES = 24  # The fresh samples that `Curve.resampled` averages.
_DRAWS, _DECODED = 16384, 512  # The most error patterns that are drawn, and the most different ones that are decoded.


class Curve(NamedTuple):
    """The decoder ranks *classes* of targets, each those that one set of true labels leaves possible."""

    policy: LikelihoodPolicy
    masses: Array  # The chance that the target is in the likeliest class, the next, and so on.

    @classmethod
    def of(cls, policy: LikelihoodPolicy) -> "Curve":
        return cls(policy, _class_masses(policy))

    @classmethod
    def resampled(cls, policy: LikelihoodPolicy, stop: Callable[[], bool]) -> "Curve":
        """From more samples than `of` takes, and other ones: a policy overfits those that it was chosen on."""
        samples = [_class_masses(policy, seed) for seed in range(1, _RESAMPLES + 1) if seed == 1 or not stop()]
        longest = max(map(len, samples))
        return cls(policy, np.mean([np.pad(masses, (0, longest - len(masses))) for masses in samples], axis=0))

    @property
    def class_size(self) -> int:
        return 1 << len(self.policy.basis.free)

    def success(self, verifications: int) -> float:
        whole, part = divmod(verifications + 1, self.class_size)
        return min(
            1.0, float(self.masses[:whole].sum() + self.masses[whole : whole + 1].sum() * (part / self.class_size))
        )

    def without_errors(self, verifications: int) -> float:
        """The success if the target is in the likeliest class."""
        return min(verifications + 1, self.class_size) / self.class_size

    def useful(self, allowed: int) -> int:
        """So many verifications, or fewer if the rest would add next to nothing."""
        size = self.class_size
        most = min(allowed, len(self.masses) * size - 1)
        success = self.success(most)
        enough = self.verifications(success * (1 - NEGLIGIBLE)) if success > 0.5 else None
        return most if enough is None or enough < size - 1 else min(most, enough // size * size + size - 1)

    def verifying(self, verifications: int) -> LikelihoodPolicy:
        return self.policy.verifying(verifications)

    def verifications(self, success: float, limit: float = math.inf) -> int | None:
        """The fewest that reach `success`, if any up to `limit` do."""
        reached = self.masses.cumsum()
        whole = int(np.searchsorted(reached, success - 1e-12))
        if whole == len(reached):
            return None
        share = (success - 1e-12 - (reached[whole] - self.masses[whole])) / self.masses[whole]
        fewest = max(0, whole * self.class_size - int(-Fraction(share) * self.class_size // 1) - 1)
        return fewest if fewest <= limit else None


def _class_masses(policy: LikelihoodPolicy, seed: int = 0) -> Array:
    """The chance that the target is in the decoder's first class, its second, and so on.

    The code is linear, so the true labels may be taken as zero. Errors are drawn by importance sampling, at raised
    rates so that rare ones count. Given the replies, the decoder's own posterior is exact. With one call to each of
    independent sources all replies have the same posterior, and nothing needs to be sampled.
    """
    channel, patterns, size = policy.channel, policy.patterns, len(policy.sums)
    if not channel.flip_rates.any() and not channel.row_doubts.any():
        return np.ones(1)
    if not policy.repeats_a_label:
        return patterns.coverage * -np.sort(-policy.posterior(np.zeros((1, size), np.int64))[0])
    chances, sources = channel.wrong_votes(), np.arange(len(channel.repeats))
    draws = np.random.default_rng(seed)
    tilt = max(1.0, 1.5 / (1 - chances[:, 0]).sum())
    tilted = chances * np.where(np.arange(chances.shape[1]) > 0, tilt, 1)
    tilted /= tilted.sum(axis=1, keepdims=True)
    count = max(_DECODED, min(_DRAWS, 2**19 // len(sources)))
    uniforms, ties = draws.random((len(sources), count)), draws.integers(2, size=(count, len(sources)))
    tags = draws.integers(2**62, size=len(sources))
    # Draws are used until `_DECODED` different ones have come. A long plan gets there early, so few are tried first.
    for used in (2 * _DECODED, 8 * _DECODED, _DRAWS):
        each = [np.searchsorted(row.cumsum()[:-1], own[:used]) for row, own in zip(tilted, uniforms, strict=True)]
        wrong = np.minimum(np.column_stack(each), channel.repeats)
        outvoted = (2 * wrong + ties[:used] > channel.repeats)[:, :size]
        listed = outvoted @ patterns.costs <= patterns.max_cost
        wrong = wrong[listed]
        # Adding a word to the replies only renames the classes, so draws that differ by one are decoded once.
        seen = np.where(policy.encoded(outvoted[listed]), channel.repeats - wrong, wrong)
        _, firsts, kinds = np.unique(seen @ tags, return_index=True, return_inverse=True)
        if len(firsts) > _DECODED or used >= count:
            break
    if not len(seen):
        return np.zeros(1)
    end = len(seen) if len(firsts) <= _DECODED else np.partition(firsts, _DECODED)[_DECODED]
    weights = np.exp(np.log(chances[sources, wrong[:end]] / tilted[sources, wrong[:end]]).sum(axis=1))
    shares = np.bincount(kinds[:end], weights, len(firsts))[firsts < end]
    rising = policy.posterior(seen[firsts[firsts < end]])
    rising.sort(axis=1)
    return patterns.coverage * (shares @ rising)[::-1] / shares.sum()
