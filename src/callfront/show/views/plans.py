"""Views of a task's plan, with an exact verifier or a noisy one."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from callfront.report.bank import BEST
from callfront.report.text import counted
from callfront.show.cells import between, number, sentence
from callfront.show.marks import BLUE, MARKERS, ORANGE, SERIES, band, bars, frame, legend, line, thinned
from callfront.show.outline import policy_table
from callfront.show.tree import tree_figure
from callfront.show.view import Figure, Status, Table, View, search_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.tables.noisy.planning import NoisyPlan
    from callfront.tables.plan.planning import Grid
    from callfront.tables.results import HeldOut, TaskPlan


def plan_sentence(result: Any, success: str) -> str:
    """For a bank's plan too."""
    which = "The best plan" if result.status == "optimal" else "The best plan found"
    return (
        f"{which} succeeds with chance {success}, in at most {counted(result.calls, 'call')} "
        f"and {counted(result.verifications, 'verification')}."
    )


def plan_status(result: Any) -> Status:
    return search_status(result, f"the {BEST[result.budget.objective]} is {between(result.lower, result.upper)}")


def task_plan_view(result: "TaskPlan") -> View:
    fixed = (
        "best fixed subset" if result.fixed is None or result.fixed.status == "optimal" else "best fixed subset found"
    )
    others = {"greedy tree": result.greedy, fixed: result.fixed}
    listed = {"greedy list": result.greedy_list} if result.greedy_list else {"no sources": result.no_sources}
    compared = [(name, other.success) for name, other in (others | listed).items() if other is not None]
    sources = sorted(result.source_values, key=lambda one: -(one.value or 0))
    cost = [] if result.expected_cost is None else [f"the responses' expected cost is {number(result.expected_cost)}"]
    notes = [*cost, *result.notes]
    header = ("source", "kind", "threshold", "bits", "success after it alone")
    rows = [(one.source, one.kind, one.threshold, one.information, one.value) for one in sources]
    return _view(result, compared, [Table.of("sources", "Each source alone", header, rows)] if rows else [], notes)


def noisy_plan_view(result: "NoisyPlan") -> View:
    return _view(result, [("source-first", result.source_first), ("no sources", result.unaided)], [], ())


def _view(
    result: "TaskPlan | NoisyPlan", others: list[tuple[str, Any]], more: list[Table], remarks: Sequence[str]
) -> View:
    compared = [("this plan", result.success), *others]
    figures = [tree_figure(result.policy)]
    tables = [policy_table(result.policy)]
    notes = ["Success is measured on the table's own rows.", *map(sentence, remarks)]
    if result.grid is not None or (result.status == "optimal" and result.total):
        grid = cache(lambda: result.grid or result._problem.quick_grid(result))
        figures.append(_grid_figure(grid, result.budget.total))
        tables.append(_grid_table(grid))
    if result.held_out:
        figures.append(_held_out_figure(result.held_out))
        header = (
            "calls",
            "verifications",
            "own rows",
            "held out",
            "lower (95%)",
            "upper (95%)",
            "as good as the largest",
        )
        rows = [(p.calls, p.verifications, p.success, p.held_out, *p.interval, p.as_good) for p in result.held_out]
        tables.append(Table.of("held-out", "Success on rows held out", header, rows))
    figures.append(bars("comparison", "Simpler plans, under the same caps.", "success", compared, {0}))
    tables += [Table.of("comparison", "Under the same caps", ("plan", "success"), compared), *more]
    if result.unsolved:
        notes.append(
            f"No response solves {counted(result.unsolved, 'row')}, so success stops at {number(result.reachable)}."
        )
    if any(len(one.candidates) < one.possible for one in result.thresholds):
        notes.append("Only some thresholds of the numeric sources were searched; --thresholds N allows more.")
    answer = plan_sentence(result, number(result.success))
    return View(answer=answer, status=plan_status(result), figures=figures, tables=tables, notes=notes)


def _grid_table(grid: Callable[[], "Grid"]) -> Table:
    return Table(
        "budgets",
        "Success by budget",
        ("calls", "verifications", "success"),
        lambda: ((calls, checks, success) for calls, row in enumerate(grid()) for checks, success in enumerate(row)),
    )


def _grid_figure(computed: Callable[[], "Grid"], total: int | None) -> Figure:
    def draw(ax: "Axes") -> str:
        """The longer side of the grid runs along the axis, and the other picks the line."""
        grid = computed()
        by_calls = len(grid) >= len(grid[0])
        curves = list(zip(*grid, strict=True)) if by_calls else grid
        along, across = ("calls", "verification") if by_calls else ("verifications", "call")
        caps = thinned(len(curves), len(SERIES))
        for cap, colour, marker in zip(caps, SERIES, MARKERS, strict=False):
            line(ax, range(len(curves[cap])), curves[cap], colour, counted(cap, across), marker=marker)
        frame(ax, f"cap on {along}", "success", whole="x")
        legend(ax, columns=3)
        remarks = []
        if len(caps) < len(curves):
            remarks.append(f"{len(caps)} of the {len(curves):,} lines are drawn.")
        if any(None in row for row in grid):
            remarks.append("A gap was not proved in time; --grid searches up to the time limit.")
        return " ".join(remarks)

    shared = "" if total is None else f", with at most {total:,} steps in all"
    return Figure("budgets", f"The highest success under each pair of caps{shared}.", draw)


def _held_out_figure(points: Sequence["HeldOut"]) -> Figure:
    checks = max(point.verifications for point in points)
    kept = [point for point in points if point.verifications == checks]
    along = "calls" if len(kept) > 1 else "verifications"
    kept = kept if len(kept) > 1 else [point for point in points if point.calls == kept[0].calls]

    def draw(ax: "Axes") -> None:
        caps = [getattr(point, along) for point in kept]
        lows, highs = zip(*(point.interval for point in kept), strict=True)
        band(ax, caps, lows, highs, ORANGE)
        line(ax, caps, [point.success for point in kept], BLUE, "own rows")
        line(ax, caps, [point.held_out for point in kept], ORANGE, "rows held out", marker="s", linestyle="--")
        frame(ax, f"cap on {along}", "success", whole="x")
        legend(ax)

    fixed = counted(checks, "verification") if along == "calls" else counted(kept[0].calls, "call")
    return Figure(
        "held-out", f"Success with {fixed}, on the rows that made the plan and on others, with a 95% band.", draw
    )
