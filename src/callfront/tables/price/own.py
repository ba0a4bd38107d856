"""The price with a task's own noiseless sources and an exact verifier: the Python side of `descent`."""

import math
from threading import Event
from typing import Any

import numpy as np

from callfront.core.errors import InputError
from callfront.core.memory import fits, require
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
from callfront.tables.price.expansion import CHEAPEST_STEP, GREEDY, RATE, SLACK, USUAL_STEP
from callfront.tables.price.measurements import Bisection, with_measurements
from callfront.tables.price.question import Question
from callfront.tables.price.rates import measured
from callfront.tables.stopping import SetupMeter
from callfront.tables.task import Task

WORK_LIMIT = "work limit"
_MOST_WORK = 3 * 10**10  # Without a time limit: up to about a minute.
_BRIEF_WORK = 10**9  # For a `brief` question.
_SLICE = 2 * 10**7  # Work between two looks at the driver.
_LONG_EXPANSION = 10**8  # An expansion with more work runs on a thread, so that a stop can end it.
_WORK_AFTER_STOP = 6 * 10**7  # Allowed to the first policy, so that a small task always gets a whole one.
_NODES_AFTER_STOP = 4096  # Of a policy that is still being built. The branches beyond them end in lists.
_FIRST_EFFORT = 10**8  # The work for one rate at the effort 0.
_FIRST_SLACK = 64  # In costs of the costliest step.
_SLACKS = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 64, 0)  # Of the later rounds, in costs of the usual step.
_SLOT_BYTES = 40
_SLOTS_COPIED = 2**18  # Between two looks at the driver, while the memo grows.
_LOSSLESS = math.sqrt(NO_LOSS)  # At the rate NO_LOSS, only a policy that loses no success has a value below this.


