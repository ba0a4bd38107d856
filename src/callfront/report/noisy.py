"""Plans and bounds for a noisy verifier, as text."""

from typing import TYPE_CHECKING

from callfront.report.task_plan import (
    grid_lines,
    held_out_lines,
    plan_status,
    summary_lines,
    threshold_lines,
)
from callfront.report.text import counted, paragraphs, share, stop_lines, table
from callfront.report.tree import tree_lines

if TYPE_CHECKING:
    from callfront.tables.noisy.converse import Converse
    from callfront.tables.noisy.planning import NoisyPlan
    from callfront.tables.noisy.separation import Separation
    from callfront.tables.task import Task

_MOST_POINTS = 200


def describe_noisy_plan(result: "NoisyPlan", task: "Task") -> str:
    rows = [("this plan", result.success), ("source-first", result.source_first), ("no sources", result.unaided)]
    noise = f"The verifier's false accepts are {task.false_accept:g}, and its false rejects {task.false_reject:g}."
    return paragraphs(
        tree_lines(result.policy),
        [*summary_lines(result, task), noise],
        table(("under the same caps", "success"), [(name, share(success)) for name, success in rows], left=[0, 1]),
        threshold_lines(result.thresholds),
        grid_lines(result),
        held_out_lines(result),
        [plan_status(result)],
    )


def describe_converse(result: "Converse") -> str:
    within = counted(result.verifications, "verification")
    rows = [(name, f"{bits:.6f}") for name, bits in converse_rows(result)]
    answer = f"Success {share(result.success)} within {within} needs at least {share(result.bits)} bits."
    return paragraphs([answer, *converse_notes(result)], table(("bound", "bits"), rows, left=[0]))


def converse_rows(result: "Converse") -> list[tuple[str, float]]:
    return [
        ("reference prior", result.reference_bound),
        ("capacity", result.capacity_bound),
        ("exact verifier", result.exact_bound),
    ]


def converse_notes(result: "Converse") -> list[str]:
    return [
        f"With no source the best success is {'at most ' if result.stopped else ''}{share(result.unaided)}.",
        f"A verdict carries at most {share(result.capacity)} bits.",
        *stop_lines(result.stopped, "the bounds are weaker for it"),
    ]


def describe_separation(result: "Separation") -> str:
    points = result.curve or (result,)
    points = points[:: -(-len(points) // _MOST_POINTS)]
    rows = [(share(point.error), f"{point.interleaved:.6f}", f"{point.source_first:.6f}") for point in points]
    tangent = f"{result.tangent:.3g}" if result.tangent else f"2^-{result.tangent_log_odds:.6g}"
    return paragraphs(
        table(("error", "interleaved bits", "source-first bits"), rows, left=[0]),
        [f"The source-first curve is a straight line from the error {tangent} on."],
    )
