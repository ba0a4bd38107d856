"""What a frontier's figure adds to the result. Only small tasks get it, within a fixed amount of counted work."""

from callfront.api.budget import task_options
from callfront.search.threads import matrix_threads
from callfront.tables.costs import read_all_costs
from callfront.tables.frontier.questions import Questions
from callfront.tables.frontier.result import Frontier
from callfront.tables.price.pricing import Pricing
from callfront.tables.price.question import Question
from callfront.tables.price.results import Price
from callfront.tables.stopping import CountingDriver
from callfront.tables.task import Task

_PRICE_STEPS, _CURVE_STEPS = 1_000, 2_000
_MOST_PRICED_ROWS, _MOST_PRICED_RESPONSES = 12, 24
_MOST_ANSWERS, _MOST_CELLS, _MOST_RESPONSES = 2_000_000, 20_000, 40
_FEW_VERIFICATIONS, _FEW_RESPONSES = 3, 12  # With either, the lists of responses are few enough to search.


def call_prices(task: Task, verifications: int) -> list[Price]:
    """The fewest expected calls to designed yes/no sources, source-first and then interleaved, if both are proved."""
    if len(task) > _MOST_PRICED_ROWS or len(task.responses) > _MOST_PRICED_RESPONSES or task.cost is not None:
        return []
    options, prices = task_options({}, False), []
    _, costs, _ = read_all_costs(None, task)
    for order in ("source-first", "interleaved"):
        question = Question(
            verifications=verifications,
            calls=None,
            success=None,
            curve=True,
            budget=None,
            order=order,
            designed=True,
            costs=costs,
            thresholds=options.thresholds,
            memory=options.memory,
            timed=True,
            certificate=False,
        )
        prices.append(Pricing(task, question, CountingDriver(_PRICE_STEPS)).result(lambda policy: policy, task.to_json))
        if prices[-1].status != "optimal":
            return []
    return prices


def whole_curve(task: Task, verifications: int) -> Frontier | None:
    """The curve around a single point."""
    if task.accept is None:
        small = len(task) <= _MOST_ANSWERS
    else:
        few_lists = verifications <= _FEW_VERIFICATIONS or len(task.responses) <= _FEW_RESPONSES
        small = few_lists and task.accept.size <= _MOST_CELLS and len(task.responses) <= _MOST_RESPONSES
    if not small:
        return None
    with matrix_threads(1):
        return Questions(task, 1e-4, CountingDriver(_CURVE_STEPS), False).curve(verifications, 30)
