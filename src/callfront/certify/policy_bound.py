"""Check bounds on the least total variation distance that any unmasking policy reaches in a number of rounds.

The upper bound is a mixture of policies, whose distribution of mismatches a forward pass computes. The lower bound is a
test function, whose worst case over all policies one backward pass of dynamic programming computes. Both passes hold
multiples of 2^-128 as integers and only round down, so they can only weaken what they prove.

A state is (u, h, m): untouched pairs, half-revealed pairs, and mismatches among the finished ones. An action is
(finish, opened, whole): the half-revealed pairs to finish, and the untouched pairs to reveal by half and in full.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from math import comb
from operator import mul
from typing import Any

import flint
from gmpy2 import mpq

from callfront.certify.findings import Findings, Number, fraction, integer, keyed, listed, require
from callfront.certify.oracle import MOST_ROUNDS, Oracle, mixture_weights, unit_test

CLASS = "blind-unmasking"
BITS = 128
ONE = 1 << BITS

_MOST_PAIRS = 96
_MEASURES = "kl head_error mean_head_errors kl_budget head_error_budget mean_head_error_budget"

State = tuple[int, int, int]
Policy = dict[tuple[int, ...], tuple[int, ...]]


def check(problem: Any, claim: Any, proof: Any, findings: Findings) -> None:
    oracle = Oracle(problem, findings)
    claim = keyed(claim, "the claim", "rounds policy_class lower upper", _MEASURES)
    proof = keyed(proof, "the proof", "test mixture")
    rounds = integer(claim["rounds"], "rounds", 2, MOST_ROUNDS)
    require(claim["policy_class"] == CLASS, f"the policy class is not {CLASS}")
    lower, upper = fraction(claim["lower"], "lower"), fraction(claim["upper"], "upper")
    test = unit_test(proof["test"], oracle.pairs)
    parts = [keyed(part, "a part of the mixture", "weight actions") for part in listed(proof["mixture"], "the mixture")]
    weights = mixture_weights(parts)
    policies = [_policy(part["actions"], oracle.pairs, rounds, findings) for part in parts]
    if oracle.pairs > _MOST_PAIRS:
        findings.unproved.append(f"the whole claim: the checker takes up to {_MOST_PAIRS} pairs")
        return
    _check_measures(oracle, claim, findings)

    shortfall = teacher = oracle.teacher(oracle.pairs)
    for weight, policy in zip(weights, policies, strict=True):
        law = _count_law(oracle, rounds, policy, findings)
        shortfall = [left - weight * mpq(law[0, 0, m], ONE) for m, left in enumerate(shortfall)]
    require(sum(max(0, left) for left in shortfall) <= upper, "the mixture does not reach the upper end")
    findings.proved.append(f"a mixture of {rounds}-round policies of the class {CLASS} is within the upper end")

    if lower > 0:
        costs = [1 - value for value in test]
        least = mpq(_least_mean(oracle, rounds, costs, findings), ONE)
        require(least - sum(map(mul, teacher, costs)) >= lower, "the test does not prove the lower end")
    findings.proved.append(
        f"no {rounds}-round policy of the class {CLASS} is below the lower end (outside the class: choosing "
        "positions after seeing their drawn values, remasking, and any temperature other than 1)"
    )


def _policy(actions: Any, pairs: int, rounds: int, findings: Findings) -> Policy:
    policy: Policy = {}
    for row in findings.each(listed(actions, "a policy's actions")):
        step, u, h, m, finish, opened, whole = (
            integer(item, "an action's entry") for item in listed(row, "an action", 7)
        )
        require(1 <= step < rounds and u + h + m <= pairs, "an action is for a state that does not exist")
        require(finish <= h and opened + whole <= u, "an action reveals positions that are not masked")
        require((step, u, h, m) not in policy, "a state has two actions")
        policy[step, u, h, m] = finish, opened, whole
    return policy


@lru_cache(2**12)
def _binomial(size: int, hit: int, miss: int) -> list[int]:
    return [comb(size, z) * hit**z * miss ** (size - z) << BITS >> BITS * size for z in range(size + 1)]


def _partners(oracle: Oracle, done: int, wrong: int, size: int) -> list[int]:
    """The distribution of the mismatches when the second tokens of `size` half-revealed pairs are drawn."""
    head = oracle.head(done, wrong)
    return _binomial(size, int(head * ONE), int((1 - head) * ONE))


def _count_law(oracle: Oracle, rounds: int, policy: Policy, findings: Findings) -> dict[State, int]:
    """The probability of each final state under a policy. The last round reveals all that is left."""
    masses = {(oracle.pairs, 0, 0): ONE}
    for step in range(1, rounds + 1):
        later: dict[State, int] = defaultdict(int)
        for (u, h, m), mass in masses.items():
            findings.tick()
            finish, opened, whole = (h, 0, u) if step == rounds else policy.get((step, u, h, m), (0, 0, 0))
            coins = _binomial(whole, ONE // 2, ONE // 2)  # A pair revealed at once mismatches half of the time.
            for z, chance in enumerate(_partners(oracle, oracle.pairs - u - h, m, finish)):
                for total, coin in enumerate(coins, m + z):
                    later[u - opened - whole, h - finish + opened, total] += mass * chance * coin >> 2 * BITS
        masses = later
    return masses


def _least_mean(oracle: Oracle, rounds: int, costs: list[Number], findings: Findings) -> int:
    """The least mean cost over all policies. At most 2n rounds can reveal anything."""
    n, rounds = oracle.pairs, min(rounds, 2 * oracle.pairs)
    values = {(0, 0, m): int(cost * ONE) for m, cost in enumerate(costs)}
    for step in range(rounds, 0, -1):
        earlier: dict[State, int] = {}
        means: dict[tuple[int, int], list[int]] = {}
        # `done` pairs are finished once the round's partners are drawn. Opening pairs leaves x untouched, and
        # w of those are revealed whole: means[x, w][m] is the value that then follows from m mismatches.
        for done in range(n, -1, -1):
            findings.tick()
            rest = n - done
            options = [(rest, rest)] if step == rounds else [(x, w) for x in range(rest + 1) for w in range(x + 1)]
            means = {
                (x, w): [(means[x - 1, w - 1][m] + means[x - 1, w - 1][m + 1]) // 2 for m in range(done + 1)]
                if w
                else [values[x, rest - x, m] for m in range(done + 1)]
                for x, w in options
            }
            if step == 1 and done > 0:  # The first round has no half-revealed pair to finish.
                continue
            for before in range(done + 1):
                for m in range(before + 1):
                    findings.tick()
                    row, least = _partners(oracle, before, m, done - before), ONE
                    for (x, w), mean in means.items():
                        least = min(least, sum(map(mul, row, mean[m:])) >> BITS)
                        if w == x:  # A state with x untouched pairs has had all of its options.
                            state = x, n - before - x, m
                            earlier[state] = min(least, earlier.get(state, ONE))
        values = earlier
    return values[n, 0, 0]


def _check_measures(oracle: Oracle, claim: dict[str, Any], findings: Findings) -> None:
    """Confirm what the claim says about how far the oracle is from the teacher."""
    n, tau = oracle.pairs, oracle.tau
    worst = max(abs(oracle.head(done, m) - tau) for done in range(n) for m in range(done + 1))
    ratios = (oracle.teacher_string(n, m) / oracle.string(n, m) for m in range(n + 1))
    kl, means = _mean_log(zip(oracle.teacher(n), ratios, strict=True)), []
    for done in range(n):
        findings.tick()
        heads = [(mass, oracle.head(done, m)) for m, mass in enumerate(oracle.teacher(done))]
        terms = [(mass * tau, tau / p) for mass, p in heads]
        means.append(_mean_log(terms + [(mass * (1 - tau), (1 - tau) / (1 - p)) for mass, p in heads]))
    if "head_error" in claim:
        require(fraction(claim["head_error"], "head_error") == worst, "head_error is not the worst head's")
    if "kl" in claim:
        _require_within(claim["kl"], kl, "the KL divergence")
    if "mean_head_errors" in claim:
        for interval, mean in zip(listed(claim["mean_head_errors"], "mean_head_errors", n), means, strict=True):
            _require_within(interval, mean, "a mean head error")
    spent = {"kl": kl[1], "head_error": worst, "mean_head_error": max(high for _, high in means)}
    for name, value in spent.items():
        if (key := f"{name}_budget") in claim:
            require(value <= fraction(claim[key], key), f"the oracle is not within its {key}")
    if stated := [key for key in _MEASURES.split() if key in claim]:
        findings.proved.append(f"the oracle's {', '.join(stated)}")


def _require_within(interval: Any, ends: tuple[Number, Number], name: str) -> None:
    interval = keyed(interval, name, "lower upper")
    low, high = fraction(interval["lower"], name), fraction(interval["upper"], name)
    require(low <= ends[0] and ends[1] <= high, f"{name} is not within its interval")


def _mean_log(terms: Iterable[tuple[Number, Number]]) -> tuple[Number, Number]:
    """Rational ends of Σ mass × ln(ratio), a divergence and so never negative, by Arb's interval arithmetic."""

    def ball(value: Number) -> Any:
        return flint.arb(int(value.numerator)) / int(value.denominator)

    precision, flint.ctx.prec = flint.ctx.prec, 256
    try:
        total = sum((ball(mass) * ball(ratio).log() for mass, ratio in terms if ratio != 1), flint.arb(0))
        ends = (total * ONE**2).lower().floor(), (total * ONE**2).upper().ceil()
        low, high = (mpq(int(top)) * mpq(2) ** int(power) / ONE**2 for top, power in (end.man_exp() for end in ends))
    finally:
        flint.ctx.prec = precision
    return max(0, low), high
