"""A stationary Markov chain as a certificate states it, and the KL of its fixed orders.

Let g(d) = H(X_d | X_0), and let g(∞) be the stationary entropy, which stands for a missing neighbour. A token at
distances a and b from its nearest revealed neighbours has the entropy g(a) + g(b) − g(a + b). An order's KL is the sum
of these, less the chain's entropy.
"""

import math
from bisect import bisect
from typing import Any

import numpy as np

from callfront.certify.findings import Findings, TooLarge, fraction, integer, keyed, listed, require
from callfront.certify.kernels import run
from callfront.certify.teacher_table import Array, Table

_NEGLIGIBLE = 2e-15  # g never falls, so once it is this close to g(∞), it stays so.
_MOST_LISTED = 2**19


class Chain:
    def __init__(self, problem: Any, findings: Findings) -> None:
        parts = keyed(problem, "the problem", "transition start length", "rounded")
        require(parts.get("rounded", True) is True, "rounded is not true")
        self.length, self.findings = integer(parts["length"], "length", 1, 2**20), findings
        states = integer(len(listed(parts["start"], "start")), "the number of states", 1, 256)
        laws = [parts["start"], *listed(parts["transition"], "transition", states)]
        exact = np.array([[fraction(p, "a chance") for p in listed(law, "a law", states)] for law in laws], object)
        require((exact >= 0).all() and (exact.sum(axis=1) == 1).all(), "start or a row of transition is no law")
        for state in findings.each(range(states), 1):
            require(exact[0] @ exact[1:, state] == exact[0, state], "start is not stationary")
        self.tokens = np.flatnonzero(exact[0] > 0)
        self.start = exact[0, self.tokens].astype(float)
        self.step = exact[1:][self.tokens][:, self.tokens].astype(float)
        if any(0 < chance < 1e-250 for chance in exact.ravel()):
            raise TooLarge
        states = len(self.tokens)
        self.error = 2.0**-48 * self.length * (self.length + 64) * states * (1 + math.log(states))
        # g(d) − g(∞), which is 0 beyond the reach.
        self.g, self.reach, power = np.zeros(2 * self.length + 2), 0, self.step
        for distance in findings.each(range(1, self.length), 16):
            gap = -self.start @ (power * np.log(np.where(power > 0, power / self.start, 1))).sum(axis=1)
            if gap > -_NEGLIGIBLE:
                break
            self.g[distance], self.reach, power = gap, distance, power @ self.step
            power /= power.sum(axis=1, keepdims=True)

    def table(self) -> Table:
        codes, chances = np.arange(len(self.start))[:, None], self.start
        for _ in self.findings.each(range(self.length - 1), 1):
            if self.length > 64 or np.count_nonzero(self.step, axis=1)[codes[:, -1]].sum() > _MOST_LISTED:
                raise TooLarge
            rows, tokens = (self.step > 0)[codes[:, -1]].nonzero()
            codes, chances = np.column_stack((codes[rows], tokens)), chances[rows] * self.step[codes[rows, -1], tokens]
        return Table(codes, self.tokens.tolist(), chances, self.findings)

    def kl_of(self, groups: list[list[int]]) -> tuple[float, float]:
        """A fixed order's KL, and the error."""
        g, known, terms = self.g.tolist(), list[int](), [-(self.length - 1) * self.g[1]]
        for group in self.findings.each(groups, 1):
            for position in self.findings.each(group):
                at = bisect(known, position)
                a = position - known[at - 1] if at else self.length
                b = known[at] - position if at < len(known) else self.length
                terms.append(g[a] + g[b] - g[a + b])
            known = sorted(known + group)
        return math.fsum(terms), self.error

    def least_kl(self, rounds: int) -> float:
        """The least KL of a fixed order. Gaps between revealed tokens are independent, so each size is solved once."""
        if rounds >= self.length.bit_length():
            return 0.0
        outer = inner = np.r_[0, np.full(self.length, np.inf)]  # By size, for a gap with one neighbour and with two.
        for done in range(1, rounds):
            self.findings.progress = f"solving the chain's gaps in {done} of {rounds} rounds"
            outer, inner = run(self.findings, _one_more_round, outer, inner, self.g, self.reach)
        costs = outer[:-1].copy()  # Up to and with each token that round 1 reveals, which costs g(∞).
        for last in self.findings.each(range(self.length - 1), 16):
            np.minimum(costs[last + 1 :], costs[last] + inner[: self.length - last - 1], out=costs[last + 1 :])
        return float((costs + outer[-2::-1]).min() - (self.length - 1) * self.g[1])


def _one_more_round(stop: Array, outer: Array, inner: Array, g: Array, reach: int) -> tuple[Array, Array]:
    """The least costs of gaps of each size, from those with one round less. Places count from the left neighbour.

    `costs`[p] is the least cost of all before a token at p that is revealed now, so a gap of size n costs that of its
    right neighbour, at n + 1. Only its last `reach` tokens, the window, depend on n. All sizes share the rest.
    """
    length = len(inner) - 1
    costs, new_outer, new_inner = np.full(length + 2, np.inf), outer.copy(), inner.copy()
    _lower(costs[1:], 0.0, inner)
    for size in range(1, length + reach + 1):
        if stop[0]:
            break
        shared = size - reach
        if shared > 0:
            _lower(costs[shared + 1 :], costs[shared] + g[shared], inner)
            _lower(new_outer[shared:], costs[shared] + g[shared], outer)
        if size <= length:
            first = shared + 1 if shared > 0 else 1
            window = costs[first : size + 2].copy()
            for p in range(first, size + 1):
                _lower(window[p + 1 - first :], window[p - first] + g[p] + g[size + 1 - p] - g[size + 1], inner)
            new_inner[size] = window[-1]
    return new_outer, new_inner


def _lower(least: Array, cost: float, gaps: Array) -> None:
    """Lower each entry of `least` to `cost` plus that of the gap which leads to it."""
    for size in range(len(least)):
        total, old = cost + gaps[size], least[size]
        least[size] = total if total < old else old  # Unlike `min`, this becomes a vector instruction.
