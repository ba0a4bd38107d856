"""Views of a task's plan, with an exact verifier or a noisy one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from callfront.core.numbers import counted
from callfront.show.cells import Estimate, listed, note, number
from callfront.show.marks import BLUE, MARKERS, ORANGE, SERIES, band, bars, frame, legend, line
from callfront.show.outline import policy_table
from callfront.show.tree import tree_figure
from callfront.show.view import Figure, Table, View, thinned
from callfront.show.views.sentences import plan_headline, plan_status, unsolved_sentence

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.tables.noisy.planning import NoisyPlan
    from callfront.tables.plan.planning import Grid
    from callfront.tables.results import HeldOut, TaskPlan, Thresholds

_MOST_COLUMNS, _MOST_NAMES = 12, 8
Compared = tuple[str, float | None, str | None]  # A simpler plan's name, its success, and what it uses.


def task_plan_view(result: "TaskPlan") -> View:
    others: list[Compared] = []
    if result.greedy is not None:
        others.append(("greedy tree", result.greedy.success, None))
    notes = [*_cost_notes(result), *map(note, result.notes)]
    if (fixed := result.fixed) is not None:
        pairs = zip(fixed.sources, fixed.thresholds, strict=True)
        called = [source if threshold is None else f"{source} at {threshold:g}" for source, threshold in pairs]
        name = "best fixed subset" if fixed.status == "optimal" else "best fixed subset found"
        others.append((name, fixed.success, listed(called, _MOST_NAMES) or None))
        if fixed.status != "optimal":
            notes.append("A better fixed subset may exist; --thorough tries all.")
    name, plain = ("greedy list", result.greedy_list) if result.greedy_list else ("no sources", result.no_sources)
    if plain is not None:
        others.append((name, plain.success, listed(plain.responses, _MOST_NAMES)))
    sources = sorted(result.source_values, key=lambda one: -(one.value or 0))
    header = ("source", "kind", "threshold", "bits", "success after it alone")
    rows = [(one.source, one.kind, one.threshold, one.information, one.value) for one in sources]
    tables = [Table.of("sources", "Each source alone", header, rows).printed(most=10)] if rows else []
    return _view(result, others, tables, notes)


def noisy_plan_view(result: "NoisyPlan") -> View:
    task = result._problem[0]
    noise = f"The verifier's false accepts are {task.false_accept:g}, and its false rejects {task.false_reject:g}."
    others: list[Compared] = [("source-first", result.source_first, None), ("no sources", result.unaided, None)]
    return _view(result, others, [], [*_cost_notes(result), noise])


def _cost_notes(result: "TaskPlan | NoisyPlan") -> list[str]:
    if result.expected_cost is None:
        return []
    return [f"Its responses cost {number(result.expected_cost)} on average; price finds the cheapest plan."]


def _view(result: "TaskPlan | NoisyPlan", others: list[Compared], more: list[Table], notes: Sequence[str]) -> View:
    figures, tables = [tree_figure(result.policy)], [policy_table(result.policy)]
    if result.grid is not None or (result.status == "optimal" and result.total):
        grid = cache(lambda: result.grid or result._problem.quick_grid(result))
        figures.append(_grid_figure(grid, result.budget.total))
        tables.append(_grid_table(grid))
    if result.grid is not None:
        tables.append(_grid_matrix(result.grid))
    own_rows = f"the table's own {counted(len(result._problem[0]), 'row')}"
    last = result.held_out[-1] if result.held_out else None  # It has the highest caps that were cross-validated.
    if result.held_out and last and last.calls >= result.calls and last.verifications >= result.verifications:
        estimate = Estimate(last.held_out, last.interval, percent=True)
        answer = plan_headline(result, f"{estimate} on held-out rows")
        summary = [f"On {own_rows}, from which the plan was made, success is {number(result.success)}."]
        if simpler := next((one for one in result.held_out if one.as_good and one.calls < result.calls), None):
            caps = f"{counted(simpler.calls, 'call')} and {counted(simpler.verifications, 'verification')}"
            summary.append(f"On held-out rows a simpler plan, with {caps}, does as well within the error.")
    else:
        answer, summary = plan_headline(result, f"{number(result.success)} on {own_rows}"), []
    if result.held_out:
        figures.append(_held_out_figure(result.held_out))
        tables.append(_held_out_table(result.held_out))
    if result.unsolved:
        summary.append(unsolved_sentence(result))
    compared = [("this plan", result.success, None), *others]
    caption = "Simpler plans, under the same caps."
    figures.append(bars("comparison", caption, "success", [row[:2] for row in compared], {0}))
    comparison = Table.of("comparison", "Under the same caps", ("plan", "success", "uses"), compared)
    return View(
        answer=answer,
        summary=summary,
        status=plan_status(result),
        figures=figures,
        tables=[*tables, comparison.printed(), *more, *threshold_tables(result.thresholds)],
        notes=[*notes, *threshold_notes(result.thresholds)],
    )


def threshold_tables(thresholds: Sequence["Thresholds"]) -> list[Table]:
    table = Table.of_fields("thresholds", "The thresholds", thresholds, "source", "possible", "candidates", "narrowed")
    return [replace(table, on_page=False)] if thresholds else []


def threshold_notes(thresholds: Sequence["Thresholds"]) -> list[str]:
    """One sentence for all the numeric sources."""
    if not thresholds:
        return []
    searched, possible = sum(len(one.candidates) for one in thresholds), sum(one.possible for one in thresholds)
    sources = listed([one.source for one in thresholds], 4)
    if all(len(one.candidates) >= one.possible for one in thresholds):
        return [f"Every threshold of {sources} was a candidate."]
    if not any(one.narrowed for one in thresholds):
        return [f"The status and bounds are about all {possible:,} thresholds of {sources}."]
    return [
        f"The status and bounds are about only {searched:,} of the {possible:,} thresholds of {sources}; "
        "leave out --thresholds to ask about all."
    ]


def _held_out_table(points: Sequence["HeldOut"]) -> Table:
    interval = ("lower (95%)", "upper (95%)")
    header = ("calls", "verifications", "own rows", "held out", *interval, "as good as the largest")
    rows = (
        (p.calls, p.verifications, p.success, Estimate(p.held_out, p.interval, percent=True), *p.interval, p.as_good)
        for p in points
    )
    title = "Success on held-out rows, with 95% intervals"
    return Table.of("held-out", title, header, rows, csv_only=interval).sampled(16)


def _grid_matrix(grid: "Grid") -> Table:
    """The table "budgets" with a column for each cap on verifications, which is easier to read in a terminal."""
    caps = range(len(grid[0]))
    header = ("calls", *map(str, caps))
    rows = ((calls, *row) for calls, row in enumerate(grid))
    kept = set(thinned(len(caps), _MOST_COLUMNS))
    some = [f"These are {len(kept)} of {len(caps):,} columns."] if len(kept) < len(caps) else []
    title = "Success by calls (down) and verifications (across)"
    table = Table.of("grid", title, header, rows, on_page=False, notes=some)
    return table.sampled(16, without=[str(cap) for cap in caps if cap not in kept])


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
        line(ax, caps, [point.held_out for point in kept], ORANGE, "held-out rows", marker="s", linestyle="--")
        frame(ax, f"cap on {along}", "success", whole="x")
        legend(ax)

    fixed = counted(checks, "verification") if along == "calls" else counted(kept[0].calls, "call")
    return Figure(
        "held-out", f"Success with {fixed}, on the rows that made the plan and on others, with a 95% band.", draw
    )
