"""The price with a task's own noiseless sources and an exact verifier."""

import math
from typing import Any

import numpy as np

from callfront.core.errors import InputError
from callfront.policies.building import Listing, Place, grown, listing
from callfront.policies.tree import CallNode, Node, TreePolicy, VerifyNode
from callfront.search.driver import Driver
from callfront.tables.candidates import Test, source_types
from callfront.tables.coverage.best_list import best_list_of
from callfront.tables.coverage.kernels import greedy_list
from callfront.tables.goals import MEMORY_LIMIT
from callfront.tables.hull import COST_TOLERANCE, NO_LOSS, Line, Point
from callfront.tables.merging import MOST_CELLS, merged
from callfront.tables.price import descent
from callfront.tables.price.expansion import FINEST, SLACK, SLOPE, USUAL
from callfront.tables.price.measured import measured
from callfront.tables.price.question import Question
from callfront.tables.task import Task

WORK_LIMIT = "work limit"
_MOST_WORK = 3 * 10**10  # Without a time limit: up to about a minute.
_SLICE = 2 * 10**7
_FIRST_EFFORT = 10**8
_FIRST_SLACK = 64  # In costs of the dearest step.
_SLACKS = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 64, 0)  # Of the later rounds, in costs of the usual step.
_SLOT_BYTES = 40


