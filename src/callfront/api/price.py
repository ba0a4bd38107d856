"""The verb `price`."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from callfront.api.as_task import tabled
from callfront.api.budget import read_success
from callfront.api.frontier import reachable_success
from callfront.api.plan import read_order, task_options
from callfront.core.driver import Driver
from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count
from callfront.tables.costs import read_costs
from callfront.tables.price.pricing import Pricing
from callfront.tables.price.question import Question
from callfront.tables.price.results import Price


def price(
    task: Any,
    *,
    verifications: int | None = None,
    success: float | Fraction | str | None = None,
    order: str = "interleaved",
    designed: bool = False,
    costs: Mapping[Any, Any] | None = None,
    calls: int | None = None,
    thresholds: int | None = None,
    memory: float | str | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    certificate: bool = False,
) -> Price:
    """The least expected number of calls for a success within so many verifications, and the policy.

    It minimises E[Q] over policies with N ≤ `verifications` (0 by default) and P(accepted) ≥ `success`, which is
    at least R_n / log2(replies) (*Verification with Transfer*, Theorem 4). No `success` means the whole `curve`,
    and `"max"` the highest reachable. `task` may be a small bank.

    `designed` replaces the task's sources by the best yes/no ones: exactly up to 18 distinct worlds, in time 3^M,
    and by near-optimal codes beyond. `costs` maps a source's name, `"call"` or `"verification"` to a cost, and the
    expected cost is then minimised. `calls` caps the calls on every branch, as a noisy source requires. The search
    over own sources is exponential at worst; without `time_limit` it gives bounds within about a minute.

    >>> from callfront import Task
    >>> task = Task([8, 1, 1], sources={"third": [0, 0, 1]})
    >>> price(task, verifications=1, success=1).expected_calls
    0.2
    >>> price(task, verifications=1, success=1, order="source-first").expected_calls
    1.0
    """
    table = tabled(task, "price")
    if not isinstance(designed, bool):
        raise InputError(f"designed is {quoted(designed)}; give true or false")
    given = {name: value for name, value in (("thresholds", thresholds), ("memory", memory)) if value is not None}
    options = task_options(given, certificate)
    question = Question(
        verifications=count("verifications", 0 if verifications is None else verifications),
        calls=None if calls is None else count("calls", calls),
        success=None if success is None or read_success(success) is None else reachable_success(table.task, success),
        curve=success is None,
        order=read_order(order),
        designed=designed,
        costs=read_costs(costs, table.task),
        thresholds=options.thresholds,
        memory=options.memory,
        timed=time_limit is not None,
        certificate=certificate,
    )
    if designed and (calls is not None or thresholds is not None or question.costs.sources):
        raise InputError(
            "calls, thresholds and costs of named sources apply to the task's own; leave them out of a design"
        )
    if designed and table.task.noisy_verifier:
        raise InputError("designed sources need an exact verifier; price the task's own, or see converse for a bound")
    with Driver(time_limit, threads) as driver:
        return driver.deliver(Pricing(table.task, question, driver).result(table.for_user, table.problem.to_json))
