"""The verb `policy_bound`."""

from fractions import Fraction

from callfront.schedules.arguments import read_budget, read_rounds, require_boundable
from callfront.schedules.oracle import Oracle, require_oracle
from callfront.schedules.results import PolicyBound
from callfront.search.driver import Driver


def policy_bound(
    oracle: Oracle,
    rounds: int | None = None,
    *,
    kl_budget: float | Fraction | str | None = None,
    head_error_budget: float | Fraction | str | None = None,
    mean_head_error_budget: float | Fraction | str | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    certificate: bool = False,
) -> PolicyBound:
    """Bracket the least total variation that any adaptive, randomised policy reaches in `rounds` rounds.

    The class is that of the result's `covers`: positions are chosen before their values are drawn. For any
    test f in [0, 1], E_teacher f - max over policies of E f is a lower bound, and any mixture of policies is
    an upper one. Both ends are proved in integers, and are under 1e-9 apart when the status is optimal. A
    Bellman pass costs O(rounds × pairs^6), on one thread. Budgets must hold, and go into the certificate.

    >>> bound = policy_bound(Oracle(3, "1/10", [1], ["1/5"]), rounds=3)
    >>> round(bound.lower_float, 9), round(bound.upper_float, 9)
    (0.217, 0.217)
    """
    require_boundable(require_oracle("policy_bound", oracle))
    given = {
        "kl_budget": kl_budget,
        "head_error_budget": head_error_budget,
        "mean_head_error_budget": mean_head_error_budget,
    }
    budgets = {name: read_budget(name, value) for name, value in given.items() if value is not None}
    rounds = read_rounds(rounds)
    with Driver(time_limit, threads) as driver:
        from callfront.schedules.bound import bound_policies

        return driver.deliver(bound_policies(oracle, rounds, budgets, driver, certificate))
