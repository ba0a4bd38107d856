"""Terminal text for schedules, samplers and the all-policy bound."""

import textwrap
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from callfront.core.numbers import readable
from callfront.report.text import counted, shown, status_line, table
from callfront.schedules.batches import count_compositions
from callfront.schedules.results import (
    POLICY_CLASS,
    POLICY_CLASS_COVERS,
    SAMPLER_ASSUMPTIONS,
    SCHEDULE_CLASS,
    Best,
    BestSchedules,
    Interval,
    Mixture,
    PolicyBound,
    SamplerScore,
    ScheduleTable,
    Score,
    ScoredSamplers,
    ScoredSchedule,
    TableRow,
)

_MOST_SHOWN = 6
_MOST_STEPS = 24
_POLICY_CLASS = f"Policy class {POLICY_CLASS}. {POLICY_CLASS_COVERS}"
_SCHEDULES = f"Schedules: {SCHEDULE_CLASS}"


def describe_schedule(result: Any) -> str:
    """Any result of `schedule`."""
    rounds = "as many rounds as it takes" if result.rounds is None else counted(result.rounds, "round")
    lines = [f"Total variation from the teacher, for {counted(result.pairs, 'pair')} in {rounds}:", ""]
    if isinstance(result, BestSchedules):
        lines += _comparison(result)
        notes = [_SCHEDULES]
    elif isinstance(result, ScoredSchedule):
        lines += _schedules(_both("given", result))
        notes = [_SCHEDULES]
    else:
        lines += _samplers(result.samplers if isinstance(result, ScoredSamplers) else [result])
        notes = [SAMPLER_ASSUMPTIONS]
    if result.bound is not None:
        notes.append(f"The supplied certificate is valid: no policy of its class is below {_down(result.bound)}.")
    if result.bound is not None or notes[0] != _SCHEDULES:
        notes.append(_POLICY_CLASS)
    return "\n".join([*lines, "", *_wrapped(notes), status_line(result, "only what is shown is proved")])


def describe_bound(result: PolicyBound) -> str:
    lines = [f"The best policy's total variation, for {counted(result.pairs, 'pair')} in {result.rounds} rounds:", ""]
    policies = "1 policy" if result.policies == 1 else f"a mixture of {result.policies} policies"
    lines += [f"  at least {_down(result.lower, 12)}", f"  at most  {_up(result.upper, 12)}, by {policies}", ""]
    rows = [
        (name, _up(value), "none" if budget is None else readable(budget)) for name, value, budget in error_rows(result)
    ]
    lines += table(("oracle's error", "at most", "budget"), rows, left=[0, 2])
    return "\n".join([*lines, "", *_wrapped([_POLICY_CLASS]), status_line(result, "both ends are proved")])


def error_rows(result: PolicyBound) -> list[tuple[str, Fraction, Fraction | None]]:
    return [
        ("KL divergence, in nats", result.kl.upper, result.kl_budget),
        ("worst head error", result.head_error, result.head_error_budget),
        ("largest mean head error", max(e.upper for e in result.mean_head_errors), result.mean_head_error_budget),
    ]


def describe_table(result: ScheduleTable) -> str:
    bounded = any(row.policy_bound for row in result.rows)
    header = ["oracle", "pairs", "rounds", "geometric", "equal", "best fixed", "batches", "best permuted", "batches"]
    lines = table(header + ["mixture", "any policy"] * bounded, map(_table_row, result.rows), left=[0, 6, 8])
    notes = ["Total variation from the teacher; geometric and equal have fixed labels.", _SCHEDULES]
    if sampled := [row for row in result.rows if row.samplers]:
        names = [f"{score.sampler}{'' if score.in_class else '*'}" for score in sampled[0].samplers]
        rows = [[row.name, row.rounds, *(_fixed(score.tv) for score in row.samplers)] for row in sampled]
        lines += ["", *table(["oracle", "rounds", *names], rows, left=[0])]
        notes.append(f"* is outside the class; fast-dllm takes as many rounds as it needs. {SAMPLER_ASSUMPTIONS}")
    if bounded or sampled:
        notes.append(_POLICY_CLASS)
    return "\n".join([*lines, "", *_wrapped(notes), status_line(result, "only what is shown is proved")])


def describe_self_test(result: Any) -> str:
    rows = [("FAILED" if check.failures else "ok", check.cases, check.name) for check in result.checks]
    lines = table(("result", "cases", "check"), rows, left=[0, 2])
    lines += [f"Failed: {case}" for check in result.checks for case in check.failures[:_MOST_SHOWN]]
    return "\n".join([*lines, f"The self-test {'passed' if result.passed else 'failed'}."])


