"""Views of the ruler's scores, of training and of experiments."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from callfront.core.numbers import counted
from callfront.show.cells import Estimate, cut, fixed, number
from callfront.show.marks import GREY, MARKERS, SERIES, bars, frame, label, legend, line
from callfront.show.view import Figure, Status, Table, View, finish_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.decoders.experiments import Experiment
    from callfront.decoders.runs import Runs
    from callfront.decoders.scoring import Measures, Pool, Score, SplitScore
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
    "locked_in_share",
)
_SCORED_SO_FAR, _RESUME = "this is what was scored by then", "run the same command to resume"


def score_view(result: "Score", _files: Sequence[object] = ()) -> View:
    learner = cut(result.learner, 80)
    degrees = [None if degree is None or degree < 0 else degree for degree in result.degrees]
    bits = [(f"a{bit}", use, degree) for bit, (use, degree) in enumerate(zip(result.bit_use, degrees, strict=True))]
    unknown = [f"a{bit}" for bit, degree in enumerate(result.degrees) if degree is not None and degree < 0]
    notes = [f"The XOR degree of {', '.join(unknown)} is not known."] if unknown else []
    per_bit = Table.of("bits", "Each target bit", ("bit", "use", "XOR degree"), bits, notes=notes)
    trained = [(one.curriculum or "given", one.runs) for one in result.curricula or [result] if one.runs]
    tables = [_measures_table([(learner, result), *_extras(result)]), per_bit.printed(places=2), *_runs_tables(trained)]
    if result.secrets:
        origins = {"planner": " from the planner", "greedy": " chosen greedily", "random": " of a random basis"}
        sources = counted(len(result.sources), "source") + origins.get(result.curriculum or "", "")
        answer, summary = f"{learner} uses {_share(result)} by {sources}.", _score_sentences(result)
    else:
        answer, summary = f"{learner} was not scored on any secret.", []
        tables = [replace(table, excerpt=None) for table in tables]
    return View(
        answer=answer,
        summary=summary,
        status=finish_status(result.stopped, _SCORED_SO_FAR if result.secrets else "allow more time"),
        figures=[
            _use_figure(_series(result, "this score")),
            bars("bits", "What the learner uses of each target bit.", "bits used", [row[:2] for row in bits]),
        ],
        tables=tables,
    )


def _score_sentences(result: "Score") -> list[str]:
    if result.interval is None:
        lines = [f"Scored on all secrets ({counted(result.secrets, 'pattern')} of labels)."]
    else:
        lines = [f"Scored on a sample of {counted(result.secrets, 'secret')}, with a 95% interval."]
    lines += _outside_sentences(result.outside_mass)
    if result.bayes_loss is not None:
        lines.append(f"The Bayes-optimal loss of in-context training is {result.bayes_loss:.3f} nats.")
    return lines


def _outside_sentences(mass: float | None) -> list[str]:
    if mass is None:
        return []
    lines = [f"At each bit, {mass:.1%} of the probability fell outside the two answers."]
    if mass > 0.5:
        lines.append("So the score shows which bit it prefers, not what it would write; try another --prompt.")
    return lines


def split_view(result: "SplitScore", _files: Sequence[object] = ()) -> View:
    learner = cut(result.learner, 80)
    table = _measures_table([(learner, result), *_extras(result)])
    if result.problems:
        answer = f"{learner} uses {_share(result)} on the {result.split} split."
        scored = f"Scored on {counted(result.problems, 'problem')}, each with its own bank."
        summary = [f"{scored} The 95% interval is for the whole split.", *_outside_sentences(result.outside_mass)]
    else:
        answer, summary, table = f"{learner} was not scored on any problem.", [], replace(table, excerpt=None)
    return View(
        answer=answer,
        summary=summary,
        status=finish_status(result.stopped, _SCORED_SO_FAR if result.problems else "allow more time"),
        figures=[_use_figure(_series(result, "this score"))],
        tables=[table],
    )


def pool_view(result: "Pool", files: Sequence[object] = ()) -> View:
    names = files or [f"bank {place}" for place in range(1, len(result.scores) + 1)]
    banks = list(zip(map(str, names), result.scores, strict=False))  # A stop leaves the last files unscored.
    return View(
        answer=f"Pooled over {counted(len(banks), 'bank')}, the learners use {_share(result)}.",
        summary=[] if result.interval is None else ["Some secrets were sampled, so there is a 95% interval."],
        status=finish_status(result.stopped, _SCORED_SO_FAR),
        figures=[_use_figure({"each bank": list(result.scores), **_series(result, "pooled")})],
        tables=[_measures_table([("pooled", result), *banks, *_extras(result)])],
    )


def training_view(result: "TrainingRun", files: Sequence[object] = ()) -> View:
    losses = [("this learner", result.loss), ("exact posterior", result.bayes_loss)]
    fields = ("steps", "parameters", "loss", "bayes_loss", "held_out_accuracy", "device", "precision")
    resumed = f", resumed at {result.resumed_at:,}" if result.resumed_at else ""
    saved = f"; saved in {files[0]}" if files else ""
    lines = [
        f"Loss: {result.loss:.3f} nats, where the exact posterior has {result.bayes_loss:.3f}.",
        f"Trained the {result.recipe.learner} learner ({result.parameters:,} parameters) for "
        f"{result.steps:,} of {counted(result.recipe.steps, 'step')}{resumed}{saved}.",
    ]
    if (accuracy := result.held_out_accuracy) is not None:
        lines.insert(0, f"The learner decodes the target in {accuracy:.0%} of the contexts that never showed it.")
    return View(
        answer=lines[0],
        summary=lines[1:],
        status=finish_status(result.stopped, _RESUME),
        figures=[bars("loss", "The loss beside the least possible.", "loss in nats", losses, {0})],
        tables=[Table.of_fields("training", "The run", [result], *fields)],
    )


def experiment_view(result: "Experiment") -> View:
    done = len(result.trials) + len(result.channels)
    figures, tables = [], []
    if result.trials:
        figures.append(_use_figure({"each run": [trial.score for trial in result.trials]}))
        header = ("job", "loss", "Bayes loss", "held-out accuracy", "bits delivered", "bits used", "XOR degrees")
        rows = []
        for trial in result.trials:
            run, score = trial.training, trial.score
            degrees = tuple(degree or "-" for degree in score.degrees)
            measures = run.loss, run.bayes_loss, run.held_out_accuracy, score.bits_delivered, score.bits_used
            rows.append((trial.name, *measures, degrees))
        tables.append(Table.of("trials", "The runs", header, rows).printed(most=100, places=3))
    if result.groups:
        pooled: list[tuple[str, Measures]] = []
        runs = []
        for group in result.groups:
            curricula = group.pool.curricula
            pooled += [(f"{group.name}, {one.curriculum or 'given'}", one) for one in curricula or [group.pool]]
            runs += [(f"{group.name}, {one.curriculum}", own) for one, own in zip(curricula, group.runs, strict=False)]
        tables += [_measures_table(pooled), *_runs_tables(runs)]
    if result.channels:
        spans = [(one.name, (min(one.accuracies), max(one.accuracies))) for one in result.channels]
        figures.append(bars("sources", "The least and the most that was learned from each source.", "accuracy", spans))
        columns = ("name", "information", "oracle accuracy", "accuracies", "least learned", "most learned")
        cells = [
            (one.name, one.information, one.oracle_accuracy, one.accuracies, *ends)
            for one, (_, ends) in zip(result.channels, spans, strict=True)
        ]
        tables.append(
            Table.of("sources", "The sources", columns, cells, csv_only=["accuracies"]).printed(most=100, places=6)
        )
    progress = bars(
        "jobs", "The experiment's jobs.", "jobs", [("asked for", len(result.jobs)), ("finished", done)], {1}
    )
    used = [trial.score.fraction_used for trial in result.trials if trial.score.fraction_used is not None]
    found = f", whose learners use from {min(used):z.0%} to {max(used):z.0%} of the bits delivered" if used else ""
    summary = [
        f"{group.name}, pooled over {counted(len(group.pool.scores), 'run')}: {_share(group.pool)}."
        for group in result.groups
    ]
    for verb, held in (("decides", result.degree_decides_use), ("bounds", result.degree_bounds_use)):
        if held is not None:
            summary.append(f"The prediction that degree {verb} use {'held' if held else 'failed'}.")
    only_listed = not done and not result.stopped
    return View(
        answer=f"The experiment {result.name} has finished {done:,} of {counted(len(result.jobs), 'job')}{found}.",
        summary=summary,
        status=Status("not run", "open", "The jobs were only listed.")
        if only_listed
        else finish_status(result.stopped, _RESUME),
        figures=figures or [progress],
        tables=tables or [Table.of("jobs", "The jobs", ("job",), zip(result.jobs))],
        bare=result.jobs if only_listed else None,
    )


def _bits_used(result: "Measures") -> float | Estimate:
    return result.bits_used if result.interval is None else Estimate(result.bits_used, result.interval)


def _share(result: "Measures") -> str:
    used = fixed(result.bits_used, 2) if result.interval is None else _bits_used(result)
    percent = "" if result.fraction_used is None else f" ({result.fraction_used:z.0%})"
    unit = "bit" if result.bits_delivered == 1 else "bits"
    return f"{used} of the {round(result.bits_delivered, 2):g} {unit}{percent} delivered"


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
    def cell(one: "Measures", key: str) -> Any:
        return _bits_used(one) if key == "bits_used" else getattr(one, key)

    interval = ("lower bits (95%)", "upper bits (95%)")
    header = ("score", *(name.replace("_", " ") for name in _MEASURES), *interval)
    rows = [(name, *(cell(one, key) for key in _MEASURES), *(one.interval or (None, None))) for name, one in named]
    return Table.of("scores", "The scores", header, rows, csv_only=interval).printed(most=100, places=2)


def _runs_tables(named: Sequence[tuple[object, "Runs"]]) -> list[Table]:
    header = ("curriculum", "runs", *(name.replace("_", " ") for name in _RUNS))
    rows = [(name, len(runs.each), *(getattr(runs, key) for key in _RUNS)) for name, runs in named]
    table = Table.of("runs", "After training on the verifier", header, rows)
    return [table.printed(most=100, places=2, without=["locked in share"])] if rows else []
