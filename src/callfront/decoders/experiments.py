"""Run the jobs of an experiment from the catalogue, and pool their scores."""

import sys
from collections import defaultdict
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from callfront.core.errors import InputError, needing, on_terminal, quoted
from callfront.core.results import Record
from callfront.decoders import catalogue
from callfront.decoders.catalogue import Job
from callfront.decoders.recipe import Recipe
from callfront.decoders.ruler import measure
from callfront.decoders.runs import Runs
from callfront.decoders.scoring import Pool, Score, pooled
from callfront.decoders.training import ModelReader, TrainingRun, train_model
from callfront.search.driver import Driver

if TYPE_CHECKING:
    from callfront.decoders.networks.messages import Decoded

_IN_WEIGHT_RUNS = 3  # The secrets on which an in-weight model goes on to learn from the verifier.


@dataclass(frozen=True, kw_only=True)
class Trial(Record):
    """One finished job."""

    name: str
    training: TrainingRun
    score: Score


@dataclass(frozen=True, kw_only=True)
class Group(Record):
    """Trials that differ only in their seeds."""

    name: str
    pool: Pool
    runs: tuple[Runs, ...]  # Of the in-weight learner, for each curriculum.


@dataclass(frozen=True, kw_only=True)
class Channel(Record):
    """The message decoder's results on one source of Table 1."""

    name: str
    information: float
    oracle_accuracy: float
    accuracies: tuple[float, ...]  # For each seed and learning rate.


@dataclass(frozen=True, kw_only=True)
class Experiment(Record):
    name: str
    jobs: tuple[str, ...] = field(repr=False)  # All that were asked for, finished or not.
    trials: tuple[Trial, ...] = field(default=(), repr=False)
    groups: tuple[Group, ...] = field(default=(), repr=False)
    channels: tuple[Channel, ...] = field(default=(), repr=False)
    # Appendix T's predictions on the degree-controlled banks: P1 and P2, or L1 and L2 at the longer budget.
    degree_decides_use: bool | None = None
    degree_bounds_use: bool | None = None
    stopped: str | None = None


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What all the jobs of one call share. It is sent to a cluster's workers."""

    folder: Path | None  # Absolute, since a worker has a working directory of its own.
    read: ModelReader
    overrides: dict[str, Any]  # The user's `steps` and `batch`, where given.
    secrets: int | None
    device: str | None


def job_names(name: str, pattern: str) -> tuple[str, ...]:
    """The jobs of the experiment `name` that match a shell pattern."""
    every = catalogue.CHANNELS if name == "messages" else dict.fromkeys(job.name for job in catalogue.EXPERIMENTS[name])
    names = tuple(job for job in every if fnmatchcase(job, pattern))
    if not names:
        raise InputError(f"no job of {name} matches {quoted(pattern)}; list them with dry_run, and use * as a wildcard")
    return names


def run_experiment(name: str, names: tuple[str, ...], settings: Settings, driver: Driver) -> Experiment:
    """Run the jobs with these `names`. After a stop, the result holds those that had finished."""
    if name == "messages":
        channels = _channels(names, settings.overrides.get("steps", catalogue.MESSAGE_STEPS), driver)
        return Experiment(name=name, jobs=names, channels=channels, stopped=driver.stopped)
    if settings.folder is not None:
        try:
            settings.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{settings.folder} cannot be made: {error.strerror}; name another folder") from None
    by_name = {job.name: job for job in catalogue.EXPERIMENTS[name]}
    jobs = [by_name[job] for job in names]
    by_model = defaultdict(list)
    for job in jobs:
        by_model[job.model(settings.overrides)].append(job)
    done: dict[Job, Trial] = {}
    for trials in driver.map(partial(_trials, settings), list(by_model.values())):
        done.update(trials or {})
    in_order = {job: done[job] for job in jobs if job in done}
    return summarise(name, names, in_order, driver.stopped if len(done) < len(jobs) else None)


def _trials(settings: Settings, jobs: list[Job], driver: Driver) -> dict[Job, Trial]:
    """Train the one model that `jobs` share, and score it for each of them until the driver stops."""
    first = jobs[0]
    model, bank = first.model(settings.overrides), first.bank()
    if on_terminal():
        print(f"Job {model}", file=sys.stderr)
    out = None if settings.folder is None else settings.folder / f"{model}.safetensors"
    recipe = Recipe.of(bank, first.learner, **dict(first.options) | settings.overrides)
    training = train_model(bank, recipe, out, settings.read, settings.device, None, driver)
    done: dict[Job, Trial] = {}
    for job in jobs:
        if driver.stopped:
            break
        score = measure(
            bank,
            training.learner.configured(acquisition=job.acquisition),
            driver,
            curricula=True,
            sweep=job.learner in ("in-context", "posterior"),
            secrets=settings.secrets,
            runs=(settings.secrets or _IN_WEIGHT_RUNS) if job.acquisition else None,
        )
        if not score.stopped:
            done[job] = Trial(name=job.name, training=training, score=score)
    return done


def summarise(name: str, names: tuple[str, ...], done: dict[Job, Trial], stopped: str | None) -> Experiment:
    """Pool the trials over their seeds, and test Appendix T's predictions if both kinds of bank were run."""
    members = defaultdict(list)
    for job, trial in done.items():
        members[job.group].append(trial.score)
    groups = []
    for group, scores in members.items():
        by_curriculum = zip(*(score.curricula for score in scores), strict=True)
        runs = ([run for score in same if score.runs for run in score.runs.each] for same in by_curriculum)
        groups.append(Group(name=group, pool=pooled(scores), runs=tuple(Runs.of(each) for each in runs if each)))
    low, high = ([one.score for job, one in done.items() if job.family == f"{kind}-degree"] for kind in ("low", "high"))
    decides = bounds = None
    if low and high:
        # Degree decides use if exactly the low-degree banks reach 95% of the bits delivered.
        decides = all(map(_uses_nearly_all, low)) and not any(map(_uses_nearly_all, high))
        # It bounds use if no high-degree bank uses half a bit more than its number of bits of degree 1 or 2.
        bounds = all(score.bits_used <= score.degrees.count(1) + score.degrees.count(2) + 0.5 for score in high)
    return Experiment(
        name=name,
        jobs=names,
        trials=tuple(done.values()),
        groups=tuple(groups),
        degree_decides_use=decides,
        degree_bounds_use=bounds,
        stopped=stopped,
    )


def _uses_nearly_all(score: Score) -> bool:
    return score.bits_used >= 0.95 * score.bits_delivered


def _channels(names: tuple[str, ...], steps: int, driver: Driver) -> tuple[Channel, ...]:
    """The channels for which every seed and learning rate finished."""
    variants = list(product(catalogue.MESSAGE_SEEDS, catalogue.MESSAGE_RATES))
    results = iter(driver.map(partial(_message_run, steps), list(product(names, variants))))
    channels = []
    for name in names:
        runs = [run for run in islice(results, len(variants)) if run is not None]
        if len(runs) == len(variants):
            exact = {"information": runs[0].information, "oracle_accuracy": runs[0].oracle_accuracy}
            channels.append(Channel(name=name, accuracies=tuple(run.accuracy for run in runs), **exact))
    return tuple(channels)


def _message_run(steps: int, job: tuple[str, tuple[int, float]], driver: Driver) -> "Decoded | None":
    with needing():
        from callfront.decoders.networks.messages import channel, decode_messages

    name, (seed, rate) = job
    return decode_messages(channel(catalogue.CHANNELS[name]), steps, rate, seed, driver)
