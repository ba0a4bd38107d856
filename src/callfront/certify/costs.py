"""Read what the calls and verifications of a price cost."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from gmpy2 import mpq

from callfront.certify.findings import Number, keyed, listed, require
from callfront.certify.task import Task, real


@dataclass(frozen=True)
class Costs:
    call: Number
    verification: Number
    sources: dict[str, Number]  # What each call to a source pays, in place of `call`.
    fees: list[tuple[frozenset[str], Number]]  # Each is paid once on a branch, at the first call to one of its sources.

    def of(self, source: Any) -> Number:
        return self.sources.get(source, self.call)

    def charge(self, source: Any, paid: frozenset[Any]) -> tuple[Number, frozenset[Any]]:
        due = {place for place, (members, _) in enumerate(self.fees) if source in members and place not in paid}
        return self.of(source) + sum(self.fees[place][1] for place in due), paid | due if due else paid

    def cheapest_step(self, sources: list[Any], draws: Iterable[Number] = ()) -> Number:
        steps = [self.verification, *map(self.of, sources), *(cost for _, cost in self.fees), *draws]
        return min(filter(None, steps), default=mpq(1))

    def total(self, calls: dict[Any, Number], verifications: Number) -> Number:
        """The cost of so many calls to each source, and so many verifications, without the fees."""
        return self.verification * verifications + sum(self.of(name) * count for name, count in calls.items())


def read_costs(given: Any, task: Task) -> Costs:
    """A claim without `once` and `shared` charges every call in full."""
    costs = keyed(given, "costs", "call verification sources", "once shared")
    require(isinstance(costs["sources"], dict), "the sources' costs are not an object")
    sources = {name: mpq(real(cost, "a source's cost", 0)) for name, cost in costs["sources"].items()}
    call, verification = (mpq(real(costs[name], f"a {name}'s cost", 0)) for name in ("call", "verification"))

    def names(items: Any) -> list[str]:
        known = all(isinstance(name, str) and name in task.sources for name in listed(items, "a cost's sources"))
        require(known, "a cost is for a source that the task lacks")
        return list(dict.fromkeys(items))

    names(list(sources))
    once = names(costs.get("once", []))
    fees = [(frozenset([name]), sources.get(name, call)) for name in once]
    for entry in listed(costs.get("shared", []), "the shared costs"):
        fee = keyed(entry, "a shared cost", "sources cost")
        fees.append((frozenset(names(fee["sources"])), mpq(real(fee["cost"], "a shared cost", 0))))
    return Costs(call, verification, sources | dict.fromkeys(once, mpq(0)), [fee for fee in fees if fee[1]])
