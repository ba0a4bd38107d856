"""What each step of a policy costs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.memory import require
from callfront.core.numbers import rational
from callfront.core.results import Record
from callfront.core.spelling import match_names
from callfront.tables.responses import DEAREST
from callfront.tables.task import Task

_ROLES = {"call": "call", "verify": "verification", "verification": "verification"}
_WRONG = "wrong"


@dataclass(frozen=True, kw_only=True)
class Fee(Record):
    """A cost that a branch pays once, at its first call to any of `sources`."""

    sources: tuple[str, ...]
    cost: float


@dataclass(frozen=True, kw_only=True)
class Costs(Record):
    """A source's cost is paid at each call, unless the source is in `once`. A set of `fees` is a bit mask."""

    call: float = 1.0  # For a designed source, and for any that `sources` leaves out.
    verification: float = 0.0
    sources: Mapping[str, float]
    once: tuple[str, ...] = ()  # The sources whose cost a branch pays only at its first call to them.
    shared: tuple[Fee, ...] = ()  # Paid besides the sources' own costs.

    def of(self, source: Any) -> float:
        return self.sources.get(str(source), self.call)

    def each(self, source: Any) -> float:
        """What every call to a source pays, whatever was called before."""
        return 0.0 if str(source) in self._once else self.of(source)

    @cached_property
    def fees(self) -> tuple[Fee, ...]:
        """All that is paid once on a branch and is not free."""
        own = (Fee(sources=(name,), cost=self.of(name)) for name in self.once)
        return tuple(fee for fee in (*own, *self.shared) if fee.cost)

    def fees_of(self, source: Any) -> int:
        """The fees that a call to a source needs."""
        return self._masks.get(str(source), 0)

    def amount(self, fees: int) -> float:
        return float(sum(self.fees[place].cost for place in range(fees.bit_length()) if fees >> place & 1))

    def paid(self, sources: Iterable[Any], draws: Iterable[float] = ()) -> list[float]:
        """The costs of a verification, these sources and these `draws` that are not 0, rising; 1 if all are free."""
        shared = (fee.cost for fee in self.shared)
        return sorted(filter(None, [self.verification, *map(self.of, sources), *shared, *draws])) or [1.0]

    def for_search(self, task: Task) -> "Costs":
        """The same costs for policies that never call a categorical source twice, which saves tracking those."""
        numeric = {str(source.name) for source in task.sources if source.kind == "numeric"}
        return replace(self, once=tuple(name for name in self.once if name in numeric))

    @property
    def counts_calls(self) -> bool:
        """Whether the expected cost is just the expected number of calls."""
        return not (self.verification or self.fees) and {self.call, *self.sources.values()} == {1.0}

    @cached_property
    def _once(self) -> frozenset[str]:
        return frozenset(self.once)

    @cached_property
    def _masks(self) -> dict[str, int]:
        masks: dict[str, int] = {}
        for place, fee in enumerate(self.fees):
            for name in fee.sources:
                masks[name] = masks.get(name, 0) | 1 << place
        return masks


FREE = Costs(call=0.0, sources={})


def read_costs(given: Any, task: Task) -> Costs:
    """`given` maps a source's name, `call` or `verification` to a cost; `source:NAME` always means a source.

    Sources share a cost under the key `A+B`, a tuple of names, or the name of one of the task's `shared_costs`.
    """
    if given is None:
        given = {}
    if not isinstance(given, Mapping):
        raise InputError(f'costs is {quoted(given)}; give a mapping such as {{"scan": 30, "verification": 5}}')
    names = dict.fromkeys(str(source.name) for source in task.sources)
    roles: dict[str, float] = {}
    sources: dict[str, float] = {}
    groups: dict[Any, float] = {}  # By a tuple of sources, or by the name that the task has for it.
    for key, value in given.items():
        name = str(key) if str(key) in names else str(key).removeprefix("source:")
        role = _ROLES.get(str(key).lower())
        if role and name in names and f"source:{name}" not in given:
            raise InputError(f"costs has {quoted(key)}, which is also a source; give that one's cost as source:{name}")
        table: dict[Any, float]
        if role or name in names:
            table, entry = (roles, role) if role else (sources, name)
        else:
            table, entry = groups, _group(key, task)
        if entry in table:
            raise InputError(f"costs gives {quoted(entry)} twice; keep one")
        table[entry] = _cost(key, value)
    own = [
        Fee(sources=tuple(step["sources"]), cost=groups.pop(name, step["cost"]))
        for name, step in task.shared_costs.items()
    ]
    added = [Fee(sources=members, cost=cost) for members, cost in groups.items()]
    # Where responses have costs in the user's own unit, a call at 1 of that unit would be arbitrary, so it is free.
    call = roles.get("call", float(task.cost is None))
    covered = added if "call" in roles or not call else own + added
    sources = {name: 0.0 for fee in covered for name in fee.sources} | sources
    once = tuple(
        str(source.name)
        for source in task.sources
        if source.kind != "noisy" and (str(source.name) in sources or roles.get("call"))
    )
    shared = tuple(fee for fee in own + added if fee.cost)
    return Costs(call=call, verification=roles.get("verification", 0.0), sources=sources, once=once, shared=shared)


