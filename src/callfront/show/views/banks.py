"""Views of a bank's profile and plans, and of a learned bank."""

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from callfront.core.numbers import readable
from callfront.report.bank import UNREDUCED, unreduced_bounds
from callfront.report.learning import chance_text, evidence_lines, source_lines
from callfront.report.text import counted
from callfront.show.cells import number
from callfront.show.marks import BLUE, GREY, MARKERS, ORANGE, SERIES, band, bars, frame, legend, line
from callfront.show.view import Figure, Status, Table, View, finish_status, search_status
from callfront.show.views.plans import plan_sentence, plan_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.banks.learning.learned import Learned
    from callfront.banks.learning.planning import LearnedPlan
    from callfront.banks.planning import BankPlan
    from callfront.banks.profile import Profile


def profile_view(result: "Profile") -> View:
    bank, top = result._problem, result.resolved[-1]
    if result.target_rank is None or result.nuisance is None:
        return _unreduced_view(result, f"the sources resolve at most {result.upper[-1]:,} dimensions")
    most, least = result.resolved.index(top), result.upper.index(top)
    calls = counted(most, "call") if least == most else f"{least:,} to {most:,} calls"

    def row(b: int) -> tuple[Any, ...]:
        low, high = result.lower[b], result.upper[b]
        bounds = () if result.status == "optimal" else (low, high)
        return b, low if low == high else None, *bounds, tuple(map(bank.name, result.subsets[b]))

    header = ("calls", "resolved", *(() if result.status == "optimal" else ("lower", "upper")), "sources")
    budgets = range(len(result.resolved))
    # Past the last step nothing changes, and with thousands of sources it would be all that one saw.
    drawn = budgets[: most + max(2, most // 4) + 1]
    return View(
        answer=f"It takes {calls} to resolve {top:,} of {counted(result.target_rank, 'target dimension')}, "
        f"from {counted(len(budgets) - 1, 'source')} with {counted(result.nuisance, 'dimension')} of nuisance.",
        status=search_status(result, "the sources listed attain each lower bound"),
        figures=[_profile_figure(result, drawn), _success_figure(result, drawn, bank.field, result.target_rank)],
        tables=[Table("profile", "The best sources for each budget", header, lambda: map(row, budgets), len(budgets))],
        notes=["Sources are numbered from 0."] if bank.names is None else [],
    )


def _unreduced_view(result: "Profile | BankPlan | LearnedPlan", bounds: str) -> View:
    table = Table.of_fields("status", "Why the search ended", [result], "status", "stopped")
    return View(answer=UNREDUCED, status=search_status(result, bounds), figures=[], tables=[table])


def _profile_figure(result: "Profile", budgets: range) -> Figure:
    lower, upper = result.lower[: len(budgets)], result.upper[: len(budgets)]
    ideal = [min(calls, lower[-1]) for calls in budgets]

    def draw(ax: "Axes") -> str | None:
        line(ax, budgets, ideal, GREY, "without nuisance", marker="", linestyle="--", linewidth=1.1)
        if result.status == "optimal":
            band(ax, budgets, lower, ideal, ORANGE, f"lost to nuisance (h = {result.nuisance:,})")
            line(ax, budgets, lower, BLUE, "best sources")
        else:
            band(ax, budgets, upper, ideal, ORANGE, f"lost to nuisance (h = {result.nuisance:,})")
            band(ax, budgets, lower, upper, BLUE)
            line(ax, budgets, upper, BLUE, "upper bound", marker="", linestyle=":")
            line(ax, budgets, lower, BLUE, "lower bound, attained")
        frame(ax, "source calls", "target dimensions resolved", whole="xy")
        legend(ax)
        rest = len(result.lower) - 1
        return f"It stays level up to all {rest:,} sources." if budgets[-1] < rest else None

    return Figure("profile", "What the best sources resolve, for each number of calls.", draw)


def _success_figure(result: "Profile", budgets: range, field: int, rank: int) -> Figure:
    def draw(ax: "Axes") -> None:
        for power, colour, marker in zip(range(min(4, max(1, rank))), SERIES, MARKERS, strict=False):
            lows, highs = (
                [float(field) ** min(0, power + resolved[calls] - rank) for calls in budgets]
                for resolved in (result.lower, result.upper)
            )
            band(ax, budgets, lows, highs, colour)
            line(ax, budgets, lows, colour, counted(field**power - 1, "verification"), marker=marker)
        frame(ax, "source calls", "success", whole="x")
        legend(ax)

    bounded = "" if result.status == "optimal" else " Each line is attained, and its band ends at the upper bound."
    return Figure("budgets", f"The highest success under each budget.{bounded}", draw)


def plan_view(result: "BankPlan") -> View:
    if result.target_rank is None:
        return _unreduced_view(result, unreduced_bounds(result))
    policy: Any = result.policy
    size = policy.field.size
    left, all_answers = size ** (result.target_rank - result.resolved), size**result.target_rank
    unit = 10 ** max(0, int(result.total.bit_length() * 0.30103) - 2) if result.total > 10**6 else 1

    def draw(ax: "Axes") -> None:
        steps = [Fraction(step, unit) for step in (0, result.calls, result.total)]
        unaided = [
            min(1, Fraction(step + 1, all_answers)) for step in (0, min(result.total, all_answers - 1), result.total)
        ]
        bend = Fraction(min(result.total, all_answers - 1), unit)
        if result.calls:
            ax.axvspan(0, float(steps[1]), color=ORANGE, alpha=0.14, linewidth=0, label="source calls")
        line(ax, steps[1:], [Fraction(1, left), result.success], BLUE, "this plan, verifying")
        line(ax, [0, bend, steps[2]], unaided, GREY, "with no source", marker="", linestyle="--")
        units = f", in units of {number(unit)}" if unit > 1 else ""
        frame(ax, f"calls plus verifications{units}", "success", whole="x")
        ax.set_ylim(bottom=0)
        legend(ax, columns=3)

    return View(
        answer=plan_sentence(result, readable(result.success)),
        status=plan_status(result),
        figures=[
            Figure("budgets", "Success as the plan spends its budget: first the calls, then the verifications.", draw)
        ],
        tables=[_calls_table(policy.sources, [1] * result.calls)],
        notes=[
            f"Of the calls, {result.resolved:,} resolve a target dimension each and {result.nuisance_calls:,} pay for "
            f"nuisance. They leave {counted(left, 'candidate')}."
        ],
    )


def learned_plan_view(result: "LearnedPlan") -> View:
    if result.upper is None:
        return _unreduced_view(result, unreduced_bounds(result))
    policy: Any = result.policy
    repeats = policy.channel.repeats.tolist() if hasattr(policy, "channel") else result.repeats
    calls = [
        (f"source {name}" if isinstance(name, int) else name, n)
        for name, n in zip(policy.sources, repeats, strict=True)
    ]
    chances = [("given the evidence", result.success), (f"in {result.holds_for}", result.fitted_success)]
    figures = [bars("success", "The plan's success.", "success", chances, {0})]
    if calls:
        figures.insert(0, bars("calls", "How often the plan calls each source.", "calls", calls))
    return View(
        answer=plan_sentence(result, chance_text(result.success)),
        status=plan_status(result),
        figures=figures,
        tables=[_calls_table(policy.sources, repeats)],
        notes=[f"The status holds for {result.holds_for}.", *evidence_lines(result.evidence)],
    )


def _calls_table(sources: Sequence[Any], repeats: Sequence[int]) -> Table:
    return Table.of("sources", "The sources to call", ("source", "calls"), zip(sources, repeats, strict=True))


def learned_view(result: "Learned") -> View:
    bank, evidence = result.bank, result.evidence
    counts = [("given", evidence.examples), (f"needed for rank {evidence.rank}", evidence.examples_needed)]
    caption = f"The examples given, and those that span such a bank at confidence {evidence.confidence:g}."
    examples = bars("examples", caption, "examples", counts, {0})
    fields = ("examples", "repeats", "rank", "examples_needed", "recovery", "certainty", "coverage", "more_examples")
    table = Table.of_fields("evidence", "The evidence", [evidence], *fields)
    if bank is None:
        answer = f"No bank was learned: {result.reason}."
        return View(answer=answer, status=Status("abstained", "open"), figures=[examples], tables=[table])
    rates = zip(result.reliability, result.flip_rates, result.row_doubts, strict=True)
    rows = [(bank.name(source), *own) for source, own in enumerate(rates)]
    worst = sorted(rows, key=lambda row: row[1])
    errors = [(f"source {name}" if bank.names is None else name, 1 - reliability) for name, reliability, *_ in worst]
    noisy = bars("sources", "The least reliable sources first.", "chance that a call misleads", errors)
    return View(
        answer=f"The examples fit a bank of {counted(len(bank.target), 'target bit')} and "
        f"{counted(len(bank.sources), 'source')}, with {counted(result.nuisance or 0, 'dimension')} of nuisance and "
        f"{f'a noise of {result.noise:.3g}' if result.noise else 'no noise'}.",
        status=finish_status(result.stopped),
        figures=[noisy, examples] if result.noise else [examples],
        tables=[Table.of("sources", "The sources", ("source", "reliability", "flip rate", "row doubt"), rows), table],
        notes=[*source_lines(result), *evidence_lines(evidence)],
    )
