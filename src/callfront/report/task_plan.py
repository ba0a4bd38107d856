"""A task's plan as text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from callfront.report.bank import BEST
from callfront.report.text import (
    MOST_ROWS,
    counted,
    listed,
    more,
    note_lines,
    paragraphs,
    share,
    span,
    status_line,
    table,
)
from callfront.report.tree import tree_lines

if TYPE_CHECKING:
    from callfront.tables.noisy.planning import NoisyPlan
    from callfront.tables.results import TaskPlan, Thresholds
    from callfront.tables.task import Task

_MOST_COLUMNS = 12
_MOST_NAMES = 8


def describe_task_plan(result: "TaskPlan", task: "Task") -> str:
    parts = [
        tree_lines(result.policy),
        summary_lines(result, task),
        _comparisons(result),
        _source_values(result),
        threshold_lines(result.thresholds),
        grid_lines(result),
        held_out_lines(result),
        note_lines(result.notes),
        [plan_status(result)],
    ]
    return paragraphs(*parts)


def plan_status(result: "TaskPlan | NoisyPlan") -> str:
    best = BEST[result.budget.objective]
    return status_line(result, f"the {best} is between {result.lower:.6g} and {result.upper:.6g}")


def summary_lines(result: "TaskPlan | NoisyPlan", task: "Task") -> list[str]:
    unsolved = f" No response solves {result.unsolved:,} of them." if result.unsolved else ""
    cost = getattr(result, "expected_cost", None)
    lines = [
        f"Success: {share(result.success)} on the table's own {counted(len(task), 'row')}.{unsolved}",
        f"At most {counted(result.calls, 'call')} and {counted(result.verifications, 'verification')}, "
        f"{result.total:,} in all, on any branch.",
    ]
    if cost is not None:
        lines.append(f"Its responses cost {share(cost)} on average; price finds the cheapest plan.")
    return lines


def _comparisons(result: "TaskPlan") -> list[str]:
    rows = [("this plan", share(result.success), "")]
    if result.greedy is not None:
        rows.append(("greedy tree", share(result.greedy.success), ""))
    if (fixed := result.fixed) is not None:
        names = [
            f"{source} at {threshold:g}" if threshold is not None else source
            for source, threshold in zip(fixed.sources, fixed.thresholds, strict=True)
        ]
        found = "" if fixed.status == "optimal" else " (the best found; --thorough tries all)"
        rows.append(("best fixed subset", share(fixed.success), listed(names, _MOST_NAMES) + found))
    title, plain = ("greedy list", result.greedy_list) if result.greedy_list else ("no sources", result.no_sources)
    if plain is not None:
        rows.append((title, share(plain.success), listed(plain.responses, _MOST_NAMES)))
    return table(("under the same caps", "success", ""), rows, left=[0, 1, 2])


def _source_values(result: "TaskPlan") -> list[str]:
    ranked = sorted(result.source_values, key=lambda item: -(item.value or 0))
    rows = [
        (
            item.source,
            item.kind if item.threshold is None else f"{item.kind}, at {item.threshold:g}",
            f"{item.information:.3f}",
            share(item.value),
        )
        for item in ranked[:MOST_ROWS]
    ]
    header = ("source", "kind", "bits", "success after it alone")
    return [*table(header, rows, left=[0, 1, 3]), *more(len(ranked), "source")] if rows else []


def threshold_lines(thresholds: "Sequence[Thresholds]") -> list[str]:
    rows = [
        (
            item.source,
            f"{len(item.candidates):,} of {item.possible:,}",
            listed([f"{cut:g}" for cut in item.candidates], _MOST_NAMES // 2),
        )
        for item in thresholds[:MOST_ROWS]
    ]
    if not rows:
        return []
    lines = table(("numeric source", "thresholds", "candidates"), rows, left=[0, 2])
    lines += more(len(thresholds), "numeric source")
    if any(len(item.candidates) < item.possible for item in thresholds):
        lines.append("The search is over these candidates only; --thresholds N allows more.")
    return lines


def grid_lines(result: "TaskPlan | NoisyPlan") -> list[str]:
    if result.grid is None:
        return []
    columns = range(min(len(result.grid[0]), _MOST_COLUMNS))
    rows = [(calls, *(share(row[column]) for column in columns)) for calls, row in enumerate(result.grid)]
    lines = table(("calls \\ verifications", *map(str, columns)), rows, left=range(1, len(columns) + 1))
    return lines + more(len(result.grid[0]), "column", _MOST_COLUMNS)


def held_out_lines(result: "TaskPlan | NoisyPlan") -> list[str]:
    if not result.held_out:
        return []
    rows = [
        (item.calls, item.verifications, share(item.success), share(item.held_out), span(item.interval))
        for item in result.held_out[:MOST_ROWS]
    ]
    lines = table(("calls", "verifications", "own rows", "held out", "95% interval"), rows, left=[2, 3, 4])
    lines += more(len(result.held_out), "row")
    simpler = next((item for item in result.held_out if item.as_good and item.calls < result.calls), None)
    if simpler is not None:
        caps = f"{counted(simpler.calls, 'call')} and {counted(simpler.verifications, 'verification')}"
        lines.append(f"On held-out rows a simpler plan, with {caps}, does as well within the error.")
    return lines
