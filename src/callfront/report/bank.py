"""A bank's profile and plans as text."""

from collections.abc import Iterable
from fractions import Fraction
from typing import TYPE_CHECKING

from callfront.core.numbers import readable
from callfront.policies.linear import LinearPolicy
from callfront.report.text import counted, listed, methods_lines, status_line, table

if TYPE_CHECKING:
    from callfront.banks.bank import Bank
    from callfront.banks.learning.planning import LearnedPlan
    from callfront.banks.planning import BankPlan
    from callfront.banks.profile import Profile

BEST = {
    "success": "highest success",
    "total": "least total",
    "calls": "fewest calls",
    "verifications": "fewest verifications",
}
UNREDUCED = "The search stopped before the bank was row reduced; allow more time."
_NAMES_IN_A_ROW = 24


def describe_profile(result: "Profile", bank: "Bank") -> str:
    top, rank = result.resolved[-1], result.target_rank
    if rank is None or result.nuisance is None:
        return f"{UNREDUCED}\n" + status_line(result, f"the sources resolve at most {result.upper[-1]:,} dimensions")
    bounded = result.status == "bounded"
    rows = []
    for t in range(1, top + 1):
        calls, least = result.resolved.index(t), result.upper.index(t)
        names = listed([bank.name(source) for source in result.subsets[calls]], _NAMES_IN_A_ROW)
        rows.append((t, calls if least == calls else f"{least} to {calls}", calls - t, names))
    lines = [
        f"{counted(len(bank.sources), 'source')} can resolve {top} of {counted(rank, 'target dimension')}, "
        f"with {counted(result.nuisance, 'dimension')} of nuisance."
    ]
    if rows:
        header = ("resolved", "calls", "for nuisance", f"sources{numbering([bank.name(0)])}")
        lines += ["", *table(header, rows, left=[3]), ""]
    bounds = "the sources listed attain the higher end of each range" if bounded else ""
    return "\n".join([*lines, *methods_lines(result.methods), status_line(result, bounds)])


def describe_plan(result: "BankPlan | LearnedPlan") -> str:
    from callfront.banks.planning import BankPlan

    if not isinstance(result, BankPlan):
        from callfront.report.learning import describe_learned_plan

        return describe_learned_plan(result)
    if result.target_rank is None:
        return f"{UNREDUCED}\n" + status_line(result, unreduced_bounds(result))
    policy = result.policy
    assert isinstance(policy, LinearPolicy)
    unit = "bit" if policy.field.size == 2 else "symbol"
    called = f"{counted(result.calls, 'source')}{numbering(policy.sources)}: {listed(policy.sources)}"
    lines = [f"Call {called}" if result.calls else "Call no source."]
    if result.calls:
        lines.append(
            f"  {result.resolved} to resolve {result.resolved} of {counted(result.target_rank, f'target {unit}')}, "
            f"{result.nuisance_calls} to pay for nuisance."
        )
    left = counted(policy.field.size ** (result.target_rank - result.resolved), "candidate")
    if result.verifications:
        lines.append(
            f"Of the {left} left, verify up to {readable(result.verifications)}; failing that, output the next."
        )
    else:
        lines.append(f"Output {'the' if result.success == 1 else 'one of the'} {left} left, with no verification.")
    lines.append(f"Success: {readable(result.success)}. Calls plus verifications: at most {readable(result.total)}.")
    bounds = f"the {BEST[result.budget.objective]} is between {readable(result.lower)} and {readable(result.upper)}"
    return "\n".join([*lines, *methods_lines(result.methods), status_line(result, bounds)])


def unreduced_bounds(result: "BankPlan | LearnedPlan") -> str:
    """What holds of a plan that was stopped before its bank was row reduced."""
    if result.upper is None:
        return "no plan that meets the budget was found, and this one only guesses"
    return f"this plan only guesses, and succeeds with chance at least {readable(Fraction(result.success))}"


def numbering(sources: Iterable[object]) -> str:
    """What to say before a list of sources that have indices for names."""
    return " (numbered from 0)" if any(isinstance(source, int) for source in sources) else ""
