"""Views of schedules, samplers and the all-policy bound."""

from fractions import Fraction
from typing import TYPE_CHECKING, Any

from callfront.report.schedules import error_rows
from callfront.report.text import counted
from callfront.schedules.results import (
    SCHEDULE_CLASS,
    BestSchedules,
    PolicyBound,
    ScheduleTable,
    Score,
    ScoredSamplers,
    ScoredSchedule,
    TableRow,
)
from callfront.show.cells import between, down, names, number, up
from callfront.show.landscape import landscape_figures
from callfront.show.marks import MARKERS, MOST_BARS, SERIES, bars, label, legend
from callfront.show.view import USUAL_SIZE, Figure, Row, Table, View, search_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DISTANCE = "total variation from the teacher"
_PROVED = "only what is shown is proved"
_HEADER = ("schedule", "labels", "tokens per step", "distance", "lower", "upper")


def best_view(result: BestSchedules) -> View:
    rows = []
    for labels, best in (("fixed", result.best_fixed), ("permuted", result.best_permuted)):
        bounds = (best.lower, best.upper) if best.tv is None else (None, None)
        rows.append(("best", labels, best.tokens_per_step, best.tv, *bounds))
    rows += [*_scored("geometric", result.geometric), *_scored("equal", result.equal)]
    if (mixture := result.best_mixture) is not None:
        rows.append(("best mixture", "permuted", None, None, mixture.lower, mixture.upper))
    tables = [Table.of("schedules", "The schedules", _HEADER, rows)]
    if mixture is not None:
        tables.append(Table.of_fields("mixture", "The best mixture", mixture.parts, "weight", "tokens_per_step"))
    best = result.best_fixed
    tied = [(rows[place][1], one.tie_count) for place, one in enumerate((best, result.best_permuted))]
    found = f"is {between(best.lower, best.upper)} from the teacher"
    sizes = f"batches {names(best.batches, 12)}"
    return View(
        answer=f"For {_setting(result)}, the best schedule "
        + (f"{found}; the best found has {sizes}." if best.tv is None else f"has {sizes}, and {found}."),
        status=search_status(result, "a best schedule with bounds is only the best found"),
        figures=[*landscape_figures(result), _compared(rows)],
        tables=tables,
        notes=[*(f"{n:,} schedules tie with {labels} labels." for labels, n in tied if (n or 0) > 1), *_notes(result)],
    )


def score_view(result: ScoredSchedule) -> View:
    rows = _scored("given", result)
    fixed, permuted = ("not computed" if (ends := _ends(row)) is None else between(*ends) for row in rows)
    return View(
        answer=f"For {_setting(result)}, this schedule's distance from the teacher is {fixed} with fixed labels, "
        f"and {permuted} with permuted ones.",
        status=search_status(result, f"both distances are {between(result.lower, result.upper)}"),
        figures=[_compared(rows)],
        tables=[Table.of("schedules", "The schedule", _HEADER, rows)],
        notes=_notes(result),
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
    inside = {place for place, one in enumerate(ranked) if one.in_class}
    caption = "Each sampler's distance." + " Grey ones are outside the class that the all-policy bound covers." * (
        len(inside) < len(ranked)
    )
    return View(
        answer=f"For {_setting(result)}, {outcome}.",
        status=search_status(result, _PROVED),
        figures=[bars("samplers", caption, _DISTANCE, [(one.sampler, one.tv) for one in ranked], inside)],
        tables=[
            Table.of(
                "samplers",
                "The samplers",
                ("sampler", "distance", "in class", "tokens per step", "expected rounds"),
                rows,
            )
        ],
        notes=[result.assumptions, *_notes(result)],
    )


def bound_view(result: PolicyBound) -> View:
    ends = [("best policy", (result.lower, result.upper))]
    return View(
        answer=f"For {_setting(result)}, the best policy is at least {down(result.lower)} and at most "
        f"{up(result.upper)} from the teacher.",
        status=search_status(result, "both ends are proved"),
        figures=[
            bars("bound", "No policy of the class is below the lower end, and one attains the upper.", _DISTANCE, ends)
        ],
        tables=[
            Table.of_fields("bound", "The bound", [result], "pairs", "rounds", "lower", "upper", "policies"),
            Table.of("errors", "The oracle's errors", ("error", "upper bound", "budget"), error_rows(result)),
        ],
        notes=[result.covers],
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
    size = USUAL_SIZE[0], 1.3 + 0.22 * min(len(rows), MOST_BARS)
    return View(
        answer=f"The best schedule beats both the geometric and the equal one in {better:,} of "
        f"{counted(len(compared), 'setting')}.",
        status=search_status(result, _PROVED),
        figures=[
            Figure("schedules", "Each setting's proved distances; geometric and equal have fixed labels.", draw, size)
        ],
        tables=[
            Table.of("schedules", "Distances from the teacher", header, (list(row.values()) for row in rows)),
            *[Table.of("samplers", "The samplers", ("oracle", "rounds", "sampler", "distance", "in class"), sampled)]
            * bool(sampled),
        ],
        notes=[SCHEDULE_CLASS],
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
    return (distance, distance) if distance is not None else None if lower is None else (lower, upper)


def _compared(rows: list[Any]) -> Figure:
    values = [(f"{row[0]}, {row[1]}", _ends(row)) for row in rows]
    best = {place for place, row in enumerate(rows) if row[0] not in ("geometric", "equal")}
    return bars("comparison", "The distance of each schedule, with fixed or permuted labels.", _DISTANCE, values, best)


def _setting(result: Any) -> str:
    return counted(result.pairs, "pair") + ("" if result.rounds is None else f" in {counted(result.rounds, 'round')}")


def _notes(result: Any) -> list[str]:
    certified = (
        [] if result.bound is None else [f"By the certificate, no policy of its class is below {down(result.bound)}."]
    )
    return ["Distances are total variation.", result.covers, *certified]
