"""Views of a portfolio, of its audit and of its run."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from callfront.core.numbers import counted
from callfront.show.cells import Estimate, between, listed, note, number, shown
from callfront.show.marks import BLUE, GREY, ORANGE, PAPER, SERIES, bars, frame, label, legend, line
from callfront.show.view import USUAL_SIZE, Figure, Row, Status, Table, View, finish_status, search_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.policies.portfolio import Schedule
    from callfront.policies.portfolio_run import PortfolioRun
    from callfront.selection.portfolio.results import Portfolio, PortfolioScores

_FEATURES = "(features)"
_NO_BETTER = "no schedule that runs each solver at most once does better"


def portfolio_view(result: "Portfolio") -> View:
    summary = [_baselines(result)]
    if result.schedule is None:
        first = f"It runs {_in_words(result.presolve)}, then reads" if result.presolve else "It reads"
        steps = f" (the steps {listed(result.feature_steps)})" if len(result.feature_steps) > 1 else ""
        policy = f"{first} {counted(len(result.features), 'feature')}{steps}, and divides the time that is left."
        status = finish_status(result.stopped, "the policy is the one that was fitted by then")
    else:
        policy = f"It runs {_in_words(result.schedule)}."
        own = f"On the table's own instances its PAR10 is {_seconds(result.upper)}"
        summary.append(f"{own}, and {_NO_BETTER}." if result.status == "optimal" else f"{own}.")
        status = search_status(result, f"the least PAR10 on the table is {between(result.lower, result.upper)} s")
    notes = [note(clause) for clause in result.notes]
    if result.par10 is None:
        answer = f"The portfolio{policy.removeprefix('It')}"
        notes.append("There are no held-out figures" + (f" ({result.stopped})." if result.stopped else "."))
    else:
        answer = f"On new instances, {_scores_clause(result)}"
        summary.insert(1, policy)
        notes.append(
            f"The figures are from {result.folds} folds of {counted(result.instances, 'instance')}, with 95% intervals."
        )
    schedules = partial(_schedules, result)
    which = "The schedule" if result.schedule else "The schedules of some of the table's instances"
    size = USUAL_SIZE[0], 1.8 + 0.25 * len(result.examples)
    return View(
        answer=answer,
        summary=summary,
        status=status,
        figures=[_cactus(result), Figure("schedule", f"{which}.", partial(_timelines, schedules), size)],
        tables=[
            Table("schedule", which, ("instance", "solver", "start", "seconds"), partial(_slices, schedules)),
            *_tables(result),
        ],
        notes=notes,
    )


def scores_view(result: "PortfolioScores") -> View:
    outcome = "no score is complete." if result.par10 is None else _scores_clause(result)
    return View(
        answer=f"On {counted(result.instances, 'instance')}, {outcome}",
        summary=[_baselines(result)],
        status=finish_status(result.stopped),
        figures=[_cactus(result)],
        tables=_tables(result),
        notes=["These figures hold for new instances only if the policy was not fitted to these."],
    )


def run_view(result: "PortfolioRun") -> View:
    rows = [
        (_FEATURES, one.allowed, one.used, None)
        if one.solver is None
        else (one.solver, one.allowed, one.used, one.solved)
        for one in result.attempts
    ]
    times = f"{_seconds(result.seconds, 3)} of {_seconds(result.cutoff)}"
    return View(
        answer=f"Solved by {shown(result.answer)}, in {times}." if result.verified else f"Not solved, in {times}.",
        summary=[f"{counted(result.resumed, 'step')} read from the log."] if result.resumed else [],
        status=Status("solved", "good") if result.verified else Status("not solved", "bad"),
        figures=[bars("spent", "The time of each step.", "seconds", [(row[0], row[2]) for row in rows])],
        tables=[
            Table.of("steps", "Steps", ("solver", "seconds allowed", "seconds used", "solved"), rows).printed(places=2)
        ],
    )


def _seconds(value: Any, figures: int = 6) -> str:
    return f"{number(value, figures=figures)} s"


def _in_words(schedule: "Schedule") -> str:
    return ", ".join(f"{shown(solver)} for {_seconds(seconds)}" for solver, seconds in schedule)


def _scores_clause(result: "PortfolioScores") -> str:
    assert result.par10 is not None and result.par10_interval and result.solved is not None and result.solved_interval
    solved = Estimate(result.solved, result.solved_interval, percent=True)
    text = f"the portfolio solves {solved}, with a PAR10 of {Estimate(result.par10, result.par10_interval)} s"
    if result.gap_closed is None or result.gap_interval is None:
        return f"{text}."
    return f"{text}, and closes {Estimate(result.gap_closed, result.gap_interval, percent=True)} of the gap."


def _baselines(result: "PortfolioScores") -> str:
    best = result.solvers[0]
    return (
        f"Within {_seconds(result.cutoff)}, the single best solver, {shown(best.solver)}, solves {best.solved:.1%} "
        f"with a PAR10 of {_seconds(best.par10)}. The virtual best solves {result.solvable:.1%} with "
        f"{_seconds(result.virtual_best)}."
    )


def _tables(result: "PortfolioScores") -> list[Table]:
    def instances() -> Iterator[Row]:
        assert result._finishes is not None
        for world, runs in zip(result._task.worlds, result._finishes.tolist(), strict=True):
            yield from ((world, finish if finish < np.inf else None) for finish in runs)

    tables = [Table.of_fields("solvers", "Each solver alone", result.solvers, "solver", "par10", "solved")]
    if result._finishes is not None:
        tables.append(
            Table("instances", "When each instance is solved", ("instance", "seconds"), instances, on_page=False)
        )
    return tables


def _cactus(result: "PortfolioScores") -> Figure:
    def draw(ax: "Axes") -> None:
        task, best = result._task, result.solvers[0].solver
        assert task.timing is not None
        times = task.timing.run_times
        curves = [
            (times.min(axis=2), GREY, "virtual best"),
            (result._finishes, BLUE, "portfolio"),
            (times[:, :, list(task.responses).index(best)], ORANGE, label(best, 24)),
        ]
        for finish, colour, name in curves:
            if finish is not None:
                order = np.argsort(finish, axis=None)[: np.isfinite(finish).sum()]
                solved = np.cumsum(np.repeat(task.prior * len(task) / finish.shape[1], finish.shape[1])[order])
                line(ax, [0, *solved], [0, *finish.reshape(-1)[order]], colour, name, marker="")
        ax.set(xlim=(0, None), ylim=(0, result.cutoff))
        frame(ax, "instances solved", "seconds for each", "x")
        legend(ax, "upper left")

    return Figure(
        "cactus", "A cactus plot: the instances that are solved within each time. Further right is better.", draw
    )


def _schedules(result: "Portfolio") -> list[tuple[Any, "Schedule"]]:
    if result.schedule is not None:
        return [("any", result.schedule)]
    return [
        (example.instance, (*result.presolve, (_FEATURES, example.feature_seconds), *example.schedule))
        for example in result.examples
    ]


def _slices(schedules: Any) -> Iterator[Row]:
    for instance, schedule in schedules():
        start = 0.0
        for solver, seconds in schedule:
            yield instance, solver, start, seconds
            start += seconds


def _timelines(schedules: Any, ax: "Axes") -> str | None:
    made = schedules()
    totals: dict[Any, float] = {}
    for solver, seconds in (piece for _, schedule in made for piece in schedule if piece[0] != _FEATURES):
        totals[solver] = totals.get(solver, 0) + seconds
    colours = dict(zip(sorted(totals, key=lambda solver: -totals[solver]), SERIES, strict=False))
    for place, (_, schedule) in enumerate(made):
        start = 0.0
        for solver, seconds in schedule:
            if solver != _FEATURES:
                ax.barh(place, seconds, 0.62, start, color=colours.get(solver, GREY), edgecolor=PAPER, linewidth=0.4)
            start += seconds
    for solver, colour in colours.items():
        ax.barh(0, 0, color=colour, label=label(solver, 24))
    ax.set_yticks(range(len(made)), [label(instance, 16) for instance, _ in made], usetex=False)
    ax.set(xlabel="seconds", ylim=(len(made) - 0.4, -0.6))
    ax.grid(False, axis="y")
    legend(ax)
    sentences = ["Other solvers are grey."] if len(totals) > len(colours) else []
    if any(solver == _FEATURES and seconds for _, schedule in made for solver, seconds in schedule):
        sentences.append("A gap is the time of the features.")
    return " ".join(sentences) or None
