"""The verb `plan`."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, overload

from callfront.api.budget import FORMS, ORDERS, is_word, read_budget, task_options
from callfront.api.cutoffs import refuse_past_cutoff
from callfront.banks.bank import Bank
from callfront.banks.learning.learned import Learned
from callfront.core.arguments import choice
from callfront.core.documents import PathLike
from callfront.core.errors import InputError, quoted
from callfront.core.wrong_type import wrong_type
from callfront.search.driver import AnyExecutor, Driver, refuse_spreading
from callfront.search.threads import matrix_threads
from callfront.tables.held_out import AUTO
from callfront.tables.results import TaskPlan
from callfront.tables.task import Task

if TYPE_CHECKING:
    from callfront.banks.learning.planning import LearnedPlan
    from callfront.banks.noisy.planning import NoisyBankPlan
    from callfront.banks.planning import BankPlan
    from callfront.tables.noisy.planning import NoisyPlan


class _Keywords(TypedDict, total=False):
    """The keyword arguments of `plan` that apply to every kind of problem."""

    calls: int | None
    verifications: int | None
    total: int | None
    success: float | Fraction | str | None
    order: str
    method: str | None
    time_limit: float | None
    threads: int | None
    executor: AnyExecutor
    checkpoint: PathLike | None
    certificate: bool


class _TaskKeywords(_Keywords, total=False):
    thresholds: int | None
    grid: bool
    folds: int | str | None
    least_leaf: int | None
    leaf_penalty: float | None
    thorough: bool
    memory: float | str | None


@overload
def plan(problem: Task, **keywords: Unpack[_TaskKeywords]) -> "TaskPlan | NoisyPlan": ...
@overload
def plan(problem: Bank, **keywords: Unpack[_Keywords]) -> "BankPlan | NoisyBankPlan": ...
@overload
def plan(problem: Learned, **keywords: Unpack[_Keywords]) -> "LearnedPlan": ...
def plan(
    problem: Task | Bank | Learned,
    *,
    calls: int | None = None,
    verifications: int | None = None,
    total: int | None = None,
    success: float | Fraction | str | None = None,
    order: str = "interleaved",
    method: str | None = None,
    thresholds: int | None = None,
    grid: bool = False,
    folds: int | str | None = None,
    least_leaf: int | None = None,
    leaf_penalty: float | None = None,
    thorough: bool = False,
    memory: float | str | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    executor: AnyExecutor = None,
    checkpoint: PathLike | None = None,
    certificate: bool = False,
) -> "TaskPlan | NoisyPlan | BankPlan | NoisyBankPlan | LearnedPlan":
    """Find the best protocol: which sources to call, and which responses to verify after them.

    | Given | It finds |
    |---|---|
    | `calls`, `total`, or any two or three caps | the highest success; `calls` alone means no verifications |
    | `verifications` alone | the fewest calls that reach the highest success |
    | `success` and one of `calls`, `verifications` | the least of the other |
    | `success` alone | the least total, ties going to the fewest calls |
    | nothing | for a bank, the least total that always succeeds |

    With an exact verifier both orders have the same optimum (*Verification with Transfer*, Theorem 7).
    With a noisy one they differ (Proposition 8): the plan needs caps, and is the best one in the `order` given.
    A bank with noise gets the exact plan if it is small, and else one that decodes by likelihood, with bounds.
    A task's plan is the tree of equation (8), whose cost grows about as (replies of all sources)^calls.

    For a task, the status and bounds are about every threshold of a numeric source, unless `thresholds` narrows the
    question to so many for each. `grid` adds the success under every smaller cap, `folds` adds held-out success (0 for
    none), and `thorough` proves the best fixed subset however long that takes. `memory` limits the search, in GB (2 by
    default). `least_leaf` is the fewest rows that a leaf may hold, and `leaf_penalty` the success that each further
    leaf must gain.
    With pass counts a list may repeat a response. Costs of responses are reported; only `price` minimises them.
    On a sample of cases with such costs, `verifications` alone gets a cap on calls that is chosen on held-out rows;
    add `success="max"` for the highest success on the table's own rows.

    `executor` distributes the exact search over a cluster, and `checkpoint` names a file from which it resumes.

    >>> plan(Bank(["1000", "0100"], ["1010", "0110", "0010"]), calls=2, verifications=0).success
    Fraction(1, 2)
    >>> best = plan(Task(sources={"a": [0, 0, 1, 1], "b": [0, 1, 0, 0], "c": [0, 0, 0, 1]}), calls=2)
    >>> best.success, best.fixed.success
    (1.0, 0.75)
    """
    budget = read_budget(calls, verifications, total, success)
    order = choice("order", order, ORDERS)
    options: dict[str, Any]
    options = {"thresholds": thresholds, "grid": grid, "thorough": thorough, "memory": memory, "least_leaf": least_leaf}
    options["leaf_penalty"] = leaf_penalty
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None and value is not False}
    automatic_folds = is_word(folds, AUTO)  # Unlike a number of folds, this is dropped wherever it does not apply.
    if not automatic_folds and folds not in (None, 0):
        given["folds"] = folds
    exact = method is None or is_word(method, "exact")
    with Driver(time_limit, threads) as driver:
        if isinstance(problem, Task):
            from callfront.tables.plan.planning import Question, plan_task

            if all(value is None for value in (calls, verifications, total, success)):
                raise InputError(f"a task's plan needs a budget; {FORMS}, or verifications alone for the fewest calls")
            lists, reads = (0 not in (cap, budget.total) for cap in (budget.verifications, budget.calls))
            refuse_past_cutoff("plan", problem, lists, reads)
            if not exact:
                raise InputError(f"method is {quoted(method)}; a task has only exact, and shows greedy beside it")
            if automatic_folds and executor is None and checkpoint is None:
                given["folds"] = AUTO
            question = Question(problem, budget, order, task_options(given, certificate))
            question.refuse_unspreadable(executor, checkpoint)
            notes: tuple[str, ...] = ()
            if (
                budget.objective == "calls"
                and success is None
                and problem.cost is not None
                and not problem.noisy_verifier
            ):
                from callfront.api.open_cap import with_chosen_cap

                budget, notes = with_chosen_cap(problem, budget, question.options, driver)
                question = question._replace(budget=budget)
            # A checkpoint stores each part of the search under its own caps, so it can resume with other options.
            driver.spread(executor, checkpoint, "plan", problem, budget=budget, thresholds=question.options.thresholds)
            with matrix_threads(threads if question.engine == "cascade" else None):
                found = plan_task(question, driver)
            if notes and isinstance(found, TaskPlan):
                found = replace(found, notes=(*notes, *found.notes))
            return driver.deliver(found)

        solve: Callable[..., BankPlan | NoisyBankPlan | LearnedPlan]
        if isinstance(problem, Bank) and problem.noisy:
            from callfront.banks.noisy.planning import plan_noisy_bank

            solve, noisy = partial(plan_noisy_bank, problem, order), True
        elif isinstance(problem, Bank):
            from callfront.banks.planning import plan_bank

            solve, noisy = partial(plan_bank, problem), False
        elif isinstance(problem, Learned):
            from callfront.banks.learning.planning import plan_learned

            solve, noisy = partial(plan_learned, problem), problem.learner != "span"
        else:
            raise wrong_type("plan", problem, "a Bank or a Task")
        if given:
            raise InputError(f"{next(iter(given))} applies to a task, not to a bank; leave it out")
        if not exact:
            refuse_spreading(f"the method {quoted(method)}", executor, checkpoint)
        if noisy:
            refuse_spreading("the plan for a noisy bank", executor, checkpoint)
        driver.spread(executor, checkpoint, "plan", problem, budget=budget)
        return driver.deliver(solve(budget, method, driver, certificate))
