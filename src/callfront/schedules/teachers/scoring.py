"""Score samplers on a teacher: pick the method, keep to the limits, and turn the rows' chances into figures."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import gmpy2
import numpy as np
from gmpy2 import mpq

from callfront.core.errors import InputError
from callfront.core.fields import Array
from callfront.schedules.stopping import SIZE_LIMIT, Meter, Stopped
from callfront.schedules.teachers.denoisers import CodeDenoiser, FunctionDenoiser, TableDenoiser, UserDenoiser
from callfront.schedules.teachers.forward import EXACT_COST, MOST_CELLS, Forward, TooSlow
from callfront.schedules.teachers.markov import Information
from callfront.schedules.teachers.results import Change, CurvePoint, Score, number
from callfront.schedules.teachers.stages import Plan, Stage, plan_of
from callfront.schedules.teachers.table import Table
from callfront.schedules.teachers.teacher import Chain, Code, Law, Teacher

MOST_WORK = 6 * 10**9  # About a minute. A time limit lifts it.
SMALL_ROWS, SMALL_WORK = 1024, 10**6  # Up to these, and for short weights, the figures are fractions.
_CURVE_WORK, _CURVE_POINTS = 3 * 10**7, 6
_LISTED_WORDS = 256  # A code with more is scored by its ranks.
_SHOWN = 10  # Gains, and losses.
_HIGHEST_POWER = 64  # Of a head, in fractions.
_ROUNDING = 2.0**-52
_TINY = 1e-280  # A smaller float may have lost digits to underflow.


@dataclass(frozen=True)
class Scorer:
    teacher: Teacher
    temperature: Fraction
    block: int | None
    denoiser: UserDenoiser | None
    exact: bool | None
    meter: Meter
    most_work: float = MOST_WORK
    small_work: int = SMALL_WORK

    def score(self, plan: Plan, rounds: int | None) -> tuple[Score, int]:
        """The score, and the work that it took. Raises `Stopped` if no figure is within reach."""
        teacher, alike = self.teacher, self.denoiser is None and (plan.named or plan.groups is not None)
        if isinstance(teacher, Code) and alike and teacher.size > _LISTED_WORDS:
            score, run = self._of_code(teacher, plan)
        else:
            try:
                if not teacher.listable:
                    raise Stopped(SIZE_LIMIT)
                score, run = self._of_table(teacher.table, plan)
            except Stopped as stop:
                if str(stop) != SIZE_LIMIT or not isinstance(teacher, Chain) or self.denoiser is not None or self.exact:
                    raise
                return replace(self._of_chain(teacher, plan), tokens_per_step=plan.counts), 0
        in_time = not plan.until_done or rounds is None or run.most_rounds <= rounds
        in_class = self.temperature == 1 and self.denoiser is None and not run.saw_values and in_time
        return replace(score, in_class=in_class, tokens_per_step=plan.counts), run.work

    def curve(self, name: str, score: Score, work: int, rounds: int) -> tuple[CurvePoint, ...]:
        """A named sampler's errors in some smaller numbers of rounds, while they are quick, and then in `rounds`."""
        least, points = -(-self.teacher.length // (self.block or self.teacher.length)), []
        quick = replace(self, exact=False, most_work=max(_CURVE_WORK, work // 2))
        fewer = np.unique(np.linspace(least, rounds, _CURVE_POINTS).round().astype(int))[:-1].tolist()
        if self.denoiser is None:
            for count in fewer:
                try:
                    found = quick.score(plan_of(name, self.teacher.length, count, self.block), count)[0]
                except Stopped as stop:
                    if str(stop) == SIZE_LIMIT:
                        continue
                    break
                points.append(CurvePoint(rounds=count, tv=found.tv_float, kl=found.kl))
        return (*points, CurvePoint(rounds=rounds, tv=score.tv_float, kl=score.kl))

    def refusal(self, plan: Plan, rounds: int | None, stop: Stopped) -> InputError:
        """Why a sampler is out of reach, with a length and a block at which every sampler is within it."""
        teacher, most = self.teacher, MOST_WORK / (EXACT_COST if self.exact else 1)
        if isinstance(teacher, Chain):
            tokens, rows = len(teacher.start), math.inf
        elif isinstance(teacher, Code) and plan.named and self.denoiser is None:
            tokens, rows = 1, teacher.field.size
        else:
            tokens, rows = len(teacher.table.tokens), len(teacher.table.codes)

        def fits(width: int, rows: float, blocks: int) -> bool:
            steps = blocks * width if plan.until_done else max(blocks, rounds or width)
            return rows * 2**width <= MOST_CELLS and rows * 3**width * steps <= most

        widths = range(1, min(teacher.length, 21))
        length = max((n for n in widths if fits(n, min(rows, max(tokens**n, rows * (tokens == 1))), 1)), default=1)
        fixes = [f"a length of {length}"]
        if isinstance(teacher, Chain) and plan.named and self.denoiser is None and not self.exact:
            blocks = [n for n in widths if fits(n, tokens ** (n + 1), 2)]
        else:
            blocks = [n for n in widths if teacher.listable or tokens == 1 if fits(n, rows, -(-teacher.length // n))]
        if blocks:
            needed = "" if plan.until_done else f" with {-(-teacher.length // blocks[-1]):,} rounds or more"
            fixes.append(f"block={blocks[-1]} (--block){needed}")
        if isinstance(stop, TooSlow):
            fixes.append("a time_limit= (--time-limit) of minutes or more")
        if self.exact:
            fixes.append("floats, without exact= (--exact)")
        return InputError(f"{plan.name} on {teacher.summary} has too many states; give {', or '.join(fixes)}")

    def _run(self, denoiser: Any, stages: Sequence[Stage]) -> tuple[Forward, Array]:
        most = self.most_work / (EXACT_COST if denoiser.exact else 1)
        run = Forward(denoiser, self.temperature, self.meter, most)
        return run, run.run(stages)

    @cached_property
    def _rational(self) -> bool:
        """Whether tempered heads are rational."""
        return self.temperature == 0 or (self.temperature.numerator == 1 and 1 / self.temperature <= _HIGHEST_POWER)

    def _of_table(self, table: Table, plan: Plan) -> tuple[Score, Forward]:
        def denoiser(exact: bool) -> TableDenoiser:
            if self.denoiser is None:
                return TableDenoiser(table, exact)
            return FunctionDenoiser(table, exact, self.denoiser, self.meter)

        if self.exact and not self._rational:
            raise InputError(f"fractions need a temperature of 0, 1, 1/2, ... or 1/{_HIGHEST_POWER}; leave exact out")
        run, chances = self._run(denoiser(bool(self.exact)), plan.stages)
        rounded = table.rounded or getattr(run.denoiser, "rounded", False)
        if self.exact is None and self._rational and not rounded and len(table.codes) <= SMALL_ROWS:
            bits = table.total.bit_length() * (self.temperature.denominator if self.temperature else 1)
            if run.work * (1 + bits // 64) <= self.small_work:
                run, chances = self._if_in_time(lambda: self._run(denoiser(True), plan.stages)) or (run, chances)
        return self._figures(plan.name, table, run, chances), run

    @staticmethod
    def _if_in_time(improve: Callable[[], tuple[Forward, Array]]) -> tuple[Forward, Array] | None:
        try:
            return improve()
        except Stopped:
            return None

    def _relative_error(self, run: Forward, rows: int) -> float:
        """A bound on the relative error of a row's chance. Every term is positive, so nothing cancels."""
        if run.exact:
            return 0.0
        power = 1 + float(1 / self.temperature if self.temperature else 0)
        return _ROUNDING * (run.terms + run.factors * (8 + 4 * power * (rows + 2)) + rows)

    def _figures(self, name: str, table: Table, run: Forward, chances: Array) -> Score:
        teacher, relative = table.chances(run.exact), self._relative_error(run, len(table.codes))
        changes, kl, spread = chances - teacher, None, 0.0
        if run.exact and chances.all():
            logs = np.array([float(gmpy2.log(ratio)) for ratio in teacher / chances])
        elif not run.exact and chances.min() > _TINY:
            logs = np.log(teacher / chances)
        elif run.exact or (chances.min() == 0 and (self.temperature == 0 or self.denoiser is not None)):
            logs, kl = None, math.inf
        else:
            logs = None
        if logs is not None:
            kl, spread = max(0.0, math.fsum(table.chances() * logs)), float(table.chances() @ np.abs(logs))
        error = (relative + 8 * _ROUNDING) * (1 + max(spread, run.most_rounds, float(run.expected_rounds)))
        tv, valid = self._sum(-changes[changes < 0]), self._sum(chances)
        if not run.exact:
            tv, valid, changes = min(tv, 1.0), min(valid, 1.0), np.where(abs(changes) > relative * teacher, changes, 0)
            if not changes.any():  # Every chance is the teacher's to within rounding.
                tv, kl, valid = 0.0, 0.0, 1.0
        order = np.argsort(changes.astype(float), kind="stable")
        gains, losses = (
            tuple(
                Change(sequence=table.written(at), teacher=float(teacher[at]), sampler=float(chances[at]))
                for at in rows[:_SHOWN].tolist()
                if sign * changes[at] > 0
            )
            for sign, rows in ((1, order[::-1]), (-1, order))
        )
        score = _score(name, number(tv), kl, number(valid), number(run.expected_rounds), error)
        return replace(score, gains=gains, losses=losses, _chances=chances, _table=table)

    def _sum(self, values: Array) -> Any:
        """Rationals are added in pairs, since their denominators grow."""
        if values.dtype != object:
            return float(values.sum())
        terms = [mpq(0), *values]
        while len(terms) > 1:
            self.meter(sum(term.denominator.bit_length() for term in terms))
            terms = [sum(terms[at : at + 2]) for at in range(0, len(terms), 2)]
        return terms[0]

    def _of_code(self, code: Code, plan: Plan) -> tuple[Score, Forward]:
        def run_in(exact: bool) -> tuple[Forward, Array]:
            # Uniform and forced heads are the same at every temperature.
            plain = replace(self, temperature=Fraction(1))
            return plain._run(CodeDenoiser(code, exact, plan.stages, self.meter), plan.stages)

        underflows = code.length * math.log10(code.field.size) > 200
        run, chances = run_in(bool(self.exact) or underflows)
        if self.exact is None and not run.exact and run.work <= self.small_work:
            run, chances = self._if_in_time(lambda: run_in(True)) or (run, chances)
        valid = min(chances[0] * code.size, mpq(1) if run.exact else 1.0)
        kl = abs(float(gmpy2.log(valid)))
        relative = 0.0 if run.exact else _ROUNDING * (run.terms + run.factors * (8 + code.field.size))
        error = (relative + 8 * _ROUNDING) * (1 + max(kl, run.most_rounds))
        return _score(plan.name, number(1 - valid), kl, number(valid), number(run.expected_rounds), error), run

    def _of_chain(self, chain: Chain, plan: Plan) -> Score:
        """What is known of a chain that is too long to list. Its total variation is only bounded."""
        stage, groups, counts = plan.stages[0], plan.groups, plan.counts
        if groups is None and plan.named and len(plan.stages) > 1:
            return self._of_blocks(chain, plan)
        random = len(plan.stages) == 1 and self.temperature == 1 and stage.sampler.order == "uniform"
        rates = stage.sampler.listed if stage.sampler.rate is not None else None
        if groups is None and not (random and (counts or rates)):
            raise Stopped(SIZE_LIMIT)
        information = Information(chain, self.meter)
        kl = None if groups is None else information.of_order(groups, self.temperature)
        if groups is not None:
            bound = kl
        else:
            bound = information.of_rates(rates) if rates else information.of_random_order(counts or ())
        error = information.error * (1 if self.temperature in (0, 1) else 2 + float(1 / self.temperature))
        always_valid = bool(information.step.all())
        return Score(
            sampler=plan.name,
            kl=kl,
            valid=1.0 if always_valid else None,
            expected_rounds=float(len(counts)) if always_valid and counts else None,
            error=error,
            upper=_tv_bound(bound, error),
            kl_upper=None if bound is None or groups is not None else bound + error,
            in_class=self.temperature == 1,
        )

    def _of_blocks(self, chain: Chain, plan: Plan) -> Score:
        """A block's law depends only on the token before it, so each kind of block is scored once for each token."""
        states, size = len(chain.start), len(plan.stages[0].positions)
        if size > chain.longest_listable():
            raise Stopped(SIZE_LIMIT)
        floats = replace(self, exact=False, most_work=self.most_work / states)
        start, alive = np.array(chain.start, float), np.ones(1)
        known: dict[Any, Any] = {}
        kl, rounds, error, saw_values = 0.0, 0.0, 0.0, False

        def block(first: Law, stage: Stage) -> tuple[Any, ...]:
            table = chain.paths(first, len(stage.positions))
            moved = replace(stage, positions=tuple(range(len(stage.positions))))
            score, run = floats._of_table(table, replace(plan, stages=(moved,)))
            ends = np.bincount(np.array(table.tokens)[table.codes[:, -1]], score._chances, states)
            return math.nan if score.kl is None else score.kl, score.expected_rounds, ends, score.error, run.saw_values

        for at, stage in enumerate(plan.stages):
            self.meter(2**14)
            if (kind := (at > 0, len(stage.positions), stage.rounds)) not in known:
                scored = [block(first, stage) for first in (chain.transition if at else [chain.start])]
                known[kind] = [np.array(column) for column in zip(*scored, strict=True)]
            kls, steps, ends, errors, saw = known[kind]
            kl += float(start[start > 0] @ kls[start > 0] if at else kls[0])
            rounds, alive = rounds + float(alive @ steps), alive @ ends
            error, saw_values = error + float(errors.max()), saw_values or bool(saw.any())
        valid, error = min(1.0, float(alive.sum())), error * (1 + rounds)
        return Score(
            sampler=plan.name,
            kl=None if math.isnan(kl) else kl,
            valid=valid,
            expected_rounds=rounds,
            error=error,
            lower=max(0.0, 1 - valid - error),
            upper=_tv_bound(None if math.isnan(kl) else kl, error),
            in_class=self.temperature == 1 and not saw_values and not plan.until_done,
        )


def _score(name: str, tv: Any, kl: float | None, valid: Any, rounds: Any, error: float) -> Score:
    lower, upper = (tv, tv) if isinstance(tv, Fraction) else (max(0.0, tv - error), min(1.0, tv + error))
    return Score(sampler=name, tv=tv, kl=kl, valid=valid, expected_rounds=rounds, error=error, lower=lower, upper=upper)


def _tv_bound(kl: float | None, error: float) -> float:
    """The lower of Pinsker's bound and that of Bretagnolle and Huber."""
    return 1.0 if kl is None else math.sqrt(min((kl + error) / 2, -math.expm1(-kl - error)))
