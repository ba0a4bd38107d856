"""The best use found of a budget on a noisy bank: a base, further calls, and verifications."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from callfront.banks.bank import Bank
from callfront.banks.learning.bases import Base
from callfront.banks.learning.spare import Spender
from callfront.banks.learning.success import Curve
from callfront.core.budget import Budget
from callfront.core.fields import Array

_BASES = 8  # Those that get further calls.
_NEGLIGIBLE = 1e-6  # Success that is not worth another call or verification.
_COVERED = 0.9999
_COARSE = 4  # Parts into which a range of further calls is cut at a time.


class Choice(NamedTuple):
    merit: tuple[float, ...]  # The least is the best.
    calls: int
    verifications: int
    success: float
    base: Base
    curve: Curve


class NoisyPlanner:
    def __init__(
        self, bank: Bank, bases: list[Base], flip_rates: Array, row_doubts: Array, stop: Callable[[], bool]
    ) -> None:
        self._bank, self._bases, self._rates, self._stop = bank, bases, (flip_rates, row_doubts), stop
        self._spenders: dict[tuple[Base, int], Spender] = {}

    def best(self, budget: Budget, wanted: float = 1.0) -> Choice | None:
        """The best choice found. Where a count is minimised it must reach `wanted`, and there may be none."""
        self._budget, self._wanted = budget, wanted
        best = None
        for base in self._promising():
            if best is None or (self._hope(base, 1.0) < best.merit and not self._stop()):
                best = self._spend(base, 0, best)
        if best is None:
            return None
        # A long base has more errors than the decoder can list. Majorities make them rarer.
        base = best.base
        if best.curve.policy.patterns.coverage < _COVERED:
            for third in (1, 2, 3):
                if not self._stop():
                    best = self._spend(base, len(base.sources) * third // 3, best)
        return best if best.merit[0] < math.inf else None

    def _promising(self) -> list[Base]:
        """The bases that do best as they are, and those that could do best with further calls, alternately."""
        bases = [base for base in self._bases if self._hope(base, 1.0)[0] < math.inf]
        plain = sorted(bases, key=lambda base: (self._hope(base, base.intact), -base.intact))
        # Paying for more nuisance brings more sources within reach, so each amount gets its turn.
        richest = {len(base.sources) - base.resolved: base for base in sorted(bases, key=lambda base: base.resolved)}
        hopeful = sorted(richest.values(), key=lambda base: (self._hope(base, 1.0)[0], -base.resolved, -base.intact))
        mixed = [base for place in range(_BASES) for base in plain[place : place + 1] + hopeful[place : place + 1]]
        # Calling nothing reaches any success in the end, so it stays in the running.
        return list(dict.fromkeys(mixed))[:_BASES] + [base for base in bases if not base.sources]

    def _hope(self, base: Base, intact: float) -> tuple[float, ...]:
        """The merit of a base alone, if its labels are right with chance `intact` and nothing else succeeds."""
        calls, size = len(base.sources), 1 << (len(self._bank.target) - base.resolved)
        if self._spare(calls) < 0:
            return (math.inf,)
        if self._budget.objective == "success":
            return (-intact * (min(size, self._allowed(calls) + 1) / size),)
        top, bottom = (max(0.0, self._wanted - 1e-12) / max(intact, 1e-300)).as_integer_ratio()
        return self._cost(calls, max(0, -(-top * size // bottom) - 1) if top <= bottom else None)

    def _spend(self, base: Base, tripled: int, rival: Choice | None) -> Choice:
        """The best number of further calls, by a search from coarse to fine; `rival` unless that is beaten."""
        if (base, tripled) not in self._spenders:
            self._spenders[base, tripled] = Spender(self._bank, base, tripled, *self._rates)
        spender, size = self._spenders[base, tripled], len(base.sources)
        tried = {0: self._judge(base, spender.curve(0), 0)}
        spare = min(self._spare(size), 32 * size)
        if self._budget.objective in ("calls", "total"):  # Calls past the cost of a known plan cannot pay.
            spare = min(spare, tried[0].merit[0] - size)
        low, high = 0, spender.most(int(spare))
        while not self._stop() and (rival is None or self._bound(base, spender, low, high, tried) < rival.merit):
            step = max(1, -(-(high - low) // _COARSE))
            for extra in {*range(low, high, step), high} - tried.keys():
                tried[extra] = self._judge(base, spender.curve(extra), extra)
            if step == 1:
                break
            centre = min(tried, key=lambda extra: _merit(tried[extra]))
            low, high = max(low, centre - step + 1), min(high, centre + step - 1)
        return min(filter(None, (rival, *tried.values())), key=_merit)

    def _bound(self, base: Base, spender: Spender, low: int, high: int, tried: Iterable[int]) -> tuple[float, ...]:
        """No number of further calls in a gap does better than the most of them would at the price of the fewest."""
        ends = sorted({high, *(extra for extra in tried if low <= extra < high)})
        gaps = zip([low, *(end + 1 for end in ends)], ends, strict=False)
        return min(self._judge(base, spender.curve(most), fewest).merit for fewest, most in gaps)

    def _judge(self, base: Base, curve: Curve, extra: int) -> Choice:
        calls = len(base.sources) + extra
        if self._budget.objective == "success":
            verifications = min(self._allowed(calls), len(curve.masses) * curve.class_size - 1)
            success = curve.success(verifications)
            enough = curve.verifications(success * (1 - _NEGLIGIBLE)) if success > 0.5 else None
            if enough is not None and enough >= curve.class_size - 1:
                verifications = min(verifications, enough // curve.class_size * curve.class_size + curve.class_size - 1)
            merit: tuple[float, ...] = (-min(success, 1 - _NEGLIGIBLE), calls + verifications)
            return Choice(merit, calls, verifications, curve.success(verifications), base, curve)
        needed = curve.verifications(self._wanted)
        merit = self._cost(calls, needed)
        made = self._budget.verifications if merit[0] == math.inf else needed
        success = curve.success(len(curve.masses) * curve.class_size if made is None else made)
        return Choice((*merit, -success), calls, made or 0, success, base, curve)

    def _cost(self, calls: int, verifications: int | None) -> tuple[float, ...]:
        budget = self._budget
        if verifications is None or (budget.verifications is not None and verifications > budget.verifications):
            return (math.inf,)
        total = calls + verifications
        return {"calls": calls, "verifications": verifications, "total": total}[budget.objective], total, calls

    def _spare(self, calls: int) -> float:
        caps = (self._budget.calls, self._budget.total)
        return min((cap - calls for cap in caps if cap is not None), default=math.inf)

    def _allowed(self, calls: int) -> int:
        caps = (self._budget.verifications, None if self._budget.total is None else self._budget.total - calls)
        return min(cap for cap in caps if cap is not None)


def _merit(choice: Choice) -> tuple[float, ...]:
    return choice.merit
