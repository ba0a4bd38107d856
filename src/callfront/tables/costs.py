"""What each step of a policy costs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from callfront.core.errors import InputError, quoted
from callfront.core.numbers import rational
from callfront.core.results import Record
from callfront.tables.task import Task

_ROLES = {"call": "call", "verify": "verification", "verification": "verification"}
_DEAREST = 10**30


@dataclass(frozen=True, kw_only=True)
class Costs(Record):
    call: float = 1.0  # For a designed source, and for any that `sources` leaves out.
    verification: float = 0.0
    sources: Mapping[str, float]

    def of(self, source: Any) -> float:
        return self.sources.get(str(source), self.call)

    def paid(self, sources: Iterable[Any]) -> list[float]:
        """The costs of a verification and of these sources that are not 0, in rising order; 1 if all are free."""
        return sorted(filter(None, [self.verification, *map(self.of, sources)])) or [1.0]

    @property
    def counts_calls(self) -> bool:
        return not self.verification and {self.call, *self.sources.values()} == {1.0}


def read_costs(given: Any, task: Task) -> Costs:
    """`given` maps a source's name, `call` or `verification` to a cost; `source:NAME` always means a source."""
    if given is None:
        return Costs(sources={})
    if not isinstance(given, Mapping):
        raise InputError(f'costs is {quoted(given)}; give a mapping such as {{"scan": 30, "verification": 5}}')
    names = [str(source.name) for source in task.sources]
    roles: dict[str, float] = {}
    sources: dict[str, float] = {}
    for key, value in given.items():
        cost = rational(f"the cost of {quoted(key)}", value)
        if not (cost == 0 or 1 / _DEAREST <= cost <= _DEAREST):
            raise InputError(f"the cost of {quoted(key)} is {quoted(value)}; give 0, or a number from 1e-30 to 1e30")
        name = str(key) if str(key) in names else str(key).removeprefix("source:")
        role = _ROLES.get(str(key).lower())
        if role and name in names and f"source:{name}" not in given:
            raise InputError(f"costs has {quoted(key)}, which is also a source; give that one's cost as source:{name}")
        if not role and name not in names:
            raise InputError(f"costs names {quoted(key)}; use call, verification or a source from {quoted(names)}")
        table, entry = (roles, role) if role else (sources, name)
        if entry in table:
            raise InputError(f"costs gives {quoted(entry)} twice; keep one")
        table[entry] = float(cost)
    return Costs(sources=sources, **roles)
