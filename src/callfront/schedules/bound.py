"""The certified interval for the best adaptive, randomised policy."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from callfront.core.documents import certificate_of
from callfront.core.driver import Driver
from callfront.core.errors import InputError
from callfront.core.results import plain
from callfront.schedules import errors
from callfront.schedules.bellman_kernels import BITS, ONE, backward, binomial_rows, forward
from callfront.schedules.master import STALLED, TEST_BITS, TOLERANCE, nearest_mixture
from callfront.schedules.model import Model
from callfront.schedules.ratios import as_fraction
from callfront.schedules.results import POLICY_CLASS, BoundResult

Array = Any


def bound_policies(
    model: Model, rounds: int, budgets: dict[str, Fraction], driver: Driver, certify: bool
) -> BoundResult:
    measures = _measure(model, budgets)
    passes = _Passes(model, rounds)
    teacher = [as_fraction(mass) for mass in model.teacher]
    solution = nearest_mixture(np.array(teacher, float), passes.price, passes.plain_policies(), driver)

    # Each end gives away one more unit, so that a checker that rounds more finely always confirms it.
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
    return BoundResult(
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
    kl, worst, means = errors.kl_divergence(model), errors.head_error(model), errors.mean_head_errors(model)
    if sum(mean.lower for mean in means) > kl.upper or sum(mean.upper for mean in means) < kl.lower:
        raise ArithmeticError("the mean head errors do not sum to the KL divergence")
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
    """The kernels' tables for one oracle."""

    def __init__(self, model: Model, rounds: int) -> None:
        n = model.pairs
        heads = ((model.head(done, wrong), n - done) for done in range(n + 1) for wrong in range(done + 1))
        units = [(int(head * ONE), int((1 - head) * ONE), size) for head, size in heads]
        units.append((ONE // 2, ONE // 2, n))
        self._rows = binomial_rows(np.array(units, np.int64), n)
        # A round that reveals nothing changes nothing, so no policy has a use for more than 2n.
        used = min(rounds, 2 * n)
        self._choices = np.zeros((used, len(units) - 1, n + 1), np.int32)
        self._actions = np.empty((used * math.comb(n + 3, 3), 7), np.int16)

    def least_mean(self, test: Array) -> int:
        return int(backward(test << (BITS - TEST_BITS), self._rows, self._choices))

    def price(self, test: Array) -> tuple[Array, tuple[Array, Array]]:
        self.least_mean(test)
        return self._follow_choices()

    def plain_policies(self) -> list[tuple[Array, tuple[Array, Array]]]:
        """Every A and then every B, and everything at once. Where one is perfect, pricing is slow to find it."""
        n, columns = self._choices.shape[2] - 1, []
        for step, untouched, action in ((-1, 0, n << 16), (0, n, n << 8 | n)):
            self._choices[:] = 0
            self._choices[step, 0, untouched] = action
            columns.append(self._follow_choices())
        return columns

    def _follow_choices(self) -> tuple[Array, tuple[Array, Array]]:
        law, written = forward(self._rows, self._choices, self._actions)
        return law / ONE, (law, self._actions[:written].copy())
