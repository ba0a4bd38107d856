"""The verb `cascade`."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from callfront.api.budget import read_cost_budget, read_success
from callfront.api.cutoffs import refuse_past_cutoff
from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count, rational
from callfront.core.wrong_type import wrong_type
from callfront.search.driver import Driver
from callfront.search.threads import matrix_threads
from callfront.selection.cascade.attempts import attempts_of, checker_notes
from callfront.selection.cascade.fronts import Setting
from callfront.selection.cascade.results import Cascade
from callfront.selection.cascade.solver import Solver
from callfront.tables.costs import read_all_costs, wrong_answer_costs
from callfront.tables.task import Task


def cascade(
    log: Task,
    *,
    success: float | Fraction | str | None = None,
    budget: float | Fraction | str | None = None,
    confidence: float | Fraction | str | None = None,
    attempts: int | None = None,
    costs: Mapping[Any, Any] | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    threads: int | None = None,
) -> Cascade:
    """Which models to try on a new problem, in what order, to reach a success at the least cost.

    `log` says which models solved which problems, and at what cost. `budget` asks for the highest success at that
    mean cost instead, and neither for the whole `curve`. The goal is kept on average over logs, or with `confidence`,
    with about that chance at least. A goal that the log cannot support is refused, with the highest that it can.
    `attempts` is the most models to try on one problem. `costs` maps `"verification"` to the cost of one check, and
    the name of a model or a feature to its cost.

    A greedy order, the exact search of `price` with up to two features, and a forest compete on five folds, which
    `seed` shuffles. The simplest that does as well is fitted to the whole log. `success` and `expected_cost` are held
    out, with that choice made anew for each fold. Where the log has a `checker`, or its error rates, the policy stops
    when that accepts, at a threshold for each model if it gives scores; success still counts the true outcome.

    >>> from callfront import Task
    >>> log = Task(accept={"small": [1, 1, 1, 0] * 50, "large": [1] * 200}, cost={"small": 1, "large": 10})
    >>> found = cascade(log, success="max")
    >>> found.route(), round(found.success, 2), round(found.expected_cost, 2)
    (('small', 'large'), 1.0, 3.5)
    """
    if not isinstance(log, Task):
        raise wrong_type("cascade", log, "a Task")
    if success is not None and budget is not None:
        raise InputError("both success and budget are given; keep one, and the other is found")
    goal = None if success is None else read_success(success)
    most = None if budget is None else read_cost_budget(budget)
    sure = None if confidence is None else float(rational("confidence", confidence))
    if sure is not None and not 0.5 <= sure <= 0.999999:
        raise InputError(f"confidence is {quoted(confidence)}; give a chance from 0.5 to 0.999999, such as 0.9")
    longest, seed = None if attempts is None else count("attempts", attempts, 1), count("seed", seed)
    refuse_past_cutoff("cascade", log, longest != 1, True, costs)
    if log.answers is not None:
        raise InputError("the table has one right answer for each row, and no models' outcomes; use price or plan")
    if wrong_answer_costs(costs, log):
        raise InputError("cascade takes no costs of wrong answers; ask for a success instead")
    notes = checker_notes(log)
    task, prices, _ = read_all_costs(costs, log)
    if task.cost is None:
        task, prices, _ = read_all_costs(costs, log.costing(1))
        notes.append("the log has no costs, so each attempt costs 1; give them with --cost COLUMN or --costs NAME=COST")
    task = task if task.weights.all() else task.subset(task.weights > 0)
    with Driver(time_limit, threads) as driver, matrix_threads(1):  # More threads would change the rounding.
        setting = Setting(task, attempts_of(task, prices.verification, longest), prices, longest, seed, driver)
        solver = Solver(setting, most is not None, sure, notes)
        if most is not None:
            return driver.deliver(solver.for_budget(most))
        if success is None:
            return driver.deliver(solver.curve())
        return driver.deliver(solver.for_success(None if goal is None else float(goal)))
