"""Views of a bank's staged policy, and of its plan under noise."""

from typing import TYPE_CHECKING, Any

from callfront.core.numbers import counted
from callfront.policies.staged import branches_of
from callfront.policies.tree import TreePolicy
from callfront.show.cells import number
from callfront.show.marks import bars
from callfront.show.outline import policy_table
from callfront.show.tree import tree_figure
from callfront.show.view import Table, View
from callfront.show.views.banks import calls_sentence, calls_table, numbering
from callfront.show.views.sentences import plan_headline, plan_status

if TYPE_CHECKING:
    from callfront.banks.noisy.planning import NoisyBankPlan


def stages_table(policy: Any, printed: bool) -> Table:
    """The steps of a linear or staged policy, a row for each stage of each branch."""
    rows = []
    for chance, stages in branches_of(policy):
        called = 0
        for place, stage in enumerate(stages, 1):
            rows.append((chance, place, stage.verifications, stage.sources[called:]))
            called = len(stage.sources)
    numbered = numbering(source for row in rows for source in row[-1])
    title = f"The policy: each stage calls its sources{numbered}, and then verifies"
    return Table.of("plan", title, ("chance", "stage", "verifications", "sources"), rows).printed(printed)


def noisy_plan_view(result: "NoisyBankPlan") -> View:
    policy: Any = result.policy
    success = f"about {min(result.success, 0.9999):.4g}" if result.estimated else number(result.success)
    answer, notes = plan_headline(result, success), []
    if result.budget.success is not None:
        notes.append(f"The status and its bounds are for a success of at least {number(float(result.budget.success))}.")
    if isinstance(policy, TreePolicy):
        tables = [policy_table(policy, None, printed=True)]
        return View(
            answer=answer, status=plan_status(result), figures=[tree_figure(policy)], tables=tables, notes=notes
        )
    calls = list(zip(policy.sources, policy.channel.repeats.tolist(), strict=True))
    summary = [calls_sentence(result.calls, calls) if calls else "Call no source."]
    if result.verifications:
        summary.append(
            f"Verify the answers from the likeliest down. Output one at {counted(policy.accepts, 'acceptance')}, and "
            f"drop it at {counted(policy.rejects, 'rejection')}."
        )
    else:
        summary.append("Output the likeliest answer, with no verification.")
    if result.estimated:
        notes.append("The success is estimated from a sample of the sources' errors.")
    steps = [("calls", result.calls), ("verifications", min(result.verifications, 10**300))]
    return View(
        answer=answer,
        summary=summary,
        status=plan_status(result),
        figures=[bars("budgets", "The most that a run spends.", "steps", steps)],
        tables=[calls_table(policy.sources, [times for _, times in calls])],
        notes=notes,
    )
