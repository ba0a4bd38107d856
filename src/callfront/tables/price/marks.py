"""The policies that people use without a search, to mark on the curve of a task whose responses have costs."""

import numpy as np

from callfront.policies.building import listing
from callfront.tables.cascades.draws import Draws
from callfront.tables.price.measured import measured
from callfront.tables.price.question import Question
from callfront.tables.price.results import Marked
from callfront.tables.task import Task


def singles(task: Task) -> tuple[Marked, ...]:
    """One unverified draw of each response."""
    if task.cost is None:
        return ()
    draws = Draws(task)
    successes, costs = (draws.weights @ part / draws.total for part in (1 - draws.fails / draws.trials, draws.cost))
    return tuple(
        Marked(responses=(name,), success=min(1.0, success), expected_cost=cost)
        for name, success, cost in zip(task.responses, successes.tolist(), costs.tolist(), strict=True)
    )


def cheapest_first(task: Task, question: Question) -> Marked | None:
    """One draw of each response by rising mean cost, as far as the cap on verifications allows."""
    if task.cost is None:
        return None
    order = np.argsort(task.prior @ task.cost, kind="stable")[: question.verifications + 1]
    names = tuple(task.responses[place] for place in order.tolist())
    point = measured(task, listing(names), question.costs)
    return Marked(responses=names, success=point.success, expected_cost=point.cost)
