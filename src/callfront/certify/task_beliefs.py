"""The least of cost − rate · success over all policies, by the plain recursion on beliefs in exact arithmetic."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from gmpy2 import mpq

from callfront.certify.findings import Findings, Number, TooLarge
from callfront.certify.task import Task
from callfront.certify.task_policy import accepted_in, replies_in

Belief = tuple[tuple[int, Any], ...]  # Each world that is still possible, with its mass.
# From a source and the fees paid so far: what a call to it costs, and the fees that are paid after it.
Charge = Callable[[Any, frozenset[Any]], tuple[Number, frozenset[Any]]]
_MOST_WORK = 5 * 10**7
_MOST_KEPT = 5 * 10**6  # Masses in the memo; a long one counts as several.
_DEEPEST = 200


@dataclass(frozen=True)
class Rules:
    """What a policy may do. `tests` lists each source with a threshold or None; None for all means designed ones."""

    tests: list[tuple[str, Any]] | None
    interleaved: bool
    calls: int | None
    verifications: int
    total: int | None = None


class Recursion:
    """All uses of one object share a limit on work, past which they raise `TooLarge`."""

    def __init__(self, task: Task, findings: Findings) -> None:
        self._task, self._findings, self._work = task, findings, 0
        self._accepted = cache(partial(accepted_in, task))
        self._replies = cache(self._sure_replies)
        # Verdicts multiply masses by whole numbers, `_unit` times their chances: fractions are slow to add and hash.
        self._unit = math.lcm(int(task.false_accept.denominator), int(task.false_reject.denominator))
        self._accepting = int(task.false_accept * self._unit), int((1 - task.false_reject) * self._unit)
        self._prior = _merged(task)

    def highest(self, rules: Rules) -> Number:
        return -self.least(rules, mpq(1), lambda _, paid: (mpq(0), paid), mpq(0))

    def least(self, rules: Rules, rate: Number, charge: Charge, verifying: Number) -> Number:
        """The least cost − `rate` · success. `charge` and `verifying` give the costs of the steps."""
        task, memo = self._task, dict[Any, Any]()
        kept = 0

        def value(belief: Belief, used: frozenset[Any], calls: Any, left: int, total: Any, depth: int) -> Any:
            """From this belief, with these caps left; None does not bind.

            `used` has the names of the noisy sources that are used up, and the numbers of the fees that are paid.
            """
            nonlocal kept
            self._spend(len(belief))
            if (key := (belief, used, calls, left, total)) in memo:
                return memo[key]
            if depth > _DEEPEST:
                raise TooLarge
            mass, rest = sum(weight for _, weight in belief), None if total is None else total - 1
            solved = self._solved(belief)
            best_output = max(solved.values(), default=0)
            best = -rate * best_output
            if best_output < mass and total != 0 and (left or calls != 0):
                kept += 4 + len(belief) * (1 + (mass.numerator.bit_length() + mass.denominator.bit_length()) // 512)
                if kept > _MOST_KEPT:
                    raise TooLarge
                if left:  # A verdict on a response that no world accepts tells nothing.
                    for response in solved:
                        after = (calls if rules.interleaved else 0), left - 1, rest, depth + 1
                        following = sum(value(part, used, *after) for part in self._verdicts(belief, response))
                        best = min(best, verifying * mass + mpq(following) / self._unit)
                if calls != 0:
                    fewer = None if calls is None else calls - 1
                    for source, parts, now in self._calls(rules, belief, used):
                        cost, now = charge(source, now)
                        following = sum(value(part, now, fewer, left, rest, depth + 1) for part in parts)
                        best = min(best, cost * mass + following)
                memo[key] = best
            return best

        whole = value(self._prior, frozenset(), rules.calls, rules.verifications, rules.total, 0)
        return mpq(whole) / sum(task.weights)

    def _solved(self, belief: Belief) -> dict[int, Any]:
        """The mass that accepts each response, where there is any."""
        solved: dict[int, Any] = defaultdict(int)
        accepted = [self._accepted(world) for world, _ in belief]
        self._spend(sum(map(len, accepted)))
        for responses, (_, mass) in zip(accepted, belief, strict=True):
            for response in responses:
                solved[response] += mass
        return solved

    def _spend(self, work: int) -> None:
        self._findings.tick()
        self._work += work
        if self._work > _MOST_WORK:
            raise TooLarge

    def _verdicts(self, belief: Belief, response: int) -> list[Belief]:
        if not (self._task.false_accept or self._task.false_reject):
            return _split(belief, {world: response in self._accepted(world) for world, _ in belief})
        chances = [(world, mass, self._accepting[response in self._accepted(world)]) for world, mass in belief]
        accepted = tuple((world, mass * c) for world, mass, c in chances if c)
        rejected = tuple((world, mass * (self._unit - c)) for world, mass, c in chances if c != self._unit)
        return [part for part in (accepted, rejected) if part]

    def _calls(self, rules: Rules, belief: Belief, used: frozenset[Any]) -> Iterator[Any]:
        """Each call that can tell something: its source, the beliefs after it, and the sources then used up."""
        if rules.tests is None:
            if len(belief) > 20:
                raise TooLarge
            for mask in range(1, 2 ** (len(belief) - 1)):
                halves = (tuple(item for at, item in enumerate(belief) if mask >> at & 1 == side) for side in (0, 1))
                yield None, list(halves), used
            return
        for name, threshold in rules.tests:
            self._spend(len(belief))
            if self._task.sources[name].kind != "noisy":
                if len(sides := _split(belief, self._replies(name, threshold))) > 1:
                    yield name, sides, used
                continue
            parts: dict[Any, list[tuple[int, Any]]] = {}
            if name not in used:
                for world, mass in belief:
                    for reply, chance in replies_in(self._task, name, threshold, world):
                        parts.setdefault(reply, []).append((world, mass * chance))
            if len(parts) > 1:
                yield name, list(map(tuple, parts.values())), used if self._task.repeat else used | {name}

    def _sure_replies(self, name: str, threshold: Any) -> list[Any]:
        self._spend(8 * len(self._task.weights))
        return [replies_in(self._task, name, threshold, world)[0][0] for world in range(len(self._task.weights))]


def _merged(task: Task) -> Belief:
    """The prior, with the first of the worlds that accept and reply alike standing for them all.

    A design could tell such worlds apart, but gains nothing by it: all can follow the one that fares best.
    """
    columns = [map(tuple, source.cells) if source.kind == "noisy" else source.cells for source in task.sources.values()]
    firsts: dict[Any, int] = {}
    masses: dict[int, int] = defaultdict(int)
    for world, row in enumerate(zip(task.accept or task.answers or (), *columns, strict=True)):
        if task.weights[world]:
            masses[firsts.setdefault(row, world)] += task.weights[world]
    return tuple(masses.items())


def _split(belief: Belief, replies: Any) -> list[Belief]:
    """The beliefs after a test whose reply in each world is certain."""
    parts = defaultdict(list)
    for item in belief:
        parts[replies[item[0]]].append(item)
    return list(map(tuple, parts.values()))
