"""The best fixed order, the best adaptive policy in KL and the most valid policy of any teacher, with a certificate."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import zip_longest
from typing import Any

from callfront.core.documents import certificate_of
from callfront.core.errors import InputError
from callfront.core.results import Json, plain
from callfront.schedules.results import POLICY_CLASS
from callfront.schedules.sampler import Sampler
from callfront.schedules.stopping import SIZE_LIMIT, Meter, Stopped
from callfront.schedules.teachers import chain_order, table_optima
from callfront.schedules.teachers.markov import Information
from callfront.schedules.teachers.results import (
    DETERMINISTIC_CLASS,
    FIXED_CLASS,
    Choices,
    Groups,
    LeastKl,
    MostValid,
    OptimaAt,
    Score,
    TeacherOptima,
)
from callfront.schedules.teachers.scoring import SMALL_ROWS, Scorer
from callfront.schedules.teachers.stages import plan_of
from callfront.schedules.teachers.teacher import Chain, Code, Teacher

_ROOM = 4  # The claimed bounds are this many rounding errors out, so that a checker's own rounding fits within them.
_GRID = 2**64  # The denominator of those bounds.
_CLASSES = {"best_order": FIXED_CLASS, "best_adaptive": DETERMINISTIC_CLASS, "most_valid": POLICY_CLASS}


def optima_of(teacher: Teacher, rounds: int, meter: Meter, limited: bool, certificate: bool) -> TeacherOptima:
    """`limited` says that there is a time limit, which lifts that on a chain's work."""
    search, stopped = _Search(teacher, rounds, meter), None
    try:
        search.run(math.inf if limited else chain_order.MOST_STEPS)
    except Stopped as stop:
        stopped = str(stop)
    if stopped == SIZE_LIMIT and not search.found:
        raise search.refusal()
    curves = zip_longest(*(search.curves.get(name, ()) for name in _CLASSES))
    result = TeacherOptima(
        status="bounded" if stopped else "optimal",
        stopped=stopped,
        teacher=teacher.summary,
        rounds=rounds,
        best_order=search.found.get("best_order"),
        best_adaptive=search.found.get("best_adaptive"),
        most_valid=search.found.get("most_valid"),
        error=search.error,
        curve=tuple(OptimaAt(rounds=k, order_kl=a, adaptive_kl=b, valid=c) for k, (a, b, c) in enumerate(curves, 1)),
    )
    return replace(result, certificate=_certificate(teacher, rounds, search.found)) if certificate else result


