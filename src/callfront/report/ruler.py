"""The ruler's scores, training runs and experiments as text."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from callfront.report.text import counted, shown, stop_lines, table

if TYPE_CHECKING:
    from callfront.decoders.experiments import Experiment
    from callfront.decoders.runs import Runs
    from callfront.decoders.scoring import Measures, Pool, Score
    from callfront.decoders.training import TrainingRun


def describe_score(result: "Score") -> str:
    if not result.secrets:
        return "\n".join(
            [f"{shown(result.learner)} was not scored on any secret.", *_stopped(result.stopped, "allow more time")]
        )
    origin = {"planner": " from the planner", "greedy": " chosen greedily", "random": " of a random basis"}
    patterns = counted(result.secrets, "pattern")
    lines = [
        f"{shown(result.learner)} uses {share_text(result)} by "
        f"{counted(len(result.sources), 'source')}{origin.get(result.curriculum or '', '')}.",
        f"Scored on all secrets ({patterns} of labels)."
        if result.interval is None
        else f"Scored on a sample of {counted(result.secrets, 'secret')}; {_interval(result)}",
        "",
        *_against_exact(result),
        "",
    ]
    degrees = ["-" if degree is None else "?" if degree < 0 else degree for degree in result.degrees]
    bits = [f"a{bit}" for bit in range(len(degrees))]
    lines += table(("target bit", *bits), [("use", *map(_bits, result.bit_use)), ("XOR degree", *degrees)], left=[0])
    if result.outside_mass is not None:
        lines += ["", f"At each bit, {result.outside_mass:.1%} of the probability fell outside the two answers."]
        if result.outside_mass > 0.5:
            lines.append("So the score shows which bit it prefers, not what it would write; try another --prompt.")
    if result.bayes_loss is not None:
        lines += ["", f"The Bayes-optimal loss of in-context training is {result.bayes_loss:.3f} nats."]
    post_trained = [(one.curriculum or "given", one.runs) for one in result.curricula or [result] if one.runs]
    return "\n".join([*lines, *_extras(result), *_runs(post_trained), *_stopped(result.stopped)])


def describe_pool(result: "Pool", names: Sequence[object]) -> str:
    lines = [f"Pooled over {counted(len(result.scores), 'bank')}, the learners use {share_text(result)}."]
    if result.interval is not None:
        lines.append(f"Some secrets were sampled; {_interval(result)}")
    lines += _compared("bank", [*zip(names, result.scores, strict=True), ("pooled", result)])
    return "\n".join([*lines, *_extras(result), *_stopped(result.stopped)])


def describe_training(result: "TrainingRun", out: object) -> str:
    resumed = f", resumed at {result.resumed_at:,}" if result.resumed_at else ""
    lines = [
        f"Trained the {result.recipe.learner} learner ({result.parameters:,} parameters) for "
        f"{result.steps:,} of {counted(result.recipe.steps, 'step')}{resumed}; saved in {shown(out)}.",
        f"Loss: {result.loss:.3f} nats, where the exact posterior has {result.bayes_loss:.3f}.",
    ]
    if result.held_out_accuracy is not None:
        lines.append(f"It decodes the target in {result.held_out_accuracy:.0%} of the contexts that never showed it.")
    return "\n".join([*lines, *_stopped(result.stopped, "run the same command to resume")])


def describe_experiment(result: "Experiment") -> str:
    finished = len(result.trials) + len(result.channels)
    if not finished and not result.stopped:
        return "\n".join(result.jobs)
    lines = [f"Experiment {result.name}: {finished} of {counted(len(result.jobs), 'job')} finished."]
    if result.channels:
        spans = [
            (one.name, f"{one.information:.1f}", *(f"{p:.6f}" for p in (one.oracle_accuracy, *_ends(one.accuracies))))
            for one in result.channels
        ]
        lines += ["", *table(("source", "bits", "oracle accuracy", "learned, least", "learned, most"), spans, left=[0])]
    if result.trials:
        rows = [
            (
                trial.name,
                f"{trial.training.loss:.3f}",
                f"{trial.training.bayes_loss:.3f}",
                "-" if (accuracy := trial.training.held_out_accuracy) is None else f"{accuracy:.2f}",
                _bits(trial.score.bits_delivered),
                _bits(trial.score.bits_used),
                " ".join(str(degree or "-") for degree in trial.score.degrees),
            )
            for trial in result.trials
        ]
        lines += ["", *table(("job", "loss", "Bayes", "held out", "delivered", "used", "degrees"), rows, left=[0, 6])]
    for group in result.groups:
        lines += ["", f"{group.name}, pooled over {counted(len(group.pool.scores), 'run')}: {share_text(group.pool)}."]
        lines += _compared("curriculum", [(one.curriculum, one) for one in group.pool.curricula])
        lines += _runs([(one.curriculum, runs) for one, runs in zip(group.pool.curricula, group.runs, strict=False)])
    for line in prediction_lines(result):
        lines += ["", line]
    return "\n".join([*lines, *_stopped(result.stopped, "run the same command to resume")])


def prediction_lines(result: "Experiment") -> list[str]:
    predictions = {"decides": result.degree_decides_use, "bounds": result.degree_bounds_use}
    return [
        f"The prediction that degree {verb} use {'held' if held else 'failed'}."
        for verb, held in predictions.items()
        if held is not None
    ]


def share_text(result: "Measures") -> str:
    share = "" if result.fraction_used is None else f" ({_bits(100 * result.fraction_used, 0)}%)"
    unit = "bit" if result.bits_delivered == 1 else "bits"
    return f"{_bits(result.bits_used)} of the {round(result.bits_delivered, 2):g} {unit}{share} delivered"


def _interval(result: "Measures") -> str:
    return "with 95% confidence the bits used are between {} and {}.".format(*map(_bits, result.interval or ()))


def _against_exact(result: "Measures") -> list[str]:
    rows = [
        ("share on the frontier", f"{result.on_frontier:.2f}", "1.00"),
        ("coset mass", f"{result.coset_mass:.2f}", "1.00"),
        ("expected samples", _cost(result.samples), _cost(result.exact_samples)),
        ("expected guesses", _cost(result.guesses), _cost(result.exact_guesses)),
    ]
    return table(("", "learner", "exact posterior"), rows, left=[0])


def _extras(result: "Measures") -> list[str]:
    curricula = _compared("curriculum", [(one.curriculum, one) for one in result.curricula])
    return curricula + _compared("calls", list(enumerate(result.sweep)))


def _compared(title: str, named: Sequence[tuple[object, "Measures"]]) -> list[str]:
    header = (title, "delivered", "used", "on frontier", "coset mass", "samples (exact)", "guesses (exact)")
    rows = [
        (
            name,
            _bits(one.bits_delivered),
            _bits(one.bits_used) + (" [{}, {}]".format(*map(_bits, one.interval)) if one.interval else ""),
            f"{one.on_frontier:.2f}",
            f"{one.coset_mass:.2f}",
            f"{_cost(one.samples)} ({_cost(one.exact_samples)})",
            f"{_cost(one.guesses)} ({_cost(one.exact_guesses)})",
        )
        for name, one in named
    ]
    return ["", *table(header, rows, left=[0])] if rows else []


def _runs(named: Sequence[tuple[object, "Runs"]]) -> list[str]:
    header = ("runs", "calls", "coset mass", "used", "up/down", "wrecked", "locked in", "samples", "target rollouts")
    rows = [
        (
            name,
            len(runs.each),
            f"{runs.calls:.0f}",
            f"{runs.coset_mass:.3f}",
            _bits(runs.bits_used),
            f"{runs.up}/{runs.down}",
            runs.wrecked,
            f"{runs.locked_in} ({runs.locked_in_share:.0%})",
            _cost(runs.samples),
            f"{runs.target_rollouts:.0f}",
            runs.undiscovered,
        )
        for name, runs in named
    ]
    return ["", *table(("curriculum", *header, "undiscovered"), rows, left=[0])] if rows else []


def _stopped(reason: str | None, advice: str = "this is what was scored by then") -> list[str]:
    return ["", *stop_lines(reason, advice)] if reason else []


def _ends(values: Iterable[float]) -> list[float]:
    ordered = sorted(values)
    return [ordered[0], ordered[-1]]


def _bits(value: float, places: int = 2) -> str:
    return f"{value:z.{places}f}"


def _cost(value: float) -> str:
    return f"{value:.1f}" if value < 1e5 else f"{value:.1e}"
