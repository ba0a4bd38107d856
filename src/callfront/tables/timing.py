"""What a task of run times holds beside its outcomes: the cutoff, each run's time, the features' times and folds."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.numbers import rational
from callfront.core.results import Json
from callfront.tables.columns import Floats, Indices, frozen

_MOST_RUNS = 12  # Uneven numbers of repeated runs are evened out exactly if this many are enough.
_FORM = "give a mapping with some of cutoff, run_times, feature_steps and folds, as a saved task has"


@dataclass(frozen=True, eq=False)
class FeatureStep:
    """One computation that gives some features, after the steps that it `requires`."""

    sources: tuple[str, ...]
    requires: tuple[str, ...]
    seconds: Floats = field(repr=False)  # For each instance.


@dataclass(frozen=True, eq=False)
class Timing:
    cutoff: float
    run_times: Floats = field(repr=False)  # Instances × repeated runs × solvers; infinite where a run failed.
    feature_steps: dict[str, FeatureStep] = field(default_factory=dict, repr=False)
    folds: Indices | None = field(default=None, repr=False)  # Each instance's fold.

    def take(self, rows: Indices) -> Self:
        steps = {name: replace(step, seconds=step.seconds[rows]) for name, step in self.feature_steps.items()}
        folds = None if self.folds is None else self.folds[rows]
        return replace(self, run_times=frozen(self.run_times[rows]), feature_steps=steps, folds=folds)

    def under(self, cutoff: float) -> Self:
        """The same runs under a cutoff that is no longer."""
        if cutoff > self.cutoff:
            raise InputError(f"cutoff is {cutoff:g}, but the runs were stopped at {self.cutoff:g}; give at most that")
        return replace(
            self, cutoff=cutoff, run_times=frozen(np.where(self.run_times <= cutoff, self.run_times, np.inf))
        )

    def steps_for(self, sources: Collection[Any]) -> list[str]:
        """The steps that give these features, with all that they require. Of two that give one, the first counts."""
        giver = {source: name for name, step in reversed(self.feature_steps.items()) for source in step.sources}
        needed = list(dict.fromkeys(giver[str(source)] for source in sources if str(source) in giver))
        for name in needed:
            needed += [other for other in self.feature_steps[name].requires if other not in needed]
        return [name for name in self.feature_steps if name in needed]

    def feature_seconds(self, sources: Collection[Any]) -> Floats:
        """The time that these features take on each instance."""
        return sum(
            (self.feature_steps[name].seconds for name in self.steps_for(sources)), np.zeros(len(self.run_times))
        )

    def to_json(self) -> Json:
        steps = {
            name: {"sources": list(step.sources), "requires": list(step.requires), "seconds": step.seconds.tolist()}
            for name, step in self.feature_steps.items()
        }
        return {
            "cutoff": self.cutoff,
            "run_times": np.where(np.isinf(self.run_times), np.array(None), self.run_times).tolist(),
            "feature_steps": steps,
            "folds": None if self.folds is None else self.folds.tolist(),
        }


def read_cutoff(given: Any) -> float:
    """A number of seconds, or infinity for "none"."""
    if str(given).strip().lower() in ("none", "inf"):
        return math.inf
    if not 1e-9 <= (seconds := rational("cutoff", given)) <= 1e15:
        raise InputError(f"cutoff is {quoted(given)}; give a positive number of seconds, up to 1e15")
    return float(seconds)


def read_timing(cutoff: Any, given: Any, passes: Any, trials: Indices | None, cost: Floats | None) -> Timing | None:
    """The timing of a task with these outcomes and costs, from its arguments `cutoff` and `timing`.

    Without `run_times`, each run that passed is taken to have lasted its cost.
    """
    given = {} if given is None else given
    if not isinstance(given, Mapping) or given.keys() - {"cutoff", "run_times", "feature_steps", "folds"}:
        raise InputError(f"timing is {quoted(given)}; {_FORM}")
    if (limit := read_cutoff(given.get("cutoff") if cutoff is None else cutoff)) == math.inf:
        if given and cutoff is None:
            raise InputError("timing needs a cutoff; give one in seconds")
        return None
    if passes is None or cost is None:
        raise InputError("a cutoff needs each solver's run times; give them as the costs of the responses (--cost)")
    try:
        if "run_times" in given:
            times = np.array(given["run_times"], dtype=np.float64)
            times[np.isnan(times)] = np.inf
        else:
            counts = np.ones(cost.shape, np.int64) if trials is None else trials
            times = np.where(run_numbers(counts) < passes[:, None], cost[:, None], np.inf)
        steps = {str(name): _step(len(cost), **step) for name, step in given.get("feature_steps", {}).items()}
        folds = None if given.get("folds") is None else np.array(given["folds"], dtype=np.int64).reshape(len(cost))
        if times.ndim != 3 or times.shape[::2] != cost.shape or times.min() < 0:
            raise ValueError
    except (ValueError, TypeError, AttributeError, OverflowError):
        raise InputError(
            f"timing does not fit the task's {len(cost):,} rows, or has a negative time; {_FORM}"
        ) from None
    for name, step in steps.items():
        if unknown := set(step.requires) - steps.keys():
            raise InputError(f"the feature step {quoted(name)} requires {quoted(min(unknown))}, which is none; add it")
    return Timing(read_cutoff(given.get("cutoff", limit)), times, steps, folds).under(limit)


def run_numbers(counts: Indices) -> Indices:
    """Instances × runs × solvers: which of a pair's `counts` runs fills each place, so that all pairs have as many."""
    distinct = np.unique(counts).tolist()
    runs = min(math.lcm(*distinct), max(_MOST_RUNS, min(distinct[-1], 100)))
    return (2 * np.arange(runs)[:, None] + 1) * counts[:, None] // (2 * runs)


def _step(rows: int, sources: Any, seconds: Any = 0, requires: Any = ()) -> FeatureStep:
    times = np.broadcast_to(np.array(seconds, dtype=np.float64), rows)
    if isinstance(sources, str) or isinstance(requires, str) or not ((times >= 0) & (times < np.inf)).all():
        raise ValueError
    return FeatureStep(tuple(map(str, sources)), tuple(dict.fromkeys(map(str, requires))), times)
