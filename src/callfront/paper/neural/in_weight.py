"""The learner that stores labels in its weights: Table 7 and Figure 10."""

import math
from collections.abc import Callable
from typing import Any

from callfront.paper.intervals import seeded_count, student_interval
from callfront.paper.item import Parts, Setting
from callfront.paper.neural.runs import BANKS, experiment, trials
from callfront.paper.results import Chart, Series
from callfront.paper.rows import Row, seeded, unjudged

_RUNS = 9
_NONE = ("0", "1.000", "-0.03", 0, 0, 0, 65.6)
# The calls; the coset mass; the bits used; the runs whose bits used went up, and down; the runs that the paper calls
# wrecked, whose coset mass is under 0.01; and the rollouts needed.
_TABLE_7 = {
    "sft": {
        "none": _NONE,
        "planner": ("5", "0.054", "-2.06", 0, 9, 3, 26893),
        "greedy": ("5", "0.049", "-0.41", 2, 4, 2, 3.1e11),
        "random": ("5", "0.076", "-0.08", 3, 5, 0, 81.6),
    },
    "grpo": {
        "none": _NONE,
        "planner": ("437", "0.000", "-3.75", 0, 9, 7, 2.9e18),
        "greedy": ("436", "0.000", "-3.98", 0, 9, 7, 9.6e17),
        "random": ("532", "0.000", "-2.42", 0, 9, 6, 3.1e18),
    },
    "grpo-kl": {
        "none": _NONE,
        "planner": ("400", "0.012", "-2.71", 0, 9, 4, 5.7e11),
        "greedy": ("430", "0.000", "-1.37", 1, 8, 5, 2.2e16),
        "random": ("453", "0.000", "-2.19", 0, 7, 6, 1.0e17),
    },
}
_LOCKED_IN = {"grpo": 16, "grpo-kl": 13}  # Runs in which some source's true label ends below probability 0.01.
_MEASURES: dict[str, Callable[[Any], float]] = {
    "calls": lambda runs: runs.calls,
    "coset mass": lambda runs: runs.coset_mass,
    "bits used": lambda runs: runs.bits_used,
    "log10 of rollouts": lambda runs: math.log10(runs.samples),
}


def _over_banks(what: str, theirs: str, pooled: float, banks: list[float]) -> Row:
    if not all(map(math.isfinite, banks)):
        return unjudged(what, theirs, pooled, note="Some run ruled its target out, which leaves no interval.")
    note = "Means have Student's interval from three banks, which is rough. Counts take the runs as independent."
    return seeded(what, theirs, pooled, student_interval(pooled, banks, BANKS), note=note)


def table_7(setting: Setting) -> Parts:
    for method, rows in _TABLE_7.items():
        group = next(one for one in experiment(setting, "in-weight").groups if one.name.endswith(method))
        curricula = {pool.curriculum: (runs, pool) for runs, pool in zip(group.runs, group.pool.curricula, strict=True)}
        for curriculum, (calls, mass, used, up, down, wrecked, rollouts) in rows.items():
            (runs, pool), name = curricula[curriculum], f"{method}, {curriculum}"
            printed = calls, mass, used, f"{math.log10(rollouts):.1f}"
            for (what, measure), theirs in zip(_MEASURES.items(), printed, strict=True):
                if curriculum == "none" and what in ("calls", "coset mass"):  # Without sources, 0 and 1 by definition.
                    yield unjudged(f"{name}: {what}", theirs, measure(runs))
                else:
                    banks = [measure(one.runs) for one in pool.scores]
                    yield _over_banks(f"{name}: {what}", theirs, measure(runs), banks)
            for what, theirs_count in (("up", up), ("down", down), ("wrecked", wrecked)):
                outcomes = [i < getattr(runs, what) for i in range(len(runs.each))]
                if (curriculum, what) == ("none", "wrecked"):  # The coset mass is 1, so no run can be.
                    yield unjudged(f"{name}: {what}, of 9", str(theirs_count), sum(outcomes))
                else:
                    yield seeded_count(f"{name}: {what}, of 9", theirs_count, _RUNS, outcomes)
        if method in _LOCKED_IN:
            locked = [run.locked_in > 0 for name, (runs, _) in curricula.items() if name != "none" for run in runs.each]
            yield seeded_count(f"{method}: runs locked in, of 27", _LOCKED_IN[method], 3 * _RUNS, locked)


def figure_10(setting: Setting) -> Parts:
    runs = trials(setting, "diversity")
    contexts = tuple(run.training.recipe.contexts for run in runs)
    accuracy = Series(name="ours", x=contexts, y=tuple(run.training.held_out_accuracy for run in runs), style="joined")
    each = [(known, one.coset_mass) for known, run in zip(contexts, runs, strict=True) for one in run.score.runs.each]
    prior = 2 ** -runs[0].score.bits_delivered
    masses = (
        Series(name="median", x=contexts, y=tuple(run.score.runs.coset_mass for run in runs), style="joined"),
        Series(name="runs", x=tuple(known for known, _ in each), y=tuple(mass for _, mass in each), style="points"),
        Series(name="prior", x=contexts, y=(prior,) * len(runs), style="dashed"),
        Series(name="algebraic agent", x=contexts, y=(1.0,) * len(runs), style="dashed"),
    )
    note = "The paper prints no numbers for this figure."
    yield unjudged("highest held-out accuracy", "", max(accuracy.y), note=note)
    for title, label, series in (("Held-out targets", "accuracy", (accuracy,)), ("After SFT", "coset mass", masses)):
        yield Chart(title=title, x_label="known contexts", y_label=label, series=series, x_scale="log")
