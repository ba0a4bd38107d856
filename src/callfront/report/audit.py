"""An audit, and a reordered policy, as text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from callfront.policies.tree import TreePolicy
from callfront.report.price import expectations
from callfront.report.text import MOST_ROWS, counted, more, note_lines, paragraphs, share, span, table
from callfront.report.tree import tree_lines

if TYPE_CHECKING:
    from callfront.tables.audit.auditing import Audit
    from callfront.tables.audit.transform import Reordered

_COMPARED = ("success", "expected_calls", "expected_verifications", "information", "calls", "verifications", "total")


def describe_audit(result: "Audit") -> str:
    cost = "" if result.expected_cost == result.expected_calls else f" Expected cost: {share(result.expected_cost)}."
    bits = ("at most " if result.information is None else "") + share(result.information_upper)
    summary = [
        f"Success: {share(result.success)}. Information: {bits} bits.{cost}",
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
    notes = [
        *result.notes,
        *[f"the bounds were cut short ({result.stopped}), and so are weaker"] * bool(result.stopped),
    ]
    return paragraphs(
        summary,
        table(("calls", "verifications", "chance", "and success"), law, left=[2, 3]) + more(len(result.law), "row"),
        table(("within verifications", "success"), within, left=[1]) + more(len(result.success_within), "row"),
        _slack(result),
        note_lines(notes),
    )


def describe_reordered(result: "Reordered", worlds: Sequence[Any] | None) -> str:
    rows = [
        (
            name.replace("_", " ") if place < 4 else f"most {name}",
            *(share(getattr(audit, name)) for audit in (result.before, result.after)),
        )
        for place, name in enumerate(_COMPARED)
    ]
    tree = (
        tree_lines(result.policy, worlds)
        if isinstance(result.policy, TreePolicy)
        else ["The plan already calls first."]
    )
    return paragraphs(tree, table(("", "before", "source-first"), rows, left=[0, 1, 2]))


def _slack(result: "Audit") -> list[str]:
    if (slack := result.slack) is None:
        return []
    rows = [("frontier", slack.frontier_bound, slack.frontier), ("reference prior", slack.lemma_bound, slack.lemma)]
    title = f"bound for success {share(slack.success)} within {counted(slack.verifications, 'verification')}"
    return table(
        (title, "bits", "slack"), [(name, f"{bits:z.6f}", f"{gap:z.6f}") for name, bits, gap in rows], left=[0]
    )
