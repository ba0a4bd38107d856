"""Views of a learned bank, and of a plan made from one."""

import math
from typing import TYPE_CHECKING, Any

from callfront.core.numbers import counted
from callfront.show.cells import listed, number
from callfront.show.marks import bars
from callfront.show.view import Status, Table, View, finish_status
from callfront.show.views.banks import calls_sentence, calls_table, numbering, unreduced_plan_view
from callfront.show.views.sentences import plan_headline, plan_status

if TYPE_CHECKING:
    from callfront.banks.learning.evidence import Evidence
    from callfront.banks.learning.learned import Learned
    from callfront.banks.learning.planning import LearnedPlan


def learned_view(result: "Learned") -> View:
    bank, evidence = result.bank, result.evidence
    counts = [("given", evidence.examples), (f"needed for rank {evidence.rank}", evidence.examples_needed)]
    caption = f"The examples given, and those that span such a bank at confidence {evidence.confidence:g}."
    examples = bars("examples", caption, "examples", counts, {0})
    fields = ("examples", "repeats", "rank", "examples_needed", "recovery", "certainty", "coverage", "more_examples")
    table = Table.of_fields("evidence", "The evidence", [evidence], *fields)
    if bank is None:
        answer = f"No bank: {result.reason}."
        return View(answer=answer, status=Status("abstained", "open"), figures=[examples], tables=[table])
    rates = zip(result.reliability, result.flip_rates, result.row_doubts, strict=True)
    rows = [(bank.name(source), *own) for source, own in enumerate(rates)]
    worst = sorted(rows, key=lambda row: row[1])
    errors = [(_source_name(name), 1 - reliability) for name, reliability, *_ in worst]
    noisy = bars("sources", "The least reliable sources first.", "chance that a call misleads", errors)
    header = ("source", "reliability", "flip rate", "row doubt")
    sources = Table.of("sources", f"The sources{numbering([bank.name(0)])}", header, rows)
    sources = sources.printed(
        result.learner == "likelihood",
        title="The least reliable sources" + numbering([bank.name(0)]),
        most=5,
        rows=lambda: worst,
        places=3,
    )
    no_noise = "taken to be none" if evidence.uneven else "none"
    noise = f"{result.noise:.2g} of measurements are flipped" if result.noise else no_noise
    summary = [f"Noise: {noise}.", *_source_sentences(result), *_evidence_sentences(evidence)]
    if not evidence.uneven:
        summary.append(
            f"A rank of {evidence.rank} needs {counted(evidence.examples_needed, 'example')} to be spanned at "
            f"confidence {evidence.confidence:g}; with {evidence.examples:,} the chance is "
            f"{_chance(evidence.recovery)}."
        )
    return View(
        answer=f"Fitted {counted(len(bank.target), 'target bit')} and {counted(len(bank.sources), 'source')}, "
        f"with {counted(result.nuisance or 0, 'dimension')} of nuisance, by {result.learner}.",
        summary=summary,
        status=finish_status(result.stopped, "a likelier bank may exist"),
        figures=[noisy, examples] if result.noise else [examples],
        tables=[sources, table],
    )


def learned_plan_view(result: "LearnedPlan") -> View:
    if result.upper is None:
        return unreduced_plan_view(result)
    policy: Any = result.policy
    repeats = policy.channel.repeats.tolist() if hasattr(policy, "channel") else result.repeats
    calls = list(zip(policy.sources, repeats, strict=True))
    chances = [("given the evidence", result.success), (f"in {result.holds_for}", result.fitted_success)]
    figures = [bars("success", "The plan's success.", "success", chances, {0})]
    if calls:
        named = [(_source_name(name), times) for name, times in calls]
        figures.insert(0, bars("calls", "How often the plan calls each source.", "calls", named))
    fitted = "1" if result.fitted_success == 1 else _chance(result.fitted_success)
    noise = f" at a noise of {result.noise:.2g}" if result.noise else ""
    return View(
        answer=plan_headline(result, _chance(result.success)),
        summary=[
            calls_sentence(result.calls, calls) if result.calls else "Call no source.",
            f"Verify up to {number(result.verifications)} of the likeliest answers; failing that, output the next."
            if result.verifications
            else "Output the likeliest answer, with no verification.",
        ],
        status=plan_status(result),
        figures=figures,
        tables=[calls_table(policy.sources, repeats)],
        notes=[
            f"The status holds for {result.holds_for}, where success is {fitted}{noise}.",
            *_evidence_sentences(result.evidence),
        ],
    )


def _source_name(name: object) -> object:
    return f"source {name}" if isinstance(name, int) else name


def _source_sentences(result: "Learned") -> list[str]:
    """Which sources are inverted, and whether plans count on repeats."""
    bank, lines = result.fitted(), []
    if inverted := [bank.name(source) for source in bank.offsets.nonzero()[0].tolist()]:
        lines.append(f"Inverted sources{numbering(inverted)}: {listed(inverted)}.")
    if result.noise:
        share = 1 - result.channel().flip_rates.sum() / max(sum(result.flip_rates), 1e-300)
        if share >= 1:
            lines.append("Plans assume that errors persist on a repeat. If a repeat is a fresh draw, give --repeat.")
        elif share >= 0.05:
            lines.append(f"About {share:.0%} of the errors persist on a repeat, and plans allow for that.")
    return lines


def _evidence_sentences(evidence: "Evidence") -> list[str]:
    times = f", each label measured {evidence.repeats} times" if evidence.repeats > 1 else ""
    odds = "" if evidence.bits_over_coins is None else f"; {evidence.bits_over_coins:,.0f} bits better than chance"
    chance, more = _chance(evidence.certainty), evidence.more_examples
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


def _chance(value: float) -> str:
    """A chance in four digits, never rounded up to 1."""
    if value < 0.99995:
        return f"{value:.4g}"
    return f"over {1 - 10.0 ** -min(9, math.floor(-math.log10(max(1e-10, 1 - value)))):.9g}"
