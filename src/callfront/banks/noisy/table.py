"""The exact search for a small noisy bank, by the planners for tasks."""

import math
from functools import cached_property
from typing import TYPE_CHECKING

from callfront.banks.as_task import Tabled, fits_a_table, latent_vectors, tabled
from callfront.banks.bank import Bank
from callfront.core.budget import Budget
from callfront.search.driver import Driver
from callfront.tables.goals import Options
from callfront.tables.plan.planning import Question, plan_task

if TYPE_CHECKING:
    from callfront.tables.noisy.planning import NoisyPlan
    from callfront.tables.results import TaskPlan

_MOST_WORK = 150_000  # In sets of replies of a tiny table: a few seconds.


class TableSearch:
    """Finds the best adaptive plan under caps. Unless it is `forced`, it declines past a fixed amount of work."""

    def __init__(self, bank: Bank, answers: int, order: str, driver: Driver, forced: bool) -> None:
        self._bank, self._answers, self._order, self._driver, self._forced = bank, answers, order, driver, forced
        self._work = 0.0

    @cached_property
    def table(self) -> Tabled:
        return tabled(self._bank, "the exact plan under noise")

    def best(self, caps: Budget) -> "TaskPlan | NoisyPlan | None":
        """The plan of the highest success under `caps`, or None if the search is declined."""
        if not self._forced:
            self._work += self._work_of(caps)
            if self._work > _MOST_WORK:
                return None
        return plan_task(Question(self.table.task, caps, self._order, Options()), self._driver)

    def _work_of(self, caps: Budget) -> float:
        """The sets of replies that the search may meet, each weighted by its worlds and its sets of verdicts."""
        bank, sources = self._bank, len(self._bank.sources)
        calls = min(cap for cap in (caps.calls, caps.total) if cap is not None)
        verifications = min(cap for cap in (caps.verifications, caps.total) if cap is not None)
        repeats = bank.repeat and bank.noise.any()
        calls = calls if repeats else min(calls, sources)
        if not fits_a_table(bank) or calls > 64 or verifications > (40 if bank.noisy_verifier else 1024):
            return math.inf
        work = 0.0
        for made in range(calls + 1):
            if repeats:
                histories = math.comb(bank.field * sources + made - 1, made)
            else:
                histories = math.comb(sources, made) * bank.field**made
            left = verifications if caps.total is None else min(verifications, caps.total - made)
            verdicts = math.comb(2 * self._answers + left, left) if bank.noisy_verifier else left
            weight = 1 + latent_vectors(bank) // 500 + verdicts * self._answers * (self._answers + 32) // 20_000
            work += min(histories * weight, _MOST_WORK + 1)
        return work
