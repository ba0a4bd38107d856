"""Which sources a learner is given (*Verification with Transfer*, Appendix S)."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from callfront.banks.bank import Bank
from callfront.banks.heuristics.orders import greedy_order, random_basis_order
from callfront.banks.planning import plan_bank
from callfront.core.arguments import choice
from callfront.core.budget import Budget
from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count
from callfront.search.driver import Driver

CURRICULA = ("planner", "greedy", "random", "none")


class Curricula:
    """The ways to choose sources of one bank: the optimal plan, two baseline orders, or none at all."""

    def __init__(self, bank: Bank, seed: int, driver: Driver) -> None:
        self.bank, self.seed, self.driver = bank, seed, driver

    def choose(self, sources: Any, curriculum: Any, calls: Any) -> tuple[str | None, tuple[int, ...]]:
        """Validate the user's options, and return the curriculum's name (None for given sources) and the sources."""
        if sources is not None:
            if curriculum is not None or calls is not None:
                raise InputError("sources leaves nothing for curriculum or calls to choose; give one or the other")
            return None, self._indices(sources)
        name = choice("curriculum", "planner" if curriculum is None else curriculum, CURRICULA)
        return name, self.sources(name, None if calls is None else count("calls", calls))

    def sources(self, curriculum: str, calls: int | None) -> tuple[int, ...]:
        """At most `calls` sources; by default, as many as the cheapest plan that is always right."""
        if curriculum == "none":
            return ()
        if curriculum == "planner":
            if calls is None:
                return self._zero_error
            return self._planned(Budget(objective="success", calls=calls, verifications=0))
        order = (greedy_order if curriculum == "greedy" else random_basis_order)(self.bank, self.seed)
        return order[: len(self._zero_error) if calls is None else calls]

    def fewest(self, verifications: int) -> tuple[int, ...]:
        """The fewest sources that reach the highest success that so many verifications allow."""
        return self._planned(Budget(objective="calls", verifications=verifications))

    @property
    def rank(self) -> int:
        """The rank of the sources. A larger budget delivers no more."""
        return len(random_basis_order(self.bank))

    @cached_property
    def _zero_error(self) -> tuple[int, ...]:
        return self._planned(Budget(objective="total"))

    def _planned(self, budget: Budget) -> tuple[int, ...]:
        return plan_bank(self.bank, budget, None, self.driver, False).sources

    def _indices(self, sources: Any) -> tuple[int, ...]:
        if isinstance(sources, str | Mapping) or not isinstance(sources, Iterable):
            raise InputError(f"sources is {quoted(sources)}; give a list of indices or names, such as [0, 2]")
        names, size = {name: index for index, name in enumerate(self.bank.names or ())}, len(self.bank.sources)
        indices: dict[int, None] = {}
        for source in sources:
            index = names.get(source, size) if isinstance(source, str) else count("a source", source)
            if index >= size:
                known = f" or one of the names {quoted(list(names))}" if names else ""
                raise InputError(f"the bank has no source {quoted(source)}; give an index below {size}{known}")
            if index in indices:
                raise InputError(f"the source {quoted(source)} is listed twice; list each once")
            indices[index] = None
        return tuple(indices)