class OwnSolver:
    """Searches one rate at a time, and keeps that rate's memo for when it is asked for more effort.

    No cost may be shared between sources, since a state does not record what has been paid.
    """

    def __init__(self, task: Task, tests: list[Test], question: Question, driver: Driver) -> None:
        tests, self._measurements = with_measurements(tests, question.costs)
        self._task, self._tests, self._question, self._driver = task, tests, question, driver
        self._small = small = merged(task, tests, driver=driver)
        worlds, responses = small.accept.shape
        self._most = min(question.verifications, responses - 1)
        self._starts = starts = np.cumsum([0, *(len(test.replies) for test in tests), *[1] * responses])
        depths, outcomes = min(worlds, len(tests) + self._most) + 2, int(starts[-1])
        if (cells := max(depths * outcomes * 4, depths * worlds // 2, outcomes * responses)) > MOST_CELLS:
            raise InputError(
                f"a search over {outcomes:,} replies and responses needs {cells:,} cells, past the limit of "
                f"{MOST_CELLS:,}; use fewer sources, thresholds or responses"
            )
        size = 8 * worlds * len(tests) + 24 * np.count_nonzero(small.accept) + 8 * outcomes * responses
        size += depths * (4 * worlds + 80 * outcomes)
        require(size, "the search for this price", "use fewer sources, thresholds or responses")
        self._codes, atoms = _outcome_codes(tests, small.rows, starts, SetupMeter(driver))
        self._words = np.random.default_rng(0).integers(2**64, size=(worlds, 2), dtype=np.uint64)
        begins, solvers = np.append(0, np.cumsum(small.accept.sum(axis=1))), small.accept.nonzero()[1].astype(np.int64)
        costs = np.array([question.costs.of(test.source.name) for test in tests], dtype=np.float64)
        self._table = small.accept, small.weights, self._codes, starts, costs, atoms, self._words, begins, solvers
        paid = question.costs.paid(test.source.name for test in tests)
        self._settings = _settings(tests, costs, paid, self._most, question)
        self._slacks = [_FIRST_SLACK * paid[-1], *(share * self._settings[USUAL_STEP] for share in _SLACKS)]
        self._scratch = (
            np.empty((outcomes + 1) * responses),
            np.full(responses, -1),
            np.empty(responses, dtype=np.int64),
            np.empty(worlds + 1, dtype=np.int32),
            np.array([_LONG_EXPANSION]),
        )
        self._stack = _stack(depths, worlds, len(tests) + responses, outcomes)
        self._work = _BRIEF_WORK if question.brief else math.inf if question.timed else _MOST_WORK
        self._spare_work = _WORK_AFTER_STOP
        self.stopped: str | None = None
        self.knows_highest = True
        self._begin(NO_LOSS)

    def ends(self) -> list[Point]:
        size = 1 if self._question.costs.verification else self._most + 1
        names = [self._task.responses[index] for index in best_list_of(self._task, size, self._driver).best]
        self._search(0)
        policy = self._policy()
        self.knows_highest = self._bounds[1] < _LOSSLESS and not self._truncated
        return [measured(self._task, one, self._question.costs) for one in (listing(names), policy)]

    def solve(self, slope: float, effort: int) -> tuple[Point, Line]:
        if slope != self._settings[RATE]:
            self._begin(slope)
        self._search(_FIRST_EFFORT * 4**effort)
        return measured(self._task, self._policy(), self._question.costs), Line(slope, self._bounds[0])

    def _begin(self, slope: float) -> None:
        self._settings[RATE] = slope
        self._memo, self._room = _memo(2**12), 2**11
        self._rounds, self._depth, self._bounds = list(self._slacks), -1, (0.0, math.inf)

    def _search(self, work: float) -> None:
        """Go on with the rounds for about so much work, and past that until a first policy is complete."""
        while self._depth >= 0 or self._next_round():
            spent = self._slice() if self._room or self._grow() else None
            if spent is None:
                break
            work, self._work = work - spent, self._work - spent
            if self._driver.should_stop(self._progress) or self._work <= 0:
                self.stopped = self._driver.stopped or WORK_LIMIT
                self._spare_work -= spent
            if self._bounds[1] < _LOSSLESS:
                if work <= 0 or self.stopped:
                    break
            elif self._spare_work <= 0:
                break
        if self.stopped:
            self._unwind()

    def _slice(self) -> int | None:
        """Search one slice. Returns its work, or None if a stop came in the middle of a long expansion."""
        left, abandoned = self._descend(_SLICE)
        if abandoned:
            more, abandoned = self._long_expansion()
            left += more
        if abandoned:
            self.stopped = self._driver.stopped or WORK_LIMIT
            return None
        return _SLICE - left

    def _descend(self, work: int) -> tuple[int, bool]:
        arguments = self._table, self._scratch, self._memo, self._settings, self._stack
        self._depth, left, self._room, abandoned = descent.descend(*arguments, self._depth, work, self._room)
        if abandoned:
            self._scratch[1][:] = -1  # The array `local`, which the expansion left half filled.
        if self._depth or not abandoned:  # Otherwise the root itself has no bounds yet.
            floats = self._stack[-1]
            self._bounds = float(floats[0, descent.PROVED]), float(floats[0, descent.BEST])
        return left, abandoned

    def _long_expansion(self) -> tuple[int, bool]:
        """Expand the current state on another thread, while this one watches the driver."""
        work_limit, done = self._scratch[-1], Event()

        def expand() -> tuple[int, bool]:
            try:
                return self._descend(1)
            finally:
                done.set()

        def watch() -> None:
            try:
                while not self._driver.should_stop(self._progress) and not done.wait(0.02):
                    pass
            finally:
                work_limit[0] = -1

        work_limit[0] = min(self._work, 2**62)
        found: Any = self._driver.both(watch, expand)[1]
        work_limit[0] = _LONG_EXPANSION
        return int(found[0]), bool(found[1])

    def _unwind(self) -> None:
        """Return from every open state, so that the memo has the best policy that was found below each."""
        *_, integers, floats = self._stack
        if self._depth >= 0 and integers[self._depth, descent.STEPS] < 0:
            self._depth -= 1
        if self._depth >= 0:
            floats[:, descent.CUTOFF], self._room = -math.inf, 1
            self._descend(2**62)

    def _next_round(self) -> bool:
        if not self._rounds or self._bounds[1] - self._bounds[0] <= COST_TOLERANCE * self._settings[CHEAPEST_STEP] / 4:
            return False
        self._settings[GREEDY] = len(self._rounds) == len(self._slacks)
        self._settings[SLACK] = self._rounds.pop(0)
        rows, *_, hashes, integers, floats = self._stack
        worlds = len(self._words)
        rows[:worlds], hashes[0] = np.arange(worlds), self._words.sum(axis=0)
        integers[0, : descent.CHOSEN] = 0, worlds, self._most, -1
        floats[0, descent.PROVED], floats[0, descent.CUTOFF] = self._bounds[0], _LOSSLESS
        self._depth = 0
        return True

    def _grow(self) -> bool:
        """Double the memo, which is kept at most half full. The old and the new one exist together for a moment."""
        slots = len(self._memo[0])
        if 3 * slots * _SLOT_BYTES > self._question.memory or not fits(2 * slots * _SLOT_BYTES):
            self.stopped = MEMORY_LIMIT
            return False
        larger = _memo(2 * slots)
        for start in range(0, slots, _SLOTS_COPIED):
            if start and self._driver.should_stop():
                self.stopped = self._driver.stopped
                return False
            descent.copy_memo(self._memo, larger, start, min(slots, start + _SLOTS_COPIED))
        self._memo, self._room = larger, slots // 2
        return True

    def _progress(self) -> str:
        lower, upper = self._bounds
        return f"at the rate {self._settings[RATE]:.3g} the best value is between {lower:.6g} and {upper:.6g}"

    def _policy(self) -> TreePolicy:
        """The best policy in the memo. After a stop a very large one is cut short, which sets `_truncated`."""
        small, called = self._small, list[Test]()
        spare_nodes, self._truncated = _NODES_AFTER_STOP, False

        def name_of(response: int) -> Any:
            return self._task.responses[small.responses[response]]

        def best_list(rows: Any, size: int) -> Listing:
            chosen = np.empty(size, dtype=np.int32)
            greedy_list(small.accept, small.weights, rows, chosen)
            return Listing(map(name_of, chosen[chosen >= 0].tolist() or [0]))

        def state(rows: Any, left: int) -> Any:
            nonlocal spare_nodes
            step = descent.chosen_step(self._memo, self._words, rows, left)
            if step != descent.STOP and self._driver.should_stop() and (spare_nodes := spare_nodes - 1) < 0:
                self._truncated, self.stopped = True, self._driver.stopped
                return best_list(rows, left + 1)
            return best_list(rows, 1) if step == descent.STOP else (rows, left, step)

        def node(given: Any, place: Place) -> Node:
            if isinstance(given, Bisection):
                return given.node(place, called.append)
            rows, left, step = given
            if (response := step - len(self._tests)) >= 0:
                name, rest = name_of(response), rows[~small.accept[rows, response]]
                return VerifyNode(name, place(Listing([name])), place(state(rest, left - 1)))
            codes = self._codes[rows, step] - self._starts[step]
            following = {code: state(rows[codes == code], left) for code in sorted(set(codes.tolist()))}
            if step in self._measurements:
                return node(self._measurements[step].bisection(following, best_list(rows, left + 1)), place)
            called.append(test := self._tests[step])
            branches = tuple((test.replies[code], place(after)) for code, after in following.items())
            return CallNode(test.source.name, branches, place(best_list(rows, left + 1)), test.threshold)

        nodes = grown(state(np.arange(len(self._words), dtype=np.int32), self._most), node, id)
        return TreePolicy(tuple(nodes), source_types(called))


def _outcome_codes(tests: list[Test], rows: Any, starts: Any, meter: SetupMeter) -> tuple[Any, Any]:
    """Worlds × tests, the outcome of each; and each world's atom. Worlds with equal replies lie side by side."""
    by_test, differs = np.empty((len(tests), len(rows)), dtype=np.int32), np.zeros(len(rows), dtype=bool)
    for codes, test, start in zip(by_test, tests, starts.tolist(), strict=False):
        meter.step(2 * len(rows))
        codes[:] = test.codes()[rows] + start
        differs[1:] |= codes[1:] != codes[:-1]
    return np.ascontiguousarray(by_test.T), np.cumsum(differs)


def _settings(tests: list[Test], costs: Any, paid: list[float], most: int, question: Question) -> Any:
    """The entries that `expansion` names."""
    nats = np.log([max(2, len(test.replies)) for test in tests])
    cheapest, per_nat = (costs.min(), (costs / nats).min()) if tests else (0.0, 0.0)
    units = paid[0], paid[7 * len(paid) // 8]  # A high quantile, so that a few costly steps do not set the slack.
    return np.array([0.0, question.costs.verification, cheapest, per_nat, 0.0, *units, most, question.interleaved, 0.0])


def _stack(depths: int, worlds: int, steps: int, outcomes: int) -> tuple[Any, ...]:
    """The arrays that `descent` describes."""
    return (
        np.empty(depths * worlds + 1, dtype=np.int32),
        np.empty((depths, steps), dtype=np.int64),
        np.empty((depths, steps)),
        np.empty((depths, outcomes, 6)),
        np.empty((depths, outcomes, 2), dtype=np.uint64),
        np.empty((depths, 2), dtype=np.uint64),
        np.empty((depths, 7), dtype=np.int64),
        np.empty((depths, 4)),
    )


def _memo(slots: int) -> tuple[Any, Any]:
    """Each state's 128-bit hash, and its lower bound, upper bound and best step."""
    return np.zeros((slots, 2), dtype=np.uint64), np.empty((slots, 3))
