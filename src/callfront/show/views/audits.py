"""Views of an audit, and of a policy made source-first."""

from typing import TYPE_CHECKING

from callfront.policies.tree import TreePolicy
from callfront.report.audit import reordered_rows
from callfront.report.text import counted
from callfront.show.cells import between, number, sentence, up
from callfront.show.marks import BLUE, ORANGE, frame, legend, line
from callfront.show.outline import policy_table
from callfront.show.tree import tree_figure
from callfront.show.view import Figure, Table, View, finish_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.tables.audit.auditing import Audit
    from callfront.tables.audit.transform import Reordered


def audit_view(result: "Audit") -> View:
    bits = f"at most {up(result.information_upper)}" if result.information is None else number(result.information)
    within = result.success_within
    tables = [
        Table.of_fields("runs", "How runs end", result.law, "calls", "verifications", "probability", "success"),
        Table("budgets", "Success by budget", ("verifications", "success"), lambda: enumerate(within), len(within)),
    ]
    if (slack := result.slack) is not None:
        rows = [("frontier", slack.frontier_bound, slack.frontier), ("reference prior", slack.lemma_bound, slack.lemma)]
        title = f"Bits needed for success {number(slack.success)} within {counted(slack.verifications, 'verification')}"
        tables.append(Table.of("slack", title, ("argument", "lower bound", "slack"), rows))
    notes = list(map(sentence, result.notes))
    if result.expected_cost != result.expected_calls:
        notes.append(f"The expected cost is {number(result.expected_cost)}.")
    if result.interval is not None:
        notes.append(f"If the rows are a sample of cases, success is {between(*result.interval)} at 95% confidence.")
    if result.fallbacks:
        notes.append(f"A run meets {number(result.fallbacks)} replies on average that have no branch.")
    return View(
        answer=f"The policy succeeds with chance {'at least ' if result.unfinished else ''}{number(result.success)}, "
        f"on {bits} bits from "
        f"{number(result.expected_calls)} expected calls.",
        status=finish_status(result.stopped),
        figures=[_within_figure({"this policy": result})],
        tables=tables,
        notes=notes,
    )


def reordered_view(result: "Reordered") -> View:
    before, after = result.before, result.after
    rows = reordered_rows(result)
    trees = [result.policy] if isinstance(result.policy, TreePolicy) else []
    return View(
        answer=f"With every call first, the policy succeeds with chance {number(after.success)} in "
        f"{number(after.expected_calls)} expected calls, against {number(before.success)} in "
        f"{number(before.expected_calls)} before.",
        status=finish_status(before.stopped or after.stopped),
        figures=[*map(tree_figure, trees), _within_figure({"before": before, "source-first": after})],
        tables=[
            Table.of("comparison", "Before and after", ("quantity", "before", "source-first"), rows),
            *map(policy_table, trees),
        ],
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