class OwnSolver:
    knows_highest = True

    def __init__(self, task: Task, tests: list[Test], question: Question, driver: Driver) -> None:
        self._task, self._tests, self._question, self._driver = task, tests, question, driver
        self._small = small = merged(task, tests)
        worlds, responses = small.accept.shape
        self._most = min(question.verifications, responses - 1)
        self._starts = starts = np.cumsum([0, *(len(test.replies) for test in tests), *[1] * responses])
        depths, outcomes = min(worlds, len(tests) + self._most) + 2, int(starts[-1])
        if (cells := max(depths * outcomes * 4, depths * worlds // 2, outcomes * responses)) > MOST_CELLS:
            raise InputError(
                f"a search over {outcomes:,} replies and responses needs {cells:,} cells, past the limit of "
                f"{MOST_CELLS:,}; use fewer sources, thresholds or responses"
            )
        self._codes = np.empty((worlds, len(tests)), dtype=np.int32)
        for place, test in enumerate(tests):
            self._codes[:, place] = test.codes()[small.rows] + starts[place]
        atoms = np.cumsum([0, *(self._codes[1:] != self._codes[:-1]).any(axis=1)])
        self._words = np.random.default_rng(0).integers(2**64, size=(worlds, 2), dtype=np.uint64)
        begins, solvers = np.cumsum([0, *small.accept.sum(axis=1)]), small.accept.nonzero()[1].astype(np.int64)
        costs = np.array([question.costs.of(test.source.name) for test in tests], dtype=np.float64)
        self._table = small.accept, small.weights, self._codes, starts, costs, atoms, self._words, begins, solvers
        paid = question.costs.paid(test.source.name for test in tests)
        self._rates = _rates(tests, costs, paid, self._most, question)
        self._slacks = [_FIRST_SLACK * paid[-1], *(share * self._rates[USUAL] for share in _SLACKS)]
        self._scratch = (
            np.empty((outcomes + 1) * responses),
            np.full(responses, -1),
            np.empty(responses, dtype=np.int64),
            np.empty(worlds + 1, dtype=np.int32),
        )
        self._stack = _stack(depths, worlds, len(tests) + responses, outcomes)
        self._work = math.inf if question.timed else _MOST_WORK
        self.stopped: str | None = None
        self._begin(NO_LOSS)

    def ends(self) -> list[Point]:
        size = 1 if self._question.costs.verification else self._most + 1
        names = [self._task.responses[index] for index in best_list_of(self._task, size, self._driver).best]
        unaided = listing(names)
        self._search(0)
        return [measured(self._task, policy, self._question.costs) for policy in (unaided, self._policy())]

    def solve(self, slope: float, effort: int) -> tuple[Point, Line]:
        if slope != self._rates[SLOPE]:
            self._begin(slope)
        self._search(_FIRST_EFFORT * 4**effort)
        return measured(self._task, self._policy(), self._question.costs), Line(slope, self._bounds[0])

    def _begin(self, slope: float) -> None:
        self._rates[SLOPE] = slope
        self._memo, self._room = _memo(2**12), 2**11
        self._rounds, self._depth, self._bounds = list(self._slacks), -1, (0.0, math.inf)

    def _search(self, work: float) -> None:
        """Go on with the rounds. The first, which is nearly greedy, always runs to its end."""
        real = self._stack[-1]
        while self._depth >= 0 or self._next_round():
            if not self._room and not self._grow():
                return
            arguments = self._table, self._scratch, self._memo, self._rates, self._stack
            self._depth, left, self._room = descent.descend(*arguments, self._depth, _SLICE, self._room)
            self._bounds = float(real[0, descent.FLOOR]), float(real[0, descent.BEST])
            work, self._work = work - (_SLICE - left), self._work - (_SLICE - left)
            if self._driver.should_stop(self._progress) or self._work <= 0:
                self.stopped = self._driver.stopped or WORK_LIMIT
            if (work <= 0 or self.stopped) and self._bounds[1] < math.sqrt(NO_LOSS):
                return

    def _next_round(self) -> bool:
        if not self._rounds or self._bounds[1] - self._bounds[0] <= COST_TOLERANCE * self._rates[FINEST] / 4:
            return False
        self._rates[SLACK] = self._rounds.pop(0)
        rows, *_, names, whole, real = self._stack
        worlds = len(self._words)
        rows[:worlds], names[0] = np.arange(worlds), self._words.sum(axis=0)
        whole[0, : descent.CHOSEN] = 0, worlds, self._most, -1
        real[0, descent.FLOOR], real[0, descent.ENOUGH] = self._bounds[0], math.sqrt(NO_LOSS)
        self._depth = 0
        return True

    def _grow(self) -> bool:
        slots = len(self._memo[0])
        if 3 * slots * _SLOT_BYTES > self._question.memory and self._bounds[1] < math.sqrt(NO_LOSS):
            self.stopped = MEMORY_LIMIT
            return False
        old, self._memo, self._room = self._memo, _memo(2 * slots), slots // 2
        descent.copy_memo(old, self._memo)
        return True

    def _progress(self) -> str:
        lower, upper = self._bounds
        return f"at the rate {self._rates[SLOPE]:.3g} the best value is between {lower:.6g} and {upper:.6g}"

    def _policy(self) -> TreePolicy:
        small, called = self._small, []

        def name_of(response: int) -> Any:
            return self._task.responses[small.responses[response]]

        def best_list(rows: Any, size: int) -> Listing:
            chosen = np.empty(size, dtype=np.int32)
            greedy_list(small.accept, small.weights, rows, chosen)
            return Listing(map(name_of, chosen[chosen >= 0].tolist() or [0]))

        def state(rows: Any, left: int) -> Any:
            step = descent.chosen_step(self._memo, self._words, rows, left)
            return best_list(rows, 1) if step == descent.STOP else (rows, left, step)

        def node(given: tuple[Any, int, int], place: Place) -> Node:
            rows, left, step = given
            if (response := step - len(self._tests)) >= 0:
                name, rest = name_of(response), rows[~small.accept[rows, response]]
                return VerifyNode(name, place(Listing([name])), place(state(rest, left - 1)))
            called.append(test := self._tests[step])
            codes = self._codes[rows, step] - self._starts[step]
            branches = tuple(
                (test.replies[code], place(state(rows[codes == code], left))) for code in sorted(set(codes.tolist()))
            )
            return CallNode(test.source.name, branches, place(best_list(rows, left + 1)), test.threshold)

        nodes = grown(state(np.arange(len(self._words), dtype=np.int32), self._most), node, id)
        return TreePolicy(tuple(nodes), source_types(called))


def _rates(tests: list[Test], costs: Any, paid: list[float], most: int, question: Question) -> Any:
    """The entries that `expansion` names."""
    nats = np.log([max(2, len(test.replies)) for test in tests])
    cheapest, per_nat = (costs.min(), (costs / nats).min()) if tests else (0.0, 0.0)
    units = paid[0], paid[7 * len(paid) // 8]  # A few outliers must not set the pace of the rounds.
    return np.array([0.0, question.costs.verification, cheapest, per_nat, 0.0, *units, most, question.interleaved])


def _stack(depths: int, worlds: int, steps: int, outcomes: int) -> tuple[Any, ...]:
    return (
        np.empty(depths * worlds + 1, dtype=np.int32),
        np.empty((depths, steps), dtype=np.int64),
        np.empty((depths, steps)),
        np.empty((depths, outcomes, 6)),
        np.empty((depths, outcomes, 2), dtype=np.uint64),
        np.empty((depths, 2), dtype=np.uint64),
        np.empty((depths, 6), dtype=np.int64),
        np.empty((depths, 4)),
    )


def _memo(slots: int) -> tuple[Any, Any]:
    """Each state's 128-bit name, and its lower bound, upper bound and best step."""
    return np.zeros((slots, 2), dtype=np.uint64), np.empty((slots, 3))
