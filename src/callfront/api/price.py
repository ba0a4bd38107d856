"""The verb `price`."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

from callfront.api.bank_forms import price_by_algebra
from callfront.api.budget import ORDERS, reachable_success, read_cost_budget, read_success, task_options
from callfront.api.cutoffs import refuse_past_cutoff
from callfront.banks.as_task import tabled
from callfront.banks.bank import Bank
from callfront.core.arguments import choice
from callfront.core.documents import PathLike
from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count
from callfront.search.driver import AnyExecutor, Driver, refuse_spreading
from callfront.search.threads import matrix_threads
from callfront.tables.costs import read_all_costs, wrong_answer_costs
from callfront.tables.held_out import AUTO
from callfront.tables.price.pricing import Pricing
from callfront.tables.price.question import Question, refuse_unpriceable, with_defaults
from callfront.tables.price.results import Price
from callfront.tables.task import Task


def price(
    task: Task | Bank,
    *,
    verifications: int | None = None,
    success: float | Fraction | str | None = None,
    budget: float | Fraction | str | None = None,
    order: str = "interleaved",
    designed: bool = False,
    costs: Mapping[Any, Any] | None = None,
    calls: int | None = None,
    thresholds: int | None = None,
    least_leaf: int | None = None,
    folds: int | str | None = None,
    memory: float | str | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    certificate: bool = False,
    executor: AnyExecutor = None,
    checkpoint: PathLike | None = None,
) -> Price:
    """The least expected number of calls for a success within so many verifications, and the policy.

    It minimises E[Q] over policies with N ≤ `verifications` (0 by default) and P(accepted) ≥ `success`, which is
    at least R_n / log2(replies) (*Verification with Transfer*, Theorem 4). No `success` means the whole `curve`,
    and `"max"` the highest reachable. `task` may be a bank of any size, which is priced from its profile.

    `designed` replaces the task's sources by the best yes/no ones: exactly up to 18 distinct worlds, in time 3^M,
    and by near-optimal codes beyond. `costs` maps a source's name, `"call"` or `"verification"` to a cost, and the
    expected cost is then minimised. A branch pays a cost that you give once, however many thresholds of the source it
    tests. `"a+b"` is a cost that sources share, and `"wrong"`, `"wrong:ANSWER"` and `"wrong:ANSWER:TRUTH"` are costs of
    errors. `calls` caps the calls on every branch, as a noisy source requires. The search over the task's sources is
    exponential at worst; without `time_limit` it gives bounds within about a minute. They hold for every threshold,
    unless `thresholds` narrows the question to so many for each numeric source.

    With pass counts a policy may draw a response again. Where responses have costs, from the task or by name in
    `costs`, every draw that is reached is paid for, the unverified last one too, and calls are free by default.
    Free calls would memorise a sample of cases, so there `calls` has a default of 0 to 4, which a note gives.
    `budget` asks for the highest success at that expected cost. `least_leaf` is the fewest rows that a leaf may
    hold. `folds` adds `held_out` figures; `"auto"` does so for a sample of cases whose search was quick.
    `executor` distributes a given number of folds over a cluster, and `checkpoint` keeps those that are finished.

    >>> from callfront import Task
    >>> task = Task([8, 1, 1], sources={"third": [0, 0, 1]})
    >>> price(task, verifications=1, success=1).expected_calls
    0.2
    >>> price(task, verifications=1, success=1, order="source-first").expected_calls
    1.0
    >>> log = Task(passes={"small": [2, 1], "large": [4, 4]}, trials=4, cost={"small": 1, "large": 10})
    >>> best = price(log, verifications=2, success=1)
    >>> best.policy.route({}), round(best.expected_cost, 3)
    (('small', 'small', 'large'), 4.958)
    """
    if not isinstance(designed, bool):
        raise InputError(f"designed is {quoted(designed)}; give true or false")
    if success is not None and budget is not None:
        raise InputError("both success and budget are given; keep one, and the other is found")
    given = {"thresholds": thresholds, "memory": memory, "least_leaf": least_leaf, "folds": folds}
    options = task_options({name: value for name, value in given.items() if value is not None}, certificate)
    if isinstance(task, Bank):
        if certificate and task.noisy:
            raise InputError("the price of a bank with noise has no certificate; leave that out")
        if not (designed or certificate or options.least_leaf or isinstance(options.folds, int)):
            refuse_spreading("without a number of folds, a price", executor, checkpoint)
            asked = verifications, calls, success, budget, order, costs
            if result := price_by_algebra(task, *asked, time_limit, threads):
                return result
    table = tabled(task, "price", "for a certificate, a design, noise or costs of single sources")
    is_bank = table.problem is not table.task
    priced, prices, response_costs = read_all_costs(costs, table.task)
    if wrong := wrong_answer_costs(costs, table.task):
        if verifications is not None and count("verifications", verifications):
            raise InputError("costs of wrong answers are for policies that verify nothing; leave verifications out")
        verifications = 0
        if success is None and budget is None:
            success = 0  # Errors are paid for, so the answer is the cheapest policy of all.
    question = Question(
        verifications=count("verifications", 0 if verifications is None else verifications),
        calls=None if calls is None else count("calls", calls),
        success=None if success is None or read_success(success) is None else reachable_success(table.task, success),
        curve=success is None and budget is None,
        budget=None if budget is None else read_cost_budget(budget),
        order=choice("order", order, ORDERS),
        designed=designed,
        costs=replace(prices, once=()) if designed else prices.for_search(priced),
        response_costs=response_costs,
        least_leaf=options.least_leaf,
        folds=None if (designed or is_bank) and options.folds == AUTO else options.folds,
        thresholds=options.thresholds,
        memory=options.memory,
        timed=time_limit is not None,
        certificate=certificate,
        notes=("the expected cost includes that of wrong answers",) if wrong else (),
    )
    if is_bank and (question.is_cascade(priced) or question.folds):
        raise InputError("folds, least_leaf and costs of responses apply to a task, not to a bank; leave them out")
    refuse_unpriceable(priced, question)
    question = with_defaults(priced, question, verifications is not None)
    refuse_past_cutoff("price", task, question.verifications != 0, question.calls != 0, costs)
    if not isinstance(question.folds, int):
        refuse_spreading("without a number of folds, a price", executor, checkpoint)
    with Driver(time_limit, threads) as driver, matrix_threads(threads if question.is_cascade(priced) else None):
        driver.spread(executor, checkpoint, "price", priced, **question.options())
        problem = priced if wrong else table.problem  # A certificate has the costs of errors as its task's own.
        return driver.deliver(Pricing(priced, question, driver).result(table.for_user, problem.to_json))
