"""An audit, and a reordered policy, as text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from callfront.policies.tree import TreePolicy
from callfront.report.price import expectations
from callfront.report.text import MOST_ROWS, counted, more, note_lines, paragraphs, share, span, stop_lines, table
from callfront.report.tree import tree_lines

if TYPE_CHECKING:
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


def describe_audit(result: "Audit") -> str:
    cost = "" if result.expected_cost == result.expected_calls else f" Expected cost: {share(result.expected_cost)}."
    bits = ("at most " if result.information is None else "") + share(result.information_upper)
    summary = [
        f"Success: {'at least ' if result.unfinished else ''}{share(result.success)}. Information: {bits} bits.{cost}",
        expectations(result),
    ]
    if result.interval is not None:
        summary.append(
            f"If these rows are new to the policy, the 95% interval of its success is {span(result.interval)}."
        )
    if result.fallbacks:
        summary.append(f"A run meets {share(result.fallbacks)} replies on average that have no branch.")
    law = [(row.calls, row.verifications, share(row.probability), share(row.success)) for row in result.law[:MOST_ROWS]]
    within = list(enumerate(map(share, result.success_within[:MOST_ROWS])))
    return paragraphs(
        summary,
        table(("calls", "verifications", "chance", "and success"), law, left=[2, 3]) + more(len(result.law), "row"),
        table(("within verifications", "success"), within, left=[1]) + more(len(result.success_within), "row"),
        _slack(result),
        note_lines(result.notes),
        stop_lines(result.stopped, "the bounds are weaker for it"),
    )


def describe_reordered(result: "Reordered", worlds: Sequence[Any] | None) -> str:
    rows = [(title, share(before), share(after)) for title, before, after in reordered_rows(result)]
    tree = (
        tree_lines(result.policy, worlds)
        if isinstance(result.policy, TreePolicy)
        else ["The plan already calls first."]
    )
    return paragraphs(tree, table(("", "before", "source-first"), rows, left=[0, 1, 2]))


def reordered_rows(result: "Reordered") -> list[tuple[str, Any, Any]]:
    return [(title, getattr(result.before, name), getattr(result.after, name)) for title, name in _COMPARED.items()]


def _slack(result: "Audit") -> list[str]:
    if (slack := result.slack) is None:
        return []
    rows = [("frontier", slack.frontier_bound, slack.frontier), ("reference prior", slack.lemma_bound, slack.lemma)]
    title = f"bound for success {share(slack.success)} within {counted(slack.verifications, 'verification')}"
    return table(
        (title, "bits", "slack"), [(name, f"{bits:z.6f}", f"{gap:z.6f}") for name, bits, gap in rows], left=[0]
    )
