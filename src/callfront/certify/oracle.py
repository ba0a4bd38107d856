"""An oracle as a certificate states it, and its probabilities straight from their definitions.

Each pair of tokens matches or mismatches. Under the teacher, pairs mismatch independently with probability `tau`. Under
the oracle they do so with one of the `probs`, drawn once by the `weights`. A *head* is the oracle's probability that
the next pair mismatches, given that `wrong` of the `done` finished pairs did.
"""

from functools import lru_cache
from math import comb
from typing import Any

from callfront.certify.findings import Findings, Number, fraction, integer, keyed, listed, require

MOST_ROUNDS = 1024


def unit_test(value: Any, pairs: int) -> list[Number]:
    """A test function: a number from 0 to 1 for each count of mismatches."""
    test = [fraction(item, "a value of the test") for item in listed(value, "the test", pairs + 1)]
    require(all(0 <= item <= 1 for item in test), "the test leaves [0, 1]")
    return test


def mixture_weights(parts: list[dict[str, Any]]) -> list[Number]:
    weights = [fraction(part["weight"], "a mixture's weight") for part in parts]
    require(all(weight >= 0 for weight in weights) and sum(weights) == 1, "the mixture's weights are no law")
    return weights


class Oracle:
    def __init__(self, problem: Any, findings: Findings) -> None:
        parts = keyed(problem, "the problem", "pairs tau weights probs")
        self.pairs = integer(parts["pairs"], "pairs", 1, 4096)
        self.tau = fraction(parts["tau"], "tau")
        self.probs = [fraction(item, "a prob") for item in listed(parts["probs"], "probs")]
        self.weights = [fraction(item, "a weight") for item in listed(parts["weights"], "weights", len(self.probs))]
        require(len(self.probs) <= 1024, "the oracle has over 1,024 components")
        require(all(0 < p < 1 for p in (self.tau, *self.probs)), "tau or a prob is not strictly inside (0, 1)")
        require(all(w > 0 for w in self.weights) and sum(self.weights) == 1, "the oracle's weights are no law")
        self.bits = sum(p.denominator.bit_length() for p in (self.tau, *self.probs))
        require(self.pairs * self.bits <= 2**24, "a string's probability has over 2^24 bits")
        self._findings = findings
        self.weight_bits = sum(weight.denominator.bit_length() for weight in self.weights)
        self.head = lru_cache(min(2**16, 2**29 // (self.pairs * self.bits + self.weight_bits)))(self._head)

    def string(self, done: int, wrong: int) -> Number:
        """The oracle's probability of one string of `done` mismatch bits with `wrong` ones."""
        self._findings.tick()
        return sum(w * p**wrong * (1 - p) ** (done - wrong) for w, p in zip(self.weights, self.probs, strict=True))

    def teacher_string(self, done: int, wrong: int) -> Number:
        self._findings.tick()
        return self.tau**wrong * (1 - self.tau) ** (done - wrong)

    def teacher(self, done: int) -> list[Number]:
        """The teacher's distribution of the number of mismatches in `done` pairs."""
        return [comb(done, wrong) * self.teacher_string(done, wrong) for wrong in range(done + 1)]

    def _head(self, done: int, wrong: int) -> Number:
        return self.string(done + 1, wrong + 1) / self.string(done, wrong)
