"""Decide whether `price`, `audit` and `source_first` can answer for a bank from its algebra, or need its table."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from callfront.api.budget import ORDERS, read_cost_budget, read_success
from callfront.banks.as_task import fits_a_table, latent_vectors
from callfront.banks.bank import Bank
from callfront.core.arguments import choice
from callfront.core.errors import InputError
from callfront.core.numbers import count, rational
from callfront.policies.linear import LinearPolicy
from callfront.policies.staged import StagedPolicy
from callfront.search.driver import Driver
from callfront.tables.audit.auditing import Audit
from callfront.tables.audit.transform import Reordered
from callfront.tables.costs import Costs, read_costs
from callfront.tables.price.results import Price
from callfront.tables.task import Task

_QUICK_TABLE = 256  # Latent vectors, up to which the table's search is tried on a gap that the algebra leaves.


def price_by_algebra(
    bank: Bank,
    verifications: Any,
    calls: Any,
    success: Any,
    budget: Any,
    order: Any,
    costs: Any,
    time_limit: float | None,
    threads: int | None,
) -> Price | None:
    """None where the table must answer: under noise, with costs of single sources, or to close a small bank's gap."""
    from callfront.banks.price.pricing import NOT_MET, BankQuestion, price_bank

    prices = _costs_of(bank, costs)
    if bank.noisy or prices is None or prices.sources or prices.shared:
        return None
    if budget is not None:
        read_cost_budget(budget)
    question = BankQuestion(
        verifications=count("verifications", 0 if verifications is None else verifications, 0, 10**300),
        calls=None if calls is None else count("calls", calls),
        success=None if success is None else read_success(success),
        curve=success is None and budget is None,
        budget=None if budget is None else Fraction(rational("budget", budget)),
        order=choice("order", order, ORDERS),
        costs=Costs(call=prices.call, verification=prices.verification, sources={}),
    )
    with Driver(time_limit, threads) as driver:
        result = driver.deliver(price_bank(bank, question, driver))
    return None if result.stopped == NOT_MET and latent_vectors(bank) <= _QUICK_TABLE else result


def audit_by_algebra(bank: Bank, policy: Any, verifications: Any, costs: Any, slack: bool) -> Audit | None:
    """None where the table must answer: under noise, or for a policy that is not linear."""
    from callfront.banks.audit import audit_bank

    policy, prices = getattr(policy, "policy", policy), _costs_of(bank, costs)
    if bank.noisy or prices is None or not isinstance(policy, LinearPolicy | StagedPolicy):
        return None
    cap = None if verifications is None else count("verifications", verifications)
    return audit_bank(bank, policy, prices, cap, slack)


def source_first_by_algebra(bank: Bank, policy: Any) -> Reordered | None:
    from callfront.banks.audit import calls_first

    if (before := audit_by_algebra(bank, policy, None, None, False)) is None:
        return None
    moved = calls_first(getattr(policy, "policy", policy))
    after = audit_by_algebra(bank, moved, None, None, False)
    return None if after is None else Reordered(policy=moved, before=before, after=after)


def _costs_of(bank: Bank, given: Mapping[Any, Any] | None) -> Costs | None:
    """None for costs that only the table can read, such as those of wrong answers."""
    if given is None:
        return Costs(sources={})
    sources = {bank.name(index): [0] for index in range(len(bank.sources))}
    try:
        return read_costs(given, Task([1], sources=sources, kinds=dict.fromkeys(sources, "categorical")))
    except InputError:
        if fits_a_table(bank):
            return None
        raise
