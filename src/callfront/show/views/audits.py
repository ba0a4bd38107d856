"""Views of an audit, and of a policy made source-first."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from callfront.core.numbers import counted
from callfront.policies.tree import TreePolicy
from callfront.show.cells import Estimate, note, number, up
from callfront.show.marks import BLUE, ORANGE, frame, legend, line
from callfront.show.outline import policy_table
from callfront.show.tree import tree_figure
from callfront.show.view import Figure, Table, View, finish_status
from callfront.show.views.sentences import expectations

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.tables.audit.auditing import Audit
    from callfront.tables.audit.transform import Reordered

_COMPARED = {
    "success": "success",
    "expected calls": "expected_calls",
    "expected verifications": "expected_verifications",
    "information": "information",
    "most calls": "calls",
    "most verifications": "verifications",
    "most total": "total",
}


def audit_view(result: "Audit") -> View:
    success = f"{'at least ' if result.unfinished else ''}{number(result.success)}"
    summary = [expectations(result)]
    if result.interval is not None:
        summary.insert(0, f"The 95% interval holds if these rows are new to the policy. On them, success is {success}.")
        success = str(Estimate(result.success, result.interval, percent=True))
    if result.expected_cost != result.expected_calls:
        summary[-1] += f" Expected cost: {number(result.expected_cost)}."
    if result.fallbacks:
        summary.append(f"A run meets {number(result.fallbacks)} replies on average that have no branch.")
    bits = f"at most {up(result.information_upper)}" if result.information is None else number(result.information)
    within = result.success_within
    runs = Table.of_fields("runs", "How runs end", result.law, "calls", "verifications", "probability", "success")
    title = "Success within each number of verifications"
    budgets = Table("budgets", title, ("verifications", "success"), lambda: enumerate(within), len(within))
    tables = [runs.printed(), budgets.sampled()]
    if (slack := result.slack) is not None:
        rows = [("frontier", slack.frontier_bound, slack.frontier), ("reference prior", slack.lemma_bound, slack.lemma)]
        title = f"Bits needed for success {number(slack.success)} within {counted(slack.verifications, 'verification')}"
        tables.append(Table.of("slack", title, ("argument", "lower bound", "slack"), rows).printed(places=6))
    return View(
        answer=f"Success {success}, on {bits} bits of information from the sources.",
        summary=summary,
        status=finish_status(result.stopped, "the bounds are weaker for it"),
        figures=[_within_figure({"this policy": result})],
        tables=tables,
        notes=list(map(note, result.notes)),
    )


def reordered_view(result: "Reordered", worlds: Sequence[Any] | None = None) -> View:
    before, after = result.before, result.after
    rows = [(title, getattr(before, name), getattr(after, name)) for title, name in _COMPARED.items()]
    figures = [_within_figure({"before": before, "source-first": after})]
    tables = [Table.of("comparison", "Before and after", ("quantity", "before", "source-first"), rows).printed()]
    if is_tree := isinstance(result.policy, TreePolicy):
        figures.insert(0, tree_figure(result.policy, worlds))
        tables.append(policy_table(result.policy, worlds))
    return View(
        answer=f"With every call first, success is {number(after.success)} in {number(after.expected_calls)} "
        f"expected calls, against {number(before.success)} in {number(before.expected_calls)} before.",
        summary=[] if is_tree or before != after else ["The plan already calls first."],
        status=finish_status(before.stopped or after.stopped, "the bounds are weaker for it"),
        figures=figures,
        tables=tables,
    )


def _within_figure(audits: dict[str, "Audit"]) -> Figure:
    def draw(ax: "Axes") -> None:
        for (name, audit), colour, marker, dashes in zip(
            audits.items(), (BLUE, ORANGE), "os", ("-", "--"), strict=False
        ):
            within = audit.success_within
            line(ax, range(len(within)), within, colour, name, marker=marker, linestyle=dashes)
        frame(ax, "verifications, at most", "success", whole="x")
        ax.set_ylim(-0.02, 1.04)
        if len(audits) > 1:
            legend(ax)

    return Figure("budgets", "The chance of success within each number of verifications.", draw)
