"""What each step of a policy costs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from callfront.core.errors import InputError, quoted
from callfront.core.numbers import rational
from callfront.core.results import Record
from callfront.core.spelling import match_names
from callfront.tables.responses import DEAREST
from callfront.tables.task import Task

_ROLES = {"call": "call", "verify": "verification", "verification": "verification"}


@dataclass(frozen=True, kw_only=True)
class Costs(Record):
    call: float = 1.0  # For a designed source, and for any that `sources` leaves out.
    verification: float = 0.0
    sources: Mapping[str, float]

    def of(self, source: Any) -> float:
        return self.sources.get(str(source), self.call)

    def paid(self, sources: Iterable[Any], draws: Iterable[float] = ()) -> list[float]:
        """The costs of a verification, these sources and these `draws` that are not 0, rising; 1 if all are free."""
        return sorted(filter(None, [self.verification, *map(self.of, sources), *draws])) or [1.0]

    @property
    def counts_calls(self) -> bool:
        """Whether the expected cost is just the expected number of calls."""
        return not self.verification and {self.call, *self.sources.values()} == {1.0}


FREE = Costs(call=0.0, sources={})


def read_costs(given: Any, task: Task) -> Costs:
    """`given` maps a source's name, `call` or `verification` to a cost; `source:NAME` always means a source."""
    if given is None:
        given = {}
    if not isinstance(given, Mapping):
        raise InputError(f'costs is {quoted(given)}; give a mapping such as {{"scan": 30, "verification": 5}}')
    names = [str(source.name) for source in task.sources]
    roles: dict[str, float] = {}
    sources: dict[str, float] = {}
    for key, value in given.items():
        name = str(key) if str(key) in names else str(key).removeprefix("source:")
        role = _ROLES.get(str(key).lower())
        if role and name in names and f"source:{name}" not in given:
            raise InputError(f"costs has {quoted(key)}, which is also a source; give that one's cost as source:{name}")
        if not role and name not in names:
            raise InputError(
                f"costs names {quoted(key)}; use call, verification, a source of {quoted(names)} or a response of "
                f"{quoted(list(task.responses[:7]))}"
            )
        table, entry = (roles, role) if role else (sources, name)
        if entry in table:
            raise InputError(f"costs gives {quoted(entry)} twice; keep one")
        table[entry] = _cost(key, value)
    # Where responses have costs in the user's own unit, a call at 1 of that unit would be arbitrary, so it is free.
    return Costs(sources=sources, **{"call": float(task.cost is None)} | roles)


def read_all_costs(given: Any, task: Task) -> tuple[Task, Costs, dict[str, float]]:
    """The task under the costs that `given` sets for responses, the other costs, and the former by name.

    A key may be a response's name, `response:NAME`, or `response` for all those not named.
    """
    if not isinstance(given, Mapping) or not given:
        return task, read_costs(given, task), {}
    given = _as_the_task_spells(given, task)
    names, sources = set(map(str, task.responses)), {str(source.name) for source in task.sources}
    others: dict[Any, Any] = {}
    named: dict[str, float] = {}
    usual = None
    for key, value in given.items():
        name = str(key) if str(key) in names else str(key).removeprefix("response:")
        if str(key) in sources & names and task.answers is None:
            raise InputError(f"costs has {quoted(key)}, a source and a response; write source:{key} or response:{key}")
        if str(key) in sources or str(key).lower() in _ROLES or not (name in names or name == "response"):
            others[key] = value
        elif name in named:
            raise InputError(f"costs gives {quoted(name)} twice; keep one")
        elif name in names:
            named[name] = _cost(key, value)
        else:
            usual = _cost(key, value)
    if usual is not None:
        named = {str(name): named.get(str(name), usual) for name in task.responses}
    if named:
        own = {} if task.cost is None else dict(zip(map(str, task.responses), task.cost.T, strict=True))
        if absent := [name for name in map(str, task.responses) if name not in own and name not in named]:
            raise InputError(
                f"costs leaves out the response {quoted(absent[0])}; name it too, or give response=COST for the rest"
            )
        task = task.costing(own | named)
    return task, read_costs(others, task), named


def _as_the_task_spells(given: Mapping[Any, Any], task: Task) -> dict[Any, Any]:
    """`given` with the task's own spelling for each name that differs from it only in letter case or accents."""
    names = [*(source.name for source in task.sources), *task.responses]
    known = [*names, *(f"source:{source.name}" for source in task.sources), *(f"response:{n}" for n in task.responses)]
    found = match_names((key for key in given if str(key).lower() not in (*_ROLES, "response")), known)
    return {key if str(found.get(key, key)) == str(key) else found[key]: value for key, value in given.items()}


def _cost(key: Any, value: Any) -> float:
    cost = rational(f"the cost of {quoted(key)}", value)
    if not (cost == 0 or 1 / DEAREST <= cost <= DEAREST):
        raise InputError(f"the cost of {quoted(key)} is {quoted(value)}; give 0, or a number from 1e-30 to 1e30")
    return float(cost)