class _Search:
    """Finds the optima one by one, so that those found before a stop are kept."""

    def __init__(self, teacher: Teacher, rounds: int, meter: Meter) -> None:
        self.teacher, self.rounds, self.meter = teacher, rounds, meter
        self.found: dict[str, Any] = {}
        self.curves: dict[str, Sequence[float | None]] = {}
        self.error = 0.0
        self._reach = teacher.length

    def run(self, most_steps: float) -> None:
        teacher, rounds, length = self.teacher, self.rounds, self.teacher.length
        if isinstance(teacher, Code):
            # An information set is uniform and independent, and forces all the rest.
            pivots = tuple(teacher.pivots.tolist())
            groups = pivots, tuple(sorted(set(range(length)).difference(pivots)))
            self._only(tuple(filter(None, groups)), 2.0**-48 * length * math.log(teacher.field.size))
        elif isinstance(teacher, Chain):
            self._of_chain(teacher, most_steps)
        else:
            error = table_optima.rounding_error(teacher.table, rounds)
            try:
                subsets = table_optima.Subsets(teacher.table, rounds, self.meter)
            except Stopped as stop:
                if str(stop) != SIZE_LIMIT or 1 < rounds < length:
                    raise
                return self._only(tuple((at,) for at in range(length)), error)
            self._add("best_order", *subsets.best_order(), error)
            self._adaptive(subsets, error)

    def refusal(self) -> InputError:
        teacher = self.teacher
        if isinstance(teacher, Chain):
            lengths: Sequence[int] = [2**power for power in range(21)]
            length = max(n for n in lengths if chain_order.steps(n, self.rounds, self._reach) <= chain_order.MOST_STEPS)
            more = f"or {teacher.length.bit_length()} rounds, which are exact"
        else:
            rows, tokens = len(teacher.table.codes), len(teacher.table.tokens)
            lengths = range(1, table_optima.LONGEST + 1)
            length = max(n for n in lengths if min(rows, tokens**n) * 2**n <= table_optima.MOST_ORDER_CELLS)
            more = "or score a sampler in blocks"
        return InputError(f"the optima for {teacher.summary} have too many states; give a length of {length:,}, {more}")

    def _of_chain(self, chain: Chain, most_steps: float) -> None:
        information = Information(chain, self.meter)
        self._reach, small = information.reach, chain.length <= table_optima.LONGEST and chain.listable
        small = small and len(chain.table.codes) * 2**chain.length <= table_optima.MOST_ADAPTIVE_CELLS
        if self.rounds >= chain.length.bit_length() and not small:
            return self._only(chain_order.halving(chain.length), information.error)
        rounds = min(self.rounds, chain.length.bit_length())
        self._add("best_order", *chain_order.best_order(information, rounds, most_steps), information.error)
        if not small:
            raise Stopped(SIZE_LIMIT)
        subsets = table_optima.Subsets(chain.table, rounds, self.meter)
        self._adaptive(subsets, table_optima.rounding_error(chain.table, self.rounds))

    def _adaptive(self, subsets: table_optima.Subsets, error: float) -> None:
        order = self.found["best_order"]
        if not subsets.adaptive and order.kl == 0:  # Nothing beats an order that is exact.
            self._add("best_adaptive", [0.0], order.groups, error)
            self._add("most_valid", [1.0], order.groups, error)
            return
        (kls, adaptive), (losses, most_valid) = subsets.best_policies()
        self._add("best_adaptive", kls, adaptive, error)
        self._add("most_valid", [1 - loss for loss in losses], most_valid, error)
        if len(subsets.table.codes) <= SMALL_ROWS:
            with suppress(Stopped):
                if isinstance(valid := self._score(most_valid).valid, Fraction):
                    self.found["most_valid"] = replace(self.found["most_valid"], valid=valid)

    def _only(self, exact: Groups, error: float) -> None:
        """All three, from an order that is exact; or with one round, from the only policy that there is."""
        groups, kl, valid = exact, 0.0, Fraction(1)
        if len(exact) > self.rounds:
            score: Any = self._score(groups := (tuple(range(self.teacher.length)),))
            if score.kl is None:
                raise Stopped(SIZE_LIMIT)
            kl, valid = score.kl, score.valid
        for name, value in zip(_CLASSES, (kl, kl, valid), strict=True):
            self._add(name, [value], groups, error)

    def _score(self, policy: Groups | Choices) -> Score:
        plan = plan_of(Sampler(groups=policy), self.teacher.length, self.rounds if callable(policy) else None, None)
        return Scorer(self.teacher, Fraction(1), None, None, None, self.meter).score(plan, None)[0]

    def _add(self, name: str, values: Sequence[Any], policy: Groups | Choices, error: float) -> None:
        """Keep an optimum. `values` has it last, after those for each smaller number of rounds if they are known."""
        value, room = values[-1], Fraction(_ROOM * error)
        lower = max(Fraction(0), Fraction(math.floor((Fraction(value) - room) * _GRID), _GRID))
        upper = Fraction(math.ceil((Fraction(value) + room) * _GRID), _GRID)
        fields: Any = {"choices" if isinstance(policy, Choices) else "groups": policy, "policy_class": _CLASSES[name]}
        if name == "most_valid":
            self.found[name] = MostValid(valid=value, lower=lower, upper=min(upper, Fraction(1)), **fields)
        else:
            self.found[name] = LeastKl(kl=value, lower=lower, upper=upper, **fields)
        self.curves[name] = values if len(values) > 1 else ()
        self.error = max(self.error, _ROOM * error)


def _certificate(teacher: Teacher, rounds: int, found: dict[str, Any]) -> Json | None:
    claim = {
        name: {key: getattr(best, key) for key in ("policy_class", "lower", "upper")} for name, best in found.items()
    }
    proof = {
        name: {"groups": plain(best.groups)} if best.choices is None else {"choices": best.choices.to_json()}
        for name, best in found.items()
    }
    return certificate_of("teacher", teacher.to_json(), {"rounds": rounds, **claim}, proof) if found else None