def _group(key: Any, task: Task) -> Any:
    """The sources that a key joins, in the task's order; or the task's own name for a shared cost."""
    if (step := str(key).removeprefix("shared:")) in task.shared_costs:
        return step
    names = [str(source.name) for source in task.sources]
    parts = [str(part).strip() for part in (key if isinstance(key, tuple | frozenset) else str(key).split("+"))]
    found = match_names(parts, names)
    if unknown := [part for part in parts if part not in found] or ([] if parts else [str(key)]):
        sources = f", a source of {quoted(names)}" if names else ""
        raise InputError(
            f"costs names {quoted(unknown[0])}; use call, verification, wrong{sources} or a "
            f"response of {quoted(list(task.responses[:7]))}"
        )
    return tuple(name for name in names if name in found.values())


def wrong_answer_costs(given: Any, task: Task) -> dict[Any, Any]:
    """The entries of `given` that are costs of wrong answers: `wrong`, `wrong:ANSWER` and `wrong:ANSWER:TRUTH`."""
    keys = [key for key in given if str(key).split(":")[0].lower() == _WRONG] if isinstance(given, Mapping) else []
    taken = {*map(str, task.responses), *(str(source.name) for source in task.sources)} if keys else set()
    return {key: given[key] for key in keys if str(key) not in taken}


def _charging_errors(wrong: Mapping[Any, Any], task: Task) -> Task:
    """The task with each wrong answer's cost added to that response's cost on that row. The most specific key holds."""
    require(32 * len(task) * len(task.responses), "the costs of wrong answers", "use fewer rows or responses")
    failing = 1.0 - task.pass_chances()
    table, kinds = np.zeros(failing.shape), {}
    for key, value in wrong.items():
        if (kind := _kind_of_error(str(key), task)) in kinds:
            raise InputError(f"costs gives {quoted(key)} twice; keep one")
        kinds[kind] = _cost(key, value)
    for kind in sorted(kinds, key=len):
        rows = slice(None) if len(kind) < 2 else task.answers == kind[1]
        table[rows, kind[0] if kind else slice(None)] = kinds[kind]
    total = table * failing + (0.0 if task.cost is None else task.cost)
    return task.costing(dict(zip(map(str, task.responses), total.T, strict=True)))


def _kind_of_error(key: str, task: Task) -> tuple[int, ...]:
    """The places of the answer given and of the true one, as far as a key names them. A name may hold a colon."""
    if ":" not in key:
        return ()
    text, places = key.partition(":")[2], {str(name): place for place, name in enumerate(task.responses)}
    readings = [[text], *([text[:at], text[at + 1 :]] for at, letter in enumerate(text) if letter == ":")]
    for parts in readings:
        found = match_names(parts, places)
        if all(part in found for part in parts):
            if len(parts) == 2 and (task.answers is None or found[parts[0]] == found[parts[1]]):
                raise InputError(
                    f"costs has {quoted(key)}; name two different answers, on a task with one for each row"
                )
            return tuple(places[found[part]] for part in parts)
    raise InputError(
        f"costs has {quoted(key)}; write wrong:ANSWER or wrong:ANSWER:TRUTH, with names of {quoted(list(places)[:7])}"
    )


def read_all_costs(given: Any, task: Task) -> tuple[Task, Costs, dict[str, float]]:
    """The task under the costs that `given` sets for responses, the other costs, and the former by name.

    A key may be a response's name, `response:NAME`, or `response` for all those not named. The costs of wrong answers
    become costs of responses that differ by row, which is right only for a policy that verifies nothing.
    """
    if not isinstance(given, Mapping) or not given:
        return task, read_costs(given, task), {}
    wrong = wrong_answer_costs(given, task)
    given = _as_the_task_spells({key: value for key, value in given.items() if key not in wrong}, task)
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
    if wrong:
        task, named = _charging_errors(wrong, task), {}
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
