"""Search for the best use of a budget on a noisy bank: a base set of sources, further calls, and verifications."""

import math
from collections.abc import Callable, Iterable
from itertools import zip_longest
from typing import NamedTuple

from callfront.banks.bank import Bank
from callfront.banks.learning.base_sets import BaseSet
from callfront.banks.learning.extra_calls import ExtraCalls
from callfront.banks.learning.rechecks import RecheckedCurve
from callfront.banks.learning.success import NEGLIGIBLE, Curve
from callfront.core.budget import Budget
from callfront.policies.likelihood import Channel

_BASES = 8  # The base sets for which further calls are tried.
_COVERED = 0.9999  # The chance with which the decoder's list should hold the true error pattern.
_ATTEMPTS = 6  # Searches for a plan whose success holds up on fresh samples.
_COARSE = 4  # Parts into which a range of further calls is cut at a time.


class Choice(NamedTuple):
    loss: tuple[float, ...]  # Compared in order; the least is the best.
    calls: int
    verifications: int
    success: float
    base: BaseSet
    curve: Curve | RecheckedCurve

    @property
    def proved_success(self) -> float:
        """A lower bound that needs no sampling: the success on the runs in which no source of the base set errs."""
        return min(self.success, self.base.all_correct * self.curve.without_errors(self.verifications))


