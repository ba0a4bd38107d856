"""Views of schedules, samplers and the all-policy bound."""

from fractions import Fraction
from typing import TYPE_CHECKING, Any

from callfront.core.numbers import counted
from callfront.schedules.batches import count_compositions
from callfront.schedules.results import (
    POLICY_CLASS,
    POLICY_CLASS_COVERS,
    SAMPLER_ASSUMPTIONS,
    SCHEDULE_CLASS,
    BestSchedules,
    PolicyBound,
    ScheduleTable,
    Score,
    ScoredSamplers,
    ScoredSchedule,
    TableRow,
)
from callfront.show.cells import between, down, listed, number, up
from callfront.show.landscape import landscape_figures
from callfront.show.marks import MARKERS, MOST_BARS, SERIES, bars, label, legend
from callfront.show.view import USUAL_SIZE, Figure, Row, Table, View, search_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DISTANCE = "total variation from the teacher"
_PROVED = "the values shown are proved, and the others were not reached"
_HEADER = ("schedule", "labels", "tokens per step", "distance", "lower", "upper")
_SCHEDULES = f"Schedules: {SCHEDULE_CLASS}"
_POLICIES = f"Policy class {POLICY_CLASS}. {POLICY_CLASS_COVERS}"
_MOST_TIES = 6
_MET = Fraction(1, 10**7)  # Bounds this close agree in all the digits shown.


def best_view(result: BestSchedules) -> View:
    rows = []
    for labels, best in (("fixed", result.best_fixed), ("permuted", result.best_permuted)):
        bounds = (best.lower, best.upper) if best.tv is None else (None, None)
        rows.append(("best", labels, best.tokens_per_step, best.tv, *bounds))
    rows += [*_scored("geometric", result.geometric), *_scored("equal", result.equal)]
    if (mixture := result.best_mixture) is not None:
        rows.append(("best mixture", "permuted", None, None, mixture.lower, mixture.upper))
    tables = [Table.of("schedules", "Total variation from the teacher", _HEADER, rows).printed()]
    if mixture is not None:
        title = f"The best mixture of permuted schedules, whose distance is {between(mixture.lower, mixture.upper, 9)}"
        parts = Table.of_fields("mixture", title, mixture.parts, "weight", "tokens_per_step")
        tables.append(parts.printed(most=6, places=6))
    best = result.best_fixed
    written = [] if result.table is None else [f"Every schedule is in {result.table}."]
    found = f"is {between(best.lower, best.upper)} from the teacher with fixed labels"
    sizes = f"batches {listed(best.batches, 12)}"
    return View(
        answer=f"For {_setting(result)}, the best schedule "
        + (f"{found}; the best found has {sizes}." if best.tv is None else f"has {sizes}, and {found}."),
        status=search_status(result, "a best schedule with bounds is only the best found"),
        figures=[*landscape_figures(result), _compared(rows)],
        tables=tables,
        notes=[*_ties(result), *written, *_notes(result, _SCHEDULES)],
    )


def _ties(result: BestSchedules) -> list[str]:
    bests = {"fixed": result.best_fixed, "permuted": result.best_permuted}
    total = count_compositions(result.pairs, len(result.equal.batches))
    if total > 1 and all(best.tie_count == total for best in bests.values()):
        return [f"All {total:,} schedules tie."]
    lines = []
    for labels, best in bests.items():
        if (count := best.tie_count or 0) > 1:
            batches = "; ".join(listed(tie) for tie in best.ties[:_MOST_TIES])
            end = "; ..." if count > _MOST_TIES else "."
            lines.append(f"{count:,} schedules tie with {labels} labels. Their batches: {batches}{end}")
    return lines


