"""The least of cost − rate · success over all policies, by the plain recursion on beliefs in exact arithmetic."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from gmpy2 import mpq

from callfront.certify.findings import Findings
from callfront.certify.task import Task
from callfront.certify.task_optimum import TooLarge
from callfront.certify.task_policy import accepts, chance_of_accept, replies_in

Belief = tuple[tuple[int, Any], ...]  # Each world that is still possible, with its mass.
_MOST_WORK = 4 * 10**6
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

    def highest(self, rules: Rules) -> Fraction:
        return -self.least(rules, Fraction(1), lambda _: Fraction(0), Fraction(0))

    def least(self, rules: Rules, rate: Fraction, cost_of: Callable[[Any], Fraction], verifying: Fraction) -> Fraction:
        task, memo = self._task, dict[Any, Any]()
        slope, check = mpq(rate), mpq(verifying)

        def value(belief: Belief, used: frozenset[str], calls: Any, left: int, total: Any, depth: int) -> Any:
            """A cap of None does not bind."""
            self._spend(len(belief))
            if (key := (belief, used, calls, left, total)) in memo:
                return memo[key]
            if depth > _DEEPEST:
                raise TooLarge
            self._spend(len(belief) * len(task.responses))
            mass, rest = sum(weight for _, weight in belief), total and total - 1
            solved = [sum(m for world, m in belief if accepts(task, world, y)) for y in range(len(task.responses))]
            best = -slope * max(solved)
            if max(solved) < mass and total != 0:
                for response, gain in enumerate(solved if left else ()):
                    if gain:  # A verdict on a response that no world accepts tells nothing.
                        after = (calls if rules.interleaved else 0), left - 1, rest, depth + 1
                        parts = self._verdicts(belief, response)
                        best = min(best, check * mass + sum(value(part, used, *after) for part in parts))
                for source, parts, now in self._calls(rules, belief, used) if calls != 0 else ():
                    following = sum(value(part, now, calls and calls - 1, left, rest, depth + 1) for part in parts)
                    best = min(best, mpq(cost_of(source)) * mass + following)
            memo[key] = best
            return best

        prior = tuple((world, weight) for world, weight in enumerate(task.weights) if weight)
        least = mpq(value(prior, frozenset(), rules.calls, rules.verifications, rules.total, 0)) / sum(task.weights)
        return Fraction(int(least.numerator), int(least.denominator))

    def _spend(self, work: int) -> None:
        self._findings.tick()
        self._work += work
        if self._work > _MOST_WORK:
            raise TooLarge

    def _verdicts(self, belief: Belief, response: int) -> list[Belief]:
        chances = [_exact(chance_of_accept(self._task, world, response)) for world, _ in belief]
        accepted = tuple((world, mass * c) for (world, mass), c in zip(belief, chances, strict=True) if c)
        rejected = tuple((world, mass * (1 - c)) for (world, mass), c in zip(belief, chances, strict=True) if c != 1)
        return [part for part in (accepted, rejected) if part]

    def _calls(self, rules: Rules, belief: Belief, used: frozenset[str]) -> Iterator[Any]:
        """Each call that can tell something: its source, the beliefs after it, and the sources then used up."""
        if rules.tests is None:
            if len(belief) > 20:
                raise TooLarge
            for mask in range(1, 2 ** (len(belief) - 1)):
                sides = (tuple(item for at, item in enumerate(belief) if mask >> at & 1 == side) for side in (0, 1))
                yield None, list(sides), used
            return
        for name, threshold in rules.tests:
            self._spend(len(belief))
            parts: dict[Any, list[tuple[int, Any]]] = {}
            for world, mass in belief if name not in used else ():
                for reply, chance in replies_in(self._task, name, threshold, world):
                    parts.setdefault(reply, []).append((world, mass * _exact(chance)))
            once = not self._task.repeat and self._task.sources[name].kind == "noisy"
            if len(parts) > 1:
                yield name, list(map(tuple, parts.values())), used | {name} if once else used


def _exact(chance: Any) -> Any:
    return chance if type(chance) is int else mpq(chance)
