"""The verb `plan`."""

from fractions import Fraction
from typing import Any

from callfront.api.budget import read_budget
from callfront.core.driver import Driver
from callfront.core.errors import InputError, quoted
from callfront.linear.bank import Bank

ORDERS = ("interleaved", "source-first")


def plan(
    problem: Any,
    *,
    calls: int | None = None,
    verifications: int | None = None,
    total: int | None = None,
    success: float | Fraction | str | None = None,
    order: str = "interleaved",
    method: str | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    certificate: bool = False,
) -> Any:
    """Find the best protocol: which sources to call, and which responses to verify after them.

    | Given | It finds |
    |---|---|
    | `calls`, `total`, or any two or three caps | the highest success; `calls` alone means no verifications |
    | `verifications` alone | the fewest calls that reach the highest success |
    | `success` and one of `calls`, `verifications` | the least of the other |
    | `success` alone | the least total, ties going to the fewest calls |
    | nothing | for a bank, the least total that never errs |

    With an exact verifier both orders have the same optimum (*Verification with Transfer*, Theorem 7).

    >>> plan(Bank(["1000", "0100"], ["1010", "0110", "0010"]), calls=2, verifications=0).success
    Fraction(1, 2)
    """
    budget = read_budget(calls, verifications, total, success)
    if order not in ORDERS:
        raise InputError(f"order is {quoted(order)}; give {' or '.join(ORDERS)}")
    if not isinstance(problem, Bank):
        raise InputError(f"plan was given a {type(problem).__name__}; give a Bank or a Task")
    with Driver(time_limit, threads) as driver:
        from callfront.linear.planning import plan_bank

        return driver.deliver(plan_bank(problem, budget, method, driver, certificate))
