"""Views of the ruler's scores, of training and of experiments."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from callfront.report.ruler import prediction_lines, share_text
from callfront.report.text import counted
from callfront.show.cells import cut, number
from callfront.show.marks import GREY, MARKERS, SERIES, bars, frame, label, legend, line
from callfront.show.view import Figure, Table, View, finish_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.decoders.experiments import Experiment
    from callfront.decoders.runs import Runs
    from callfront.decoders.scoring import Measures, Pool, Score
    from callfront.decoders.training import TrainingRun

Named = Sequence[tuple[object, "Measures"]]
_MEASURES = (
    "bits_delivered",
    "bits_used",
    "on_frontier",
    "coset_mass",
    "samples",
    "exact_samples",
    "guesses",
    "exact_guesses",
)
_RUNS = (
    "calls",
    "coset_mass",
    "bits_used",
    "up",
    "down",
    "wrecked",
    "locked_in",
    "samples",
    "target_rollouts",
    "undiscovered",
)


def score_view(result: "Score") -> View:
    degrees = [None if degree is None or degree < 0 else degree for degree in result.degrees]
    bits = [(f"a{bit}", use, degree) for bit, (use, degree) in enumerate(zip(result.bit_use, degrees, strict=True))]
    trained = [(one.curriculum or "given", one.runs) for one in result.curricula or [result] if one.runs]
    scored = "all secrets" if result.exhaustive else f"a sample of {counted(result.secrets, 'secret')}"
    notes = [f"It was scored on {scored}."]
    if result.outside_mass is not None:
        notes.append(f"At each bit, {result.outside_mass:.1%} of the probability fell outside the two answers.")
    return View(
        answer=f"The learner “{cut(result.learner, 80)}” uses {share_text(result)} "
        f"by {counted(len(result.sources), 'source')}."
        if result.secrets
        else f"The learner “{cut(result.learner, 80)}” was not scored on any secret.",
        status=finish_status(result.stopped),
        figures=[
            _use_figure(_series(result, "this score")),
            bars("bits", "What the learner uses of each target bit.", "bits used", [row[:2] for row in bits]),
        ],
        tables=[
            _measures_table([(result.learner, result), *_extras(result)]),
            Table.of("bits", "Each target bit", ("bit", "use", "XOR degree"), bits),
            *_runs_tables(trained),
        ],
        notes=notes,
    )


def pool_view(result: "Pool") -> View:
    banks = [(f"bank {place}", score) for place, score in enumerate(result.scores, 1)]
    return View(
        answer=f"Pooled over {counted(len(banks), 'bank')}, the learners use {share_text(result)}.",
        status=finish_status(result.stopped),
        figures=[_use_figure({"each bank": list(result.scores), **_series(result, "pooled")})],
        tables=[_measures_table([("pooled", result), *banks, *_extras(result)])],
    )


def training_view(result: "TrainingRun") -> View:
    losses = [("this learner", result.loss), ("exact posterior", result.bayes_loss)]
    fields = ("steps", "parameters", "loss", "bayes_loss", "held_out_accuracy", "device", "precision")
    return View(
        answer=f"After {result.steps:,} of {counted(result.recipe.steps, 'step')}, the {result.recipe.learner} "
        f"learner's loss is {result.loss:.3f} nats, where the exact posterior has {result.bayes_loss:.3f}.",
        status=finish_status(result.stopped),
        figures=[bars("loss", "The loss beside the least possible.", "loss in nats", losses, {0})],
        tables=[Table.of_fields("training", "The run", [result], *fields)],
    )


def experiment_view(result: "Experiment") -> View:
    done = {one.name for one in result.trials} | {one.name for one in result.channels}
    figures, tables = [], []
    if result.trials:
        figures.append(_use_figure({"each run": [trial.score for trial in result.trials]}))
        header = ("job", "loss", "Bayes loss", "held-out accuracy", "bits delivered", "bits used")
        rows = [
            (
                t.name,
                t.training.loss,
                t.training.bayes_loss,
                t.training.held_out_accuracy,
                t.score.bits_delivered,
                t.score.bits_used,
            )
            for t in result.trials
        ]
        tables.append(Table.of("trials", "The runs", header, rows))
    if result.groups:
        pooled = [
            (f"{g.name}, {one.curriculum or 'given'}", one)
            for g in result.groups
            for one in g.pool.curricula or [g.pool]
        ]
        runs = [
            (f"{g.name}, {one.curriculum}", own)
            for g in result.groups
            for one, own in zip(g.pool.curricula, g.runs, strict=False)
        ]
        tables += [_measures_table(pooled), *_runs_tables(runs)]
    if result.channels:
        spans = [(one.name, (min(one.accuracies), max(one.accuracies))) for one in result.channels]
        figures.append(bars("sources", "The least and the most that was learned from each source.", "accuracy", spans))
        tables.append(
            Table.of_fields(
                "sources", "The sources", result.channels, "name", "information", "oracle_accuracy", "accuracies"
            )
        )
    progress = bars(
        "jobs", "The experiment's jobs.", "jobs", [("asked for", len(result.jobs)), ("finished", len(done))], {1}
    )
    used = [trial.score.fraction_used for trial in result.trials if trial.score.fraction_used is not None]
    found = f", whose learners use from {min(used):z.0%} to {max(used):z.0%} of the bits delivered" if used else ""
    return View(
        answer=f"The experiment {result.name} has finished {len(done):,} of {counted(len(result.jobs), 'job')}{found}.",
        status=finish_status(result.stopped or (None if done else "the jobs were only listed")),
        figures=figures or [progress],
        tables=tables or [Table.of("jobs", "The jobs", ("job",), zip(result.jobs))],
        notes=prediction_lines(result),
    )


def _series(result: "Measures", name: str) -> dict[str, list["Measures"]]:
    sweep: dict[str, list[Measures]] = {"by budget": list(result.sweep)} if result.sweep else {}
    points: dict[str, list[Measures]] = {str(one.curriculum): [one] for one in result.curricula}
    return sweep | (points or {name: [result]})


def _use_figure(series: dict[str, list["Measures"]]) -> Figure:
    def draw(ax: "Axes") -> str | None:
        every = [one for points in series.values() for one in points]
        top = max(1, *(one.bits_delivered for one in every))
        line(ax, [0, top], [0, top], GREY, "exact posterior", marker="", linestyle="--", linewidth=1.1)
        for (name, points), colour, marker in zip(series.items(), SERIES, MARKERS, strict=False):
            delivered, used = [one.bits_delivered for one in points], [one.bits_used for one in points]
            joined = name == "by budget"
            line(
                ax,
                delivered,
                used,
                colour,
                label(name),
                marker=marker,
                linestyle="-" if joined else "",
                markersize=4.5 if joined else 6.5,
            )
            for one in points:
                if one.interval is not None and all(map(math.isfinite, one.interval)):
                    ax.vlines(one.bits_delivered, *one.interval, color=colour, linewidth=1.1)
        frame(ax, "bits delivered", "bits used")
        legend(ax, columns=3)
        lost = [one for one in every if not math.isfinite(one.bits_used)]
        bounds = "Vertical lines are 95% intervals. " if any(one.interval for one in every) else ""
        return bounds + (
            f"Not drawn: {counted(len(lost), 'point')} at {number(lost[0].bits_used)} bits." if lost else ""
        )

    return Figure("use", "The bits that the learner uses, against those that the sources deliver.", draw)


def _extras(result: "Measures") -> Named:
    budgets = [(counted(calls, "call"), one) for calls, one in enumerate(result.sweep)]
    return [*((one.curriculum, one) for one in result.curricula), *budgets]


def _measures_table(named: Named) -> Table:
    header = [name.replace("_", " ") for name in _MEASURES]
    rows = [(name, *(getattr(one, key) for key in _MEASURES), *(one.interval or (None, None))) for name, one in named]
    return Table.of("scores", "The scores", ("score", *header, "lower bits (95%)", "upper bits (95%)"), rows)


def _runs_tables(named: Sequence[tuple[object, "Runs"]]) -> list[Table]:
    header = ("curriculum", "runs", *(name.replace("_", " ") for name in _RUNS))
    rows = [(name, len(runs.each), *(getattr(runs, key) for key in _RUNS)) for name, runs in named]
    return [Table.of("runs", "After training on the verifier", header, rows)] if rows else []
