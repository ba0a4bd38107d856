"""The cap on calls of a plan for a log, where the user gave only verifications."""

from callfront.core.budget import Budget
from callfront.search.driver import Driver
from callfront.tables.costs import read_costs
from callfront.tables.goals import Options
from callfront.tables.price.caps import chosen_cap
from callfront.tables.price.question import NOT_CHOSEN, Question, chosen_note, with_defaults
from callfront.tables.task import Task


def with_chosen_cap(task: Task, budget: Budget, options: Options, driver: Driver) -> tuple[Budget, tuple[str, ...]]:
    """The budget, with the cap that `price` would choose if only success counted, and the notes on it."""
    free = task.costing(0)
    question = Question(
        verifications=budget.verifications or 0,
        calls=None,
        success=None,
        curve=False,
        order="source-first",
        designed=False,
        costs=read_costs({"call": 0}, free),
        thresholds=options.thresholds,
        memory=options.memory,
        timed=False,
        certificate=False,
        least_leaf=options.least_leaf,
    )
    question = with_defaults(free, question, True)
    if not question.open_cap:
        return budget, ()
    calls = chosen_cap(free, question, driver)
    if calls is None:
        return budget, (NOT_CHOSEN,)
    capped = Budget(objective="success", calls=calls, verifications=budget.verifications)
    if calls < question.most_calls(task):
        return capped, (chosen_note(calls),)
    return (budget, ()) if question.calls is None else (capped, question.notes[-1:])
