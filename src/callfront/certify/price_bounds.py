"""Prove lower bounds on a price: quickly in floats with a bound on their rounding, and exactly if that is too weak."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

from gmpy2 import mpq

from callfront.certify.cascade import Draws
from callfront.certify.cascade_optimum import Caps, Cascades
from callfront.certify.costs import Costs
from callfront.certify.findings import Findings, Number, TooLarge
from callfront.certify.price_designs import Designs
from callfront.certify.price_search import Search
from callfront.certify.price_trees import Trees
from callfront.certify.task import Task
from callfront.certify.task_beliefs import Recursion, Rules
from callfront.certify.task_optimum import Optimum
from callfront.certify.task_plan import TOLERANCE

_FEW_TESTS = 9  # So few have a small table of cells, however many calls are made.
_MANY_PATHS = 2000  # With more sequences of calls than this, the search for trees is quicker than a table of all cells.


class PriceBounds:
    """`draws` is given for a cascade. A task without noise is also one, since no policy needs a failed response."""

    def __init__(self, task: Task, rules: Rules, costs: Costs, findings: Findings, draws: Draws | None = None) -> None:
        self._task, self._rules, self._costs, self._findings, self._given = task, rules, costs, findings, draws
        self._recursion = cache(lambda: Recursion(task, findings))
        self._quickly, self._exactly = cache(self._quick_value), cache(self._exact_value)

    def proves(self, slopes: Iterable[Number], success: Number, cost: Number) -> bool:
        """Whether one of the slopes shows that no policy with this success costs less than `cost`."""
        tried = []
        for slope in slopes:
            enough = cost + slope * (1 - success)
            if (self._search.at_least(slope, enough) if self._search else self._quickly(slope)) >= enough:
                return True
            tried.append(slope)
        return any(self._exactly(slope) - slope * (1 - success) >= cost for slope in tried)

    def is_highest(self, success: Number) -> bool:
        """Whether the highest success of any policy is within the tolerance of this one."""
        if self._search is not None:
            cuts = defaultdict(list)
            for name, cut in self._rules.tests or ():
                cuts[name].append(cut)
            best = Optimum(self._task, cuts, self._findings).best(self._rules.calls, self._rules.verifications, None)
            return bool(abs(best - success) <= TOLERANCE)
        plain = self._given is None or self._given.least == 1  # `Trees` ignores a least leaf.
        if (method := (self._trees if plain else None) or self._cascades) is not None:
            low, high = method.failure()
            if high - TOLERANCE <= 1 - success <= low + TOLERANCE:
                return True
        return bool(abs(1 - self._exact_value(None) - success) <= TOLERANCE)

    def _quick_value(self, rate: Number) -> Number:
        method = self._designs or self._trees or self._cascades
        return 0 if method is None else method.at_least(rate)

    def _exact_value(self, rate: Number | None) -> Number:
        """The least cost + `rate` · failure; without a rate, the least failure."""
        if self._cascades is not None:
            return self._cascades.least(rate)
        if self._given is not None:
            raise TooLarge
        if rate is None:
            return 1 - self._recursion().highest(self._rules)
        return self._recursion().least(self._rules, rate, self._costs.charge, self._costs.verification) + rate

    @cached_property
    def _draws(self) -> Draws | None:
        if self._given is not None or self._task.noisy or self._rules.tests is None:
            return self._given
        return _unless_too_large(Draws, self._task, {}, [mpq(0)] * len(self._task.responses), 1, self._findings)

    @cached_property
    def _designs(self) -> Designs | None:
        if self._rules.tests is not None:
            return None
        costs = self._costs
        return _unless_too_large(Designs, self._task, self._rules, costs.call, costs.verification, self._findings)

    @cached_property
    def _trees(self) -> Trees | None:
        rules, costs, tests = self._rules, self._costs, self._rules.tests or []
        if rules.calls is None or len(tests) ** min(rules.calls, 64) <= _MANY_PATHS or self._draws is None:
            return None
        charges = {costs.of(name) for name, _ in tests}
        # A call that costs nothing may as well come before the verifications.
        if rules.interleaved and rules.verifications and (any(charges) or costs.fees):
            return None
        if (len(charges) > 1 or costs.fees or self._draws.least > 1) and self._cascades is not None:
            return None  # The bound would be sound, but seldom tight.
        caps, steps = (rules.calls, rules.verifications), (min(charges), costs.verification)
        return _unless_too_large(Trees, self._draws, tests, *caps, steps, self._findings)

    @cached_property
    def _search(self) -> Search | None:
        rules, tests = self._rules, len(self._rules.tests or ())
        shallow = tests <= _FEW_TESTS or (rules.calls is not None and rules.calls <= 2)
        if shallow or self._given is not None or self._costs.fees or self._draws is None or self._trees is not None:
            return None
        return _unless_too_large(Search, self._draws, rules, self._costs, self._findings)

    @cached_property
    def _cascades(self) -> Cascades | None:
        if self._draws is None:
            return None
        rules, caps = self._rules, Caps(self._rules.calls, self._rules.verifications)
        return _unless_too_large(
            Cascades, self._draws, rules.tests, caps, rules.interleaved, self._costs, self._findings
        )


def _unless_too_large(method: Callable[..., Any], *arguments: Any) -> Any:
    with suppress(TooLarge):
        return method(*arguments)
    return None
