"""What the neural items share: each experiment is run once, and its scores are pooled over three banks."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import callfront as cf
from callfront.paper.intervals import mean_interval
from callfront.paper.item import Setting
from callfront.paper.rows import Row, seeded

DIMENSIONS = (5, 6, 7, 8, 11)
BANKS = 3  # For each dimension.
FEW_BANKS = "Three banks give wide intervals. They leave out the noise of the paper's four secrets, since we score all."
OTHER_BANKS = "The paper's banks are not published, so a single run has no counterpart and is not judged."


def experiment(setting: Setting, name: str) -> Any:
    return setting.once(_run, name)


def _run(setting: Setting, name: str) -> Any:
    training = setting.training
    options: dict[str, Any] = {"folder": training.folder, "device": training.device, **training.shortened}
    return setting.run_verb(cf.experiment, name, threads=setting.threads, executor=training.executor, **options)


def trials(setting: Setting, name: str, part: str = "") -> list[Any]:
    """The trials of an experiment whose names hold `part`."""
    return [trial for trial in experiment(setting, name).trials if part in trial.name]


def scores(setting: Setting, name: str, part: str = "") -> list[Any]:
    return [trial.score for trial in trials(setting, name, part)]


def in_context(setting: Setting, d: int) -> list[Any]:
    return scores(setting, "in-context", f"-d{d}-")


def largest_degree(score: Any) -> int:
    return max(degree or 0 for degree in score.degrees)


def on_frontier(score: Any) -> bool:
    """Appendix T counts a bank as on the frontier if its decoder uses 99% of the bits delivered."""
    return score.fraction_used >= 0.99


def pooled_row(
    what: str,
    theirs: str,
    values: Sequence[float],
    limits: tuple[float, float],
    shown: Callable[[float], float] = float,
) -> Row:
    """Their mean over three banks beside ours. `shown` turns a mean into what the paper prints."""
    low, high = mean_interval(values, BANKS, limits=limits)
    return seeded(what, theirs, shown(float(np.mean(values))), (shown(low), shown(high)), note=FEW_BANKS)
