"""The success of a likelihood policy whose verifier errs, and which therefore checks a candidate several times.

A candidate is output at its `accepts`-th acceptance, dropped at its `rejects`-th rejection, and output as it stands if
the verifications run out first. Let F(z) and T(z) generate the number of verifications after which a wrong candidate
and the true one are dropped. If the true one is in place i with chance p_i, the success under each cap is a coefficient
of Σ p_i F(z)^i · (1 − T(z)) / (1 − z). One Fourier transform gives them all.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from callfront.banks.learning.success import NEGLIGIBLE, Curve
from callfront.core.fields import Array
from callfront.policies.likelihood import LikelihoodPolicy

MOST_VERIFICATIONS = 2**16
_MOST_VERDICTS = 24  # Of one kind, for one candidate.
_MOST_CELLS = 2**21  # Classes times points of a transform. Later classes are left out, which understates the success.
_ALIASING = 1e-13  # The error that the coefficients past a transform's length add to those within it.

Rule = tuple[int, int]  # The acceptances that confirm a candidate, and the rejections that drop it.


class RecheckedCurve:
    """A `Curve` for a verifier that errs, with the best rule found for each cap."""

    def __init__(self, exact: Curve, false_accept: float, false_reject: float, stop: Callable[[], bool]) -> None:
        self.policy, self.masses = exact.policy, exact.masses
        self._exact, self._errors, self._stop = exact, (false_accept, false_reject), stop
        self._successes = np.array([exact.success(0)])  # For each cap so far, under the rule in `_rules`.
        self._rules = np.ones((1, 2), np.int64)
        self._searched = {0}
        enough = exact.verifications(self.masses.sum() * (1 - NEGLIGIBLE)) or 0
        self._most = min(MOST_VERIFICATIONS, _MOST_VERDICTS * (enough + 4) if enough else 0)

    @property
    def class_size(self) -> int:
        return self._exact.class_size

    def success(self, verifications: int) -> float:
        return float(self._up_to(verifications).max())

    def without_errors(self, verifications: int) -> float:
        """The success if the target is in the likeliest class."""
        cap = int(self._up_to(verifications).argmax())
        accepts, rejects = self._rules[cap].tolist()
        return float(successes_of(np.array([1.0, 0.0]), self.class_size, (accepts, rejects), *self._errors, cap)[-1])

    def useful(self, allowed: int) -> int:
        successes = self._up_to(allowed)
        return int(np.argmax(successes >= successes.max() * (1 - NEGLIGIBLE)))

    def verifications(self, success: float, limit: float) -> int | None:
        cap = self._exact.verifications(success, limit)  # Errors cannot help, so no fewer will do.
        most = min(self._most, limit, _MOST_VERDICTS * ((cap or 0) + 4))
        while cap is not None and cap <= most:
            if (reached := self._up_to(cap) >= success - 1e-12).any():
                return int(reached.argmax())
            cap = None if cap == most or self._stop() else int(min(most, 3 * cap + 4))
        return None

    def verifying(self, verifications: int) -> LikelihoodPolicy:
        cap = int(self._up_to(verifications).argmax())
        accepts, rejects = self._rules[cap].tolist()
        return replace(self.policy.verifying(cap), accepts=accepts, rejects=rejects)

    def _up_to(self, cap: int) -> Array:
        """The success under each cap up to this one, for which the rule is first improved by hill climbing."""
        cap = min(cap, self._most)
        if cap not in self._searched:
            self._searched.add(cap)
            accepts, rejects = self._rules[self._successes[: cap + 1].argmax()].tolist()
            rule = accepts, rejects
            tried = {rule: self._try(rule, cap)}
            while True:
                for more, later in ((1, 0), (0, 1), (1, 1), (-1, 0), (0, -1)):
                    near = rule[0] + more, rule[1] + later
                    if near not in tried and 1 <= min(near) <= max(near) <= _MOST_VERDICTS and not self._stop():
                        tried[near] = self._try(near, cap)
                best = max(tried, key=tried.__getitem__)
                if tried[best] <= tried[rule] * (1 + NEGLIGIBLE / 10):
                    break
                rule = best
        return self._successes[: cap + 1]

    def _try(self, rule: Rule, cap: int) -> float:
        """The rule's highest success within `cap`. It is kept for each cap under which it is the best so far."""
        found = successes_of(self.masses, self.class_size, rule, *self._errors, cap)
        missing = max(0, cap + 1 - len(self._successes))
        self._successes = np.pad(self._successes, (0, missing))
        self._rules = np.pad(self._rules, ((0, missing), (0, 0)), constant_values=1)
        (better,) = np.nonzero(found > self._successes[: cap + 1] * (1 + 1e-9))
        self._successes[better], self._rules[better] = found[better], rule
        return float(found.max())


def successes_of(
    masses: Array, class_size: int, rule: Rule, false_accept: float, false_reject: float, cap: int
) -> Array:
    """The success with 0 to `cap` verifications, where each class of `class_size` candidates has its mass.

    >>> successes_of(np.ones(1), 2, (1, 1), 0.1, 0.1, 1).round(9).tolist()
    [0.5, 0.9]
    """
    length = 1 << (4 * cap + 3).bit_length()
    radius = _ALIASING ** (1 / length)
    z = radius * np.exp(-2j * np.pi * np.arange(length // 2 + 1) / length)
    wrong, true = (_dropped(z, rule, rejection) for rejection in (1 - false_accept, false_reject))
    within = min(class_size, cap + 1)  # No run gets past so many candidates.
    whole_class, classes = wrong**within, np.zeros_like(z)
    for mass in masses[: min(cap // class_size + 1, _MOST_CELLS // length)][::-1]:
        classes = classes * whole_class + mass
    found = classes * (1 - whole_class) / (1 - wrong) * (1 - true)
    if (last := len(masses) * class_size - 1) <= cap:  # The last candidate is output even if it is dropped.
        found += masses[-1] * wrong**last * true
    coefficients = np.fft.irfft(found / (1 - z), length)[: cap + 1] / radius ** np.arange(cap + 1)
    return np.clip(coefficients * (1 / class_size), 0, 1)


def _dropped(z: Array, rule: Rule, rejection: float) -> Array:
    """The generating function of the verifications after which a candidate is dropped: a negative binomial, cut off."""
    accepts, rejects = rule
    ways = [math.comb(rejects - 1 + accepted, accepted) for accepted in reversed(range(accepts))]
    return (rejection * z) ** rejects * np.polyval(ways, (1 - rejection) * z)