def _comparison(result: BestSchedules) -> list[str]:
    bests = ("fixed", result.best_fixed), ("permuted", result.best_permuted)
    rows = [*_both("geometric", result.geometric), *_both("equal", result.equal)]
    for labels, best in bests:
        value = readable(best.tv) if best.tv is not None else f"best is {_down(best.lower)} to {_up(best.upper)}"
        rows.append(("best" if best.tv is not None else "best found", labels, _steps(best.tokens_per_step), value))
    lines = _schedules(rows)
    total = count_compositions(result.pairs, len(result.equal.batches))
    if total > 1 and all(best.tie_count == total for _, best in bests):
        lines += ["", *_wrapped([f"All {total:,} schedules tie."])]
    elif ties := [_ties(labels, best) for labels, best in bests if (best.tie_count or 0) > 1]:
        lines += ["", *_wrapped(ties)]
    if result.best_mixture is not None:
        lines += ["", *_mixture(result.best_mixture)]
    if result.table is not None:
        lines += ["", f"Every schedule is in {shown(result.table)}."]
    return lines


def _both(name: str, score: Score) -> list[tuple[str, str, str, str]]:
    values = ("fixed", score.fixed_tv, score.fixed_bounds), ("permuted", score.permuted_tv, score.permuted_bounds)
    return [(name, labels, _steps(score.tokens_per_step), _value(tv, bounds)) for labels, tv, bounds in values]


def _schedules(rows: Iterable[tuple[str, ...]]) -> list[str]:
    return table(("schedule", "labels", "tokens per step", "distance"), rows, left=range(4))


def _ties(labels: str, best: Best) -> str:
    listed = "; ".join(_steps(batches) for batches in best.ties[:_MOST_SHOWN])
    more = "; ..." if (best.tie_count or 0) > _MOST_SHOWN else "."
    return f"{best.tie_count:,} schedules tie with {labels} labels. Their batches: {listed}{more}"


def _mixture(mixture: Mixture) -> list[str]:
    rows = [(_fixed(part.weight), _steps(part.tokens_per_step)) for part in mixture.parts[:_MOST_SHOWN]]
    rest = len(mixture.parts) - len(rows)
    return [
        f"The best mixture of permuted schedules is from {_down(mixture.lower, 9)} to {_up(mixture.upper, 9)}:",
        *table(("weight", "tokens per step"), rows, left=[1]),
        *[f"and {rest} more, which --json lists."] * bool(rest),
    ]


def _samplers(scores: Iterable[SamplerScore]) -> list[str]:
    def steps(score: SamplerScore) -> str:
        if score.tokens_per_step is not None:
            return _steps(score.tokens_per_step)
        return "" if score.expected_rounds is None else f"random, {score.expected_rounds:.2f} rounds"

    rows = [(s.sampler, "inside" if s.in_class else "outside", steps(s), _value(s.tv)) for s in scores]
    return table(("sampler", "class", "tokens per step", "distance"), rows, left=range(4))


def _table_row(row: TableRow) -> list[object]:
    found = row.schedules
    cells = [row.name, found.pairs, row.rounds, _fixed(found.geometric.fixed_tv), _fixed(found.equal.fixed_tv)]
    for best in (found.best_fixed, found.best_permuted):
        cells += [_fixed(best.tv), _steps(best.batches)]
    for ends in (found.best_mixture, row.policy_bound):
        if ends is not None:
            low, high = _fixed(ends.lower), _fixed(ends.upper)
            cells.append(low if low == high else f"{_down(ends.lower)} to {_up(ends.upper)}")
    return cells


def _steps(tokens: tuple[int, ...]) -> str:
    return ",".join(map(str, tokens[:_MOST_STEPS])) + ",..." * (len(tokens) > _MOST_STEPS)


def _value(value: Fraction | None, bounds: Interval | None = None) -> str:
    if bounds is not None:
        return f"{_down(bounds.lower)} to {_up(bounds.upper)}"
    return "not computed" if value is None else readable(value)


def _fixed(value: Fraction | None) -> str:
    return "not computed" if value is None else f"{float(value):.6f}"


def _down(value: Fraction, places: int = 6) -> str:
    return f"{value.numerator * 10**places // value.denominator / 10**places:.{places}f}"


def _up(value: Fraction, places: int = 6) -> str:
    return f"{-(-value.numerator * 10**places // value.denominator) / 10**places:.{places}f}"


def _wrapped(notes: Iterable[str]) -> list[str]:
    return [line for note in notes for line in textwrap.wrap(note, 100)]