class NoisyPlanner:
    def __init__(self, bank: Bank, rank: int, bases: list[BaseSet], channel: Channel, stop: Callable[[], bool]) -> None:
        self._bank, self._rank, self._bases, self._stop = bank, rank, bases, stop
        self._rates = channel.flip_rates, channel.row_doubts
        self._rechecked: dict[int, RecheckedCurve] = {}  # By the identity of the exact curve, which each keeps alive.
        self._extra_calls: dict[tuple[BaseSet, int], ExtraCalls] = {}

    def best(self, budget: Budget, wanted: float = 1.0) -> Choice | None:
        """The best choice found. Where a count is minimised it must reach `wanted`, and there may be none."""
        self._budget, self._wanted, self._cheapest = budget, wanted, math.inf
        best = None
        for base in self._promising():
            if best is None or (self._loss_alone(base, 1.0) < best.loss and not self._stop()):
                best = self._spend(base, 0, best)
        if best is None:
            return None
        # A large set has more likely error patterns than the decoder can list. Majority votes make errors rarer.
        base = best.base
        if best.curve.policy.patterns.coverage < _COVERED and self._rates[0][list(base.sources)].any():
            for third in (1, 2, 3):
                if not self._stop():
                    best = self._spend(base, len(base.sources) * third // 3, best)
        return best if best.loss[0] < math.inf else None

    def confirmed(self, budget: Budget, wanted: float) -> Choice | None:
        """As `best`, but a sampled success is estimated afresh. If it then falls short, the search aims higher."""
        aim = wanted
        for _ in range(_ATTEMPTS):
            choice = self.best(budget, aim)
            if choice is None or not choice.curve.policy.repeats_a_label:
                return choice
            self._wanted, self._cheapest = wanted, math.inf
            curve = Curve.resampled(choice.curve.policy, self._stop)
            again = self._evaluate(choice.base, curve, choice.calls - len(choice.base.sources))
            if again.loss[0] < math.inf:
                return again
            aim = min(1.0, choice.success + (1 - choice.success) / 100)
        return None

    def _promising(self) -> list[BaseSet]:
        """The bases that do best as they are, and those that could do best with further calls, alternately."""
        bases = [base for base in self._bases if self._loss_alone(base, 1.0)[0] < math.inf]
        plain = sorted(bases, key=lambda base: (self._loss_alone(base, base.all_correct), -base.all_correct))
        # Paying for more nuisance brings more sources within reach, so each amount gets its turn.
        richest = {len(base.sources) - base.resolved: base for base in sorted(bases, key=lambda base: base.resolved)}
        improvable = sorted(
            richest.values(), key=lambda base: (self._loss_alone(base, 1.0)[0], -base.resolved, -base.all_correct)
        )
        # Under a noisy verifier a set that leaves many candidates is slow to rate, so a larger one goes first.
        turns = (improvable, plain) if self._bank.noisy_verifier else (plain, improvable)
        mixed = [base for both in zip_longest(*turns) for base in both if base is not None]
        # Calling nothing reaches any success in the end, so it is always a candidate.
        return list(dict.fromkeys(mixed))[:_BASES] + [base for base in bases if not base.sources]

    def _loss_alone(self, base: BaseSet, all_correct: float) -> tuple[float, ...]:
        """The loss with no further call, if a run succeeds only when all labels are right, which has that chance."""
        calls, size = len(base.sources), 1 << (self._rank - base.resolved)
        if self._spare(calls) < 0:
            return (math.inf,)
        if self._budget.objective == "success":
            return (-all_correct * (min(size, self._allowed(calls) + 1) / size),)
        top, bottom = (max(0.0, self._wanted - 1e-12) / max(all_correct, 1e-300)).as_integer_ratio()
        return self._cost(calls, max(0, -(-top * size // bottom) - 1) if top <= bottom else None)

    def _spend(self, base: BaseSet, tripled: int, rival: Choice | None) -> Choice:
        """The best number of further calls, by a search from coarse to fine; `rival` unless that is beaten."""
        if (base, tripled) not in self._extra_calls:
            self._extra_calls[base, tripled] = ExtraCalls(self._bank, base, tripled, *self._rates)
        extra_calls, size = self._extra_calls[base, tripled], len(base.sources)
        tried = {0: self._evaluate(base, extra_calls.curve(0), 0)}
        spare = min(self._spare(size), 32 * size if base.all_correct < 1 else 0)
        if self._budget.objective in ("calls", "total"):  # Calls past the cost of a known plan cannot pay.
            spare = min(spare, tried[0].loss[0] - size)
        low, high = 0, extra_calls.most(int(spare), self._stop)
        while not self._stop() and (rival is None or self._bound(base, extra_calls, low, high, tried) < rival.loss):
            step = max(1, -(-(high - low) // _COARSE))
            for extra in {*range(low, high, step), high} - tried.keys():
                if not self._stop():
                    tried[extra] = self._evaluate(base, extra_calls.curve(extra), extra)
            if step == 1:
                break
            centre = min(tried, key=lambda extra: _loss(tried[extra]))
            low, high = max(low, centre - step + 1), min(high, centre + step - 1)
        return min(filter(None, (rival, *tried.values())), key=_loss)

    def _bound(
        self, base: BaseSet, extra_calls: ExtraCalls, low: int, high: int, tried: Iterable[int]
    ) -> tuple[float, ...]:
        """A lower bound on the loss from `low` to `high` further calls.

        Between two numbers that were tried, none does better than the larger would at the cost of the smaller.
        """
        ends = sorted({high, *(extra for extra in tried if low <= extra < high)})
        gaps = zip([low, *(end + 1 for end in ends)], ends, strict=False)
        losses = (
            self._evaluate(base, extra_calls.curve(most), fewest).loss for fewest, most in gaps if not self._stop()
        )
        return min(losses, default=(math.inf,))

    def _evaluate(self, base: BaseSet, exact: Curve, extra: int) -> Choice:
        calls, curve = len(base.sources) + extra, self._with_verifier(exact)
        if self._budget.objective == "success":
            allowed = self._allowed(calls)
            verifications, success = curve.useful(allowed), curve.success(allowed)
            loss: tuple[float, ...] = (-min(success, 1 - NEGLIGIBLE), calls + verifications)
            return Choice(loss, calls, verifications, curve.success(verifications), base, curve)
        limit = math.inf if self._budget.verifications is None else self._budget.verifications
        if self._bank.noisy_verifier and self._budget.objective != "calls":
            limit = min(limit, 4 * self._cheapest)  # Long searches are slow to rate, and far from the best plan.
        needed = curve.verifications(self._wanted, limit)
        loss = self._cost(calls, needed)
        self._cheapest = min(self._cheapest, loss[0] + 1)
        made = self._budget.verifications if loss[0] == math.inf else needed
        success = min(1.0, float(curve.masses.sum())) if made is None else curve.success(made)
        return Choice((*loss, -success), calls, made or 0, success, base, curve)

    def _with_verifier(self, exact: Curve) -> Curve | RecheckedCurve:
        bank = self._bank
        if not bank.noisy_verifier:
            return exact
        if id(exact) not in self._rechecked:
            self._rechecked[id(exact)] = RecheckedCurve(exact, bank.false_accept, bank.false_reject, self._stop)
        return self._rechecked[id(exact)]

    def _cost(self, calls: int, verifications: int | None) -> tuple[float, ...]:
        """The loss where a count is minimised; infinite if no allowed number of verifications is enough."""
        budget = self._budget
        if verifications is None or (budget.verifications is not None and verifications > budget.verifications):
            return (math.inf,)
        total = calls + verifications
        return {"calls": calls, "verifications": verifications, "total": total}[budget.objective], total, calls

    def _spare(self, calls: int) -> float:
        """The further calls that the budget allows."""
        caps = (self._budget.calls, self._budget.total)
        return min((cap - calls for cap in caps if cap is not None), default=math.inf)

    def _allowed(self, calls: int) -> int:
        """The verifications that the budget allows."""
        caps = (self._budget.verifications, None if self._budget.total is None else self._budget.total - calls)
        return min(cap for cap in caps if cap is not None)


def _loss(choice: Choice) -> tuple[float, ...]:
    return choice.loss
