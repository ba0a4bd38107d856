"""Designed sources for large tasks: the lists of Theorem 4(ii) and Proposition 5, and greedy ones beside them."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from callfront.tables.columns import Indices
from callfront.tables.frontier.channel import ListChannel
from callfront.tables.frontier.result import Frontier
from callfront.tables.hull import Hull, Point
from callfront.tables.price.list_codes import ListCode
from callfront.tables.price.question import Question
from callfront.tables.task import Task

_FEWEST_RACES, _MOST_RACES = 8, 1000


def constructed(task: Task, question: Question, success: float | None) -> list[Point]:
    """Codes for several shares of the verifications between a first look and the lists."""
    most = min(question.verifications, len(task.responses) - 1)
    early = {0, min(1, most), most // 4, most // 2, most - most // 4, most} if question.interleaved else {0}
    shapes = {(first, most + 1 - first) for first in early}
    if question.costs.verification:  # A shorter list may then be the cheaper one.
        shapes |= {(0, 1 << power) for power in range(most.bit_length())}
    codes = _sorted_blocks(task, question, shapes) if task.accept is None else _greedy(task, question, shapes)
    return [point for code in codes for point in code.points(success)]


def add_races(hull: Hull, task: Task, question: Question, ideal: Frontier) -> None:
    """Add list maps drawn from the ideal channel until one pair is within Proposition 5's bound.

    Ordering the lists by exponential clocks of rates μ is the functional representation that the proof uses. The
    bound holds for the average draw, so a few draws reach it.
    """
    if not isinstance(ideal.channel, ListChannel):
        return
    places = {name: place for place, name in enumerate(task.responses)}
    lists = [[places[name] for name in names] for names in ideal.channel.lists]
    coins, bound = np.random.default_rng(0), ideal.bits + math.log2(ideal.bits + 1) + 5
    drawn: list[Point] = []
    for race in range(_MOST_RACES):
        order = np.argsort(coins.exponential(size=len(lists)) / ideal.channel.probabilities)
        drawn += _covering(task, question, [], (lists[place] for place in order)).points(ideal.success)
        if race + 1 >= _FEWEST_RACES:
            hull.add(drawn)
            drawn.clear()
            if question.costs.verification or hull.at(ideal.success).cost <= bound * question.costs.call:
                return


def _sorted_blocks(task: Task, question: Question, shapes: set[tuple[int, int]]) -> Iterator[ListCode]:
    """Unique answers, likeliest first, cut into lists of one size."""
    answers = np.asarray(task.answers)
    masses = np.bincount(answers, task.weights, len(task.responses))
    order = np.argsort(-masses, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    ranks, order = ranks[answers], order[: np.count_nonzero(masses)]
    for first, size in sorted(shapes):
        if first < len(order):
            lists = np.concatenate([order[first:], np.full((first - len(order)) % size, -1)]).reshape(-1, size)
            list_of, place = np.divmod(ranks - first, size)
            place = np.where(list_of < 0, ranks, place)
            yield ListCode(task, question.costs, order[:first], lists, list_of.clip(-1, len(lists)), place)


def _greedy(task: Task, question: Question, shapes: set[tuple[int, int]]) -> Iterator[ListCode]:
    """The responses by falling gain until every world is covered, cut into lists of one size."""
    from callfront.tables.coverage.kernels import greedy_list

    order = np.empty(min(len(task), len(task.responses)), dtype=np.int32)
    greedy_list(np.array(task.accept), np.array(task.weights), np.arange(len(task), dtype=np.int32), order)
    chosen = order[order >= 0].tolist()
    # Rounding can hide the gain of a very light world from the kernel.
    for row in np.flatnonzero(task.solvable & (task.weights > 0) & ~task.covered_by(chosen)):
        chosen.append(int(np.asarray(task.accept)[row].argmax()))
    chosen = chosen or [0]
    for first, size in sorted(shapes):
        if first < len(chosen):
            lists = (chosen[start : start + size] for start in range(first, len(chosen), size))
            yield _covering(task, question, chosen[:first], lists)


def _covering(task: Task, question: Question, first: Sequence[int], lists: Iterable[Sequence[int]]) -> ListCode:
    """Give each world to the first list that covers it, and drop the members and lists that gain nothing."""
    accept = np.asarray(task.accept)
    left = np.flatnonzero(task.solvable & (task.weights > 0))
    list_of, place = np.full(len(task), len(task)), np.zeros(len(task), dtype=np.int64)

    def taken(members: Sequence[int], number: int) -> list[int]:
        nonlocal left
        useful: list[int] = []
        for response in members:
            covered = accept[left, response]
            if covered.any():
                list_of[left[covered]], place[left[covered]] = number, len(useful)
                left = left[~covered]
                useful.append(response)
        return useful

    early = taken(first, -1)
    kept: list[list[int]] = []
    for members in lists:
        if len(left) and (useful := taken(members, len(kept))):
            kept.append(useful)
    kept = kept or [[0]]
    padded: Indices = np.full((len(kept), max(map(len, kept))), -1)
    for row, members in zip(padded, kept, strict=True):
        row[: len(members)] = members
    return ListCode(task, question.costs, np.array(early, dtype=np.int64), padded, list_of.clip(max=len(kept)), place)
