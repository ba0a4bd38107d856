"""A task as the chances and costs of draws. A 0/1 table is one trial of each response."""

import copy
import math

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.memory import require
from callfront.core.numbers import counted
from callfront.tables.columns import Floats, Indices
from callfront.tables.merging import MOST_CELLS
from callfront.tables.pass_rates import log_none_drawn
from callfront.tables.pass_rates import most_draws as most_draws
from callfront.tables.responses import short_rows, usual_trials
from callfront.tables.sources import Noisy
from callfront.tables.stopping import SetupMeter
from callfront.tables.task import Task

_FEW_ROWS = 0.05  # The note on short rows suggests a least_trials that leaves out about this share at most.
MOST_DRAWS = 2**13  # The longest list that is searched. Each further draw is a step in Python.


def refuse_noise(task: Task, sources: bool, least_leaf: int | None, certificate: bool) -> None:
    """Refuse the noise that no search takes. A noisy verifier has a search of its own, which takes noisy sources."""
    what = "pass counts, costs of responses and a least leaf"
    if task.noisy_verifier:
        if (least_leaf or 1) > 1:
            raise InputError("a least leaf needs an exact verifier; leave it out, or use cascade")
        if certificate:
            raise InputError(
                "a certificate for pass counts or costs of responses needs an exact verifier; leave it out"
            )
        return
    if sources:
        for source in task.sources:
            if isinstance(source, Noisy):
                raise InputError(f"the source {quoted(source.name)} is noisy, but {what} need exact ones; leave it out")


def unused_checker_notes(task: Task, verifications: int) -> tuple[str, ...]:
    """A note if a policy verifies, on a log whose checker it does not consult."""
    if task.checker is None or not verifications:
        return ()
    return ("a verification here tells the true outcome; cascade plans for the checker that the log has",)


def short_row_notes(task: Task, wanted: float) -> tuple[str, ...]:
    """A note if a few rows with few trials keep a response from being drawn `wanted` times."""
    if task.trials is None:
        return ()
    rows = np.flatnonzero(task.weights)
    trials = task.trials[rows]
    fewest, usual = trials.min(axis=0), usual_trials(trials)
    capped = np.flatnonzero(fewest < np.minimum(usual, wanted))
    if not len(capped):
        return ()
    worst, most = capped[fewest[capped].argmin()], min(wanted, usual[capped].max())
    allowed = np.where(trials < usual, trials, most).min(axis=1)
    least = int(np.clip(np.quantile(allowed, _FEW_ROWS, method="lower"), fewest[worst] + 1, most))
    others = f" ({len(capped)} responses have such rows)" if len(capped) > 1 else ""
    short = np.count_nonzero(short_rows(task.trials, least))
    row, drawn = task.row_name(rows[trials[:, worst].argmin()]), counted(int(fewest[worst]), "trial")
    return (
        f"{row} has only {drawn} of {quoted(task.responses[worst])}{others}, which caps the "
        f"draws on every row; --least-trials {least} (least_trials= of Task or load) leaves out {short:,} of "
        f"{len(task):,} rows",
    )


class Draws:
    """The task's `rows` that have weight.

    `weights` are scaled by a power of two, so whole ones still add exactly. `varying` lists the responses whose cost
    differs between rows.
    """

    def __init__(self, task: Task) -> None:
        self.rows = rows = np.flatnonzero(task.weights)
        shape = len(rows), len(task.responses)
        if math.prod(shape) > MOST_CELLS:
            raise InputError(
                f"{shape[0]:,} rows by {shape[1]:,} responses is past the limit of {MOST_CELLS:,}; use fewer of either"
            )
        require(56 * math.prod(shape), "this table of draws", "use fewer rows or responses")
        self.weights = np.ldexp(task.weights[rows], -math.frexp(task.total)[1])
        self.total = float(self.weights.sum())
        self.trials = np.ones(shape) if task.trials is None else task.trials[rows].astype(np.float64, order="C")
        self.fails = np.ascontiguousarray(self.trials - task.pass_counts(rows))
        self.cost: Floats = np.zeros(shape) if task.cost is None else np.ascontiguousarray(task.cost[rows])
        self.varying = np.flatnonzero((self.cost != self.cost[0]).any(axis=0))

    @property
    def arrays(self) -> tuple[Floats, Floats, Floats, Floats, Indices]:
        """As the kernels take them."""
        return self.weights, self.fails, self.trials, self.cost, self.varying

    def sample(self, cells: int) -> "Draws":
        """Evenly spaced rows, with about so many rows × responses at most."""
        part, step = copy.copy(self), 1 + self.cost.size // cells
        for name in ("rows", "weights", "trials", "fails", "cost"):
            setattr(part, name, getattr(self, name)[::step].copy())
        part.total = float(part.weights.sum())
        return part

    def failure(self, responses: Indices, before: Indices) -> Floats:
        """Rows × `responses`: the chance that one more draw fails, after `before` have."""
        fails, trials = self.fails.take(responses, axis=1), self.trials.take(responses, axis=1)
        fails -= before
        trials -= before
        return np.asarray(np.divide(np.maximum(fails, 0, out=fails), trials, out=fails))

    def highest(self, most: Indices) -> float:
        """The success of making every draw that is allowed."""
        passes, trials = (part.T.astype(np.int64) for part in (self.trials - self.fails, self.trials))
        failing = np.exp(sum(map(log_none_drawn, passes, trials, most.tolist())))
        return 1 - float(self.weights @ failing) / self.total

    def relaxed(self, rate: float, verifications: int, most: Indices, meter: SetupMeter) -> float:
        """A lower bound on cost + `rate` · failure: that of a policy that knows the row and draws at the best odds.

        The odds of the k-th draw are best if all draws before it were of the same response. Draws past `MOST_DRAWS`
        count as free and sure to pass.
        """
        value = np.full(len(self.rows), rate if verifications < MOST_DRAWS else 0.0)
        responses = np.arange(len(most))
        for step in range(min(verifications, MOST_DRAWS), -1, -1):
            meter.step(self.cost.size + 2**10)
            failing = self.failure(responses, np.minimum(step, most - 1))
            value = (self.cost + failing * np.minimum(value, rate)[:, None]).min(axis=1)
        return float(self.weights @ value) / self.total