def score_view(result: ScoredSchedule) -> View:
    rows = _scored("given", result)
    fixed, permuted = ("not computed" if (ends := _ends(row)) is None else between(*ends) for row in rows)
    return View(
        answer=f"For {_setting(result)}, this schedule's distance from the teacher is {fixed} with fixed labels, "
        f"and {permuted} with permuted ones.",
        status=search_status(result, f"both distances are {between(result.lower, result.upper)}"),
        figures=[_compared(rows)],
        tables=[Table.of("schedules", "Total variation from the teacher", _HEADER, rows).printed()],
        notes=_notes(result, _SCHEDULES),
    )


def samplers_view(result: Any) -> View:
    scores = result.samplers if isinstance(result, ScoredSamplers) else [result]
    ranked = sorted(scores, key=lambda one: 2 if one.tv is None else one.tv)
    first = ranked[0]
    nearest = f"the nearest of {len(scores)} samplers, {first.sampler}," if len(scores) > 1 else first.sampler
    outcome = (
        "no sampler was scored in time" if first.tv is None else f"{nearest} is {number(first.tv)} from the teacher"
    )
    rows = [(one.sampler, one.tv, one.in_class, one.tokens_per_step, one.expected_rounds) for one in scores]
    where = "inside" if first.in_class else "outside"
    inside = {place for place, one in enumerate(ranked) if one.in_class}
    caption = "Each sampler's distance."
    if len(inside) < len(ranked):
        caption += " Grey ones are outside the class that the all-policy bound covers."
    return View(
        answer=f"For {_setting(result)}, {outcome}.",
        summary=[] if first.tv is None else [f"{first.sampler} is {where} the policy class {POLICY_CLASS}."],
        status=search_status(result, _PROVED),
        figures=[bars("samplers", caption, _DISTANCE, [(one.sampler, one.tv) for one in ranked], inside)],
        tables=[
            Table.of(
                "samplers",
                "Total variation from the teacher",
                ("sampler", "distance", "in class", "tokens per step", "expected rounds"),
                rows,
            ).printed()
        ],
        notes=_notes(result, SAMPLER_ASSUMPTIONS),
    )


def bound_view(result: PolicyBound) -> View:
    ends = [("best policy", (result.lower, result.upper))]
    policies = "1 policy" if result.policies == 1 else f"a mixture of {result.policies} policies"
    errors = [
        ("KL divergence, in nats", result.kl.upper, result.kl_budget),
        ("worst head error", result.head_error, result.head_error_budget),
        ("largest mean head error", max(e.upper for e in result.mean_head_errors), result.mean_head_error_budget),
    ]
    return View(
        answer=f"For {_setting(result)}, the best policy is at least {down(result.lower)} and at most "
        f"{up(result.upper)} from the teacher.",
        summary=[
            f"Its total variation is {between(result.lower, result.upper, 12)}, and {policies} attains the upper end."
        ],
        status=search_status(result, "both ends are proved"),
        figures=[
            bars("bound", "No policy of the class is below the lower end, and one attains the upper.", _DISTANCE, ends)
        ],
        tables=[
            Table.of_fields("bound", "The bound", [result], "pairs", "rounds", "lower", "upper", "policies"),
            Table.of("errors", "The oracle's errors", ("error", "upper bound", "budget"), errors).printed(),
        ],
        notes=[_POLICIES],
    )


