"""The certified interval for the best adaptive, randomised policy."""

import math
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from callfront.core.documents import certificate_of
from callfront.core.errors import InputError
from callfront.core.memory import require
from callfront.core.results import plain
from callfront.jit.arithmetic import FRACTION_BITS
from callfront.schedules import errors
from callfront.schedules.bellman_kernels import FIRST, LAST, ONE, backward, binomial_rows, forward
from callfront.schedules.master import STALLED, TEST_BITS, TOLERANCE, nearest_mixture
from callfront.schedules.model import Model
from callfront.schedules.oracle import Oracle
from callfront.schedules.ratios import as_fraction
from callfront.schedules.results import POLICY_CLASS, PolicyBound
from callfront.schedules.stopping import Meter, WorkMeter
from callfront.search.driver import Driver

Array = Any
Column = tuple[Array, tuple[Array, Array]]  # A law in floats, then in integers with the actions that give it.


def bound_policies(
    oracle: Oracle, rounds: int, budgets: dict[str, Fraction], driver: Driver, certify: bool
) -> PolicyBound:
    model = Model(oracle)
    measures = _measure(model, budgets)
    passes = _Passes(model, rounds, WorkMeter(driver))
    teacher = [as_fraction(mass) for mass in model.teacher]
    solution = nearest_mixture(np.array(teacher, float), passes.price, passes.plain_policies(), driver)

    # Each bound is loosened by one more unit of 2^-62, so that a checker that rounds more finely always confirms it.
    test = [Fraction(int(value), 2**TEST_BITS) for value in solution.test]
    mean = sum(math.ceil(mass * value * ONE) for mass, value in zip(teacher, test, strict=True))
    lower = Fraction(max(0, passes.least_mean(solution.test) - mean - 1), ONE)
    shortfall = sum(
        max(0, math.ceil(mass * ONE) - sum(weight * int(law[m]) for weight, (law, _) in solution.mixture))
        for m, mass in enumerate(teacher)
    )
    upper = Fraction(min(ONE, math.ceil(shortfall) + 1), ONE)

    certificate = None
    if certify:
        claim = {"rounds": rounds, "policy_class": POLICY_CLASS, "lower": lower, "upper": upper}
        claim |= {"head_error": measures["head_error"], **budgets}
        claim["kl"] = _ends(measures["kl"])
        claim["mean_head_errors"] = [_ends(error) for error in measures["mean_head_errors"]]
        mixture = [{"weight": weight, "actions": actions} for weight, (_, actions) in solution.mixture]
        proof = plain({"test": [1 - value for value in test], "mixture": mixture})
        certificate = certificate_of("policy_bound", model.oracle.to_json(), claim, proof)
    tight = upper - lower <= TOLERANCE
    return PolicyBound(
        status="optimal" if tight else "bounded",
        stopped=None if tight else driver.stopped or STALLED,
        certificate=certificate,
        lower=lower,
        upper=upper,
        pairs=model.pairs,
        rounds=rounds,
        policies=len(solution.mixture),
        **measures,
    )


def _ends(interval: Any) -> dict[str, Fraction]:
    return {"lower": interval.lower, "upper": interval.upper}


def _measure(model: Model, budgets: dict[str, Fraction]) -> dict[str, Any]:
    kl, worst, means = errors.measures(model)
    spent = {
        "kl_budget": kl.upper,
        "head_error_budget": worst,
        "mean_head_error_budget": max(mean.upper for mean in means),
    }
    for name, budget in budgets.items():
        if spent[name] > budget:
            raise InputError(
                f"the oracle needs {float(spent[name]):.9g}, which is over {name}; raise the budget or leave it out"
            )
    return {"kl": kl, "head_error": worst, "mean_head_errors": means, **budgets}


class _Passes:
    """The Bellman passes on one oracle, with the tables that their kernels need."""

    def __init__(self, model: Model, rounds: int, meter: Meter) -> None:
        n = model.pairs
        # A round that reveals nothing changes nothing, so no policy has a use for more than 2n.
        used, states = min(rounds, 2 * n), math.comb(n + 2, 2)
        require(8 * states**2 + 4 * (used + 6) * states * (n + 1), "the all-policy bound", "give fewer pairs or rounds")
        units = [(0, 0, 0)] * (n + 1) + [(ONE // 2, ONE // 2, n)]  # Once every pair is finished, no head is used.
        for longer, masses in pairwise(model.string_masses()):
            left = n + 1 - len(masses)
            units[:0] = [(longer[m + 1] * ONE // mass, longer[m] * ONE // mass, left) for m, mass in enumerate(masses)]
        self._rows = binomial_rows(np.array(units, np.int64), n)
        self._choices = np.zeros((used, len(units) - 1, n + 1), np.int32)
        self._actions = np.empty((math.comb(n + 3, 3), 7), np.int16)
        self._means = np.zeros((2, n + 1, n + 1, n + 1), np.int64)
        self._least_means = {np.zeros(n + 1, np.int64).tobytes(): 0}
        self._pairs, self._meter = n, meter

    def least_mean(self, test: Array) -> int:
        """The least mean over all policies, rounded down, of the test 0 or of one that was priced."""
        return self._least_means[test.tobytes()]

    def price(self, test: Array) -> Column:
        """The pricing step of column generation: the policy whose count law has the least mean of `test`."""
        n, rounds = self._pairs, len(self._choices)
        later, now = np.zeros((2, *self._choices.shape[1:]), np.int64)
        later[-n - 1 :, 0] = test << (FRACTION_BITS - TEST_BITS)
        for step, choices in reversed(list(enumerate(self._choices))):
            now.fill(ONE + 1)
            role = (FIRST if step == 0 else 0) | (LAST if step == rounds - 1 else 0)
            for done in range(n, -1, -1):
                backward(later, now, self._means, self._rows, choices, done, role)
                self._meter(done**3 * (n - done) ** 2 // 8)
            later, now = now, later
        self._least_means[test.tobytes()] = int(later[0, n])
        return self._follow(self._choices, self._meter)

    def plain_policies(self) -> list[Column]:
        """The first two columns: every A and then every B; and everything at once. Pricing is slow to find them."""
        n, columns = self._pairs, []
        for step, untouched, action in ((1, 0, n << 16), (0, n, n << 8 | n)):
            choices = np.zeros((2, *self._choices.shape[1:]), np.int32)
            choices[step, 0, untouched] = action
            columns.append(self._follow(choices, lambda _: None))
        return columns

    def _follow(self, policy: Array, meter: Meter) -> Column:
        """Run `policy` forward, for its count law and the actions that it takes."""
        n, taken = self._pairs, []
        now, later = np.zeros((2, *policy.shape[1:]), np.int64)
        now[0, n] = ONE
        for step, choices in enumerate(policy):
            written = forward(now, later, self._rows, choices, step, self._actions)
            if step < len(self._choices) - 1:  # The last round has no choice.
                taken.append(self._actions[:written].copy())
            meter(n**3 + written * n**2)
            later, now = now, later
        law = now[-n - 1 :, 0].copy()
        return law / ONE, (law, np.concatenate(taken))
