"""Views of a bank's profile and plans."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from callfront.core.numbers import counted, readable
from callfront.show.cells import listed, number
from callfront.show.marks import BLUE, GREY, MARKERS, ORANGE, SERIES, band, frame, legend, line
from callfront.show.view import Figure, Row, Table, View, methods_note, search_status
from callfront.show.views.sentences import plan_headline, plan_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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

    def step(resolved: int) -> Row:
        calls, fewest = result.resolved.index(resolved), result.upper.index(resolved)
        bound = None if result.status == "optimal" else fewest
        return resolved, calls, bound, calls - resolved, tuple(map(bank.name, result.subsets[calls]))

    numbered = numbering([bank.name(0)]) if top else ""
    steps = Table(
        "steps",
        f"The sources{numbered} that resolve each number of dimensions",
        ("resolved", "calls", "lower bound", "for nuisance", "sources"),
        lambda: map(step, range(1, top + 1)),
        top,
        on_page=False,
    )
    header = ("calls", "resolved", *(() if result.status == "optimal" else ("lower", "upper")), "sources")
    budgets = range(len(result.resolved))
    # Past the last step nothing changes, and with thousands of sources it would be all that one saw.
    drawn = budgets[: most + max(2, most // 4) + 1]
    return View(
        answer=f"It takes {calls} to resolve {top:,} of {counted(result.target_rank, 'target dimension')}, "
        f"from {counted(len(budgets) - 1, 'source')} with {counted(result.nuisance, 'dimension')} of nuisance.",
        status=search_status(result, "the sources listed resolve what is shown, and fewer may do as well"),
        figures=[_profile_figure(result, drawn), _success_figure(result, drawn, bank.field, result.target_rank)],
        tables=[
            Table(
                "profile",
                f"The best sources{numbered} for each budget",
                header,
                lambda: map(row, budgets),
                len(budgets),
            ),
            steps.sampled(40),
        ],
        notes=[
            *methods_note(result.methods),
            *(["This ignores the bank's noise, which plan allows for."] if bank.noisy else []),
        ],
    )


def _unreduced_view(result: "Profile | BankPlan | LearnedPlan", bounds: str) -> View:
    table = Table.of_fields("status", "Why the search ended", [result], "status", "stopped")
    answer = "The search stopped before the bank was row reduced; allow more time."
    return View(answer=answer, status=search_status(result, bounds), tables=[table])


def unreduced_plan_view(result: "BankPlan | LearnedPlan") -> View:
    if result.upper is None:
        return _unreduced_view(result, "no plan that meets the budget was found, and this one only guesses")
    chance = readable(Fraction(result.success))
    return _unreduced_view(result, f"this plan only guesses, and succeeds with chance at least {chance}")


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
        return unreduced_plan_view(result)
    policy: Any = result.policy
    size = policy.field.size
    left, all_answers = size ** (result.target_rank - result.resolved), size**result.target_rank
    # The axis counts in a power of ten, since a total may be past the range of floats. 0.30103 is log₁₀ 2.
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
        answer=plan_headline(result, readable(result.success)),
        summary=_steps(result, left),
        status=plan_status(result),
        figures=[
            Figure("budgets", "Success as the plan spends its budget: first the calls, then the verifications.", draw)
        ],
        tables=[calls_table(policy.sources, [1] * result.calls)],
        notes=methods_note(result.methods),
    )


def _steps(result: "BankPlan", candidates: int) -> list[str]:
    policy: Any = result.policy
    lines = ["Call no source."]
    if result.calls:
        target = counted(result.target_rank or 0, "target bit" if policy.field.size == 2 else "target symbol")
        masks = ""
        if result.nuisance_calls:
            masks = f"; it takes {counted(result.nuisance_calls, 'extra call')} to cancel the masks that they carry"
        lines = [
            f"Call {counted(result.calls, 'source')}{numbering(policy.sources)}: {listed(policy.sources, None)}",
            f"Their replies determine {result.resolved} of {target}{masks}.",
        ]
    left = f"{counted(candidates, 'candidate')} left"
    if result.verifications:
        return [*lines, f"Of the {left}, verify up to {number(result.verifications)}; failing that, output the next."]
    return [*lines, f"Output {'the' if result.success == 1 else 'one of the'} {left}, with no verification."]


def calls_table(sources: Sequence[Any], repeats: Sequence[int]) -> Table:
    return Table.of("sources", "The sources to call", ("source", "calls"), zip(sources, repeats, strict=True))


def calls_sentence(total: int, calls: Sequence[tuple[Any, int]]) -> str:
    """Which sources a plan calls, given each with its number of calls."""
    numbered = numbering(source for source, _ in calls)
    made = counted(total, "call") + (f" to sources{numbered}" if numbered else "")
    called = listed([f"{name} ×{times}" if times > 1 else name for name, times in calls], None)
    return f"Make {made}: {called}"


def numbering(sources: Iterable[object]) -> str:
    """What to say before a list of sources that have indices for names."""
    return " (numbered from 0)" if any(isinstance(source, int) for source in sources) else ""