def table_view(result: ScheduleTable) -> View:
    rows = [_table_row(row) for row in result.rows]
    header = list(rows[0]) if rows else ["oracle"]

    def draw(ax: "Axes") -> str | None:
        kept = rows[:MOST_BARS]
        for column, colour, marker in zip(
            ("best fixed", "best permuted", "geometric", "equal"), SERIES, MARKERS, strict=False
        ):
            values = [float("nan" if row[column] is None else row[column]) for row in kept]
            ax.plot(values, range(len(kept)), marker, color=colour, mfc="none", mew=1.3, ms=6, label=column)
        titles = [f"{label(row['oracle'], 22)}, {row['rounds']} rounds" for row in kept]
        ax.set_yticks(range(len(kept)), titles, usetex=False)
        ax.set(xlabel=_DISTANCE, ylim=(max(len(kept), 1) - 0.4, -0.6))
        legend(ax)
        return f"These are the first {len(kept)} of {len(rows):,}." if len(kept) < len(rows) else None

    compared = [row for row in rows if None not in (row["best fixed"], row["geometric"], row["equal"])]
    better = sum(row["best fixed"] < min(row["geometric"], row["equal"]) for row in compared)
    sampled = [(row.name, row.rounds, one.sampler, one.tv, one.in_class) for row in result.rows for one in row.samplers]
    title = "Total variation from the teacher; geometric and equal have fixed labels"
    # Where the bounds of a mixture or of any policy have met, the terminal shows only the upper one.
    ends = [(f"{name} lower", f"{name} upper") for name in ("mixture", "any policy")]
    met = [low for low, high in ends if all(row[low] is None or row[high] - row[low] < _MET for row in rows)]
    table = Table.of("schedules", title, header, (list(row.values()) for row in rows))
    tables, notes = [table.printed(most=len(rows), places=6, without=met)], [_SCHEDULES]
    if sampled:
        table = Table.of("samplers", "The samplers", ("oracle", "rounds", "sampler", "distance", "in class"), sampled)
        tables.append(table.printed(most=40, places=6))
        notes.append(f"Some samplers take as many rounds as they need. {SAMPLER_ASSUMPTIONS}")
    if sampled or any(row.policy_bound for row in result.rows):
        notes.append(_POLICIES)
    size = USUAL_SIZE[0], 1.3 + 0.22 * min(len(rows), MOST_BARS)
    return View(
        answer=f"The best schedule beats both the geometric and the equal one in {better:,} of "
        f"{counted(len(compared), 'setting')}.",
        status=search_status(result, _PROVED),
        figures=[
            Figure("schedules", "Each setting's proved distances; geometric and equal have fixed labels.", draw, size)
        ],
        tables=tables,
        notes=notes,
    )


def _table_row(row: TableRow) -> dict[str, Any]:
    found = row.schedules
    cells: dict[str, Any] = {"oracle": row.name, "pairs": found.pairs, "rounds": row.rounds}
    cells |= {"geometric": found.geometric.fixed_tv, "equal": found.equal.fixed_tv}
    for labels, best in (("fixed", found.best_fixed), ("permuted", found.best_permuted)):
        cells |= {f"best {labels}": best.tv, f"{labels} batches": best.batches}
        cells |= {f"{labels} {end}": getattr(best, end) if best.tv is None else None for end in ("lower", "upper")}
    for name, ends in (("mixture", found.best_mixture), ("any policy", row.policy_bound)):
        cells |= {f"{name} {end}": getattr(ends, end, None) for end in ("lower", "upper")}
    return cells


def _scored(name: str, score: Score) -> list[Any]:
    values = ("fixed", score.fixed_tv, score.fixed_bounds), ("permuted", score.permuted_tv, score.permuted_bounds)
    return [
        (name, labels, score.tokens_per_step, tv, ends and ends.lower, ends and ends.upper)
        for labels, tv, ends in values
    ]


def _ends(row: Row) -> tuple[Fraction, Fraction] | None:
    distance, lower, upper = row[3:]
    if distance is not None:
        return distance, distance
    return None if lower is None else (lower, upper)


def _compared(rows: list[Any]) -> Figure:
    values = [(f"{row[0]}, {row[1]}", _ends(row)) for row in rows]
    best = {place for place, row in enumerate(rows) if row[0] not in ("geometric", "equal")}
    return bars("comparison", "The distance of each schedule, with fixed or permuted labels.", _DISTANCE, values, best)


def _setting(result: Any) -> str:
    return counted(result.pairs, "pair") + ("" if result.rounds is None else f" in {counted(result.rounds, 'round')}")


def _notes(result: Any, assumptions: str) -> list[str]:
    notes = [assumptions]
    if result.bound is not None:
        notes.append(f"The supplied certificate is valid: no policy of its class is below {down(result.bound)}.")
    if result.bound is not None or assumptions != _SCHEDULES:
        notes.append(_POLICIES)
    return notes
