"""Learned banks, and plans from them, as text."""

import math
from typing import TYPE_CHECKING

from callfront.core.numbers import readable
from callfront.policies.likelihood import LikelihoodPolicy
from callfront.policies.linear import LinearPolicy
from callfront.report.bank import BEST, UNREDUCED, numbering, unreduced_bounds
from callfront.report.text import counted, listed, shown, status_line, stop_lines, table

if TYPE_CHECKING:
    from callfront.banks.learning.evidence import Evidence
    from callfront.banks.learning.learned import Learned
    from callfront.banks.learning.planning import LearnedPlan

_DOUBTFUL_SHOWN, _INVERTED_SHOWN = 5, 24


def describe_learned(result: "Learned") -> str:
    bank, evidence = result.bank, result.evidence
    if bank is None:
        return f"No bank: {result.reason}."
    quiet = "taken to be none" if evidence.uneven else "none"
    lines = [
        f"Fitted {counted(len(bank.target), 'target bit')} and {counted(len(bank.sources), 'source')}, "
        f"with {counted(result.nuisance or 0, 'dimension')} of nuisance, by {result.learner}.",
        f"Noise: {result.noise:.3g} of measurements are flipped." if result.noise else f"Noise: {quiet}.",
        *source_lines(result),
        *evidence_lines(evidence),
    ]
    if not evidence.uneven:
        lines.append(
            f"A rank of {evidence.rank} needs {counted(evidence.examples_needed, 'example')} to be spanned at "
            f"confidence {evidence.confidence:g}; with {evidence.examples:,} the chance is "
            f"{chance_text(evidence.recovery)}."
        )
    if result.learner == "likelihood":
        reliability = result.reliability
        worst = sorted(range(len(reliability)), key=reliability.__getitem__)[:_DOUBTFUL_SHOWN]
        rates = (reliability, result.flip_rates, result.row_doubts)
        rows = [(bank.name(source), *(f"{values[source]:.3f}" for values in rates)) for source in worst]
        header = (f"least reliable{numbering([bank.name(0)])}", "reliability", "flip rate", "row doubt")
        lines += ["", *table(header, rows, left=[0])]
    lines += stop_lines(result.stopped, "a likelier bank may exist")
    return "\n".join(lines)


def describe_learned_plan(result: "LearnedPlan") -> str:
    if result.upper is None:
        return f"{UNREDUCED}\n" + status_line(result, unreduced_bounds(result))
    policy = result.policy
    assert isinstance(policy, LinearPolicy | LikelihoodPolicy)
    repeats = policy.channel.repeats if isinstance(policy, LikelihoodPolicy) else result.repeats
    calls = ", ".join(
        f"{shown(name)} ×{n}" if n > 1 else shown(name) for name, n in zip(policy.sources, repeats, strict=True)
    )
    made = counted(result.calls, "call") + (f" to sources{note}" if (note := numbering(policy.sources)) else "")
    bounds = [f"{bound:.6g}" if isinstance(bound, float) else readable(bound) for bound in (result.lower, result.upper)]
    return "\n".join(
        [
            f"Make {made}: {calls}" if result.calls else "Call no source.",
            f"Verify up to {readable(result.verifications)} of the likeliest answers; failing that, output the next."
            if result.verifications
            else "Output the likeliest answer, with no verification.",
            f"Success: {chance_text(result.success)}. Calls plus verifications: at most {readable(result.total)}.",
            f"This claim holds for {result.holds_for}, where success is {chance_text(result.fitted_success, sure=True)}"
            + (f" at a noise of {result.noise:.3g}." if result.noise else "."),
            *evidence_lines(result.evidence),
            status_line(result, "the {} is between {} and {}".format(BEST[result.budget.objective], *bounds)),
        ]
    )


def source_lines(result: "Learned") -> list[str]:
    """Which sources are inverted, and whether plans count on repeats."""
    bank, lines = result.fitted(), []
    if inverted := [bank.name(source) for source in bank.offsets.nonzero()[0].tolist()]:
        lines.append(f"Inverted sources{numbering(inverted)}: {listed(inverted, _INVERTED_SHOWN)}.")
    if result.noise:
        share = 1 - result.channel().flip_rates.sum() / max(sum(result.flip_rates), 1e-300)
        if share >= 1:
            lines.append("Plans assume that errors persist on a repeat. If a repeat is a fresh draw, give --repeat.")
        elif share >= 0.05:
            lines.append(f"About {share:.0%} of the errors persist on a repeat, and plans allow for that.")
    return lines


def evidence_lines(evidence: "Evidence") -> list[str]:
    times = f", each label measured {evidence.repeats} times" if evidence.repeats > 1 else ""
    odds = "" if evidence.bits_over_coins is None else f"; {evidence.bits_over_coins:,.0f} bits better than coins"
    chance, more = chance_text(evidence.certainty), evidence.more_examples
    given = f"Evidence: {counted(evidence.examples, 'example')}{times} ({counted(evidence.training_calls, 'call')})"
    if evidence.uneven:
        return [
            f"{given}{odds}.",
            "The fitted bank is in doubt: few examples need some of its dimensions, as when labels are flipped or "
            "the examples are not uniform.",
            f"About {1 - evidence.coverage:.2g} of fresh examples will not fit it, and a plan's success allows for "
            "that. If labels can be wrong, do not set noise to 0.",
        ]
    return [
        f"{given}{odds}.",
        f"The fitted bank is the true one with chance {chance}; "
        + (f"{counted(more, 'more example')} would settle it" if more else "that settles it")
        + f" at confidence {evidence.confidence:g}.",
    ]


def chance_text(value: float, sure: bool = False) -> str:
    """A chance in four digits, never rounded up to 1. With `sure`, an exact 1 is shown as such."""
    if value < 0.99995 or (sure and value == 1):
        return f"{value:.4g}"
    return f"over {1 - 10.0 ** -min(9, math.floor(-math.log10(max(1e-10, 1 - value)))):.9g}"
