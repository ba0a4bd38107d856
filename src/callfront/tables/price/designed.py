"""The exact price with designed yes/no sources, by dynamic programming over sets of candidate worlds.

The objective is linear in each kernel, so some best source is a function of the world: it splits a set in two.
"""

from functools import partial
from typing import Any

import numpy as np

from callfront.policies.building import Listing, Place, grown
from callfront.policies.designed import DesignedNode, Span
from callfront.policies.tree import Node, OutputNode, TreePolicy, VerifyNode
from callfront.search.driver import Driver
from callfront.tables.hull import NO_LOSS, Line, Point
from callfront.tables.merging import Merged
from callfront.tables.price import subset_kernels as kernels
from callfront.tables.price.question import Question
from callfront.tables.task import Task

MOST_WORLDS = 18
_MOST_STEPS = 3**18  # Of one sweep, which takes about half a second.

State = tuple[int, int]  # The candidate worlds as a mask, and the verifications left.


def is_small(worlds: int, responses: int, question: Question) -> bool:
    """Whether a sweep over all subsets of the worlds is quick enough."""
    levels = min(question.verifications, responses - 1) + 1
    splits = 3 ** min(worlds, MOST_WORLDS + 1) // 2 * (levels if question.interleaved else 1)
    return worlds <= MOST_WORLDS and splits + 2**worlds * responses * levels <= 1.1 * _MOST_STEPS


class DesignedSolver:
    knows_highest = True

    def __init__(self, task: Task, small: Merged, question: Question, driver: Driver) -> None:
        self._task, self._small, self._question, self._driver = task, small, question, driver
        self._covers = (1 << np.arange(len(small.weights))) @ small.accept
        self._mass, self._missed, self._best = kernels.subset_tables(small.weights, self._covers)
        self._root = len(self._mass) - 1, min(question.verifications, len(small.responses) - 1, len(small.weights))
        self._top = self._sweep(NO_LOSS, calling=True, verifying=True)

    @property
    def stopped(self) -> str | None:
        return self._driver.stopped if self._driver.should_stop() else None

    def ends(self) -> list[Point]:
        free = not self._question.costs.verification
        return [self._sweep(1.0, calling=False, verifying=free)[0], self._top[0]]

    def solve(self, slope: float, effort: int) -> tuple[Point, Line]:
        return self._top if slope == NO_LOSS else self._sweep(slope, calling=True, verifying=True)

    def _sweep(self, slope: float, calling: bool, verifying: bool) -> tuple[Point, Line]:
        """The best policy at this rate, of those that may call or verify as the flags say."""
        costs, (everyone, most) = self._question.costs, self._root
        choices = np.zeros((most + 1, everyone + 1), dtype=np.int32)
        values = stopping = slope * self._missed
        if verifying:
            for left in range(most + 1):
                values, after = stopping.copy(), values
                if left:
                    kernels.try_verifying(values, choices[left], after, self._mass, self._covers, costs.verification)
                if calling and (left == most or self._question.interleaved):
                    kernels.try_splitting(values, choices[left], self._mass, costs.call)
        return self._point(choices), Line(slope, float(values[everyone]))

    def _point(self, choices: Any) -> Point:
        chosen: dict[State, int] = {}
        calls = verifications = missed = 0.0
        waiting = [self._root]
        for worlds, left in waiting:
            choice = chosen[worlds, left] = choices.item(left, worlds)
            if choice > 0:
                calls += self._mass.item(worlds)
                waiting += (worlds - choice, left), (choice, left)
            elif choice < 0:
                verifications += self._mass.item(worlds)
                waiting.append((worlds & ~self._covers.item(-1 - choice), left - 1))
            else:
                missed += self._missed.item(worlds)
        costs = self._question.costs
        cost = costs.call * calls + costs.verification * verifications
        outputs = {worlds: self._best.item(worlds) for (worlds, _), choice in chosen.items() if not choice}
        build = partial(_policy, self._task, self._small, self._covers, chosen, outputs)
        return Point(self._task.reachable - missed, cost, calls, verifications, build)


def _policy(
    task: Task, small: Merged, covers: Any, chosen: dict[State, int], outputs: dict[int, int], letter: str
) -> TreePolicy:
    """The policy that takes the `chosen` step in each state, of which the first is the root.

    The worlds are numbered so that those of each state are consecutive, and so each question asks about one range of
    numbers. A state's third part is the first number of its worlds.
    """
    places = np.zeros(len(small.weights), dtype=np.int64)
    asked: list[str] = []

    def name_of(response: int) -> Any:
        return task.responses[small.responses[response]]

    def assign(worlds: int, start: int) -> None:
        places[[world for world in range(len(places)) if worlds >> world & 1]] = start

    def step(state: tuple[int, int, int], place: Place) -> Node:
        worlds, left, start = state
        choice, end = chosen[worlds, left], start + worlds.bit_count()
        if not choice:
            assign(worlds, start)
            return OutputNode(name_of(outputs[worlds]))
        if choice < 0:
            response, rest = name_of(-1 - choice), worlds & ~covers.item(-1 - choice)
            assign(worlds - rest, start)
            return VerifyNode(response, place(Listing([response])), place((rest, left - 1, end - rest.bit_count())))
        asked.append(f"{letter}{len(asked) + 1}")
        middle = end - choice.bit_count()
        branches = (0, place((worlds - choice, left, start))), (1, place((choice, left, middle)))
        return DesignedNode(asked[-1], branches, Span(letter, middle, end))

    nodes = tuple(grown((*next(iter(chosen)), 0), step))
    return TreePolicy(nodes, {}, {letter: places[small.world_of].tolist()} if asked else {})
