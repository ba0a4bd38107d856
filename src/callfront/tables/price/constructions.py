"""Designed sources for large tasks: the lists of Theorem 4(ii) and Proposition 5, and greedy ones beside them.

For unique answers the lists are blocks of answers in order of mass. Otherwise they are greedy, or the ideal channel's
lists in random orders (sorted by exponential variables), until one order is within Proposition 5's bound. An
interleaved code may also verify some responses first. The price is the hull of all of these.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from callfront.search.driver import Driver
from callfront.tables.columns import Indices
from callfront.tables.frontier.channel import ListChannel
from callfront.tables.frontier.result import Frontier
from callfront.tables.hull import Hull, Point
from callfront.tables.price.list_codes import ListCode
from callfront.tables.price.question import Question
from callfront.tables.reduction import SORT_COST
from callfront.tables.stopping import SetupMeter, SetupStopped
from callfront.tables.task import Task

_FEWEST_SAMPLES, _MOST_SAMPLES = 8, 1000  # Of random orders of the lists, for one success.


def constructed(task: Task, question: Question, driver: Driver) -> list[Point]:
    """Codes for several ways to share the verifications between those before any call and those of the lists.

    The first points reach the success asked for and the highest one. A stop may leave out the others.
    """
    most = min(question.verifications, len(task.responses) - 1)
    early = {0, min(1, most), most // 4, most // 2, most - most // 4, most} if question.interleaved else {0}
    # A shape is the number of responses verified before any call, and the size of the lists.
    shapes = {(first, most + 1 - first) for first in early}
    if question.costs.verification:  # A shorter list may then be the cheaper one.
        shapes |= {(0, 1 << power) for power in range(most.bit_length())}
    codes = _sorted_blocks(task, question, shapes) if task.accept is None else _greedy(task, question, shapes)
    points: list[Point] = []
    meter = SetupMeter(driver)
    with suppress(SetupStopped):
        for code in codes:
            for kept in code.prefixes(question.success):
                points.append(code.point(kept))
                if len(points) >= 3:
                    meter.step(SORT_COST * kept + 2**10)
            meter.step(SORT_COST * len(task))
    return points


def add_sampled_codes(hull: Hull, task: Task, question: Question, ideal: Frontier, driver: Driver) -> None:
    """Add codes for the ideal channel's lists in random orders, until the hull is within Proposition 5's bound.

    Each list gets an exponential variable whose rate is its probability, and the lists are sorted by those. This is
    the functional representation that the proof uses. The bound holds for the average order, so a few reach it.
    """
    if not isinstance(ideal.channel, ListChannel):
        return
    places = {name: place for place, name in enumerate(task.responses)}
    lists = [[places[name] for name in names] for names in ideal.channel.lists]
    generator, bound = np.random.default_rng(0), ideal.bits + math.log2(ideal.bits + 1) + 5
    points: list[Point] = []
    for sample in range(1, _MOST_SAMPLES + 1):
        if driver.should_stop():
            break
        order = np.argsort(generator.exponential(size=len(lists)) / ideal.channel.probabilities)
        code = _covering(task, question, [], (lists[place] for place in order))
        points += map(code.point, code.prefixes(ideal.success))
        if sample >= _FEWEST_SAMPLES:
            hull.add(points)
            points.clear()
            if question.costs.verification or hull.at(ideal.success).cost <= bound * question.costs.call:
                return
    hull.add(points)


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
